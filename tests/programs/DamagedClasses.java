import java.io.InputStream;
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Function;

/** Damages a class at random. Exactly those that java accepts must be accepted, and must then run as they do there. */
public class DamagedClasses {
    public static class Victim implements Function<Object, Object> {
        long wide = 7;
        int[] numbers = {1, 2, 3};
        Object other = "text";

        @Override
        public Object apply(Object argument) {
            List<Object> list = new ArrayList<>();
            double real = wide * 0.5;
            Object chosen = argument instanceof String text && !text.isEmpty() ? numbers : other;
            try {
                list.add(((int[]) chosen)[(int) real]);
            } catch (IndexOutOfBoundsException expected) {
                list.add(new StringBuilder().append(real).append(wide << numbers[1]).toString());
            }
            switch (numbers.length) {
                case 2 -> wide++;
                case 3 -> list.add(new Object[] {other}.length);
                default -> other = list;
            }
            return list.size() + wide;
        }
    }

    static class Definer extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    @SuppressWarnings("unchecked")
    static String outcome(byte[] bytes) {
        Function<Object, Object> function;
        try {
            function = (Function<Object, Object>) new Definer().define(bytes).getConstructor().newInstance();
        } catch (InvocationTargetException thrown) {
            return "constructor threw";
        } catch (LinkageError | ReflectiveOperationException | RuntimeException refused) {
            return "refused";
        }
        try {
            return function.apply("a") instanceof Long result ? "gave " + result : "gave another type";
        } catch (LinkageError | RuntimeException thrown) {
            return "threw";
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] original;
        try (InputStream in = DamagedClasses.class.getResourceAsStream("DamagedClasses$Victim.class")) {
            original = in.readAllBytes();
        }
        Random random = new Random(1);
        for (int round = Integer.getInteger("rounds", 600); round > 0; round--) {
            byte[] bytes = original.clone();
            int place = 8 + random.nextInt(bytes.length - 8);
            bytes[place] += (byte) (random.nextBoolean() ? random.nextInt(9) - 4 : random.nextInt(256));
            System.out.println(place + " " + bytes[place] + " " + outcome(bytes));
        }
    }
}
