// options: -XX:CompileThreshold=200
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Array;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.ToLongFunction;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;

/** The library methods that the compiler replaces, on random and on illegal arguments. */
public class Intrinsics {
    static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
    static final Object[] OBJECTS = {"", 1, new int[1], new String[1], null, new StringBuilder(), int.class, new Object()};
    static final Class<?>[] CLASSES = {Object.class, int.class, Comparable.class, Object[].class, int[].class, void.class};

    static void check(String name, ToLongFunction<Random> step) {
        Random random = new Random(name.length());
        long hash = 0;
        for (int i = 0; i < 6000; i++) {
            try {
                hash = hash * 31 + step.applyAsLong(random);
            } catch (RuntimeException thrown) {
                hash = hash * 31 + thrown.getClass().getName().hashCode();
            }
        }
        System.out.println(name + " " + hash);
    }

    static String text(Random random) {
        char[] chars = new char[random.nextInt(40)];
        Arrays.fill(chars, 'a');
        if (chars.length > 0) {
            chars[random.nextInt(chars.length)] = "ab\u00e9\u20ac".charAt(random.nextInt(4));
        }
        return new String(chars);
    }

    /** Out of range only now and then, so that the call is compiled before it first throws. */
    static int index(Random random, int length) {
        return random.nextInt(3000) == 0 ? length * 2 - random.nextInt(2) * 100 : random.nextInt(length);
    }

    static <T> T any(Random random, T[] choices) {
        return choices[random.nextInt(choices.length)];
    }

    public static void main(String[] args) throws Exception {
        check("strings", random -> {
            String a = text(random);
            String b = text(random);
            return Objects.hash(a.equals(b), a.compareTo(b), a.indexOf('b', random.nextInt(9)), a.indexOf(0xe9), a, a + b,
                Arrays.hashCode(a.toCharArray()), new String(a.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8));
        });
        check("mismatch", random -> {
            char[] a = text(random).toCharArray();
            char[] b = text(random).toCharArray();
            return Objects.hash(Arrays.mismatch(a, b), Arrays.compare(a, b), Arrays.equals(a, b));
        });
        Object[] mixed = {"a", "b", "c", "d", "e", "f", "g", 8};
        check("copy", random -> {
            long[] longs = random.longs(8).toArray();
            System.arraycopy(longs, index(random, 4), longs, index(random, 4), index(random, 4));
            String[] strings = new String[8];
            System.arraycopy(mixed, 0, strings, 0, random.nextInt(3000) == 0 ? 8 : 7);
            return Arrays.hashCode(longs.clone()) + Arrays.hashCode(Arrays.copyOf(strings, index(random, 12)));
        });
        check("classes", random -> {
            Class<?> type = any(random, CLASSES);
            Object object = any(random, OBJECTS);
            return Objects.hash(type.isInstance(object), type.isAssignableFrom(any(random, CLASSES)), type.isArray(),
                type.isPrimitive(), type.isInterface(), Number.class.isInstance(object),
                object == null ? "" : object.getClass().getName(), type == void.class ? 0 : Array.getLength(Array.newInstance(type, 2)));
        });
        check("cast", random -> Comparable.class.cast(OBJECTS[random.nextInt(3000) == 0 ? 2 : random.nextInt(2)]).hashCode());
        check("identity", random -> {
            Object object = any(random, OBJECTS);
            return object == null || System.identityHashCode(object) == object.hashCode() ? 1 : 0;
        });
        check("bulk", random -> {
            int[] ints = random.ints(random.nextInt(100)).toArray();
            byte[] bytes = new byte[600];
            Arrays.fill(bytes, (byte) random.nextInt());
            byte[] other = bytes.clone();
            Arrays.fill(other, index(random, 300), 300 + index(random, 300), (byte) 7);
            long[] longs = new long[5];
            Arrays.fill(longs, random.nextLong());
            String text = text(random) + text(random) + text(random);
            return Objects.hash(Arrays.hashCode(ints), Arrays.hashCode(other), Arrays.mismatch(bytes, other), longs[4],
                text.indexOf("aab", random.nextInt(60) - 5), new StringBuilder("\u20ac").append(text).toString(),
                Arrays.hashCode(StandardCharsets.US_ASCII.encode(CharBuffer.wrap(text.toCharArray())).array()));
        });
        check("remainder", random -> Double.doubleToLongBits(
            (random.nextLong() >> random.nextInt(64)) * 0.5 % (random.nextLong() >> random.nextInt(64))));
        check("big", random -> {
            BigInteger a = new BigInteger(1 + random.nextInt(900), random);
            BigInteger b = new BigInteger(1 + random.nextInt(200), random).setBit(0);
            return Objects.hash(a.multiply(b), a.multiply(a), a.modPow(BigInteger.valueOf(random.nextInt(64)), b));
        });
        MessageDigest[] digests = {
            MessageDigest.getInstance("SHA-1"), MessageDigest.getInstance("SHA-224"), MessageDigest.getInstance("SHA-384")
        };
        Checksum[] checksums = {new CRC32(), new CRC32C(), new Adler32()};
        check("digests", random -> {
            byte[] input = new byte[random.nextInt(300) + 10];
            random.nextBytes(input);
            Checksum checksum = any(random, checksums);
            checksum.update(input, index(random, 5), input.length - 5);
            return Arrays.hashCode(any(random, digests).digest(input)) + checksum.getValue();
        });
        Base64.Encoder[] encoders = {Base64.getEncoder(), Base64.getUrlEncoder(), Base64.getMimeEncoder()};
        Base64.Decoder[] decoders = {Base64.getDecoder(), Base64.getUrlDecoder(), Base64.getMimeDecoder()};
        check("base64", random -> {
            byte[] input = new byte[random.nextInt(random.nextInt(50) == 0 ? 9000 : 200) + 1];
            random.nextBytes(input);
            int kind = random.nextInt(encoders.length);
            byte[] text = encoders[kind].encode(input);
            if (random.nextInt(20) == 0) {
                text[random.nextInt(text.length)] = (byte) random.nextInt();
            }
            byte[] back = new byte[input.length + random.nextInt(5)];
            return Objects.hash(Arrays.hashCode(text), decoders[kind].decode(text, back), Arrays.hashCode(back));
        });
        ByteBuffer direct = ByteBuffer.allocateDirect(32);
        byte[] bytes = new byte[32];
        check("views", random -> {
            LONGS.set(bytes, index(random, 24), random.nextLong());
            direct.putDouble(index(random, 24), random.nextDouble()).putShort(index(random, 30), (short) random.nextInt());
            return (long) LONGS.get(bytes, index(random, 24)) + direct.getInt(index(random, 28)) + direct.getChar(index(random, 30));
        });
        AtomicLong counter = new AtomicLong();
        AtomicReferenceArray<String> cells = new AtomicReferenceArray<>(4);
        check("atomics", random -> {
            String old = cells.getAndSet(index(random, 4), text(random));
            return Objects.hash(old, cells.compareAndSet(0, cells.get(random.nextInt(2)), "new" + old),
                counter.addAndGet(random.nextLong()), counter.compareAndExchange(counter.get() & ~1, 5));
        });
    }
}
