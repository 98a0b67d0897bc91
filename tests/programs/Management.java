import com.sun.management.GarbageCollectionNotificationInfo;
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryNotificationInfo;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.TreeSet;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.ReentrantLock;
import javax.management.NotificationEmitter;
import javax.management.ObjectName;
import javax.management.openmbean.CompositeData;

/** The platform's MXBeans: names that dashboards know, notifications and deadlock detection. */
public class Management {
    static Object kept;

    static void memory() throws Exception {
        MemoryPoolMXBean old = null;
        // The library's order depends on the pools' names.
        var pools = new java.util.ArrayList<>(ManagementFactory.getMemoryPoolMXBeans());
        pools.sort(java.util.Comparator.comparing(pool -> pool.getType() + " " + pool.isUsageThresholdSupported()));
        for (MemoryPoolMXBean pool : pools) {
            if (pool.getType() == MemoryType.HEAP || pool.getName().equals("Metaspace")) {
                Show.line(pool.getType(), pool.isUsageThresholdSupported(), pool.isCollectionUsageThresholdSupported(),
                        pool.getMemoryManagerNames().length, pool.getPeakUsage().getUsed() >= 0);
                old = pool.getName().endsWith("Gen") ? pool : old;
            }
        }
        LinkedBlockingQueue<GarbageCollectionNotificationInfo> collections = new LinkedBlockingQueue<>();
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) collector).addNotificationListener((notification, unused) -> collections.add(
                    GarbageCollectionNotificationInfo.from((CompositeData) notification.getUserData())), null, null);
        }
        LinkedBlockingQueue<String> alarms = new LinkedBlockingQueue<>();
        ((NotificationEmitter) ManagementFactory.getMemoryMXBean()).addNotificationListener((notification, unused) -> {
            MemoryNotificationInfo info = MemoryNotificationInfo.from((CompositeData) notification.getUserData());
            alarms.add(notification.getType() + " " + (info.getUsage().getUsed() >= 8 << 20));
        }, null, null);
        old.setUsageThreshold(8 << 20);
        old.setCollectionUsageThreshold(8 << 20);
        kept = new byte[9 << 20];
        System.gc();
        GarbageCollectionNotificationInfo full;
        do {
            full = collections.take();
        } while (!full.getGcCause().equals("System.gc()") || !full.getGcAction().contains("major"));
        long after = full.getGcInfo().getMemoryUsageAfterGc().get(old.getName()).getUsed();
        Show.line(full.getGcAction(), after >= 9 << 20, old.getCollectionUsage().getUsed() >= 9 << 20);
        TreeSet<String> kinds = new TreeSet<>();
        while (kinds.size() < 2) {
            kinds.add(alarms.take());
        }
        Show.line(kinds, old.isUsageThresholdExceeded(), old.getUsageThresholdCount() > 0);
        Show.line(ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getMax() == Runtime.getRuntime().maxMemory());
        Show.line(ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).get(0).getName());
    }

    static void threads() throws Exception {
        ThreadMXBean bean = ManagementFactory.getThreadMXBean();
        bean.setThreadContentionMonitoringEnabled(true);
        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        CountDownLatch held = new CountDownLatch(2);
        Thread first = new Thread(() -> Show.effect("first", () -> {
            synchronized (monitor) {
                held.countDown();
                held.await();
                lock.lock();
            }
        }), "first");
        Thread second = new Thread(() -> Show.effect("second", () -> {
            lock.lock();
            held.countDown();
            held.await();
            synchronized (monitor) {
                Show.line("no deadlock");
            }
        }), "second");
        Show.line(bean.findDeadlockedThreads(), bean.getThreadInfo(Long.MAX_VALUE));
        for (Thread thread : new Thread[] {first, second}) {
            thread.setDaemon(true);
            thread.start();
        }
        while (bean.findDeadlockedThreads() == null) {
            Thread.sleep(5);
        }
        Thread.sleep(20);
        Show.line(bean.getThreadInfo(first.getId()).getWaitedTime() > 0, bean.getThreadInfo(second.getId()).getBlockedTime() > 0);
        Show.line(bean.findDeadlockedThreads().length, bean.findMonitorDeadlockedThreads());
        for (ThreadInfo info : bean.getThreadInfo(new long[] {first.getId(), second.getId()}, true, true)) {
            Show.line(info.getThreadName(), info.getThreadState(), info.getLockOwnerName(), info.getLockInfo().getClassName(),
                    info.getLockedMonitors().length, info.getLockedSynchronizers().length, info.getStackTrace()[0].getMethodName());
        }
        Show.line(bean.getCurrentThreadCpuTime() > 0, bean.getThreadCpuTime(first.getId()) > 0,
                bean.getPeakThreadCount() >= bean.getThreadCount(), bean.getThreadCount() > bean.getDaemonThreadCount());
        Show.line(((com.sun.management.ThreadMXBean) bean).getCurrentThreadAllocatedBytes() >= 9 << 20);
    }

    public static void main(String[] args) throws Exception {
        memory();
        threads();
        HotSpotDiagnosticMXBean diagnostic = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        diagnostic.setVMOption("HeapDumpPath", "dumps");
        Show.line(diagnostic.getVMOption("HeapDumpPath"), diagnostic.getVMOption("MaxJavaStackTraceDepth"));
        Show.line(diagnostic.getVMOption("UseCompressedOops").getValue(), diagnostic.getDiagnosticOptions().isEmpty());
        Show.value("unknown", () -> diagnostic.getVMOption("NoSuchFlag"));
        Show.effect("fixed", () -> diagnostic.setVMOption("NewRatio", "3"));
        Show.line(ManagementFactory.getRuntimeMXBean().getPid() == ProcessHandle.current().pid());
        Show.line(ManagementFactory.getRuntimeMXBean().getUptime() > 0, ManagementFactory.getOperatingSystemMXBean().getName());
        Show.line(ManagementFactory.getClassLoadingMXBean().getLoadedClassCount() > 400);
        Show.line(ManagementFactory.getPlatformMBeanServer().getAttribute(new ObjectName("java.lang:type=Memory"), "Verbose"));
    }
}
