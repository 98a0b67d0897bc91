import java.util.function.Consumer;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.MethodVisitor;
import jdk.internal.org.objectweb.asm.Opcodes;

/** Builds the classes that javac will not, and loads each into this loader. */
final class Assembler extends ClassLoader implements Opcodes {
    static ClassWriter start(int version, int access, String name, String parent, String... interfaces) {
        ClassWriter writer = new ClassWriter(0);
        writer.visit(version, access, name, null, parent, interfaces);
        if ((access & ACC_INTERFACE) == 0) {
            method(writer, ACC_PUBLIC, "<init>", "()V", code -> {
                code.visitVarInsn(ALOAD, 0);
                code.visitMethodInsn(INVOKESPECIAL, parent, "<init>", "()V", false);
                code.visitInsn(RETURN);
            });
        }
        return writer;
    }

    static void method(ClassWriter writer, int access, String name, String type, Consumer<MethodVisitor> body) {
        MethodVisitor code = writer.visitMethod(access, name, type, null, null);
        if (body != null) {
            body.accept(code);
            code.visitMaxs(8, 300);
        }
    }

    static void emit(MethodVisitor code, int... opcodes) {
        for (int opcode : opcodes) {
            code.visitInsn(opcode);
        }
    }

    Class<?> define(ClassWriter writer) {
        return define(writer.toByteArray());
    }

    Class<?> define(byte[] bytes) {
        return defineClass(null, bytes, 0, bytes.length);
    }

    /** Runs a static method without parameters, in a class of its own, and throws what it throws. */
    Object run(int version, String name, String type, Consumer<MethodVisitor> body) throws Exception {
        ClassWriter writer = start(version, ACC_PUBLIC, name, "java/lang/Object");
        method(writer, ACC_PUBLIC | ACC_STATIC, "run", type, body);
        return define(writer).getMethod("run").invoke(null);
    }
}
