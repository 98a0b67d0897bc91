// A phantom reference is enqueued only when its object is both finalized and unreachable.
//
// reference: 8 17
// options: -XX:+UseParallelGC -Xmx64m
// exit: 0
// flip: -XX:+DisableExplicitGC
import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;

public class PhantomWaitsForFinalizer {
    static volatile Object resurrected;

    @Override
    @SuppressWarnings("deprecation")
    protected void finalize() {
        resurrected = this;
    }

    public static void main(String[] args) throws InterruptedException {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        PhantomReference<Object> phantom =
                new PhantomReference<>(new PhantomWaitsForFinalizer(), queue);
        Check.that(phantom.get() == null, "get() returned the object");
        for (int i = 0; resurrected == null; i++) {
            Check.that(i < 100, "not finalized");
            System.gc();
            Thread.sleep(50);
        }
        System.gc();
        Check.that(queue.remove(300) == null, "enqueued although resurrected");

        resurrected = null;
        System.gc();
        Check.that(queue.remove(Check.PATIENCE_MILLIS) == phantom, "not enqueued");
        Check.pass();
    }
}
