import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import javax.management.ObjectName;

/** Leaks in several ways at once, and leaves before.hprof, after.hprof and the JVM's own histogram. */
public class Leaks {
    static final Map<Integer, Session> SESSIONS = new HashMap<>();
    static final Bus BUS = new Bus();
    static final List<ByteBuffer> BUFFERS = new ArrayList<>();
    static final List<Object> WASTE = new ArrayList<>();
    static final List<Entry> BY_AGE = new ArrayList<>();
    static final List<Entry> BY_USE = new ArrayList<>();
    static final Semaphore STUCK = new Semaphore(0);

    static class Session {
        final int number;
        final String user;
        final byte[] state = new byte[200];

        Session(int number) {
            this.number = number;
            this.user = number == 7 ? "<b>\u001b[2J\u03a9" : new String("guest".toCharArray());
        }
    }

    static class Entry {
        final byte[] value = new byte[4000];
    }

    static class Bus {
        final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    }

    static class Window implements Runnable {
        final int[] pixels = new int[2000];

        @Override
        public void run() {}
    }

    static class Handle {
        final byte[] data = new byte[1000];

        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            STUCK.acquireUninterruptibly();
        }
    }

    public static class Plugin {
        public static final ThreadLocal<Object> CURRENT = new ThreadLocal<>();

        public Plugin() {
            CURRENT.set(this);
        }
    }

    static class PluginLoader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    public static void main(String[] args) throws Exception {
        HotSpotDiagnosticMXBean bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        histogram();
        bean.dumpHeap("before.hprof", true);
        byte[] plugin = Files.readAllBytes(Paths.get(Leaks.class.getResource("Leaks$Plugin.class").toURI()));
        for (int i = 0; i < 30_000; i++) {
            SESSIONS.put(i, new Session(i));
        }
        for (int i = 0; i < 400; i++) {
            BUS.listeners.add(new Window());
            new PluginLoader().define(plugin).getConstructor().newInstance();
            WASTE.add(new ArrayList<>(100));
            // Neither is waste, though neither has an array of its own.
            Properties settings = new Properties();
            settings.put("a", "b");
            WASTE.add(settings);
            WASTE.add(EnumSet.of(Thread.State.NEW));
        }
        for (int i = 0; i < 500; i++) {
            BY_AGE.add(new Entry());
        }
        BY_USE.addAll(BY_AGE);
        for (int i = 0; i < 6; i++) {
            BUFFERS.add(ByteBuffer.allocateDirect(1 << 20));
            WASTE.add(BUFFERS.get(i).duplicate());
            List<Object> sparse = new ArrayList<>(1000);
            sparse.add(sparse);
            WASTE.add(sparse);
        }
        for (int i = 0; i < 3000; i++) {
            new Handle();
        }
        System.gc();
        while (!STUCK.hasQueuedThreads()) {
            Thread.sleep(1);
        }
        long[] scratch = new long[300_000];
        Files.write(Paths.get("histogram.txt"), histogram().getBytes("UTF-8"));
        bean.dumpHeap("after.hprof", true);
        Runtime.getRuntime().halt((int) scratch[0]);
    }

    static String histogram() throws Exception {
        ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
        Object[] none = {new String[0]};
        String[] types = {String[].class.getName()};
        return (String) ManagementFactory.getPlatformMBeanServer().invoke(commands, "gcClassHistogram", none, types);
    }
}
