import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Writes a heap dump for the analysers: `Hoard MILLIONS FILE`. A million objects take about 55 MB. Orders refer to
 * random customers and products and stand in several indexes, so many objects have more than one holder.
 */
public class Hoard {
    record Product(int id, String title, byte[] picture) {}

    record Customer(int id, String name, List<Order> orders) {}

    record Line(Product product, int quantity) {}

    record Order(long id, Customer customer, Line[] lines, String note) {}

    static final List<Product> PRODUCTS = new ArrayList<>();
    static final List<Customer> CUSTOMERS = new ArrayList<>();
    static final Map<String, Customer> BY_NAME = new TreeMap<>();
    static final Map<Long, Order> ORDERS = new HashMap<>();
    static final List<String> AUDIT = new LinkedList<>();

    public static void main(String[] args) throws IOException {
        int millions = Integer.parseInt(args[0]);
        Rng rng = new Rng(7);
        for (int id = 0; id < 10_000 * millions; id++) {
            PRODUCTS.add(new Product(id, rng.words(4), new byte[rng.below(2000)]));
        }
        for (int id = 0; id < 20_000 * millions; id++) {
            Customer customer = new Customer(id, rng.words(2) + id, new ArrayList<>());
            CUSTOMERS.add(customer);
            BY_NAME.put(customer.name(), customer);
        }
        for (long id = 0; id < 84_000L * millions; id++) {
            Line[] lines = new Line[1 + rng.below(4)];
            for (int i = 0; i < lines.length; i++) {
                lines[i] = new Line(PRODUCTS.get(rng.skewed(PRODUCTS.size())), 1 + rng.below(9));
            }
            Order order = new Order(id, CUSTOMERS.get(rng.below(CUSTOMERS.size())), lines, rng.words(3));
            order.customer().orders().add(order);
            ORDERS.put(id, order);
            if (id % 2 == 0) {
                AUDIT.add("order " + id + " placed");
            }
        }
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(args[1], true);
    }
}
