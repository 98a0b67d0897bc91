import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import jdk.internal.org.objectweb.asm.ConstantDynamic;
import jdk.internal.org.objectweb.asm.Handle;
import jdk.internal.org.objectweb.asm.Label;
import jdk.internal.org.objectweb.asm.Opcodes;
import jdk.internal.org.objectweb.asm.Type;

/** Valid code that javac never writes. */
public class UnusualBytecode implements Opcodes {
    public static long constant(MethodHandles.Lookup lookup, String name, Class<?> type, int argument) {
        Show.line("bootstrap", name, type, argument);
        return 1L << argument;
    }

    public static void main(String[] args) {
        Assembler assembler = new Assembler();
        Show.value("subroutine", () -> assembler.run(V1_4, "Subroutine", "()I", code -> {
            Label subroutine = new Label();
            code.visitInsn(ICONST_1);
            code.visitVarInsn(ISTORE, 280);
            code.visitJumpInsn(JSR, subroutine);
            code.visitJumpInsn(JSR, subroutine);
            code.visitVarInsn(ILOAD, 280);
            code.visitInsn(IRETURN);
            code.visitLabel(subroutine);
            code.visitVarInsn(ASTORE, 290);
            code.visitIincInsn(280, 1000);
            code.visitVarInsn(RET, 290);
        }));
        Show.value("shuffles", () -> assembler.run(V17, "Shuffles", "()I", code -> {
            Assembler.emit(code, ICONST_1, ICONST_2, ICONST_3, DUP_X2, SWAP, DUP2_X1, ISUB, ISHL, DUP2_X2, IMUL, ISUB);
            Assembler.emit(code, IXOR, NOP, LCONST_1, DUP2_X1, POP2, I2L, LSUB, L2I, DUP_X1, ISUB, IADD, IRETURN);
        }));
        Show.value("narrowed byte", () -> assembler.run(V17, "Narrow", "()B", code -> {
            code.visitIntInsn(SIPUSH, 0x1ff);
            code.visitInsn(IRETURN);
        }));
        Show.value("narrowed boolean", () -> assembler.run(V17, "Even", "()Z", code -> {
            Assembler.emit(code, ICONST_2, IRETURN);
        }));
        Show.value("dynamic constant", () -> assembler.run(V17, "Dynamic", "()J", code -> {
            String type = MethodType.methodType(long.class, MethodHandles.Lookup.class, String.class, Class.class, int.class)
                    .toMethodDescriptorString();
            Handle bootstrap = new Handle(H_INVOKESTATIC, "UnusualBytecode", "constant", type, false);
            code.visitLdcInsn(new ConstantDynamic("big", "J", bootstrap, 40));
            code.visitLdcInsn(new ConstantDynamic("big", "J", bootstrap, 40));
            Assembler.emit(code, LADD, LRETURN);
        }));
        Object[] constants = {
            Type.getMethodType("(I[J)V"), Type.getType("[[I"), "\0\ud800",
            new Handle(H_GETSTATIC, "java/lang/System", "out", "Ljava/io/PrintStream;", false),
            new Handle(H_NEWINVOKESPECIAL, "java/lang/String", "<init>", "([C)V", false)
        };
        for (Object constant : constants) {
            Show.value("ldc", () -> new Assembler().run(V17, "Load", "()Ljava/lang/Object;", code -> {
                code.visitLdcInsn(constant);
                code.visitInsn(ARETURN);
            }));
        }
        Show.failure("exit without enter", () -> assembler.run(V17, "Unbalanced", "()V", code -> {
            code.visitLdcInsn("lock");
            Assembler.emit(code, MONITOREXIT, RETURN);
        }));
    }
}
