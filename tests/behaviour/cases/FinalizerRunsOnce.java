// finalize() runs on another thread, sees intact fields, may resurrect its object, and is not
// run again when the object dies a second time.
//
// reference: 8 17
// options: -XX:+UseSerialGC -Xmx64m
// exit: 0
// flip: -XX:+DisableExplicitGC
import java.lang.ref.WeakReference;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

public class FinalizerRunsOnce {
    static final Semaphore RUNS = new Semaphore(0);
    static volatile FinalizerRunsOnce resurrected;
    static volatile Thread finalizerThread;

    final int[] contents = {42};

    @Override
    @SuppressWarnings("deprecation")
    protected void finalize() {
        resurrected = this;
        finalizerThread = Thread.currentThread();
        RUNS.release();
    }

    public static void main(String[] args) throws InterruptedException {
        WeakReference<Object> weak = new WeakReference<>(new FinalizerRunsOnce());
        System.gc();
        Check.that(weak.get() == null, "the weak reference was not cleared before finalization");
        Check.that(RUNS.tryAcquire(Check.PATIENCE_MILLIS, TimeUnit.MILLISECONDS), "not finalized");
        Check.that(finalizerThread != Thread.currentThread(), "finalized on the main thread");
        System.gc();
        Check.that(resurrected.contents[0] == 42, "the resurrected object was damaged");

        weak = new WeakReference<>(resurrected);
        resurrected = null;
        for (int i = 0; i < 5; i++) {
            System.gc();
            Thread.sleep(50);
        }
        Check.that(weak.get() == null, "the object did not die a second time");
        Check.that(RUNS.availablePermits() == 0, "finalized twice");
        Check.pass();
    }
}
