import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Monitors, waiting, interruption and thread states. */
public class Threads {
    static final Object LOCK = new Object();
    static final ArrayDeque<Integer> QUEUE = new ArrayDeque<>();
    static int counter;
    static volatile boolean stop;

    static Thread start(String name, Show.Action action) {
        Thread thread = new Thread(() -> Show.effect(name, action), name);
        thread.start();
        return thread;
    }

    static void await(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) {
            Thread.sleep(1);
        }
    }

    static void interrupt(String name, Thread.State state, Show.Action action) throws InterruptedException {
        Thread thread = start(name, action);
        await(thread, state);
        Show.line(name, thread.getStackTrace()[0].getMethodName());
        thread.interrupt();
        thread.join();
        Show.line(thread.getState(), thread.isAlive(), thread.getThreadGroup());
    }

    static synchronized void increment(int depth) {
        if (depth > 0) {
            increment(depth - 1);
        } else {
            counter++;
        }
    }

    public static void main(String[] args) throws Exception {
        Show.line(Thread.currentThread(), Thread.currentThread().getThreadGroup().getParent(), new Thread().getState());
        List<Thread> workers = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            workers.add(start("adder", () -> {
                for (int n = 0; n < 10_000; n++) {
                    increment(n % 12);
                }
            }));
        }
        workers.add(start("producer", () -> {
            for (int n = 0; n < 500; n++) {
                synchronized (QUEUE) {
                    while (QUEUE.size() > 2) {
                        QUEUE.wait();
                    }
                    QUEUE.add(n);
                    QUEUE.notifyAll();
                }
            }
        }));
        long sum = 0;
        for (int n = 0; n < 500; n++) {
            synchronized (QUEUE) {
                while (QUEUE.isEmpty()) {
                    QUEUE.wait();
                }
                sum = sum * 3 + QUEUE.remove();
                QUEUE.notify();
            }
        }
        for (Thread worker : workers) {
            worker.join();
        }
        Show.line(counter, sum);

        interrupt("sleeper", Thread.State.TIMED_WAITING, () -> Thread.sleep(60_000));
        interrupt("waiter", Thread.State.WAITING, () -> {
            synchronized (LOCK) {
                LOCK.wait();
            }
        });
        interrupt("parker", Thread.State.WAITING, () -> {
            while (!Thread.interrupted()) {
                LockSupport.park();
            }
        });
        Thread blocked;
        synchronized (LOCK) {
            blocked = start("blocked", () -> {
                synchronized (LOCK) {
                    Show.line("entered", Thread.holdsLock(LOCK));
                }
            });
            await(blocked, Thread.State.BLOCKED);
        }
        blocked.join();

        Thread spinner = start("spinner", () -> {
            while (!stop) {
                counter++;
            }
        });
        System.gc();
        stop = true;
        spinner.join();
        Show.effect("not the owner", LOCK::notify);
        Show.effect("negative", () -> Thread.sleep(-1));
        Show.effect("twice", blocked::start);

        Thread failing = new Thread(() -> Show.line(1 / (counter - counter)), "failing");
        failing.start();
        failing.join();
    }
}
