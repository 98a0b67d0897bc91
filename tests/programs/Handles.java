import static java.lang.invoke.MethodType.methodType;

import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.List;
import java.util.function.IntSupplier;

/** Method handles, variable handles, call sites and hidden classes. */
public class Handles {
    static final MethodHandles.Lookup LOOKUP = MethodHandles.lookup();
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    static final MethodHandle THROUGH_SITE = SITE.dynamicInvoker();
    static double shared;
    private long count;
    private byte small;
    private Object link;

    static class Template implements IntSupplier {
        @Override
        public int getAsInt() {
            return getClass().isHidden() ? new Throwable().getStackTrace().length : -1;
        }
    }

    private long add(int amount) {
        return count += amount;
    }

    public static void main(String[] args) throws Throwable {
        Handles self = new Handles();
        MethodHandle add = LOOKUP.findVirtual(Handles.class, "add", methodType(long.class, int.class));
        MethodHandle size = LOOKUP.findVirtual(List.class, "size", methodType(int.class));
        MethodHandle parse = LOOKUP.findStatic(Integer.class, "parseInt", methodType(int.class, String.class));
        MethodHandle builder = LOOKUP.findConstructor(StringBuilder.class, methodType(void.class, String.class));
        MethodHandle fallback = MethodHandles.dropArguments(MethodHandles.constant(int.class, -1), 0, Exception.class);
        MethodHandle safe = MethodHandles.catchException(parse, NumberFormatException.class, fallback);
        MethodHandle combined = MethodHandles.filterArguments(add.bindTo(self), 0, safe);
        Show.line((long) add.invokeExact(self, 5), size.invoke(List.of(1, 2)), builder.invoke("made"), combined);
        Show.line(combined.invoke("10"), combined.invokeWithArguments("x"), LOOKUP.revealDirect(size));
        Show.effect("inexact", () -> Show.line((int) add.invokeExact(self, 5)));
        Show.value("absent", () -> LOOKUP.findStatic(Handles.class, "absent", methodType(void.class)).type());
        Show.failure("private", () -> MethodHandles.publicLookup().findGetter(String.class, "hash", int.class));
        Show.line(MethodHandleProxies.asInterfaceInstance(IntSupplier.class, parse.bindTo("7")).getAsInt());

        long sum = 0;
        for (int i = 0; i < 60_000; i++) {
            sum += (int) THROUGH_SITE.invokeExact() + (long) combined.invokeExact("1");
            if (i == 50_000) {
                SITE.setTarget(MethodHandles.constant(int.class, 1000));
            }
        }
        Show.line(sum);

        VarHandle count = LOOKUP.findVarHandle(Handles.class, "count", long.class);
        VarHandle small = LOOKUP.findVarHandle(Handles.class, "small", byte.class);
        VarHandle link = LOOKUP.findVarHandle(Handles.class, "link", Object.class);
        VarHandle statics = LOOKUP.findStaticVarHandle(Handles.class, "shared", double.class);
        VarHandle elements = MethodHandles.arrayElementVarHandle(String[].class);
        VarHandle view = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
        byte[] bytes = new byte[16];
        String[] names = {"a"};
        view.setVolatile(bytes, 8, 0x0102030405060708L);
        Show.line(count.getAndAdd(self, 2L), small.compareAndSet(self, (byte) 0, (byte) -3), self.small, bytes);
        Show.line(link.compareAndExchange(self, null, "x"), self.link, statics.getAndSet(1.5), shared);
        Show.line(elements.getAndSet(names, 0, "b"), names);
        Show.failure("misaligned", () -> view.getVolatile(bytes, 1));

        try (InputStream in = Handles.class.getResourceAsStream("Handles$Template.class")) {
            Class<?> hidden = LOOKUP.defineHiddenClass(in.readAllBytes(), true, MethodHandles.Lookup.ClassOption.NESTMATE)
                    .lookupClass();
            IntSupplier instance = (IntSupplier) hidden.getDeclaredConstructor().newInstance();
            Show.line(hidden.getName().startsWith("Handles$Template/"), hidden.getNestHost(), instance.getAsInt());
            Show.failure("hidden by name", () -> Class.forName(hidden.getName()));
        }
    }
}
