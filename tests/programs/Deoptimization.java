import java.util.concurrent.CountDownLatch;
import java.util.function.IntSupplier;

/** Code that was compiled for one behaviour meets another, and the interpreter takes over mid-method. */
public class Deoptimization {
    static final int WARM = 30_000;

    static class Base {
        int value() {
            return 1;
        }
    }

    static class Overrider extends Base {
        @Override
        int value() {
            return 100;
        }
    }

    static class Waited {
        int value() {
            return 1;
        }
    }

    static class WaitedOverrider extends Waited {
        @Override
        int value() {
            return 100;
        }
    }

    static Base base = new Base();
    static Waited waited = new Waited();

    static Object load(String name) {
        try {
            return Class.forName("Deoptimization$" + name).getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException failure) {
            throw new AssertionError(failure);
        }
    }

    /** The class that breaks the inlined call loads while this frame waits for a call. */
    static String aroundLoad(IntSupplier action, long wide, double real) {
        int[] pair = {base.value(), 0};
        pair[1] = action.getAsInt();
        return wide < 0 ? pair[0] + " " + pair[1] + " " + base.value() + " " + wide + " " + real : null;
    }

    static void hierarchy() {
        IntSupplier[] actions = {() -> 1, () -> 2, () -> 3};
        for (int i = 0; i < WARM; i++) {
            aroundLoad(actions[i % 3], i % 100 - 1, i);
        }
        System.out.println(aroundLoad(() -> (base = (Base) load("Overrider")).value(), Long.MIN_VALUE, 0.25));
    }

    static volatile boolean done;

    static void hierarchyInOtherThread() throws InterruptedException {
        CountDownLatch hot = new CountDownLatch(1);
        Thread spinner = new Thread(() -> {
            for (long turn = 0; !done; turn++) {
                waited.value();
                if (turn == 10 * WARM) {
                    hot.countDown();
                }
            }
            System.out.println("other thread sees " + waited.value());
        });
        spinner.start();
        hot.await();
        waited = (Waited) load("WaitedOverrider");
        done = true;
        spinner.join();
    }

    static final class Box {
        byte small;
        long wide;
        Object held;
    }

    static Object escaped;

    static long removedObjects(int n, boolean escapes) {
        Box outer = new Box();
        Box inner = new Box();
        double[] numbers = {n, 0.5};
        outer.held = inner;
        inner.held = numbers;
        for (int i = 0; i < 3; i++) {
            inner.wide += n * 1_000_000_007L;
            outer.small -= (byte) 100;
        }
        Box alias = outer;
        if (escapes) {
            escaped = alias;
            System.out.println((alias == outer) + " " + (outer.held == inner) + " " + outer.small + " " + inner.wide);
            System.out.println(java.util.Arrays.toString((double[]) inner.held));
        }
        return inner.wide + outer.small;
    }

    static long removedLock(int n) {
        Box box = new Box();
        synchronized (box) {
            synchronized (box) {
                box.wide = n;
                if (n < 0) {
                    box.notify();
                }
            }
            if (n < 0) {
                System.out.println("still held: " + Thread.holdsLock(box));
            }
        }
        return n < 0 && Thread.holdsLock(box) ? 0 : box.wide;
    }

    synchronized int guarded(Object other, int[] array, int index) {
        synchronized (other) {
            return element(array, index);
        }
    }

    static int element(int[] array, int index) {
        return array[index] + 1000 / index;
    }

    static void throwsWithLocks() {
        Deoptimization self = new Deoptimization();
        Object other = new Object();
        int[] array = {1, 2};
        for (int i = 0; i < WARM; i++) {
            self.guarded(other, array, 1);
        }
        for (int fault = 0; fault < 3; fault++) {
            try {
                self.guarded(other, fault == 0 ? null : array, fault == 1 ? 2 : 0);
            } catch (RuntimeException thrown) {
                StackTraceElement[] trace = thrown.getStackTrace();
                System.out.println(thrown + " " + trace[0] + " " + trace[1] + " " + trace[2]);
                System.out.println(Thread.holdsLock(self) + " " + Thread.holdsLock(other));
            }
        }
    }

    static synchronized int thrower(int n) {
        if (n % 3 == 0) {
            throw n % 2 == 0 ? new IllegalStateException() : new IllegalArgumentException();
        }
        return n;
    }

    static int cleanups;

    static int middle(int n) {
        try {
            return thrower(n);
        } catch (IllegalStateException expected) {
            return -1;
        } finally {
            cleanups++;
        }
    }

    static void frequentExceptions() {
        long sum = 0;
        for (int i = 0; i < WARM; i++) {
            try {
                sum += middle(i);
            } catch (IllegalArgumentException expected) {
                sum ^= i;
            }
        }
        System.out.println(sum + " " + cleanups + " " + Thread.holdsLock(Deoptimization.class));
    }

    static double manyArguments(int a, long b, Object c, float d, double e, String f, byte g, double h, Object i) {
        return a < 0 ? c.toString().length() + f.length() + i.toString().length() : a + b + d + e + g + h;
    }

    static int depth(int remaining, Object held) {
        return remaining == 0 ? 0 : 1 + depth(remaining - 1, held) + (held == null ? 1 : 0);
    }

    public static void main(String[] args) throws InterruptedException {
        hierarchy();
        hierarchyInOtherThread();
        throwsWithLocks();
        frequentExceptions();
        double sum = 0;
        for (int i = 0; i < WARM; i++) {
            sum += removedLock(i) + removedObjects(i, false);
            sum += manyArguments(i, i, "c", 1.5f, 2.5, "ff", (byte) -3, i, "iii") + depth(3, args);
        }
        System.out.println(sum + " " + removedObjects(7, true) + " " + manyArguments(-1, 0, "c", 0, 0, "ff", (byte) 0, 0, "iii"));
        System.out.println(removedLock(-5));
        try {
            depth(-1, args);
        } catch (StackOverflowError expected) {
            System.out.println("overflowed, then " + depth(1000, null));
        }
    }
}
