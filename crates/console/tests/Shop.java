import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** A busy program with a leak, a deadlock, and markup in its names. It runs until its input ends. */
public class Shop {
    static final String MARKUP = "</script><img src=x onerror=alert(1)>";
    static final Map<Integer, Order> ORDERS = new HashMap<>();
    static final Queue<Order> BASKETS = new ArrayDeque<>();

    record Order(String note, byte[] lines) {}

    static Order place(int number) {
        return new Order(number == 0 ? MARKUP : "secret note " + number, new byte[200 + number % 800]);
    }

    static void serve() {
        for (int number = 0; ; number++) {
            Order order = place(number);
            if (ORDERS.size() < 8000) {
                ORDERS.put(number, order);
            } else if (number % 40 == 0 && BASKETS.add(order) && BASKETS.size() > 6000) {
                BASKETS.remove();
            }
            if (number % 100 == 0) {
                LockSupport.parkNanos(1_000_000);
            }
        }
    }

    static void start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void transfer(Object from, Object to, CountDownLatch both) {
        synchronized (from) {
            both.countDown();
            while (both.getCount() > 0) {
                Thread.yield();
            }
            synchronized (to) {
                throw new AssertionError("no deadlock");
            }
        }
    }

    public static void main(String[] args) throws Exception {
        CountDownLatch both = new CountDownLatch(2);
        start("payments", () -> transfer(ORDERS, BASKETS, both));
        start(MARKUP, () -> transfer(BASKETS, ORDERS, both));
        start("checkout", Shop::serve);
        both.await();
        while (BASKETS.isEmpty()) {
            Thread.sleep(10);
        }
        System.out.println("open");
        System.in.readAllBytes();
    }
}
