import java.util.Arrays;

/** Times pauses beside a given number of megabytes of live data: {@code Scale MEGABYTES}. */
public final class Scale {
    private static final int NODES_PER_MEGABYTE = (1 << 20) / 64;
    private static final int YOUNG_PAUSES = 21;
    static Object sink;

    /** With its array, 64 bytes on Tenure. */
    private static final class Node {
        Node next;
        Node other;
        final long[] data = new long[5];
    }

    public static void main(String[] args) {
        Node[] lists = new Node[Integer.parseInt(args[0]) + 1];
        Rng rng = new Rng(1);
        for (int index = 0; index < lists.length; index++) {
            for (int count = 0; count < NODES_PER_MEGABYTE; count++) {
                Node node = new Node();
                node.next = lists[index];
                node.other = index < 2 ? null : lists[1 + rng.below(index - 1)];
                lists[index] = node;
            }
        }
        System.gc();
        System.out.printf("full, nothing dead: %.1f ms%n", timeFull());

        // The program's longest waits are its young pauses, so this checks the log too.
        long[] waits = new long[YOUNG_PAUSES];
        long before = System.nanoTime();
        for (int batch = 0; batch < 8_000_000; batch++) {
            sink = new byte[1024];
            long now = System.nanoTime();
            if (now - before > waits[0]) {
                waits[0] = now - before;
                Arrays.sort(waits);
            }
            before = now;
        }
        System.out.printf("young, old generation clean: %.2f ms%n", waits[YOUNG_PAUSES / 2] / 1e6);

        for (int index = 0; index < lists.length; index += 4) {
            lists[index].next = null;
        }
        System.out.printf("full, a quarter dead: %.1f ms%n", timeFull());
        sink = lists;
    }

    private static double timeFull() {
        long start = System.nanoTime();
        System.gc();
        return (System.nanoTime() - start) / 1e6;
    }
}
