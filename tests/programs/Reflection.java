import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** What classes say about themselves, annotations, reflective calls and proxies. */
public class Reflection {
    @Inherited
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.TYPE, ElementType.METHOD, ElementType.FIELD, ElementType.PARAMETER, ElementType.TYPE_USE})
    @interface Tag {
        String value() default "none";
    }

    @Tag("base")
    static class Base<T extends Comparable<T>> {
        @Tag protected volatile Map<String, ? super T> map;
        private final int fixed = Integer.parseInt("1");
        static char letter = 'a';

        @Tag("method")
        public long scale(@Tag("parameter") long value, double... factors) throws IllegalStateException {
            if (factors.length == 0) {
                throw new IllegalStateException("no factors");
            }
            return (long) (value * factors[0]);
        }
    }

    static final class Derived extends @Tag("use") Base<String> {}

    sealed interface Shape permits Point, Kind {}

    record Point(@Tag int x, List<String> names) implements Shape {}

    enum Kind implements Shape {
        PLAIN,
        FANCY {}
    }

    static Object[] sorted(Object[] members) {
        return Arrays.stream(members).map(Object::toString).sorted().toArray();
    }

    public static void main(String[] args) throws Exception {
        class Local {}
        Class<?>[] classes = {
            Base.class, Derived.class, Shape.class, Point.class, Kind.class, Kind.FANCY.getClass(), Local.class,
            new Object() {}.getClass(), Tag.class, int.class, void.class, Point[][].class
        };
        for (Class<?> type : classes) {
            Show.line(type.toGenericString(), type.getSimpleName(), type.getCanonicalName(), type.getModifiers());
            Show.line(type.getGenericSuperclass(), type.getDeclaringClass(), type.getEnclosingMethod(), type.getNestHost());
            Show.line(type.getAnnotations(), type.getPermittedSubclasses(), type.getRecordComponents(), type.getModule().getName());
            Show.line(type.getDeclaredFields(), sorted(type.getDeclaredMethods()), sorted(type.getDeclaredConstructors()));
        }
        Show.line(sorted(Reflection.class.getDeclaredClasses()), Derived.class.getAnnotatedSuperclass());

        Method scale = Base.class.getMethod("scale", long.class, double[].class);
        Show.line(scale.toGenericString(), scale.getAnnotations(), scale.getParameterAnnotations(), scale.getParameters());
        Show.line(Tag.class.getMethod("value").getDefaultValue(), Base.class.getDeclaredField("map").getAnnotatedType());
        Derived derived = Derived.class.getDeclaredConstructor().newInstance();
        Show.failure("wrong type", () -> scale.invoke(derived, "1", null));
        Show.failure("wrong count", () -> scale.invoke(derived));
        Show.failure("wrong receiver", () -> scale.invoke("x", 1, null));
        Show.failure("no receiver", () -> scale.invoke(null, 1, null));
        Show.value("throwing", () -> scale.invoke(derived, 1, new double[0]));
        long sum = 0;
        for (int i = 0; i < 40; i++) {
            sum += (Long) scale.invoke(derived, (char) i, new double[] {2.5});
        }
        Field fixed = Base.class.getDeclaredField("fixed");
        Show.value("final", () -> {
            fixed.set(derived, 2);
            return null;
        });
        fixed.setAccessible(true);
        fixed.setShort(derived, (short) 3);
        Show.line(sum, fixed.get(derived), Base.class.getDeclaredField("letter").getInt(null));
        Show.failure("closed module", () -> String.class.getDeclaredField("value").setAccessible(true));
        Show.failure("abstract", () -> Number.class.getConstructor().newInstance());

        Comparator<?> proxy = (Comparator<?>) Proxy.newProxyInstance(
                Reflection.class.getClassLoader(), new Class<?>[] {Comparator.class}, (self, method, arguments) -> {
                    if (method.getName().equals("compare")) {
                        return 7;
                    }
                    throw new Exception(method.getName());
                });
        Show.line(proxy.compare(null, null), Proxy.isProxyClass(proxy.getClass()));
        Show.value("undeclared", proxy::reversed);
    }
}
