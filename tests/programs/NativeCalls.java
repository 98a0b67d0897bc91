import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Every function of JNI, called from NativeCalls.c. */
public class NativeCalls {
    static class Base {
        boolean z; byte b; char c; short s; int i; long j; float f; double d; Object l;
        static boolean sz; static byte sb; static char sc; static short ss; static int si;
        static long sj; static float sf; static double sd; static Object sl;

        Base() {}
        Base(int i, float f) { this.i = i; this.f = f; }

        boolean z(boolean x) { return !x; }
        byte b(byte x) { return (byte) -x; }
        char c(char x) { return (char) (x + 1); }
        short s(short x) { return (short) -x; }
        int i(int x) { return -x; }
        long j(long x) { return -x; }
        float f(float x) { return x / 2; }
        double d(double x) { return x / 2; }
        Object l(Object x) { return "base " + x; }
        void v(int x) { Show.line("base", x); }

        static boolean sz(boolean x) { return !x; }
        static byte sb(byte x) { return (byte) -x; }
        static char sc(char x) { return (char) (x + 1); }
        static short ss(short x) { return (short) -x; }
        static int si(int x) { return -x; }
        static long sj(long x) { return -x; }
        static float sf(float x) { return x / 2; }
        static double sd(double x) { return x / 2; }
        static Object sl(Object x) { return "static " + x; }
        static void sv(int x) { Show.line("static", x); }

        @Override public String toString() { return Arrays.asList(z, b, (int) c, s, i, j, f, d, l).toString(); }
    }

    static class Derived extends Base {
        @Override int i(int x) { return x * 1000; }
        @Override Object l(Object x) { return "derived " + x; }
        @Override void v(int x) { Show.line("derived", x); }
    }

    static class Defined {}

    static void show(Object value) { Show.line(value); }
    static void collect() { System.gc(); }
    static void fail() { throw new IllegalStateException("from Java"); }

    static String many(int a, double b, long c, float d, Object e, byte f, double g, char h, float i, short j,
            double k, boolean l, double m, double n, double o, float p, long q, double r, Object s) {
        return Arrays.asList(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s).toString();
    }

    /** Has more arguments than there are registers, and passes them to {@link #many}. */
    static native String relay(int a, double b, long c, float d, Object e, byte f, double g, char h, float i,
            short j, double k, boolean l, double m, double n, double o, float p, long q, double r, Object s);
    static native byte narrow(int value);
    static native float narrow(double value);
    static native boolean truthy();
    static native int registered(int value);
    static native void unregister();
    static native void missing(String[] names);
    static native void calls(Base object);
    static native void fields(Base object);
    static native void arrays();
    static native void strings(String text);
    static native void classes(ClassLoader loader, byte[] file);
    static native Member reflect(Member member, boolean isField);
    static native void exceptions();
    static native void references();
    static native void threads();
    static native ByteBuffer buffers(ByteBuffer direct, ByteBuffer heap);
    static native void critical(int[] from, int[] to);
    synchronized native boolean monitors(Object lock);

    public static void main(String[] args) throws Exception {
        System.loadLibrary("NativeCalls");
        Show.line(relay(1, 2.5, -3L << 40, 4.5f, "e", (byte) -6, 7.5, 'h', 9.5f, (short) -10, 11.5, true, 13.5,
                14.5, 15.5, 16.5f, 17, 18.5, null));
        Show.line(narrow(0x1234_56f0), narrow(0.1), truthy(), registered(20));
        unregister();
        Show.value("unregistered", () -> registered(20));
        Show.effect("missing", () -> missing(null));
        Show.failure("no library", () -> System.load("/no/such/library.so"));

        calls(new Derived());
        Base object = new Base();
        fields(object);
        Show.line(object, Base.sz, Base.sb, (int) Base.sc, Base.ss, Base.si, Base.sj, Base.sf, Base.sd, Base.sl);
        arrays();
        strings("aé€\0😀z");

        byte[] file = Files.readAllBytes(Path.of(NativeCalls.class.getResource("NativeCalls$Defined.class").toURI()));
        classes(new ClassLoader(null) {}, file);
        for (Member member : new Member[] {
            Base.class.getDeclaredField("j"), Base.class.getDeclaredMethod("d", double.class),
            Base.class.getDeclaredConstructor(int.class, float.class),
        }) {
            Show.line(reflect(member, member instanceof Field).equals(member));
        }
        Show.effect("thrown", NativeCalls::exceptions);
        references();
        threads();
        Show.line(new NativeCalls().monitors(new Object()));

        ByteBuffer direct = ByteBuffer.allocateDirect(16);
        ByteBuffer wrapped = buffers(direct, ByteBuffer.allocate(4));
        Show.line(direct.get(3), wrapped.capacity(), wrapped.get(1), wrapped.isDirect());

        for (int length : new int[] {10, 1 << 20}) {
            int[] from = new int[length], to = new int[length];
            Arrays.setAll(from, index -> index);
            critical(from, to);
            critical(from, from);
            Show.line(Arrays.hashCode(from), Arrays.hashCode(to));
        }
    }
}
