import java.util.List;

/** Handlers, stack traces and the messages that the JVM itself writes. */
public class Exceptions {
    static class Node {
        Node next;
        int[] values;
        static Node root;
    }

    record Resource(String name) implements AutoCloseable {
        @Override
        public void close() {
            throw new IllegalStateException(name);
        }
    }

    @SuppressWarnings("finally")
    static int overriding() {
        try {
            throw new Error();
        } finally {
            return 2;
        }
    }

    static int descend(int depth) {
        return depth == 0 ? Node.root.values.length : descend(depth - 1) + 1;
    }

    static int checked(int value) {
        if (value % 1000 == 999) {
            throw new IllegalArgumentException("rare");
        }
        return 100 / (value % 777);
    }

    public static void main(String[] args) {
        Node node = new Node();
        Object text = "text";
        Show.value("field", () -> node.next.next);
        Show.value("element", () -> node.values[0]);
        Show.value("store", () -> node.next.values = null);
        Show.value("call", () -> Node.root.toString());
        Show.value("unbox", () -> 1 + (Integer) System.getProperties().get("absent"));
        Show.effect("lock", () -> {
            synchronized (node.next) {
                Show.line("locked");
            }
        });
        Show.value("cast", () -> (Integer) text);
        Show.value("cast across loaders", () -> (Node) text);
        Show.value("cast array", () -> (List<?>[]) (Object) new Node[0]);
        Show.line(overriding());

        try (Resource outer = new Resource("outer"); Resource inner = new Resource("inner")) {
            Show.line(outer, inner, descend(2));
        } catch (NullPointerException thrown) {
            new RuntimeException("wrapped", thrown).printStackTrace(System.out);
        }
        try {
            descend(1500);
        } catch (NullPointerException thrown) {
            Show.line("frames kept", thrown.getStackTrace().length);
        }
        long sum = 0;
        for (int i = 0; i < 100_000; i++) {
            try {
                sum += checked(i);
            } catch (IllegalArgumentException rare) {
                sum += rare.getStackTrace()[0].getLineNumber();
            } catch (ArithmeticException zero) {
                sum *= 3;
            } finally {
                sum ^= i;
            }
        }
        Show.line(sum);
    }
}
