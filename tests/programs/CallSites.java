import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;

/** Lambdas and string concatenation, both those that the VM links and those that it leaves to the library. */
public class CallSites {
    interface Marker {}

    interface Wide {
        Object get(String text);
    }

    interface Narrow {
        String get(String text);
    }

    interface Bridged extends Wide, Narrow {}

    interface WithDefault {
        private int secret() {
            return 7;
        }

        default LongSupplier supplier() {
            return () -> secret() + 1;
        }
    }

    private final int base = 40;

    static Runnable constant() {
        return () -> {};
    }

    static Object copy(Object value) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(value);
        }
        return new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    static String shape(Object lambda) {
        Class<?> type = lambda.getClass();
        return List.of(type.isHidden(), type.isSynthetic(), type.getNestHost(), List.of(type.getInterfaces()),
                Arrays.stream(type.getDeclaredFields()).map(field -> field.getName() + field.getType()).toList(),
                Arrays.stream(type.getDeclaredMethods()).map(method -> method.getName()).sorted().toList(),
                type.getName().replaceAll("\\d*/0x.*", "")).toString();
    }

    @SuppressWarnings({"unchecked", "rawtypes"})
    void lambdas(long big, double half, String text) {
        Supplier<String> captures = () -> base + text + big + half;
        Show.value("captures", () -> captures.get() + shape(captures));
        Show.value("one instance", () -> constant() == constant());
        Show.value("boxes", () -> ((BiFunction<Integer, Integer, Integer>) Math::max).apply(3, 9));
        Show.value("widens", () -> ((IntToDoubleFunction) Math::sqrt).applyAsDouble(16));
        Show.value("receiver", () -> ((ToIntFunction<String>) CharSequence::length).applyAsInt(text));
        Show.value("bound", () -> ((Supplier<String>) text::toUpperCase).get());
        Show.value("constructor", () -> ((IntFunction<List<String>>) ArrayList::new).apply(3));
        Show.value("array", () -> ((IntFunction<int[]>) int[]::new).apply(3).length);
        Show.value("private in an interface", () -> new WithDefault() {}.supplier().getAsLong());
        Show.effect("drops a result", () -> ((Consumer<String>) Long::parseLong).accept("12"));
        Show.value("wrong argument", () -> ((Function) (Function<String, String>) String::trim).apply(1));
        Show.value("null argument", () -> ((Function<Integer, Integer>) Math::abs).apply(null));
        Bridged bridged = given -> given + "!";
        Show.value("bridges", () -> ((Wide) bridged).get("a") + ((Narrow) bridged).get("b") + shape(bridged));
        Show.value("marker", () -> shape((Runnable & Marker) () -> {}));
        Supplier<String> stored = (Supplier<String> & Serializable) () -> text + big + half;
        Show.value("serialized", () -> ((Supplier<String>) copy(stored)).get() + shape(stored));
        Function<String, Integer> length = (Function<String, Integer> & Serializable) String::length;
        Show.value("comparator", () -> ((Comparator<String>) copy(Comparator.comparing(length))).compare("aa", "b"));
    }

    static void concatenation(byte small, char wide, long big, float third, boolean yes, Object nothing) {
        Object silent = new Object() {
            @Override
            public String toString() {
                return null;
            }
        };
        Show.value("every type", () -> small + "|" + wide + big + third + (double) third + yes + (short) small);
        Show.value("nulls", () -> nothing + "" + silent + (String) nothing);
        Show.value("wide text", () -> "€" + small + "\0é");
        Show.value("recipe characters", () -> "\u0001" + small + "\u0002");
        String empty = nothing == null ? "" : "x";
        Show.value("always a new string", () -> empty + empty == empty);
    }

    public static void main(String[] args) {
        new CallSites().lambdas(1L << 40, 0.5, "text");
        concatenation((byte) -3, 'Ω', Long.MIN_VALUE, 1f / 3, true, null);
    }
}
