import java.util.concurrent.CountDownLatch;

/** When classes initialise, in what order, and what a failure leaves behind. */
public class Initialization {
    static int note(String event) {
        System.out.println(event);
        return event.length();
    }

    interface Plain {
        int VALUE = note("Plain");
    }

    interface WithDefault {
        int VALUE = note("WithDefault");

        default void act() {}
    }

    static class Parent {
        static final String CONSTANT = "constant";
        static int inherited = note("Parent");
    }

    static class Child extends Parent implements Plain, WithDefault {
        static int own = note("Child");
    }

    static class Ping {
        static int value = Pong.value + 1;
    }

    static class Pong {
        static int value = Ping.value + 10;
    }

    static class Broken {
        static int value = 1 / note("");
    }

    static final CountDownLatch STARTED = new CountDownLatch(1);

    static class Slow {
        static int value;

        static {
            STARTED.countDown();
            Show.effect("sleep", () -> Thread.sleep(50));
            value = 42;
        }
    }

    public static void main(String[] args) throws Exception {
        Show.line(Parent.CONSTANT, new Child[1].length, Child.class);
        Class.forName("Initialization$Child", false, Initialization.class.getClassLoader());
        Show.line(Child.inherited);
        Show.line(Child.own, Ping.value, Pong.value);
        Show.value("first", () -> Broken.value);
        try {
            Show.line(Broken.value);
        } catch (NoClassDefFoundError again) {
            Show.line(again);
        }
        new Thread(() -> new Slow()).start();
        STARTED.await();
        Show.line(Slow.value);
        Show.value("absent", () -> Class.forName("no.Such"));
        Show.value("array", () -> Class.forName("[[Ljava.lang.String;"));
        Show.value("slashes", () -> Class.forName("java/lang/String"));
    }
}
