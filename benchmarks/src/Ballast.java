import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/** Holds a heap for the tools to inspect: about 200 MB on HotSpot. Prints "ready", and ends when its input does. */
public class Ballast {
    record Row(long id, String name, int[] counts) {}

    static final Map<Integer, Row> ROWS = new HashMap<>();

    public static void main(String[] args) throws IOException {
        for (int i = 0; i < 1_050_000; i++) {
            ROWS.put(i, new Row(i, "row number " + i, new int[i % 16]));
        }
        System.gc();
        System.out.println("ready");
        System.in.read();
    }
}
