import java.util.Arrays;
import java.util.function.Consumer;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.Label;
import jdk.internal.org.objectweb.asm.MethodVisitor;
import jdk.internal.org.objectweb.asm.Opcodes;

/** Each way in which loading, verification and resolution refuse a class. */
public class LinkageErrors implements Opcodes {
    static final String OBJECT = "java/lang/Object";
    static final int INTERFACE = ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT;

    static void code(String label, Consumer<MethodVisitor> body) {
        for (int version : new int[] {V1_5, V17}) {
            Show.failure(label, () -> new Assembler().run(version, "Bad", "()V", body.andThen(c -> c.visitInsn(RETURN))));
        }
    }

    static void hierarchy(String label, String parent, String... interfaces) {
        Show.failure(label, () -> new Assembler().define(Assembler.start(V17, ACC_PUBLIC, "Bad", parent, interfaces)));
    }

    public static void main(String[] args) {
        code("underflow", code -> code.visitInsn(POP));
        code("int as reference", code -> Assembler.emit(code, ICONST_1, ARRAYLENGTH));
        code("half a long", code -> Assembler.emit(code, LCONST_0, POP));
        code("unset local", code -> code.visitVarInsn(ALOAD, 1));
        code("wrong return", code -> Assembler.emit(code, ICONST_0, IRETURN));
        code("uninitialised", code -> {
            code.visitTypeInsn(NEW, OBJECT);
            code.visitMethodInsn(INVOKEVIRTUAL, OBJECT, "hashCode", "()I", false);
        });
        code("wrong receiver", code -> {
            code.visitLdcInsn("text");
            code.visitMethodInsn(INVOKEVIRTUAL, "java/lang/Integer", "intValue", "()I", false);
        });
        code("growing stack", code -> {
            Label top = new Label();
            code.visitLabel(top);
            code.visitInsn(ICONST_0);
            code.visitJumpInsn(GOTO, top);
        });
        code("no class", code -> code.visitTypeInsn(NEW, "no/Such"));
        code("abstract class", code -> code.visitTypeInsn(NEW, "java/lang/Number"));
        code("hidden class", code -> code.visitTypeInsn(NEW, "java/lang/AbstractStringBuilder"));
        code("unexported class", code -> code.visitTypeInsn(NEW, "sun/security/util/Debug"));
        code("no field", code -> code.visitFieldInsn(GETSTATIC, "java/lang/System", "absent", "I"));
        code("private field", code -> code.visitFieldInsn(GETSTATIC, "java/lang/String", "serialVersionUID", "J"));
        code("final field", code -> {
            code.visitInsn(ICONST_0);
            code.visitFieldInsn(PUTSTATIC, "java/lang/Integer", "SIZE", "I");
        });
        code("no method", code -> code.visitMethodInsn(INVOKESTATIC, OBJECT, "absent", "()V", false));
        code("not static", code -> code.visitMethodInsn(INVOKESTATIC, OBJECT, "notify", "()V", false));
        code("not implemented", code -> {
            code.visitLdcInsn("text");
            code.visitMethodInsn(INVOKEINTERFACE, "java/lang/Runnable", "run", "()V", true);
        });

        hierarchy("final parent", "java/lang/String");
        hierarchy("interface as parent", "java/lang/Runnable");
        hierarchy("class as interface", OBJECT, "java/lang/Number");
        hierarchy("sealed interface", OBJECT, "java/lang/constant/ConstantDesc");
        hierarchy("missing parent", "no/Such");
        hierarchy("own parent", "Bad");

        Assembler assembler = new Assembler();
        Class<?> lazy = assembler.define(Assembler.start(V17, ACC_PUBLIC, "Lazy", OBJECT, "java/lang/Runnable"));
        Show.failure("abstract method", () -> ((Runnable) lazy.getConstructor().newInstance()).run());
        for (String name : new String[] {"Left", "Right"}) {
            ClassWriter writer = Assembler.start(V17, INTERFACE, name, OBJECT, "java/lang/Runnable");
            Assembler.method(writer, ACC_PUBLIC, "run", "()V", code -> code.visitInsn(RETURN));
            assembler.define(writer);
        }
        Class<?> both = assembler.define(Assembler.start(V17, ACC_PUBLIC, "Both", OBJECT, "Left", "Right"));
        try {
            ((Runnable) both.getConstructor().newInstance()).run();
        } catch (IncompatibleClassChangeError | ReflectiveOperationException conflict) {
            Show.line("conflicting defaults", conflict instanceof IncompatibleClassChangeError);
        }
        ClassWriter withNative = Assembler.start(V17, ACC_PUBLIC, "Native", OBJECT);
        Assembler.method(withNative, ACC_PUBLIC | ACC_STATIC | ACC_NATIVE, "run", "()V", null);
        Show.failure("unbound native", () -> assembler.define(withNative).getMethod("run").invoke(null));
        Show.failure("twice", () -> assembler.define(withNative));
        Show.failure("prohibited", () -> assembler.define(Assembler.start(V17, ACC_PUBLIC, "java/lang/Mine", OBJECT)));
        Show.failure("too new", () -> assembler.define(Assembler.start(65, ACC_PUBLIC, "New", OBJECT)));
        byte[] whole = withNative.toByteArray();
        int refused = 0;
        for (int length = 0; length < whole.length; length++) {
            try {
                new Assembler().define(Arrays.copyOf(whole, length));
            } catch (ClassFormatError cut) {
                refused++;
            }
        }
        Show.line("cut files refused", refused == whole.length);
    }
}
