import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.function.IntSupplier;

/** What one thread has done, every thread sees. */
public final class Races {
    public static final class Caller implements IntSupplier {
        public Caller() {}

        @Override
        public int getAsInt() {
            try {
                return Callee.class.getName().length();
            } catch (LinkageError failed) {
                return -1;
            }
        }
    }

    public static final class Callee {}

    /** Holds up the first request for Callee until a second has ended, and fails exactly one of them. */
    private static final class Fickle extends ClassLoader {
        static {
            registerAsParallelCapable();
        }

        final CountDownLatch firstBegan = new CountDownLatch(1);
        final CountDownLatch secondEnded = new CountDownLatch(1);
        final boolean firstFails;

        Fickle(boolean firstFails) {
            this.firstFails = firstFails;
        }

        @Override
        public Class<?> loadClass(String name) throws ClassNotFoundException {
            if (!name.startsWith("Races$Calle")) {
                return super.loadClass(name);
            }
            try (InputStream input = Races.class.getResourceAsStream(name + ".class")) {
                if (name.endsWith("Callee")) {
                    boolean isFirst = firstBegan.getCount() == 1;
                    firstBegan.countDown();
                    if (isFirst) {
                        secondEnded.await();
                    }
                    if (isFirst == firstFails) {
                        throw new LinkageError();
                    }
                }
                byte[] bytes = input.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException | InterruptedException unexpected) {
                throw new AssertionError(unexpected);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        for (boolean firstFails : new boolean[] {false, true}) {
            Fickle loader = new Fickle(firstFails);
            IntSupplier caller = (IntSupplier) loader.loadClass("Races$Caller").getConstructor().newInstance();
            FutureTask<Integer> first = new FutureTask<>(caller::getAsInt);
            new Thread(first).start();
            loader.firstBegan.await();
            int second = caller.getAsInt();
            loader.secondEnded.countDown();
            System.out.println("resolved to " + second + ", " + first.get() + " and " + caller.getAsInt());
        }

        int missing = 0;
        for (int round = 0; round < 100; round++) {
            FutureTask<Integer> end = new FutureTask<>(() -> 0);
            Thread thread = new Thread(new FutureTask<>(end::get));
            thread.start();
            missing += ManagementFactory.getThreadMXBean().getThreadInfo(thread.getId()) == null ? 1 : 0;
            end.run();
        }
        System.out.println("started threads without information: " + missing);
    }
}
