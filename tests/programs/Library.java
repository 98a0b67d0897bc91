import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/** The parts of the class library that lean on the VM's intrinsics, resources and services. */
public class Library {
    /** Latin-1 and UTF-16 strings of every short length, through the routines that a JIT replaces. */
    static int strings() {
        Random random = new Random(1);
        int hash = 0;
        for (int round = 0; round < 8_000; round++) {
            StringBuilder builder = new StringBuilder();
            String alphabet = round % 3 == 0 ? "ab\u20ac" : round % 3 == 1 ? "ab\u00e9" : "abc";
            for (int i = round % 70; i > 0; i--) {
                builder.append(alphabet.charAt(random.nextInt(3)));
            }
            String text = builder.toString();
            String other = text.replace('b', 'a');
            int[] results = {
                text.hashCode(), text.indexOf("aba"), text.indexOf('\u20ac'), text.lastIndexOf('b'), text.compareTo(other),
                text.equals(other) ? 1 : 0, new String(text.toCharArray()).length(), (round + text + 1.5).length(),
                text.getBytes(StandardCharsets.UTF_8).length, text.getBytes(StandardCharsets.ISO_8859_1).length
            };
            hash = hash * 31 + java.util.Arrays.hashCode(results);
        }
        return hash;
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = "tenure".repeat(1000).getBytes();
        CRC32 crc = new CRC32();
        CRC32C castagnoli = new CRC32C();
        crc.update(bytes);
        castagnoli.update(bytes, 3, 5000);
        Show.line(strings(), crc.getValue(), castagnoli.getValue());
        Show.line(HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes)));
        Show.line(BigInteger.valueOf(7).pow(300).modPow(BigInteger.valueOf(65537), BigInteger.ONE.shiftLeft(127).subtract(BigInteger.ONE)));
        Show.line(new BigDecimal(2).sqrt(new MathContext(30)), 1e-5, 0.1f + 0.2f, Double.parseDouble("0x1.8p1"));
        Show.line(String.format(Locale.GERMANY, "%,.2f %s %05x", 12345.678, true, 255));
        Show.line(LocalDate.of(2024, 3, 31).atStartOfDay(ZoneId.of("Europe/Paris")).plusHours(3));
        Show.line(Pattern.compile("\\W+").splitAsStream("the young and the old and the rest")
                .collect(Collectors.groupingBy(word -> word, TreeMap::new, Collectors.counting())));
        Show.line(new String(new char[] {'x', 'y'}).intern() == "xy", Integer.valueOf(127) == Integer.valueOf(127));
        Show.line(Object.class.getResource("Object.class"), java.sql.Date.class.getClassLoader().getName());
        Show.line(String.class.getModule(), String.class.getPackage(), ModuleLayer.boot().findModule("java.sql"));
    }
}
