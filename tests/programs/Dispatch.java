import java.util.List;
import java.util.function.Supplier;

/** Virtual, interface, default and private calls, and code that must change when a new class arrives. */
public class Dispatch {
    interface Named {
        default String name() {
            return prefix() + "named";
        }

        private String prefix() {
            return "un";
        }
    }

    interface Titled extends Named {
        @Override
        default String name() {
            return "titled " + Named.super.name();
        }
    }

    abstract static class Shape implements Named {
        abstract int area(int scale);

        int sides() {
            return 4;
        }
    }

    static class Square extends Shape {
        @Override
        int area(int scale) {
            return scale * scale;
        }
    }

    static class Tile extends Square implements Titled {}

    static class Triangle extends Shape {
        @Override
        int area(int scale) {
            return scale * scale / 2;
        }

        @Override
        int sides() {
            return super.sides() - 1;
        }
    }

    sealed interface Term permits Constant, Sum {}

    record Constant(long value) implements Term {}

    record Sum(Term left, Term right) implements Term {}

    static long evaluate(Term term) {
        return term instanceof Sum sum ? evaluate(sum.left()) + evaluate(sum.right()) : ((Constant) term).value();
    }

    static double many(int a, long b, float c, double d, byte e, Object f, long g, char h, double i, int j) {
        return a + b * 2 + c * 3 + d * 4 + e * 5 + f.hashCode() + g * 7 + h * 8 + i * 9 + j * 10;
    }

    /** The receiver's class changes in the middle of a hot loop. */
    static long total(Shape shape, Supplier<Shape> later) {
        long total = 0;
        for (int i = 0; i < 200_000; i++) {
            total += shape.area(i & 63) + shape.sides();
            if (i == 150_000) {
                shape = later.get();
            }
        }
        return total;
    }

    public static void main(String[] args) {
        Show.line(total(new Square(), Square::new), total(new Square(), () -> new Triangle()));
        List<Named> all = List.of(new Square(), new Tile(), new Triangle(), new Named() {}, new Titled() {});
        int hash = 0;
        double sum = 0;
        for (int i = 0; i < 30_000; i++) {
            hash = hash * 31 + all.get(i % 5).name().length();
            sum += many(i, -i, 0.5f, 0.25, (byte) i, "f", 1L << 33, (char) i, -1, 2);
            hash += switch (i % 9) {
                case 0, 1, 2 -> 1;
                case 4 -> 7;
                default -> switch (i * 1000) {
                    case 3000 -> 11;
                    case 5_000_000 -> 13;
                    default -> 0;
                };
            };
        }
        Term term = new Sum(new Constant(1), new Sum(new Constant(2), new Constant(3)));
        Show.line(hash, sum, all.get(1).name(), term, evaluate(term), term.hashCode(), term.equals(new Constant(6)));
    }
}
