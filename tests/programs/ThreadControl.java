import java.lang.management.ManagementFactory;
import java.lang.management.MonitorInfo;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;

/** One thread suspends, stops and inspects another. */
@SuppressWarnings({"deprecation", "removal"})
public class ThreadControl {
    static final AtomicLong turns = new AtomicLong();

    static void spin() {
        try {
            while (true) {
                turns.incrementAndGet();
            }
        } catch (ThreadDeath death) {
            Show.line("stopped");
        }
    }

    static void awaitProgress() throws InterruptedException {
        for (long seen = turns.get(); turns.get() == seen; ) {
            Thread.sleep(1);
        }
    }

    static void holdAndWait(String first, Integer second, CountDownLatch inside) {
        synchronized (first) {
            waitOn(second, inside);
        }
    }

    static void waitOn(Object lock, CountDownLatch inside) {
        synchronized (lock) {
            inside.countDown();
            Show.failure("woken", lock::wait);
        }
    }

    public static void main(String[] args) throws Exception {
        Show.line(Thread.currentThread().getThreadGroup().activeCount());

        Thread spinner = new Thread(ThreadControl::spin);
        spinner.start();
        awaitProgress();
        spinner.suspend();
        long frozen = turns.get();
        System.gc();
        Thread.sleep(20);
        Show.line("suspended", turns.get() - frozen <= 1);
        spinner.resume();
        awaitProgress();
        spinner.stop();
        spinner.join();

        CountDownLatch inside = new CountDownLatch(1);
        Thread waiter = new Thread(() -> holdAndWait("held", 1000, inside));
        waiter.start();
        inside.await();
        while (waiter.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
        long[] ids = {waiter.getId()};
        for (MonitorInfo held : ManagementFactory.getThreadMXBean().getThreadInfo(ids, true, false)[0].getLockedMonitors()) {
            Show.line(held.getClassName(), held.getLockedStackFrame().getMethodName());
        }
        waiter.interrupt();
        waiter.join();
    }
}
