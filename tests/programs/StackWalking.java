import java.lang.StackWalker.Option;
import java.util.Set;
import java.util.function.Supplier;

/** Stack traces and StackWalker, through lambdas, reflection and compiled frames. */
public class StackWalking {
    static Object nest(int depth, Supplier<Object> innermost) {
        return depth == 0 ? innermost.get() : nest(depth - 1, innermost);
    }

    public static Object frames(Set<Option> options) {
        return StackWalker.getInstance(options).walk(frames -> frames.map(Object::toString).toList());
    }

    static Class<?> caller() {
        return StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE).getCallerClass();
    }

    static int lineOfLeaf(int i) {
        return i % 20_000 == 0 ? new Throwable().getStackTrace()[1].getLineNumber() : 0;
    }

    public static void main(String[] args) throws Exception {
        Show.line(nest(1, () -> Thread.currentThread().getStackTrace()));
        Show.line(nest(1, () -> frames(Set.of())));
        Show.line(nest(100, () -> StackWalker.getInstance().walk(frames -> frames.skip(3).count())));
        for (Set<Option> options : java.util.List.of(Set.<Option>of(), Set.of(Option.SHOW_REFLECT_FRAMES))) {
            Show.line(StackWalking.class.getMethod("frames", Set.class).invoke(null, options));
        }
        StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE).forEach(frame ->
                Show.line(frame.getDeclaringClass(), frame.getMethodType(), frame.getByteCodeIndex(), frame.getFileName()));
        Show.line(new Supplier<Class<?>>() {
            @Override
            public Class<?> get() {
                return caller();
            }
        }.get());
        int lines = 0;
        for (int i = 0; i < 200_000; i++) {
            lines += lineOfLeaf(i);
        }
        Show.line(lines);
    }
}
