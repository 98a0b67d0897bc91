import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;

/**
 * Writes {@code Generated.java} for a seed: a program that always ends, and prints a checksum of all that it
 * computes. Its inputs grow wilder from round to round, so compiled code meets paths, types and exceptions that its
 * profile has not seen.
 */
public class RandomProgram {
    static final int METHODS = 24;
    static final String PRELUDE = """
        import java.util.function.IntUnaryOperator;

        public class Generated {
            interface Shape { int area(int x); default long weight() { return 7; } }
            static class Node implements Shape {
                int i; long l; byte b; char c; boolean z; double d; Node next; volatile int v;
                Node(int i, Node next) { this.i = i; this.next = next; }
                public int area(int x) { return i + x; }
                int rare(int x) { return x ^ i; }
                synchronized int locked(int x) { return i += 100 / x; }
            }
            static class Leaf extends Node {
                Leaf(int i) { super(i, null); }
                public int area(int x) { return i * x; }
            }
            static final class Twig extends Leaf {
                Twig(int i) { super(i); }
                public long weight() { return l++; }
            }
            static class Late extends Node {
                Late(int i) { super(i, null); }
                int rare(int x) { return x - i; }
            }
            static class Oops extends RuntimeException {
                final int code;
                Oops(int code) { super(null, null, false, false); this.code = code; }
            }
            static int wildness, fuel, si;
            static long sum;
            static Node kept = new Node(1, null);
            static final int[] TABLE = new int[16];
            static Node make(int x) {
                return switch (Math.floorMod(x, 1 + wildness)) {
                    case 2 -> new Leaf(x);
                    case 4 -> new Twig(x);
                    case 5 -> x % 5 == 0 ? null : kept;
                    case 6 -> new Late(x);
                    default -> new Node(x, kept);
                };
            }
            static void note(long x) { sum = sum * 31 + x; }
            public static void main(String[] args) {
                java.util.Random random = new java.util.Random(1);
                for (wildness = 0; wildness < 8; wildness++) {
                    for (int round = 0; round < 500; round++) {
                        for (int method = 0; method < %METHODS%; method++) {
                            int x = wildness < 3 ? 1 + random.nextInt(4 << wildness) : random.nextInt() >> random.nextInt(32);
                            fuel = 40;
                            kept = new Node(round, null);
                            try {
                                note(call(method, x, wildness < 5 ? x : random.nextLong(), make(x)));
                            } catch (RuntimeException thrown) {
                                note(thrown.getClass().getName().hashCode());
                            }
                        }
                    }
                    System.out.println(sum + " " + si + " " + java.util.Arrays.hashCode(TABLE));
                }
            }
        """;

    final Random random;
    int method;
    int loops;
    int names;

    RandomProgram(long seed) {
        random = new Random(seed);
    }

    String pick(String... choices) {
        return choices[random.nextInt(choices.length)];
    }

    /** Expands each {@code $X} in one of the templates; at depth zero only the first {@code leaves} are used. */
    String expand(int depth, int leaves, String... templates) {
        String template = templates[random.nextInt(depth <= 0 ? leaves : templates.length)];
        StringBuilder text = new StringBuilder();
        String name = "t" + names++;
        for (int at = 0; at < template.length(); at++) {
            if (template.charAt(at) != '$') {
                text.append(template.charAt(at));
                continue;
            }
            text.append(switch (template.charAt(++at)) {
                case 'I' -> integer(depth - 1);
                case 'L' -> wide(depth - 1);
                case 'D' -> real(depth - 1);
                case 'Z' -> condition(depth - 1);
                case 'N' -> node(depth - 1);
                case 'S' -> block(depth - 1);
                case 'B' -> loopBody(depth - 1);
                case 'K' -> pick("1", "2", "3", "7", "8", "10", "31", "33", "255", "(-1)", "(-5)", "Integer.MIN_VALUE");
                case 'i' -> pick("a", "b", "c");
                case 'k' -> loops == 0 ? "1" : "k" + random.nextInt(loops);
                case 'J' -> "k" + loops;
                case 'M' -> method == 0 ? "leaf" : "m" + random.nextInt(method);
                default -> name;
            });
        }
        return text.toString();
    }

    String integer(int depth) {
        return expand(depth, 7, "$i", "$i", "$K", "$k", "n.i", "own.i", "si",
            "($I + $I)", "($I - $I)", "($I * $I)", "($I / $K)", "($I % $K)", "($I / ($I | 1))", "($I % $i)",
            "($I & $I)", "($I | $I)", "($I ^ $I)", "($I << $I)", "($I >> $I)", "($I >>> $I)", "(int) $L", "(int) $D",
            "(byte) $I", "(char) $I", "(short) $I", "($Z ? $I : $I)", "ints[$I & 7]", "ints[$k]", "TABLE[$i & 15]",
            "bytes[$k]", "$N.area($I)", "((Shape) $N).area($I)", "$N.rare($I)", "$N.b", "own.c", "n.v", "n.locked($I)",
            "Math.max($I, $I)", "Math.abs($I)", "Integer.rotateRight($I, $I)", "Long.bitCount($L)",
            "Long.compare($L, $L)", "(int) $M($I, $L, $N)", "new int[] {$I, $I}[$I & 1]", "op.applyAsInt($I)",
            "(\"s\" + $I).hashCode()", "((Leaf) $N).i", "new Node($I, null).area($I)");
    }

    String wide(int depth) {
        return expand(depth, 3, "l", "own.l", "(long) $i", "($L + $L)", "($L * $L)", "($L - $I)", "($L / $K)",
            "($L % $K)", "($L / ($L | 1))", "($L ^ $L)", "($L << $I)", "($L >>> $I)", "($L >> $I)", "(long) $D",
            "$N.weight()", "Math.min($L, $L)", "Double.doubleToLongBits($D)", "$M($I, $L, $N)");
    }

    String real(int depth) {
        return expand(depth, 3, "d", "own.d", "(double) $i", "($D + $D)", "($D * $D)", "($D / $D)", "($D % 7.5)",
            "(double) ((float) $D * 0.1f)", "(double) $L", "Math.sqrt($D)", "Math.floor($D)", "Math.min($D, $D)", "(- $D)");
    }

    String condition(int depth) {
        return expand(depth, 4, "$i < $i", "$i > 20", "$i < 0", "own.z", "$I == $I", "$I <= $I", "$L > $L", "$D < $D",
            "$D >= $D", "$D != $D", "!($Z)", "($Z && $Z)", "($Z || $Z)", "$N == null", "$N instanceof Leaf",
            "$N instanceof Twig", "(Object) $N instanceof Shape", "$N == kept");
    }

    String node(int depth) {
        return expand(depth, 3, "n", "n", "kept", "make($I)", "($Z ? $N : $N)", "nodes[$I & 1]", "new Node($I, $N).next");
    }

    String statement(int depth) {
        return expand(depth, 6, "$i = $i * 3 + $I;", "l += $L;", "own.i += $I;", "ints[$k] = $I;", "note($I);", "d = $D;",
            "$i = $I;", "$i += $I;", "l = $L;", "n = $N;", "$N.i = $I;", "own.b = (byte) $I;", "own.c += $I;", "own.z = $Z;",
            "own.l ^= $L;", "own.d = $D;", "own.next = $N;", "si ^= $I;", "n.v = $I;", "TABLE[$I & 15] += $I;",
            "bytes[$k] += $I;", "nodes[$I & 1] = $N;", "kept.next = $N;", "if ($Z) $S", "if ($Z) $S else $S",
            "for (int $J = 0; $J < ints.length; $J++) $B", "for (int $J = 0, $T = $I & 7; $J < $T; $J++) $B",
            "for (int $J = $I % 10; $J >= 0; $J--) $B", "for (int $J = $i % 3; $J < 6; $J += 2) $B",
            "switch ($I) { case 0: case 1: $S break; case 2: $S case 3: $S break; case 5: case 7: $S break; default: $S }",
            "switch ((int) ($I)) { case -9: $S break; case 4: $S break; case 1000: $S }",
            "try $S catch (Oops $T) { a += $T.code; }", "try $S catch (RuntimeException $T) $S", "try $S finally { b++; }",
            "try $S catch (ArithmeticException $T) $S", "try $S catch (IndexOutOfBoundsException $T) { a--; }",
            "try $S catch (NullPointerException $T) $S catch (ArithmeticException $T) { b--; }",
            "if ($Z) throw new Oops($I);", "if ($Z) return $L;", "synchronized (n) $S", "synchronized (own) $S",
            "System.arraycopy(ints, $k, ints, $I & 3, $I & 3);", "{ Node $T = new Node($I, own); $S a += $T.next.i + $T.i; }");
    }

    String loopBody(int depth) {
        loops++;
        String body = block(depth);
        loops--;
        return body;
    }

    String block(int depth) {
        StringBuilder text = new StringBuilder("{\n");
        for (int count = 1 + random.nextInt(2); count > 0; count--) {
            text.append(statement(depth)).append('\n');
        }
        return text + "}";
    }

    String program() {
        StringBuilder text = new StringBuilder(PRELUDE.replace("%METHODS%", "" + METHODS));
        StringBuilder cases = new StringBuilder();
        for (method = 0; method < METHODS; method++) {
            cases.append("case %d -> m%d(a, l, n);\n".formatted(method, method));
            text.append("""
                static long m%d(int a, long l, Node n) {
                if (fuel-- < 0) return a;
                int b = a + 1, c = (int) l, captured = a;
                double d = a / 4.0;
                int[] ints = new int[8];
                byte[] bytes = new byte[8 + (a & 3)];
                Node[] nodes = wildness == 7 && a %% 9 == 0 ? new Leaf[2] : new Node[] {n, kept};
                Node own = new Node(c, n);
                IntUnaryOperator op = x -> x * 5 + captured;
                %s
                %s
                return a + b * 3L + c * 5L + l + (long) d + own.i + own.l + own.b + ints[1] + bytes[1];
                }
                """.formatted(method, block(1 + method % 4), block(3)));
        }
        return text + """
            static long leaf(int a, long l, Node n) { return a + l; }
            static long call(int method, int a, long l, Node n) {
            return switch (method) { %s default -> 0; };
            }}
            """.formatted(cases);
    }

    public static void main(String[] args) throws IOException {
        Files.writeString(Path.of("Generated.java"), new RandomProgram(Long.parseLong(args[0])).program());
    }
}
