import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** A program for tools to look at. It prints "ready", and ends when its input does. */
public class Subject {
    static final class Marker {
        long payload;
    }

    static final List<Object> KEPT = new ArrayList<>();

    public static void main(String[] args) throws IOException {
        for (int i = 0; i < 12345; i++) {
            KEPT.add(new Marker());
        }
        KEPT.add(ByteBuffer.allocateDirect(8 << 20));

        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        Phaser bothHold = new Phaser(2);
        Thread left = start("left", () -> {
            synchronized (monitor) {
                bothHold.arriveAndAwaitAdvance();
                lock.lock();
            }
        });
        Thread right = start("right", () -> {
            lock.lock();
            bothHold.arriveAndAwaitAdvance();
            synchronized (monitor) {
                lock.unlock();
            }
        });
        CountDownLatch never = new CountDownLatch(1);
        for (int i = 0; i < 3; i++) {
            awaitParked(start("idle-" + i, () -> {
                while (true) {
                    LockSupport.park(never);
                }
            }), never.getClass());
        }
        awaitParked(left, java.util.concurrent.locks.AbstractOwnableSynchronizer.class);
        while (right.getState() != Thread.State.BLOCKED) {
            Thread.yield();
        }

        System.gc();
        if (args.length > 0 && args[0].equals("fill")) {
            fillHeap();
        } else {
            System.out.println("ready");
        }
        System.in.read();
        chain = null;
        Runtime.getRuntime().halt(0);
    }

    static Object[] chain;

    static void fillHeap() throws IOException {
        byte[] ready = "ready\n".getBytes();
        // Links what is called later, while there is still room.
        System.out.write(ready, 0, 0);
        System.out.flush();
        System.in.read(ready, 0, 0);
        Runtime.getRuntime();
        try {
            while (true) {
                chain = new Object[] {chain};
            }
        } catch (OutOfMemoryError full) {
            System.out.write(ready, 0, ready.length);
            System.out.flush();
        }
    }

    static Thread start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.start();
        return thread;
    }

    static void awaitParked(Thread thread, Class<?> blocker) {
        while (!blocker.isInstance(LockSupport.getBlocker(thread)) || thread.getState() != Thread.State.WAITING) {
            Thread.yield();
        }
    }
}
