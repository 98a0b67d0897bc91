import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.util.function.IntSupplier;
import java.util.function.ToIntFunction;

/** Class loaders: separate name spaces, constraints between them, and unloading. */
public class Loaders {
    public static class Counter implements IntSupplier {
        static int calls;

        @Override
        public int getAsInt() {
            IntSupplier next = () -> ++calls;
            return next.getAsInt();
        }
    }

    public static class Giver {
        public static Counter give() {
            return new Counter();
        }
    }

    public static class Taker implements IntSupplier {
        @Override
        public int getAsInt() {
            return new Counter().getAsInt() + Giver.give().getAsInt();
        }
    }

    public static class Guest implements IntSupplier {
        static final Object[] OWN = {new Guest()};

        @Override
        public int getAsInt() {
            return OWN[0] == this ? 0 : 1;
        }
    }

    public static class Host implements ToIntFunction<IntSupplier> {
        @Override
        public int applyAsInt(IntSupplier guest) {
            return guest.getAsInt();
        }
    }

    /** Defines its own copy of some of those. */
    static class Isolated extends ClassLoader {
        Isolated() {
            super("isolated", Loaders.class.getClassLoader());
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.matches("Loaders.(Counter|Taker|Guest|Host)") || findLoadedClass(name) != null) {
                return super.loadClass(name, resolve);
            }
            try (InputStream in = getResourceAsStream(name + ".class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException failure) {
                throw new ClassNotFoundException(name, failure);
            }
        }

        IntSupplier make(String name) throws ReflectiveOperationException {
            return (IntSupplier) loadClass("Loaders$" + name).getConstructor().newInstance();
        }

        @SuppressWarnings("unchecked")
        ToIntFunction<IntSupplier> host() throws ReflectiveOperationException {
            return (ToIntFunction<IntSupplier>) loadClass("Loaders$Host").getConstructor().newInstance();
        }
    }

    static WeakReference<ClassLoader> useAndDrop() throws Exception {
        Isolated loader = new Isolated();
        IntSupplier counter = loader.make("Counter");
        for (int i = 0; i < 20_000; i++) {
            counter.getAsInt();
        }
        Show.line(counter.getAsInt(), Counter.calls, counter instanceof Counter, counter.getClass().getClassLoader().getName());
        return new WeakReference<>(loader);
    }

    /** The host's compiled code inlines the guest's, with its constant. */
    static WeakReference<ClassLoader> visit(ToIntFunction<IntSupplier> host) throws Exception {
        Isolated loader = new Isolated();
        IntSupplier guest = loader.make("Guest");
        for (int i = 0; i < 5_000; i++) {
            host.applyAsInt(guest);
        }
        return new WeakReference<>(loader);
    }

    static boolean unloads(WeakReference<ClassLoader> loader) throws InterruptedException {
        for (int attempt = 0; attempt < 50 && !loader.refersTo(null); attempt++) {
            System.gc();
            Thread.sleep(attempt);
        }
        return loader.refersTo(null);
    }

    static boolean isClass(Object object) {
        return object instanceof Class;
    }

    static Class<?> hidden() throws Exception {
        byte[] bytes = Loaders.class.getResourceAsStream("Loaders$Plain.class").readAllBytes();
        return java.lang.invoke.MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
    }

    public static class Plain {}

    /** A type test remembers a mirror's shape, which instances of later classes reuse. */
    static int mistakenForClasses() throws Exception {
        Class<?> doomed = hidden();
        for (int i = 0; i < 20_000; i++) {
            isClass(doomed);
        }
        doomed = null;
        System.gc();
        int mistaken = 0;
        for (int i = 0; i < 20; i++) {
            mistaken += isClass(hidden().getConstructor().newInstance()) ? 1 : 0;
        }
        return mistaken;
    }

    public static void main(String[] args) throws Exception {
        IntSupplier kept = new Isolated().make("Counter");
        for (int round = 0; round < 3; round++) {
            Show.line("unloaded", unloads(useAndDrop()), kept.getAsInt());
        }
        ToIntFunction<IntSupplier> host = new Isolated().host();
        Show.line("guest unloaded", unloads(visit(host)), host.applyAsInt(() -> 7));
        Show.line("mistaken for classes", mistakenForClasses());
        Show.failure("constraint", () -> new Isolated().make("Taker").getAsInt());
        // The boot loader defines the proxy, in a package that comes from no file.
        java.lang.reflect.Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (proxy, method, given) -> null);
        Show.line("null package", java.util.Arrays.asList(Package.getPackages()).contains(null));
    }
}
