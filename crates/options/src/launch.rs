//! The result of reading a command line: everything that the VM needs in order to start.

use crate::{Assertions, Flags, Jdk, LogConfig};

/// A checked command line, with every default resolved.
#[derive(Clone, Debug)]
pub struct Launch {
    pub jdk: Jdk,
    pub flags: Flags,
    /// Every system property that the VM hands to the class library, each key once: `java.home`,
    /// `java.vm.*`, the paths, `jdk.module.*`, `sun.java.*`, the direct-memory limit and `-D`.
    pub properties: Vec<(String, String)>,
    pub assertions: Assertions,
    /// The VM's options as `RuntimeMXBean.getInputArguments` and `VM.getRuntimeArguments` give them.
    pub vm_arguments: Vec<String>,
    pub main: Main,
    /// The arguments of `main`. In source mode the first is the source file.
    pub args: Vec<String>,
    pub log: LogConfig,
    /// `--enable-preview`: accept class files that use preview features.
    pub enable_preview: bool,
    /// `--patch-module`: a module's name and the class path that is searched before it.
    pub patched_modules: Vec<(String, String)>,
    /// `-Xbootclasspath/a`: folders and jars that the boot loader searches after the JDK.
    pub boot_class_path: Vec<String>,
    /// `-javaagent`: each is a jar's path, and perhaps `=` and options.
    pub agents: Vec<String>,
    /// `-version` or `-showversion`: print the version once the VM has booted.
    pub show_version: Option<Stream>,
    /// `-XshowSettings[:section]`, as typed.
    pub show_settings: Option<String>,
    /// `--dry-run`: load the main class but do not run it.
    pub dry_run: bool,
    /// `ulimit -v`, if there is one. The heap and the code cache are already sized to fit.
    pub address_space_limit: Option<usize>,
    /// Lines for standard error, which the caller prints before it starts the VM.
    pub notices: Vec<String>,
}

/// What to do once the VM has booted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Main {
    Class(String),
    Jar(String),
    /// `module` or `module/class`.
    Module(String),
    /// Compile and run the file named by the first of `Launch::args`.
    Source,
    /// Nothing beyond `Launch::show_version`.
    Version,
    ListModules,
    DescribeModule(String),
    /// Booting does the validation, so nothing is left to do.
    ValidateModules,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

const SOURCE_LAUNCHER: &str = "jdk.compiler/com.sun.tools.javac.launcher.Main";

impl Main {
    /// The `mode` and `what` arguments of `LauncherHelper.checkAndLoadMain`, if a program is to run.
    pub fn entry(&self) -> Option<(i32, &str)> {
        match self {
            Main::Class(name) => Some((1, name)),
            Main::Jar(path) => Some((2, path)),
            Main::Module(name) => Some((3, name)),
            Main::Source => Some((4, SOURCE_LAUNCHER)),
            Main::Version | Main::ListModules | Main::DescribeModule(_) | Main::ValidateModules => None,
        }
    }
}

impl Launch {
    pub fn property(&self, key: &str) -> Option<&str> {
        self.properties.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The stack size of a thread that asks for none, in bytes.
    pub fn stack_size(&self) -> usize {
        self.flags.thread_stack_size as usize * 1024
    }

    /// The message of the `OutOfMemoryError` for class metadata.
    pub fn metadata_error_message(&self) -> &'static str {
        if self.flags.max_perm_size == self.flags.max_metaspace_size { "PermGen space" } else { "Metaspace" }
    }
}
