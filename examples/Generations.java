import java.util.ArrayList;
import java.util.List;

/**
 * Shows the generations at work. Run it with {@code -Xmx64m -Xlog:gc}, or with {@code -Xlog:gc*} to
 * see each space.
 */
public class Generations {
    static byte[] latest;

    public static void main(String[] args) {
        System.gc();

        say("Garbage dies young: each pause frees almost everything, and is over at once.");
        churn(60, null);

        say("What stays reachable is copied, then promoted: the figure after the arrow grows.");
        List<byte[]> kept = new ArrayList<>();
        churn(60, kept);

        say("Dropping it frees nothing yet, for a young pause leaves the old generation alone.");
        kept.clear();
        churn(30, null);

        say("A full collection compacts both generations.");
        System.gc();
    }

    /** Allocates kilobyte arrays, and adds every fourth to {@code kept} if there is one. */
    static void churn(int megabytes, List<byte[]> kept) {
        for (int i = 0; i < megabytes * 1024; i++) {
            latest = new byte[1016];
            if (kept != null && i % 4 == 0) {
                kept.add(latest);
            }
        }
    }

    static void say(String text) {
        System.out.println();
        System.out.println(text);
    }
}
