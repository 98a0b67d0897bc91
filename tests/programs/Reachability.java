import java.lang.ref.WeakReference;

/** What does not keep an object alive. */
public class Reachability {
    static volatile int finalized;

    static class Finalizable {
        @Override
        @SuppressWarnings("deprecation")
        protected void finalize() {
            finalized++;
        }
    }

    static Object outlivesItsParameter(Object argument) {
        WeakReference<Object> reference = new WeakReference<>(argument);
        argument = null;
        System.gc();
        return reference.get() != null;
    }

    static void finalizeParameter(Object argument) throws InterruptedException {
        argument = null;
        for (int tries = 0; finalized == 0 && tries < 100; tries++) {
            System.gc();
            Thread.sleep(tries);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Show.line(outlivesItsParameter(new Object()));
        finalizeParameter(new Finalizable());
        Show.line(finalized);
    }
}
