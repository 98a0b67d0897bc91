import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Counts words. */
public class Words {
    public record Count(String word, long times) {}

    /** The most frequent first. */
    public static List<Count> count(String text) {
        if (text.isBlank()) {
            throw new IllegalArgumentException("no words");
        }
        return Pattern.compile("\\W+").splitAsStream(text.toLowerCase(Locale.ROOT))
                .collect(Collectors.groupingBy(word -> word, Collectors.counting())).entrySet().stream()
                .map(entry -> new Count(entry.getKey(), entry.getValue()))
                .sorted((a, b) -> Long.compare(b.times(), a.times())).toList();
    }
}
