// options: -XX:MaxJavaStackTraceDepth=8
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** A full stack is an error that a program survives, whatever was running, with its locks intact. */
public class StackOverflows {
    static final Object MONITOR = new Object();
    static MethodHandle handle;
    static int depth;

    static void plain() {
        depth++;
        plain();
    }

    static long wide(long a, double b, Object c, long d, int e, Object f, long g) {
        return wide(a + 1, b, f, d, e, c, g) + a;
    }

    static synchronized void locking() {
        synchronized (MONITOR) {
            locking();
        }
    }

    static void reflective() throws Throwable {
        try {
            StackOverflows.class.getDeclaredMethod("reflective").invoke(null);
        } catch (java.lang.reflect.InvocationTargetException wrapped) {
            throw wrapped.getCause();
        }
    }

    static void throughHandle() throws Throwable {
        handle.invokeExact();
    }

    static int depthWith(long stackSize) throws InterruptedException {
        depth = 0;
        Thread thread = new Thread(null, () -> Show.failure("sized", StackOverflows::plain), "sized", stackSize);
        thread.start();
        thread.join();
        return depth;
    }

    public static void main(String[] args) throws Throwable {
        handle = MethodHandles.lookup()
                .findStatic(StackOverflows.class, "throughHandle", MethodType.methodType(void.class));
        Show.failure("plain", StackOverflows::plain);
        Show.failure("wide", () -> wide(0, 0, args, 0, 0, null, 0));
        Show.failure("locking", StackOverflows::locking);
        Show.line(Thread.holdsLock(MONITOR), Thread.holdsLock(StackOverflows.class));
        Show.failure("reflective", StackOverflows::reflective);
        Show.failure("handle", StackOverflows::throughHandle);

        Show.line("a larger stack goes deeper", depthWith(256 << 10) < depthWith(8 << 20));
    }
}
