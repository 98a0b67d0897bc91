/** Loops that are entered while they run, and whose checks move out of them. */
public class CompiledLoops {
    static final int LONG = 100_000;

    static synchronized String everyKind(String text) {
        long wide = 1;
        float single = 0;
        double real = 0;
        Object[] chain = null;
        for (int i = 0; i < LONG; i++) {
            wide = wide * 31 + i;
            single += 0.5f;
            real -= i / 3.0;
            chain = new Object[] {i % 1000 == 0 ? null : chain, text};
        }
        return wide + " " + single + " " + real + " " + chain[1] + " " + Thread.holdsLock(CompiledLoops.class);
    }

    /** Entering the inner loop gives the outer one two ways in. */
    static long nested() {
        long sum = 0;
        for (int outer = 0; outer < 40; outer++) {
            skip:
            {
                if (outer % 3 != 2) {
                    for (int inner = 0; inner < LONG / 10; inner++) {
                        if ((sum += inner) % 9973 == outer) {
                            break skip;
                        }
                    }
                }
                sum ^= outer;
            }
            sum++;
        }
        return sum;
    }

    static int swaps(int turns) {
        int a = 1;
        int b = 2;
        int c = 3;
        for (int i = 0; i < turns; i++) {
            int first = a;
            a = b;
            b = c;
            c = first;
            Thread.interrupted();
        }
        return 100 * a + 10 * b + c;
    }

    static int steps;

    static void up(int[] array, int from, int to, int offset) {
        for (int i = from; i < to; i++) {
            steps++;
            array[i + 1] += array[i] + array[offset];
        }
    }

    static void down(int[] array, int from) {
        for (int i = from; i >= 0; i--) {
            steps++;
            array[i - 1 + (i == 0 ? 1 : 0)] ^= array[i];
        }
    }

    /** The counter wraps around if the limit is near enough to the largest int. */
    static void stride(int[] array, int from, int to) {
        for (int i = from; i < to; i += 3) {
            steps++;
            array[i - from]++;
        }
    }

    static class Cell {
        int count;
    }

    static int aliased(Cell read, Cell written, Object maybeCell) {
        int sum = 0;
        for (int i = 0; i < 10; i++) {
            sum += read.count;
            written.count++;
            if (maybeCell instanceof Cell cell) {
                sum += cell.count;
            }
        }
        return sum;
    }

    static void attempt(Runnable loop) {
        steps = 0;
        try {
            loop.run();
            System.out.println("finished after " + steps);
        } catch (RuntimeException thrown) {
            System.out.println(thrown.getClass().getSimpleName() + " after " + steps);
        }
    }

    static Object newest;

    /** Each turn reads what the last one stored, and other reads may see the same place. */
    static int runningSums(byte[] sums, byte[] terms, long[] totals, int at) {
        int links = 0;
        for (int i = 0; i < terms.length; i++) {
            sums[at] += terms[i] + 100;
            if (i % 3 == 0) {
                totals[0] += sums[at];
            }
            links += newest == null ? 0 : 1;
            newest = i % 4 == 0 ? null : new int[i];
        }
        return links;
    }

    public static void main(String[] args) {
        byte[] sums = new byte[9];
        long[] totals = new long[1];
        int links = 0;
        for (int i = 0; i < 10_000; i++) {
            links += runningSums(sums, i % 2 == 0 ? sums : new byte[7], totals, i % 9);
        }
        System.out.println(java.util.Arrays.toString(sums) + " " + totals[0] + " " + links);
        attempt(() -> runningSums(sums, sums, totals, 9));
        attempt(() -> runningSums(null, new byte[0], totals, 0));
        System.out.println(everyKind("kept") + " " + Thread.holdsLock(CompiledLoops.class));
        System.out.println(nested() + " " + swaps(LONG));
        int[] array = new int[10];
        Cell cell = new Cell();
        for (int i = 0; i < 10_000; i++) {
            up(array, 0, 9, 3);
            down(array, 9);
            stride(array, 5, 15);
            aliased(cell, new Cell(), i % 2 == 0 ? cell : "text");
        }
        System.out.println(aliased(cell, cell, cell) + " " + aliased(cell, cell, null));
        attempt(() -> up(array, 0, 10, 0));
        attempt(() -> up(array, -1, 5, 0));
        attempt(() -> up(array, 0, 9, 10));
        attempt(() -> up(null, 5, 5, 0));
        attempt(() -> up(null, 0, 5, 0));
        attempt(() -> up(array, 5, Integer.MAX_VALUE, 0));
        attempt(() -> up(array, Integer.MAX_VALUE - 1, Integer.MAX_VALUE, 0));
        attempt(() -> stride(array, Integer.MAX_VALUE - 4, Integer.MAX_VALUE));
        attempt(() -> down(array, 10));
        attempt(() -> down(array, -1));
    }
}
