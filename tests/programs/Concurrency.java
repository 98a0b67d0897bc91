import java.util.TreeMap;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;

/** java.util.concurrent, and the ordering that volatile fields promise. */
public class Concurrency {
    static final class Flags {
        volatile int left;
        volatile int right;
        int sawLeft;
        int sawRight;
    }

    /** Each side writes its own flag and reads the other's: both cannot read zero. */
    static long reorderings() throws InterruptedException {
        Flags[] rounds = IntStream.range(0, 100_000).mapToObj(i -> new Flags()).toArray(Flags[]::new);
        AtomicInteger ready = new AtomicInteger();
        Thread other = new Thread(() -> {
            ready.set(1);
            for (Flags flags : rounds) {
                flags.left = 1;
                flags.sawRight = flags.right;
            }
        });
        other.start();
        while (ready.get() == 0) {
            Thread.yield();
        }
        for (Flags flags : rounds) {
            flags.right = 1;
            flags.sawLeft = flags.left;
        }
        other.join();
        return java.util.Arrays.stream(rounds).filter(flags -> flags.sawLeft + flags.sawRight == 0).count();
    }

    public static void main(String[] args) throws Exception {
        ConcurrentHashMap<Integer, Integer> counts = new ConcurrentHashMap<>();
        ConcurrentLinkedQueue<String> names = new ConcurrentLinkedQueue<>();
        ArrayBlockingQueue<Integer> done = new ArrayBlockingQueue<>(1);
        LongAdder total = new LongAdder();
        CyclicBarrier barrier = new CyclicBarrier(4);
        ExecutorService pool = Executors.newFixedThreadPool(4);
        for (int worker = 0; worker < 4; worker++) {
            pool.submit(() -> {
                barrier.await();
                for (int i = 0; i < 5_000; i++) {
                    counts.merge(i % 7, 1, Integer::sum);
                    names.add(Integer.toString(i).intern());
                    total.add(i);
                }
                done.put(1);
                return null;
            });
        }
        Show.line(done.take() + done.take() + done.take() + done.take(), done.poll(5, TimeUnit.MILLISECONDS));
        Show.line(new TreeMap<>(counts), names.size(), total, names.stream().filter(name -> name == "42").count());
        Show.line(CompletableFuture.supplyAsync(() -> 6, pool).thenApplyAsync(n -> n * 7, pool).get());
        pool.shutdown();
        Show.line(pool.awaitTermination(30, TimeUnit.SECONDS));
        Show.line(IntStream.range(0, 50_000).parallel().mapToLong(n -> (long) n * n).sum(), reorderings());
    }
}
