// options: -Xmx32m -Xss512k -XX:MaxDirectMemorySize=4m -XX:+IgnoreUnrecognizedVMOptions -XX:-ExplainOutOfMemoryError

import java.lang.ref.SoftReference;
import java.lang.reflect.InvocationTargetException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Running out of heap, stack and direct memory, and carrying on. */
public class Exhaustion {
    static int depth;

    static long recurse(long value) {
        return recurse(value + 1) + depth++;
    }

    static void locking(Object lock) {
        synchronized (lock) {
            locking(lock);
        }
    }

    public static void reflecting() throws Throwable {
        try {
            Exhaustion.class.getMethod("reflecting").invoke(null);
        } catch (InvocationTargetException wrapped) {
            throw wrapped.getCause();
        }
    }

    static Object fill() {
        List<long[]> all = new ArrayList<>();
        while (true) {
            all.add(new long[20_000]);
        }
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 3; round++) {
            Show.failure("recursion", () -> recurse(0));
            Show.failure("locks", () -> locking(args));
            Show.line(Thread.holdsLock(args));
        }
        Show.failure("reflection", Exhaustion::reflecting);
        Thread small = new Thread(null, () -> Show.failure("small stack", () -> recurse(0)), "small", 1);
        small.start();
        small.join();

        SoftReference<byte[]> cache = new SoftReference<>(new byte[1 << 20]);
        Show.value("heap", Exhaustion::fill);
        Show.value("heap again", Exhaustion::fill);
        Show.line(cache.get());
        Show.value("one array", () -> new byte[1 << 30]);
        Show.value("array limit", () -> new byte[Integer.MAX_VALUE]);
        Show.failure("direct", () -> ByteBuffer.allocateDirect(8 << 20));
        long capacity = 0;
        for (int i = 0; i < 12; i++) {
            capacity += ByteBuffer.allocateDirect(1 << 20).capacity();
        }
        Show.line(capacity);
    }
}
