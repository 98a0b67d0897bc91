import com.sun.tools.attach.VirtualMachine;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanServerConnection;
import javax.management.ObjectName;
import javax.management.RuntimeMBeanException;
import javax.management.remote.JMXConnector;
import javax.management.remote.JMXConnectorFactory;
import javax.management.remote.JMXServiceURL;

/** Connects to a process as JConsole does, reads every attribute, counts deadlocks and runs commands. */
public class Monitor {
    static String command(MBeanServerConnection beans, String name, String... words) throws Exception {
        ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
        return (String) beans.invoke(commands, name, new Object[] {words}, new String[] {String[].class.getName()});
    }

    public static void main(String[] args) throws Exception {
        String address = VirtualMachine.attach(args[0]).startLocalManagementAgent();
        try (JMXConnector connector = JMXConnectorFactory.connect(new JMXServiceURL(address))) {
            MBeanServerConnection beans = connector.getMBeanServerConnection();
            for (ObjectName name : beans.queryNames(new ObjectName("java.*:*"), null)) {
                for (MBeanAttributeInfo attribute : beans.getMBeanInfo(name).getAttributes()) {
                    try {
                        beans.getAttribute(name, attribute.getName());
                    } catch (RuntimeMBeanException error) {
                        if (!(error.getCause() instanceof UnsupportedOperationException)) {
                            throw error;
                        }
                    }
                }
            }
            ThreadMXBean threads = ManagementFactory.getPlatformMXBean(beans, ThreadMXBean.class);
            System.out.println(threads.findDeadlockedThreads().length + " deadlocked");
            System.out.println(command(beans, "threadPrint", "-l").contains("Locked ownable synchronizers"));
            try {
                command(beans, "vmUptime", "\nManagementAgent.stop");
            } catch (RuntimeMBeanException refusal) {
                System.out.println(refusal.getCause().getMessage());
            }
        }
    }
}
