import java.io.RandomAccessFile;
import java.lang.reflect.Field;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import jdk.internal.misc.Unsafe;

/** Unsafe, on the heap and off it. No offset is printed: layout is each JVM's own. */
public class UnsafeAccess {
    static final Unsafe UNSAFE = Unsafe.getUnsafe();
    static Object shared = "before";
    byte small = 1;
    short medium = 2;
    long large = 3;
    Object link = "constructed";

    static long offset(String field) {
        return UNSAFE.objectFieldOffset(UnsafeAccess.class, field);
    }

    /** The store may fault, so compiled code must be able to rebuild the object that it has removed. */
    static long storeBesideRemovedObject(Object base, long offset, long value) {
        long[] removed = {value + 1};
        UNSAFE.putLong(base, offset, value);
        return removed[0] + UNSAFE.getLong(base, offset) + removed[0];
    }

    public static void main(String[] args) throws Exception {
        UnsafeAccess bare = (UnsafeAccess) UNSAFE.allocateInstance(UnsafeAccess.class);
        Show.line(bare.link, UNSAFE.compareAndSetByte(bare, offset("small"), (byte) 0, (byte) -1), bare.small);
        Show.line(UNSAFE.getAndAddShort(bare, offset("medium"), (short) 5), UNSAFE.getAndSetLong(bare, offset("large"), -9));
        System.gc();
        UNSAFE.putReference(bare, offset("link"), new StringBuilder("young"));
        System.gc();
        Show.line(bare.small, bare.medium, bare.large, bare.link);
        long sum = 0;
        for (long i = 0, large = offset("large"); i < 50_000; i++) {
            sum += storeBesideRemovedObject(bare, large, i);
        }
        Show.line(sum);

        Field field = UnsafeAccess.class.getDeclaredField("shared");
        UNSAFE.putReferenceVolatile(UNSAFE.staticFieldBase(field), UNSAFE.staticFieldOffset(field), "after");
        long address = UNSAFE.reallocateMemory(UNSAFE.allocateMemory(8), 32);
        UNSAFE.setMemory(address, 32, (byte) 1);
        UNSAFE.putLongUnaligned(null, address + 3, 0x1122334455667788L);
        int[] ints = new int[4];
        UNSAFE.copyMemory(null, address, ints, Unsafe.ARRAY_INT_BASE_OFFSET, 8);
        UNSAFE.copySwapMemory(null, address, ints, Unsafe.ARRAY_INT_BASE_OFFSET + 8L, 8, 4);
        UNSAFE.freeMemory(address);
        Show.line(shared, ints, Unsafe.ARRAY_CHAR_INDEX_SCALE, UNSAFE.addressSize(), UNSAFE.pageSize());
        Show.failure("interface", () -> UNSAFE.allocateInstance(Runnable.class));
        Show.effect("checked", () -> UNSAFE.throwException(new Exception("thrown")));

        try (RandomAccessFile file = new RandomAccessFile("mapped", "rw")) {
            MappedByteBuffer buffer = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 1 << 16);
            file.setLength(0);
            Show.failure("truncated mapping", () -> {
                buffer.get(5000);
                // HotSpot delivers the error at a later call into the VM.
                Thread.sleep(10);
            });
        }
    }
}
