import java.lang.reflect.Array;
import java.util.Arrays;

/** Arrays of every type: creation, copying, cloning, and each way to misuse them. */
public class ArrayOperations {
    public static void main(String[] args) {
        Object[] arrays = {
            new boolean[] {true, false, true}, new byte[] {-1, 2, 3}, new char[] {'a', '\uffff', 'c'},
            new short[] {-1, 2, 3}, new int[] {1, 2, 3}, new long[] {1L << 40, 2, 3}, new float[] {1, 2, 3},
            new double[] {1, 2, 3}, new String[] {"a", null, "c"}, new int[][] {{1}, {}, null}
        };
        for (Object array : arrays) {
            Object copy = Array.newInstance(array.getClass().getComponentType(), 4);
            System.arraycopy(array, 0, copy, 0, 3);
            System.arraycopy(copy, 0, copy, 1, 3);
            Show.line(array.getClass(), copy, Array.get(copy, 2), array instanceof Object[], array instanceof Cloneable);
            Show.effect("past the end", () -> System.arraycopy(array, 1, copy, 0, 3));
        }
        int[] ints = {1, 2, 3};
        Object[] strings = new String[3];
        Show.value("negative index", () -> ints[-1]);
        Show.value("large index", () -> ints[3] = 1);
        Show.value("negative size", () -> new long[ints[0] - 2]);
        Show.value("negative inner size", () -> new long[0][ints[0] - 3]);
        Show.value("store", () -> strings[0] = 1);
        Show.effect("copy types", () -> System.arraycopy(ints, 0, new long[3], 0, 1));
        Show.effect("copy of no array", () -> System.arraycopy("x", 0, ints, 0, 1));
        Show.failure("copy null", () -> System.arraycopy(null, 0, ints, 0, 0));
        Show.failure("copy in part", () -> System.arraycopy(new Object[] {"a", 1, "c"}, 0, strings, 0, 3));
        Show.line(strings, ints.clone(), new int[2][3][], new char[2][0][5], Array.newInstance(String.class, 1, 2));
        Show.failure("narrowing", () -> Array.setLong(ints, 0, 1));
        Show.line(Array.getDouble(ints, 1), int[][].class.getInterfaces(), String[].class.getModifiers());

        long[] large = new long[300_000];
        Arrays.setAll(large, i -> i * 2654435761L % 1_000_003);
        long[] sorted = large.clone();
        Arrays.sort(sorted, 0, 20_000);
        Show.line(Arrays.hashCode(sorted), Arrays.mismatch(large, sorted), Arrays.equals(large, large.clone()));
    }
}
