import java.util.List;

/** The message of a NullPointerException names the action and the expression that was null. */
public class NullPointers {
    static NullPointers shared;
    static int[] indexes = {1, 0};

    NullPointers next;
    long wide;
    Object[][] grid = new Object[2][];

    static NullPointers none(String text, Object[] objects, StringBuilder builder, long number) {
        return null;
    }

    static void explain(Runnable action) {
        try {
            action.run();
        } catch (NullPointerException thrown) {
            System.out.println(thrown.getMessage());
        }
    }

    void parameters(double first, List<String> second, int[] third, boolean assign) {
        if (assign) {
            third = null;
            third[0]++;
        }
        next.wide += second.size();
    }

    static void firstParameter(long skipped, String text) {
        text.length();
    }

    static void inHandler(String text) {
        try {
            throw new IllegalStateException();
        } catch (IllegalStateException expected) {
            text.length();
        }
    }

    public static void main(String[] args) {
        NullPointers one = new NullPointers();
        NullPointers ring = new NullPointers();
        ring.next = ring;
        explain(() -> shared.wide = 1);
        explain(() -> one.next.next.toString());
        explain(() -> ring.next.next.next.next.next.next.grid[1][0] = one);
        explain(() -> one.grid[indexes[indexes[1]]].clone());
        explain(() -> one.grid[args.length + 1][0].hashCode());
        explain(() -> none("", null, null, 0).wide++);
        explain(() -> none("", null, null, 0).next.wide++);
        explain(() -> (args.length > 0 ? one.next : shared).hashCode());
        explain(() -> ((boolean[]) (Object) shared)[300] = true);
        explain(() -> System.out.println(((double[]) null)[0]));
        explain(() -> System.out.println(one.grid[0].length));
        explain(() -> one.parameters(0, null, null, true));
        explain(() -> one.parameters(0, null, null, false));
        explain(() -> ring.parameters(0, null, null, false));
        explain(() -> firstParameter(0, null));
        explain(() -> inHandler(null));
        explain(() -> {
            synchronized (shared) {
                System.out.println("locked");
            }
        });
        explain(() -> {
            throw null;
        });
        explain(() -> {
            throw new NullPointerException();
        });
    }
}
