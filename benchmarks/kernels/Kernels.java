import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.StringReader;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.ReentrantLock;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.GZIPOutputStream;

/**
 * Small programs across the language and the library, for finding cliffs. Prints the least time that a round of each
 * took once warm, in microseconds. Arguments name the kernels to run; {@code -Dclock=cpu} counts the main thread's
 * processor time, for a busy machine.
 */
public final class Kernels {
    private static final long WARM_NANOS = 1_000_000L * Long.getLong("millis", 1000);
    private static final int[] NUMBERS = new Random(1).ints(20_000).toArray();
    private static final List<String> WORDS = Arrays.stream(NUMBERS, 0, 5000).mapToObj(n -> Integer.toString(n, 36)).toList();
    private static final String TEXT = String.join(" ", WORDS);
    private static final byte[] BYTES = TEXT.getBytes(StandardCharsets.UTF_8);
    private static final BigInteger BIG = new BigInteger(2048, new Random(2)).setBit(0);
    private static final MethodHandle TWICE = twiceHandle();
    private static final ExecutorService POOL = Executors.newFixedThreadPool(2);
    private static final Map<String, Callable<Object>> KERNELS = new LinkedHashMap<>();

    private static volatile Object sink;
    private int counter;

    private record Point(int x, int y) {
        Point plus(Point other) {
            return new Point(x + other.x, y + other.y);
        }
    }

    private static int twice(int x) {
        return 2 * x;
    }

    private static MethodHandle twiceHandle() {
        try {
            return MethodHandles.lookup().findStatic(Kernels.class, "twice", MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException missing) {
            throw new AssertionError(missing);
        }
    }

    private static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    private static int failAt(int depth) {
        if (depth == 0) {
            throw new IllegalStateException();
        }
        return failAt(depth - 1) + 1;
    }

    private synchronized void increment() {
        counter++;
    }

    private static void collections() {
        KERNELS.put("hash-map", () -> {
            Map<String, Integer> counts = new HashMap<>();
            for (int pass = 0; pass < 4; pass++) {
                for (String word : WORDS) {
                    counts.merge(word, 1, Integer::sum);
                }
            }
            return counts;
        });
        KERNELS.put("tree-map", () -> {
            Map<Integer, Integer> map = new TreeMap<>();
            for (int i = 0; i < 5000; i++) {
                map.put(NUMBERS[i], i);
            }
            return map;
        });
        KERNELS.put("concurrent-map", () -> {
            Map<Point, Integer> map = new ConcurrentHashMap<>();
            for (int n : NUMBERS) {
                map.computeIfAbsent(new Point(n & 63, n >>> 26), Point::x);
            }
            return map;
        });
        KERNELS.put("boxing", () -> {
            List<Long> list = new ArrayList<>();
            for (int n : NUMBERS) {
                list.add((long) n);
            }
            Long sum = 0L;
            for (Long n : list) {
                sum += n;
            }
            return sum;
        });
        KERNELS.put("queues", () -> {
            PriorityQueue<Integer> heap = new PriorityQueue<>();
            ArrayDeque<Integer> deque = new ArrayDeque<>();
            for (int i = 0; i < 5000; i++) {
                heap.add(NUMBERS[i]);
            }
            while (!heap.isEmpty()) {
                deque.addLast(heap.poll());
            }
            return deque;
        });
        KERNELS.put("sort-ints", () -> {
            int[] copy = NUMBERS.clone();
            Arrays.sort(copy);
            return copy;
        });
        KERNELS.put("sort-objects", () -> {
            List<String> copy = new ArrayList<>(WORDS);
            copy.sort(Comparator.comparingInt(String::length).thenComparing(Comparator.naturalOrder()));
            return copy;
        });
        KERNELS.put("int-stream", () -> IntStream.of(NUMBERS).filter(n -> n % 3 == 0).mapToLong(n -> n * 7L).sum());
        KERNELS.put("collectors", () -> WORDS.stream().map(String::toUpperCase)
            .collect(Collectors.groupingBy(word -> word.charAt(1), Collectors.counting())));
    }

    private static void text() {
        KERNELS.put("builder", () -> {
            StringBuilder text = new StringBuilder();
            for (int i = 0; i < 5000; i++) {
                text.append(NUMBERS[i]).append(',').append(WORDS.get(i));
            }
            return text.toString();
        });
        KERNELS.put("concat", () -> {
            int length = 0;
            for (String word : WORDS) {
                length += ("<" + word + ":" + length + ">").length();
            }
            return length;
        });
        KERNELS.put("split", () -> TEXT.split(" ").length + TEXT.replace("ab", "c").indexOf("no such text"));
        KERNELS.put("format", () -> WORDS.stream().limit(300).map(word -> String.format("%10s %d %.2f", word, 7, 0.5)).toList());
        Pattern pattern = Pattern.compile("\\b([a-f]\\w+)\\s+-?(\\d\\w*)");
        KERNELS.put("regex", () -> pattern.matcher(TEXT).results().count());
        KERNELS.put("charsets", () -> new String((TEXT + "\u20ac").getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8));
        KERNELS.put("base64", () -> Base64.getDecoder().decode(Base64.getEncoder().encode(BYTES)));
    }

    private static void numbers() {
        KERNELS.put("recursion", () -> fibonacci(24));
        KERNELS.put("big-multiply", () -> BIG.pow(20).multiply(BIG.pow(3)).mod(BIG.add(BigInteger.TWO)));
        KERNELS.put("big-mod-pow", () -> BigInteger.TEN.modPow(BIG.shiftRight(1536), BIG));
        KERNELS.put("big-decimal", () -> IntStream.range(1, 500)
            .mapToObj(n -> BigDecimal.ONE.divide(BigDecimal.valueOf(n), MathContext.DECIMAL128)).reduce(BigDecimal::add));
        double[][] matrix = new double[64][64];
        KERNELS.put("matrix", () -> {
            double[][] product = new double[64][64];
            for (int i = 0; i < 64; i++) {
                for (int j = 0; j < 64; j++) {
                    for (int k = 0; k < 64; k++) {
                        product[i][j] += matrix[i][k] * matrix[k][j];
                    }
                }
            }
            return product;
        });
        KERNELS.put("math", () -> {
            double sum = 0;
            for (int i = 1; i < 5000; i++) {
                sum += Math.sin(i) * Math.log(i) + Math.pow(i, 0.3) + Math.exp(1.0 / i) + Math.sqrt(i) + i % 2.5;
            }
            return sum;
        });
        KERNELS.put("sieve", () -> {
            boolean[] composite = new boolean[200_000];
            for (int n = 2; n < 450; n++) {
                for (int multiple = n * n; !composite[n] && multiple < composite.length; multiple += n) {
                    composite[multiple] = true;
                }
            }
            return composite;
        });
        KERNELS.put("array-library", () -> {
            int[] copy = new int[NUMBERS.length];
            Arrays.fill(copy, 3);
            System.arraycopy(NUMBERS, 0, copy, 0, copy.length - 1);
            return Arrays.hashCode(copy) + Arrays.mismatch(copy, NUMBERS);
        });
        KERNELS.put("temporaries", () -> {
            long sum = 0;
            for (int n : NUMBERS) {
                sum += new Point(n, 1).plus(new Point(2, n)).y();
            }
            return sum;
        });
    }

    private static void runtime() throws ReflectiveOperationException {
        Method method = Kernels.class.getDeclaredMethod("twice", int.class);
        Field field = Kernels.class.getDeclaredField("counter");
        KERNELS.put("reflection", () -> {
            Kernels target = new Kernels();
            for (int n : NUMBERS) {
                field.setInt(target, (Integer) method.invoke(null, n));
            }
            return target;
        });
        KERNELS.put("method-handle", () -> {
            int sum = 0;
            try {
                for (int n : NUMBERS) {
                    sum += (int) TWICE.invokeExact(n);
                }
            } catch (Throwable impossible) {
                throw new AssertionError(impossible);
            }
            return sum;
        });
        KERNELS.put("exceptions", () -> {
            int caught = 0;
            for (int i = 0; i < 500; i++) {
                try {
                    failAt(5);
                } catch (IllegalStateException expected) {
                    caught++;
                }
            }
            return caught;
        });
        KERNELS.put("locks", () -> {
            Kernels target = new Kernels();
            ReentrantLock lock = new ReentrantLock();
            sink = target;
            for (int i = 0; i < 10_000; i++) {
                lock.lock();
                target.increment();
                lock.unlock();
            }
            return target;
        });
        KERNELS.put("contended-lock", () -> {
            Kernels target = new Kernels();
            Runnable work = () -> IntStream.range(0, 50_000).forEach(i -> target.increment());
            Future<?> other = POOL.submit(work);
            work.run();
            return other.get();
        });
        KERNELS.put("executor", () -> POOL.invokeAll(WORDS.stream().<Callable<Integer>>map(word -> word::length).toList()));
        KERNELS.put("clock", () -> IntStream.range(0, 5000).mapToLong(i -> System.nanoTime()).sum());
    }

    private static void inputOutput() {
        KERNELS.put("data-streams", () -> {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            DataOutputStream out = new DataOutputStream(bytes);
            for (int i = 0; i < 5000; i++) {
                out.writeInt(i);
                out.writeUTF(WORDS.get(i));
            }
            DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes.toByteArray()));
            long sum = 0;
            while (in.available() > 0) {
                sum += in.readInt() + in.readUTF().length();
            }
            return sum;
        });
        String lines = TEXT.replace(' ', '\n');
        KERNELS.put("readers", () -> new BufferedReader(new StringReader(lines)).lines().count());
        ByteBuffer buffer = ByteBuffer.allocateDirect(4 * NUMBERS.length);
        KERNELS.put("byte-buffer", () -> {
            buffer.clear();
            for (int n : NUMBERS) {
                buffer.putInt(n);
            }
            return buffer.getLong(8);
        });
        for (String digest : List.of("MD5", "SHA-1", "SHA-256", "SHA-512")) {
            KERNELS.put(digest, () -> MessageDigest.getInstance(digest).digest(BYTES));
        }
        KERNELS.put("checksums", () -> {
            CRC32 crc = new CRC32();
            CRC32C castagnoli = new CRC32C();
            crc.update(BYTES);
            castagnoli.update(BYTES);
            return crc.getValue() + castagnoli.getValue();
        });
        KERNELS.put("gzip", () -> {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            try (GZIPOutputStream out = new GZIPOutputStream(bytes)) {
                out.write(BYTES);
            }
            return bytes;
        });
    }

    public static void main(String[] args) throws Exception {
        collections();
        text();
        numbers();
        runtime();
        inputOutput();
        Callable<Long> clock = "cpu".equals(System.getProperty("clock"))
            ? ManagementFactory.getThreadMXBean()::getCurrentThreadCpuTime
            : System::nanoTime;
        for (String name : args.length > 0 ? List.of(args) : KERNELS.keySet()) {
            long best = Long.MAX_VALUE;
            for (long end = clock.call() + WARM_NANOS, start; (start = clock.call()) < end;) {
                sink = KERNELS.get(name).call();
                best = Math.min(best, clock.call() - start);
            }
            System.out.println(name + " " + best / 100 / 10.0);
        }
        POOL.shutdown();
    }
}
