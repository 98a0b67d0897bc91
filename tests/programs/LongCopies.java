// options: -Xmx96m
import java.util.Arrays;

/** Many stores into old arrays, which the regional collector logs as runs and copies in steps. */
public final class LongCopies {
    static final int LENGTH = 700_101;

    static void show(String what, Object[] array) {
        System.out.println(what + " " + Arrays.hashCode(array));
    }

    static void copy(String what, Object from, int fromIndex, Object[] to, int toIndex, int count) {
        try {
            System.arraycopy(from, fromIndex, to, toIndex, count);
        } catch (RuntimeException e) {
            System.out.println(e);
        }
        show(what, to);
    }

    public static void main(String[] args) {
        Object[] values = new Object[LENGTH];
        for (int i = 0; i < LENGTH; i += 1 + i % 3 / 2 + (i > LENGTH / 2 ? 9 : 0)) {
            values[i] = i % 1000 == 0 ? i : (Object) (i % 128);
        }
        System.gc();
        // Enough for the call to be compiled.
        Object[] few = new Object[4];
        for (int i = 0; i < 3000; i++) {
            System.arraycopy(values, i, few, 0, few.length);
        }
        for (int distance : new int[] {1, 63, 32_768, 100_003}) {
            values[LENGTH / 3] = Integer.valueOf(1000 + distance);
            copy("up", values, 5, values, 5 + distance, LENGTH - 5 - distance);
            values[LENGTH / 4] = Integer.valueOf(2000 + distance);
            copy("down", values, 2 * distance, values, distance, LENGTH - 2 * distance);
        }
        // Single stores in rising and in falling order, up to both ends, which share their pages with other data.
        int hash = System.identityHashCode(values);
        Object[] before = values.clone();
        System.gc();
        Arrays.setAll(values, i -> before[LENGTH - 1 - i]);
        System.gc();
        for (int i = LENGTH - 1; i > 0; i--) {
            values[i] = i % 5000 == 0 ? Integer.valueOf(i) : values[i - 1];
        }
        show("in order " + (hash == System.identityHashCode(values)), values);
        Object[] clone = values.clone();
        Integer[] numbers = new Integer[LENGTH];
        System.gc();
        values[200_000] = "no number";
        copy("up to the wrong element", values, 0, numbers, 1, LENGTH - 1);
        copy("past the end", clone, 0, numbers, 1, LENGTH);
        copy("negative", clone, 0, numbers, 0, -1);
        copy("from other data", new int[LENGTH], 0, numbers, 0, LENGTH);
        System.gc();
        show("clone", clone);
    }
}
