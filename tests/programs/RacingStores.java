/** Threads that overwrite the same old fields at once, and end with some of their stores not yet seen by a pause. */
public final class RacingStores {
    static final int CELLS = 4096;

    static final class Cell {
        final int id;
        Cell left;
        Cell right;

        Cell(int id) {
            this.id = id;
        }
    }

    static final Cell[] holders = new Cell[CELLS];
    static final Cell[] table = new Cell[CELLS];

    /** The sums stay in registers across each store's barrier. */
    static double overwrite(int first, int stores) {
        double sum = 0;
        long mixed = first;
        for (int i = first; i < first + stores; i++) {
            int index = i * 7 % CELLS;
            Cell holder = holders[index];
            // Changes nothing, unless another thread comes between the load and the store.
            table[index] = table[(i * 7 + CELLS) % CELLS];
            Cell moved = table[index];
            table[index] = i % 3 == 0 ? holder.left : new Cell(index);
            holder.right = moved;
            holder.left = i % 5 == 0 ? holder.right : new Cell(index);
            sum += Math.sqrt(i);
            mixed = mixed * 31 + index;
        }
        return sum + mixed % 1000;
    }

    public static void main(String[] args) throws Exception {
        for (int index = 0; index < CELLS; index++) {
            holders[index] = new Cell(index);
            table[index] = holders[index].left = holders[index].right = new Cell(index);
        }
        System.gc();
        for (int round = 0; round < 12; round++) {
            int stores = round % 3 == 2 ? 5 : 15_000;
            double[] sums = new double[3];
            Thread[] threads = new Thread[sums.length];
            for (int t = 0; t < threads.length; t++) {
                int number = t;
                threads[t] = new Thread(() -> sums[number] = overwrite(number, stores));
                threads[t].start();
            }
            for (Thread thread : threads) {
                thread.join();
            }
            if (round % 3 == 2) {
                System.gc();
            }
            int intact = 0;
            for (int index = 0; index < CELLS; index++) {
                for (Cell cell : new Cell[] {table[index], holders[index].left, holders[index].right}) {
                    intact += cell.id == index ? 1 : 0;
                }
            }
            System.out.println(intact + " " + java.util.Arrays.toString(sums));
        }
    }
}
