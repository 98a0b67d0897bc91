import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Cleaner;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** A mixed load that checks its own answers: {@code Soak load SECONDS} or {@code Soak exhaust ERRORS}. */
public final class Soak {
    private static final int KEYS = 20_000;
    private static final int EXHAUSTING_THREADS = 16;
    private static final Map<Integer, Record> RECORDS = new ConcurrentHashMap<>();
    private static final Cleaner CLEANER = Cleaner.create();
    private static final AtomicLong STEPS = new AtomicLong();
    private static final AtomicLong CLEANED = new AtomicLong();

    /** Its contents follow from its key. A third are cyclic, and a few hold a large array. */
    static final class Record {
        final int key;
        final String name;
        final long[] data;
        final Object[] links = new Object[3];
        final int hash = System.identityHashCode(this);

        Record(int key) {
            this.key = key;
            name = "record " + key;
            data = new long[key % 1999 == 0 ? 10_000 : key % 40];
            Arrays.setAll(data, index -> key * 31L + index);
            links[0] = key % 3 == 0 ? this : name;
        }

        synchronized void verify() {
            check(name.equals("record " + key) && hash == System.identityHashCode(this), "a record's fields");
            check(links[0] == (key % 3 == 0 ? this : name), "a record's link");
            check(links[1] == null || Arrays.equals((long[]) links[1], data), "a record's copy");
            for (int index = 0; index < data.length; index++) {
                check(data[index] == key * 31L + index, "a record's data");
            }
        }
    }

    /** Deployed anew in each of many loaders. */
    public static final class Application implements IntUnaryOperator {
        private static final int[] TABLE = IntStream.range(0, 2000).map(number -> number * 3).toArray();

        public Application() {}

        @Override
        public int applyAsInt(int offset) {
            return Arrays.stream(TABLE).map(number -> number + offset).sum();
        }
    }

    private static final class Finalized {
        final Record record = new Record(pick());

        @Override
        @SuppressWarnings("deprecation")
        protected void finalize() {
            record.verify();
        }
    }

    private interface Step {
        void run() throws Exception;
    }

    /** Holds the array in a global and a weak reference, and sums it in a critical section. */
    private static native long sumNatively(long[] data);

    static void check(boolean holds, String what) {
        if (!holds) {
            System.out.println("WRONG: " + what);
            Runtime.getRuntime().halt(1);
        }
    }

    private static int pick() {
        return ThreadLocalRandom.current().nextInt(KEYS);
    }

    private static void churn() {
        for (int round = 0; round < 300; round++) {
            int key = pick();
            RECORDS.put(key, new Record(key));
            Record other = RECORDS.get(pick());
            other.links[1] = other.data.clone();
            other.verify();
        }
    }

    private static void redeploy() throws IOException, ReflectiveOperationException {
        byte[] bytes;
        try (InputStream input = Soak.class.getResourceAsStream("Soak$Application.class")) {
            bytes = input.readAllBytes();
        }
        Class<?> deployed = new ClassLoader() {
            final Class<?> defined = defineClass(null, bytes, 0, bytes.length);
        }.defined;
        IntUnaryOperator application = (IntUnaryOperator) deployed.getConstructor().newInstance();
        for (int offset = 0; offset < 20; offset++) {
            check(application.applyAsInt(offset) == 5_997_000 + 2000 * offset, "a deployment's answer");
        }
    }

    private static Step references() {
        Map<Record, String> names = new WeakHashMap<>();
        List<SoftReference<Record>> soft = new ArrayList<>();
        return () -> {
            for (int round = 0; round < 20; round++) {
                Record record = RECORDS.get(pick());
                WeakReference<Record> weak = new WeakReference<>(record);
                names.put(record, record.name.intern());
                soft.add(new SoftReference<>(new Record(pick())));
                CLEANER.register(new Finalized(), CLEANED::incrementAndGet);
                check(weak.get() == record && names.get(record).equals(record.name), "a weak reference");
            }
            soft.subList(0, Math.max(0, soft.size() - 500)).clear();
            soft.stream().map(SoftReference::get).filter(record -> record != null).forEach(Record::verify);
        };
    }

    private static void directBuffers() {
        Record record = RECORDS.get(pick());
        ByteBuffer buffer = ByteBuffer.allocateDirect(100_000);
        buffer.asLongBuffer().put(record.data);
        long[] back = new long[record.data.length];
        buffer.asLongBuffer().get(back);
        check(Arrays.equals(back, record.data), "a direct buffer");
    }

    private static void nativeCalls() {
        for (int round = 0; round < 200; round++) {
            long[] data = RECORDS.get(pick()).data;
            check(sumNatively(data) == Arrays.stream(data).sum(), "a native sum");
        }
    }

    private static void briefThread() throws InterruptedException {
        Thread thread = new Thread(Soak::churn);
        thread.start();
        thread.join();
    }

    private static Thread start(Step step) {
        Thread thread = new Thread(() -> {
            try {
                step.run();
            } catch (Exception exception) {
                throw new IllegalStateException(exception);
            }
        });
        thread.start();
        return thread;
    }

    private static List<Thread> load(int seconds) {
        System.loadLibrary("Soak");
        List<Step> steps = new ArrayList<>(List.of(
                Soak::redeploy, references(), Soak::directBuffers, Soak::nativeCalls, Soak::briefThread));
        IntStream.range(0, 27).forEach(number -> steps.add(Soak::churn));
        long end = System.nanoTime() + seconds * 1_000_000_000L;
        return steps.stream().map(step -> start(() -> {
            while (System.nanoTime() < end) {
                step.run();
                STEPS.incrementAndGet();
                Thread.sleep(100);
            }
        })).toList();
    }

    private static List<Thread> exhaust(int errors) {
        // Starting a thread needs memory too, and so does waiting on the library's barriers.
        AtomicInteger absent = new AtomicInteger(EXHAUSTING_THREADS + 1);
        List<Thread> threads = IntStream.range(0, EXHAUSTING_THREADS).mapToObj(number -> start(() -> {
            absent.decrementAndGet();
            while (absent.get() > 0) {
                Thread.yield();
            }
            while (STEPS.get() < errors) {
                try {
                    RECORDS.get(pick()).verify();
                    for (Object[] hoard = null; ; ) {
                        hoard = new Object[] {hoard, new byte[64 << number % 12]};
                    }
                } catch (OutOfMemoryError expected) {
                    STEPS.incrementAndGet();
                }
            }
        })).toList();
        absent.decrementAndGet();
        return threads;
    }

    public static void main(String[] args) throws InterruptedException {
        Thread.setDefaultUncaughtExceptionHandler((thread, thrown) -> {
            thrown.printStackTrace();
            check(false, "a thread died");
        });
        IntStream.range(0, KEYS).forEach(key -> RECORDS.put(key, new Record(key)));
        // Classes that are first used while memory is exhausted would stay unusable.
        churn();
        int amount = Integer.parseInt(args[1]);
        List<Thread> threads = args[0].equals("load") ? load(amount) : exhaust(amount);
        // An iterator might not fit.
        for (int index = 0; index < threads.size(); index++) {
            threads.get(index).join();
        }
        check(RECORDS.size() == KEYS, "the number of records");
        RECORDS.values().forEach(Record::verify);
        System.out.println("intact after " + STEPS + " steps, with " + CLEANED + " objects cleaned");
    }
}
