import java.util.ArrayList;
import java.util.LinkedList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;

/** Messages pass between threads, and wait in a long linked backlog: all live a while, and then all die. */
public final class Pipeline {
    private static final int BATCH = 200;

    private record Message(long sequence, String key, byte[] body) {}

    private static long produce(BlockingQueue<List<Message>> queue, int batches) throws InterruptedException {
        Rng rng = new Rng(3);
        long sequence = 0;
        for (int i = 0; i < batches; i++) {
            List<Message> batch = new ArrayList<>();
            while (batch.size() < BATCH) {
                batch.add(new Message(sequence++, rng.word(), new byte[8 + rng.skewed(600)]));
            }
            queue.put(batch);
        }
        return sequence;
    }

    private static long consume(BlockingQueue<List<Message>> queue, int batches, LinkedList<Message> backlog, int length)
            throws InterruptedException {
        long sum = 0;
        for (int i = 0; i < batches; i++) {
            backlog.addAll(queue.take());
            while (backlog.size() > length) {
                Message message = backlog.removeFirst();
                sum = Bench.mix(sum, message.sequence() + message.key().hashCode() + message.body().length);
            }
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        Bench bench = new Bench(args);
        int batches = bench.size(5_000, 40_000);
        int length = bench.size(100_000, 300_000);
        BlockingQueue<List<Message>> queue = new ArrayBlockingQueue<>(64);
        LinkedList<Message> backlog = new LinkedList<>();
        bench.addInParallel(
            List.<Callable<Long>>of(() -> produce(queue, batches), () -> consume(queue, batches, backlog, length)));
        bench.finish(backlog);
    }
}
