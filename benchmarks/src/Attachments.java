import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.WeakHashMap;

/** Objects carry data in a weak identity map, point at each other weakly, and a few have cleaners. */
public final class Attachments {
    private static final Cleaner CLEANER = Cleaner.create();

    private static final class Owner {
        final int id;
        WeakReference<Owner> peer;

        Owner(int id) {
            this.id = id;
        }
    }

    public static void main(String[] args) {
        Bench bench = new Bench(args);
        Rng rng = new Rng(5);
        Owner[] owners = new Owner[bench.size(50_000, 200_000)];
        Map<Owner, int[]> attached = new WeakHashMap<>();
        long sum = 0;
        for (int id = 0; id < bench.size(300_000, 1_600_000); id++) {
            int place = id < owners.length ? id : rng.skewed(owners.length);
            Owner owner = new Owner(id);
            owners[place] = owner;
            attached.put(owner, new int[1 + rng.below(12)]);
            if (id % 16 == 0) {
                CLEANER.register(owner, () -> { });
            }
            Owner peer = owners[rng.below(Math.min(id + 1, owners.length))];
            owner.peer = new WeakReference<>(peer);
            sum = Bench.mix(sum, owner.peer.get().id + attached.get(peer).length);
        }
        bench.add(sum);
        bench.finish(owners, attached);
    }
}
