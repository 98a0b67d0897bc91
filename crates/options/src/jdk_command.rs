//! The commands in a JDK's `bin`. Each but `java` is a main class in one of the JDK's modules.

use crate::{Environment, class_path};

const ALL_MODULES: &str = "--add-modules=ALL-DEFAULT";
const CONSOLE: [&str; 4] = [
    ALL_MODULES,
    "--add-opens=java.base/java.io=jdk.jconsole",
    "-Djconsole.showOutputViewer",
    "-Djdk.attach.allowAttachSelf=true",
];

#[derive(Clone, Copy, Debug)]
pub struct JdkCommand {
    pub name: &'static str,
    /// `module/class`. Empty for `java`, which takes it from its arguments.
    main: &'static str,
    options: &'static [&'static str],
}

const fn command(name: &'static str, main: &'static str, options: &'static [&'static str]) -> JdkCommand {
    JdkCommand { name, main, options }
}

impl JdkCommand {
    pub const ALL: &[JdkCommand] = &[
        command("jar", "jdk.jartool/sun.tools.jar.Main", &[]),
        command("jarsigner", "jdk.jartool/sun.security.tools.jarsigner.Main", &[]),
        command("java", "", &[]),
        command("javac", "jdk.compiler/com.sun.tools.javac.Main", &[ALL_MODULES]),
        command("javadoc", "jdk.javadoc/jdk.javadoc.internal.tool.Main", &[ALL_MODULES]),
        command("javap", "jdk.jdeps/com.sun.tools.javap.Main", &[]),
        command("jcmd", "jdk.jcmd/sun.tools.jcmd.JCmd", &[]),
        command("jconsole", "jdk.jconsole/sun.tools.jconsole.JConsole", &CONSOLE),
        command("jdb", "jdk.jdi/com.sun.tools.example.debug.tty.TTY", &[]),
        command("jdeprscan", "jdk.jdeps/com.sun.tools.jdeprscan.Main", &[]),
        command("jdeps", "jdk.jdeps/com.sun.tools.jdeps.Main", &[]),
        command("jfr", "jdk.jfr/jdk.jfr.internal.tool.Main", &[]),
        command("jhsdb", "jdk.hotspot.agent/sun.jvm.hotspot.SALauncher", &[]),
        command("jimage", "jdk.jlink/jdk.tools.jimage.Main", &[]),
        command("jinfo", "jdk.jcmd/sun.tools.jinfo.JInfo", &[]),
        command("jlink", "jdk.jlink/jdk.tools.jlink.internal.Main", &[ALL_MODULES]),
        command("jmap", "jdk.jcmd/sun.tools.jmap.JMap", &[]),
        command("jmod", "jdk.jlink/jdk.tools.jmod.Main", &[]),
        command("jpackage", "jdk.jpackage/jdk.jpackage.main.Main", &[]),
        command("jps", "jdk.jcmd/sun.tools.jps.Jps", &[]),
        command("jrunscript", "java.scripting/com.sun.tools.script.shell.Main", &[ALL_MODULES]),
        command("jshell", "jdk.jshell/jdk.internal.jshell.tool.JShellToolProvider", &[]),
        command("jstack", "jdk.jcmd/sun.tools.jstack.JStack", &[]),
        command("jstat", "jdk.jcmd/sun.tools.jstat.Jstat", &[]),
        command("jstatd", "jdk.jstatd/sun.tools.jstatd.Jstatd", &[]),
        command("keytool", "java.base/sun.security.tools.keytool.Main", &[]),
        command("rmiregistry", "java.rmi/sun.rmi.registry.RegistryImpl", &[]),
        command("serialver", "jdk.compiler/sun.tools.serialver.SerialVer", &[]),
    ];

    pub fn named(name: &str) -> Option<JdkCommand> {
        JdkCommand::ALL.iter().find(|command| command.name == name).copied()
    }

    /// The arguments with which `java` does what this command does. Those that begin with `-J` are the VM's.
    pub fn as_java(&self, args: Vec<String>, environment: &mut Environment) -> Vec<String> {
        if self.main.is_empty() {
            return args;
        }
        let mut java: Vec<String> = self.options.iter().map(|&option| option.into()).collect();
        // The tool reads the user's class path, and does not run on it.
        let path = environment.var("CLASSPATH").map(class_path::expand_wildcards);
        java.extend(path.map(|path| format!("-Denv.class.path={path}")));
        java.extend(environment.var("JAVA_HOME").map(|home| format!("-Dapplication.home={home}")));
        environment.variables.retain(|(name, _)| !matches!(*name, "CLASSPATH" | "JDK_JAVA_OPTIONS"));

        let mut own: Vec<String> = Vec::new();
        for arg in args {
            let is_path =
                own.last().is_some_and(|last| ["-cp", "-classpath", "--class-path"].contains(&&**last));
            match (arg.strip_prefix("-J"), arg.strip_prefix("--class-path=")) {
                (Some(option), _) if !option.is_empty() => java.push(option.into()),
                (_, Some(path)) => own.push(format!("--class-path={}", class_path::expand_wildcards(path))),
                _ if is_path => own.push(class_path::expand_wildcards(&arg)),
                _ => own.push(arg),
            }
        }
        // By default it would run snippets through a debugger.
        if self.name == "jshell" && !own.iter().any(|arg| arg.contains("-execution")) {
            own.insert(0, "--execution=local".into());
        }
        java.into_iter().chain(["-m".into(), self.main.into()]).chain(own).collect()
    }
}
