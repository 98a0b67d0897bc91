import java.util.ArrayList;
import java.util.List;

/** Allocates with the fault that its argument names. */
public class Patient {
    static final List<Object> KEPT = new ArrayList<>();

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    public static void main(String[] args) throws Exception {
        String fault = args[0];
        byte[] self = Patient.class.getResourceAsStream("Patient.class").readAllBytes();
        // Each array lives until its place in the ring comes round again.
        byte[][] ring = new byte[fault.equals("promotion") ? 20_000 : 100][];
        for (int i = 0; i < 2_000_000; i++) {
            ring[i % ring.length] = new byte[200];
            if (fault.equals("metadata") && i % 100 == 0) {
                KEPT.add(new Loader().define(self));
            }
            if (fault.equals("explicit") && i % 100_000 == 0) {
                System.gc();
            }
        }
    }
}
