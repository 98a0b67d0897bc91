// options: -Djava.security.manager=allow
import java.security.AccessControlContext;
import java.security.AccessController;
import java.security.PrivilegedAction;
import java.security.PrivilegedExceptionAction;
import java.security.ProtectionDomain;
import java.security.Security;
import java.util.Arrays;

/** What the security manager learns from the stack, and what it may veto. */
@SuppressWarnings("removal")
public class Permissions {
    static class Manager extends SecurityManager {
        Class<?>[] callers() {
            return getClassContext();
        }
    }

    static boolean mayExit() {
        try {
            AccessController.checkPermission(new RuntimePermission("exitVM.0"));
            return true;
        } catch (SecurityException denied) {
            return false;
        }
    }

    public static void main(String[] args) throws Exception {
        Manager manager = new Manager();
        System.setSecurityManager(manager);
        Show.line(Arrays.asList((Class<?>[]) Manager.class.getDeclaredMethod("callers").invoke(manager)));
        Show.failure("property", () -> System.getProperty("user.home"));
        Show.failure("restricted package", () -> Class.forName("sun.misc.Unsafe"));
        // Providers use the restricted packages of their own modules.
        Show.line(Arrays.asList(Security.getProviders()));

        AccessControlContext nothing = new AccessControlContext(new ProtectionDomain[] {new ProtectionDomain(null, null)});
        PrivilegedAction<Boolean> check = Permissions::mayExit;
        PrivilegedAction<Boolean> nested = () -> AccessController.doPrivileged(check);
        PrivilegedAction<Boolean> afterNested = () -> nested.run() && mayExit();
        Show.line(mayExit(), AccessController.doPrivileged(check), AccessController.doPrivileged(check, nothing),
                AccessController.doPrivileged(nested, nothing), AccessController.doPrivileged(afterNested, nothing));
        Show.failure("checked", () -> AccessController.doPrivileged((PrivilegedExceptionAction<Void>) () -> {
            throw new java.io.IOException();
        }));
    }
}
