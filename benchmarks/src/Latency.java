import java.util.Arrays;

/**
 * The cache workload as a server: {@code Latency REQUESTS_PER_SECOND}. It prints how many requests one thread
 * can serve in a second, and then the 99.9th percentile of their latency when they arrive at the given rate.
 * A request's latency counts from when it was due, so a pause delays every request that arrives during it.
 */
public final class Latency {
    private static final int ENTRIES = 200_000;
    private static final long PHASE_NANOS = 3_000_000_000L;
    static long sink;

    public static void main(String[] args) {
        long interval = 1_000_000_000L / Long.parseLong(args[0]);
        Cache.Shard cache = new Cache.Shard(0, ENTRIES, 0);
        Rng rng = new Rng(1);
        for (int warmUp = 0; warmUp < 5 * ENTRIES; warmUp++) {
            sink += cache.serve(rng).length();
        }

        long served = 0;
        for (long start = System.nanoTime(); System.nanoTime() - start < PHASE_NANOS; served++) {
            sink += cache.serve(rng).length();
        }
        Bench.report("requests_per_second", served * 1_000_000_000L / PHASE_NANOS);

        int[] micros = new int[(int) (3 * PHASE_NANOS / interval)];
        long start = System.nanoTime();
        for (int request = 0; request < micros.length; request++) {
            long due = start + request * interval;
            while (System.nanoTime() < due) {
                Thread.onSpinWait();
            }
            sink += cache.serve(rng).length();
            micros[request] = (int) ((System.nanoTime() - due) / 1000);
        }
        Arrays.sort(micros);
        Bench.report("p999_micros", micros[(int) (micros.length * 0.999)]);
    }
}
