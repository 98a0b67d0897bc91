// options: -Xmx96m -XX:+ExplicitGCInvokesConcurrent
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import jdk.internal.misc.Unsafe;

/**
 * Threads keep moving the only reference to each of many old objects, each by another route, while collections run.
 * A concurrent marker that misses one route frees an object that is in use.
 */
public class MovingReferences {
    static final int ROWS = 40;
    static final int COLUMNS = 200;
    static final int COLLECTIONS = 6;
    static final Unsafe UNSAFE = Unsafe.getUnsafe();
    static volatile boolean done;

    static final class Cell {
        final int id;
        final int[] payload;

        Cell(int id) {
            this.id = id;
            payload = new int[] {~id};
        }
    }

    static final class Row {
        Object[] cells = new Object[COLUMNS];
        Object spare;
    }

    interface Route {
        void swap(Row from, Row to, int column);
    }

    static native void swapNatively(Object[] from, Object[] to, int column);

    static void byFields(Row from, Row to, int column) {
        Object moved = from.cells[column];
        from.cells[column] = to.spare;
        to.spare = moved;
    }

    static void byArraycopy(Row from, Row to, int column) {
        int length = Math.min(9, COLUMNS - column);
        Object[] held = new Object[length];
        System.arraycopy(from.cells, column, held, 0, length);
        System.arraycopy(to.cells, column, from.cells, column, length);
        System.arraycopy(held, 0, to.cells, column, length);
    }

    static void byClone(Row from, Row to, int column) {
        byFields(from, to, column);
        Object[] original = to.cells;
        to.cells = original.clone();
        Arrays.fill(original, null);
    }

    static void byUnsafe(Row from, Row to, int column) {
        long offset = Unsafe.ARRAY_OBJECT_BASE_OFFSET + (long) column * Unsafe.ARRAY_OBJECT_INDEX_SCALE;
        Object moved = UNSAFE.getReference(from.cells, offset);
        Object other = UNSAFE.getAndSetReference(to.cells, offset, moved);
        UNSAFE.compareAndSetReference(from.cells, offset, moved, other);
    }

    /** Leaves a cell only weakly held for a while, then takes it back, or replaces it if it was cleared. */
    static void byReference(Row from, Row to, int column) {
        Object held = from.cells[column];
        if (held instanceof Cell cell) {
            from.cells[column] = new Weakly(cell);
        } else if (held instanceof Weakly weakly) {
            from.cells[column] = to.cells[column];
            to.cells[column] = weakly.cell();
        }
    }

    static final class Weakly extends WeakReference<Cell> {
        final int id;

        Weakly(Cell cell) {
            super(cell);
            id = cell.id;
        }

        Cell cell() {
            Cell cell = get();
            return cell == null ? new Cell(id) : cell;
        }
    }

    static final class Mover extends Thread {
        final Row[] rows = new Row[ROWS];
        final Route route;
        final CountDownLatch warm;

        Mover(String name, Route route, CountDownLatch warm) {
            super(name);
            this.route = route;
            this.warm = warm;
            int id = 0;
            for (int index = 0; index < ROWS; index++) {
                rows[index] = new Row();
                rows[index].spare = new Cell(id++);
                for (int column = 0; column < COLUMNS; column++) {
                    rows[index].cells[column] = new Cell(id++);
                }
            }
        }

        @Override
        public void run() {
            Random random = new Random(1);
            for (int step = 1; !done; step++) {
                route.swap(rows[random.nextInt(ROWS)], rows[random.nextInt(ROWS)], random.nextInt(COLUMNS));
                if (step == 2000) {
                    warm.countDown();
                }
                if (step % 256 == 0) {
                    Thread.yield();
                }
            }
        }

        int intactCells() {
            BitSet seen = new BitSet();
            for (Row row : rows) {
                for (int column = 0; column <= COLUMNS; column++) {
                    Object held = column == COLUMNS ? row.spare : row.cells[column];
                    Cell cell = held instanceof Weakly weakly ? weakly.cell() : (Cell) held;
                    seen.set(cell.id, cell.payload[0] == ~cell.id);
                }
            }
            return seen.cardinality();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        System.loadLibrary("MovingReferences");
        CountDownLatch warm = new CountDownLatch(6);
        List<Mover> movers = new ArrayList<>();
        movers.add(new Mover("fields", MovingReferences::byFields, warm));
        movers.add(new Mover("arraycopy", MovingReferences::byArraycopy, warm));
        movers.add(new Mover("clone", MovingReferences::byClone, warm));
        movers.add(new Mover("Unsafe", MovingReferences::byUnsafe, warm));
        movers.add(new Mover("Reference.get", MovingReferences::byReference, warm));
        movers.add(new Mover("JNI", (from, to, column) -> swapNatively(from.cells, to.cells, column), warm));
        movers.forEach(Thread::start);
        warm.await();
        for (int collection = 0; collection < COLLECTIONS; collection++) {
            System.gc();
        }
        done = true;
        for (Mover mover : movers) {
            mover.join();
            System.out.println(mover.getName() + ": " + mover.intactCells());
        }
    }
}
