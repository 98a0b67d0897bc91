import java.util.function.IntUnaryOperator;

// options: -XX:+IgnoreUnrecognizedVMOptions -XX:UpgradeThreshold=100
/** Range tests that become one comparison, loops that are split by a test, and loops that only count. */
public class CompiledBranches {
    static final long[] EDGES = {
        Long.MIN_VALUE, Long.MIN_VALUE + 1, Integer.MIN_VALUE, Integer.MIN_VALUE + 1, -129, -128, -6, -5, -1, 0, 9, 10, 127,
        128, Integer.MAX_VALUE - 1, Integer.MAX_VALUE, Long.MAX_VALUE - 1, Long.MAX_VALUE,
    };

    static int ranges(int x, long wide) {
        int bits = x >= -5 && x < 10 ? 1 : 0;
        bits |= x > 127 || x <= -129 ? 2 : 0;
        bits |= x > Integer.MIN_VALUE && x < Integer.MAX_VALUE ? 4 : 0;
        bits |= x > 9 && x < 10 ? 8 : 0;
        bits |= x >= 0 && x >= 10 ? 16 : 0;
        bits |= x >= 0 && (int) wide < 10 ? 32 : 0;
        bits |= x < 0 ? 64 : x > 9 ? 128 : 0;
        bits |= wide > Long.MIN_VALUE && wide < Long.MAX_VALUE ? 256 : 0;
        bits |= wide <= -1 && wide >= Long.MIN_VALUE + 1 ? 512 : 0;
        bits |= Integer.valueOf(x) == Integer.valueOf(x) ? 1024 : 0;
        return bits | (Long.valueOf(wide) == Long.valueOf(wide) ? 2048 : 0);
    }

    static long split(int[] values, int end, boolean adds, IntUnaryOperator operator) {
        long sum = 1;
        for (int round = 0; round < 2; round++) {
            for (int i = 0; i < end; i++) {
                sum = adds ? sum + values[i] : sum * 3 - operator.applyAsInt(values[i]);
                if (sum % 101 == 0) {
                    break;
                }
            }
        }
        return sum;
    }

    static int applyAll(int[] values, IntUnaryOperator operator) {
        int sum = operator.hashCode() & 0;
        for (int value : values) {
            sum = 31 * sum + operator.applyAsInt(value);
        }
        return sum;
    }

    /** Splitting leaves one copy with only the quick way to allocate, so no phi holds the array. */
    static int scratch(int length, int rare) {
        // A method that makes no call is not compiled again.
        int[] sum = {"".intern().length()};
        for (int i = 0; i < 8; i++) {
            byte[] bytes = new byte[length];
            bytes[1] += (byte) (i + 1);
            sum[0] += i == rare ? java.util.Arrays.hashCode(bytes) : bytes[1];
        }
        return sum[0];
    }

    static long idle(int from, int to) {
        int i = from;
        int count = 0;
        long wide = to;
        for (; i < to; i++) {
            count += 3;
            wide -= 5_000_000_000L;
        }
        int down = to;
        for (; down >= from + 20; down -= 11) {
            count--;
        }
        return 31 * (31 * (31 * wide + count) + i) + down;
    }

    /** Its constants are those that stand in for shapes and addresses in new machine code. */
    static Object[] lookalikes(int x, long y) {
        return new Object[] {x ^ 0x6df10000, x + 0x6df10001, x * 0x6df10002, y ^ 0x5ac362e76df10003L, x | 0x37d60001};
    }

    public static void main(String[] args) {
        int[] values = {3, -7, 100, 42, 5};
        IntUnaryOperator[] operators = {x -> x + 1, x -> Integer.toString(x).length(), x -> 100 / (x - 42)};
        long sum = 0;
        for (int i = 0; i < 30_000; i++) {
            sum = 31 * sum + ranges((int) EDGES[i % EDGES.length], EDGES[i / 7 % EDGES.length]);
            sum += split(values, i % 6, i % 5 < 2, operators[i % 2]) + applyAll(values, operators[i % 2]);
            sum += idle(i % 37 - 20, i % 91 - 30) + scratch(8 + i % 3, -1);
            sum += java.util.Arrays.hashCode(lookalikes(i, sum));
        }
        System.out.println(sum + " " + split(values, 0, false, null) + " " + split(values, 5, true, null));
        System.out.println(scratch(8, 3));
        for (int edge : new int[] {Integer.MIN_VALUE + 20, Integer.MAX_VALUE - 100}) {
            System.out.println(idle(edge, edge + 80) + " " + idle(edge + 50, edge));
        }
        for (Runnable failing : new Runnable[] {
            () -> split(values, 6, true, null), () -> split(values, 2, false, null), () -> applyAll(values, operators[2]),
        }) {
            try {
                failing.run();
            } catch (RuntimeException expected) {
                System.out.println(expected);
            }
        }
    }
}
