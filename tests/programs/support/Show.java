import java.util.Arrays;
import java.util.concurrent.Callable;

/** Prints what an expression gives or throws, so that two JVMs can be compared. */
final class Show {
    interface Action {
        void run() throws Throwable;
    }

    private Show() {}

    static void line(Object... values) {
        System.out.println(Arrays.deepToString(values));
    }

    static void value(String label, Callable<?> expression) {
        effect(label, () -> line(label, expression.call()));
    }

    static void effect(String label, Action action) {
        try {
            action.run();
        } catch (Throwable thrown) {
            line(label, thrown, thrown.getCause());
        }
    }

    /** For failures whose message is the JVM's own choice. */
    static void failure(String label, Action action) {
        try {
            action.run();
            line(label, "no failure");
        } catch (Throwable thrown) {
            Throwable cause = thrown.getCause();
            line(label, thrown.getClass().getName(), cause == null ? null : cause.getClass().getName());
        }
    }
}
