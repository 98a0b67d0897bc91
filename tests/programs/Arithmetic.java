/** Every arithmetic bytecode on edge values, often enough to be compiled. */
public class Arithmetic {
    static final int[] INTS = {0, 1, -1, 2, 7, -7, 31, 32, 33, 255, 65536, Integer.MIN_VALUE, Integer.MAX_VALUE};
    static final long[] LONGS = {0, 1, -1, 63, 64, 1L << 32, -(1L << 32), (1L << 53) + 1, Long.MIN_VALUE, Long.MAX_VALUE};
    static final double[] DOUBLES = {
        0.0, -0.0, 0.5, -1.5, 2.5, 1e10, -1e19, 1e300, Double.MIN_VALUE, Double.NaN, 1 / 0.0, -1 / 0.0
    };

    static long mix(long hash, long... values) {
        for (long value : values) {
            hash = Long.rotateLeft(hash, 5) * 31 + value;
        }
        return hash;
    }

    static long ints(int a, int b) {
        long hash = mix(a + b, a - b, a * b, a << b, a >> b, a >>> b, a & b, a | b, a ^ b, -a, (byte) a, (char) a);
        hash = mix(hash, (short) a, Float.floatToIntBits(a), Integer.numberOfLeadingZeros(a), Integer.bitCount(a));
        hash = mix(hash, Integer.numberOfTrailingZeros(a), Integer.reverseBytes(a), Math.min(a, b), Math.abs(a));
        return b == 0 ? hash : mix(hash, a / b, a % b, a / 7, a % 8, Integer.divideUnsigned(a, b), Math.floorMod(a, b));
    }

    static long longs(long a, long b) {
        long hash = mix(a + b, a - b, a * b, a << b, a >> b, a >>> b, a & b, a | b, a ^ b, -a, (int) a);
        hash = mix(hash, Long.compare(a, b), Float.floatToIntBits(a), Double.doubleToLongBits(a), Math.multiplyHigh(a, b));
        return b == 0 ? hash : mix(hash, a / b, a % b, a / -1, a / 10, Long.numberOfLeadingZeros(a));
    }

    static long doubles(double a, double b) {
        long hash = mix((int) a, (long) a, a < b ? 1 : 0, a <= b ? 1 : 0, a > b ? 1 : 0, a >= b ? 1 : 0, a != b ? 1 : 0);
        double[] results = {
            a + b, a - b, a * b, a / b, a % b, -a, (float) a, Math.sqrt(a), Math.min(a, b), Math.max(a, b),
            Math.abs(a), Math.floor(a), Math.ceil(a), Math.rint(a), Math.round(a), StrictMath.log(a), StrictMath.sin(a)
        };
        for (double result : results) {
            hash = mix(hash, Double.doubleToLongBits(result));
        }
        float x = (float) a;
        float y = (float) b;
        for (float result : new float[] {x + y, x - y, x * y, x / y, x % y, -x, Math.min(x, y)}) {
            hash = mix(hash, Float.floatToIntBits(result));
        }
        return mix(hash, (int) x, (long) x, (byte) x, x < y ? 1 : 0, x > y ? 1 : 0, x == y ? 1 : 0);
    }

    public static void main(String[] args) {
        long[] hashes = new long[3];
        for (int round = 0; round < 100; round++) {
            for (int i = 0; i < 13; i++) {
                for (int j = 0; j < 13; j++) {
                    hashes[0] = mix(hashes[0], ints(INTS[i], INTS[j]));
                    hashes[1] = mix(hashes[1], longs(LONGS[i % 10], LONGS[j % 10]));
                    hashes[2] = mix(hashes[2], doubles(DOUBLES[i % 12], DOUBLES[j % 12]));
                }
            }
            if (round % 33 == 0) {
                Show.line(round, hashes);
            }
        }
        Show.value("int / 0", () -> INTS[1] / INTS[0]);
        Show.value("long % 0", () -> LONGS[1] % LONGS[0]);
        Show.value("exact", () -> Math.addExact(INTS[12], 1));
    }
}
