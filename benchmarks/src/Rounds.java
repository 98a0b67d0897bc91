import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.reflect.Method;

/** Runs a driver several times in one process, and reports the last round: {@code Rounds COUNT DRIVER SIZE}. */
public final class Rounds {
    public static void main(String[] args) throws ReflectiveOperationException {
        Method driver = Class.forName(args[1]).getMethod("main", String[].class);
        Object arguments = new String[] {args[2]};
        PrintStream out = System.out;
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        for (int round = 1; round < Integer.parseInt(args[0]); round++) {
            driver.invoke(null, arguments);
        }
        System.setOut(out);
        long start = System.nanoTime();
        driver.invoke(null, arguments);
        Bench.report("round_ns", System.nanoTime() - start);
    }
}
