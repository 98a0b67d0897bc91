//! The system properties that the class library expects the VM to supply.

use std::collections::BTreeMap;

use crate::{Environment, Flag, Flags, Jdk, Main, class_path};

/// Where Linux distributions keep JNI libraries.
const LIBRARY_FOLDERS: &str = "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:/lib/x86_64-linux-gnu:\
    /usr/lib/x86_64-linux-gnu:/usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib";

pub(crate) struct Properties {
    values: BTreeMap<String, String>,
    counts: BTreeMap<&'static str, usize>,
}

impl Properties {
    pub fn standard(jdk: &Jdk, main: &Main, environment: &Environment) -> Properties {
        let default_class_path = if matches!(main, Main::Module(_)) { "" } else { "." };
        let library_path = match environment.var("LD_LIBRARY_PATH") {
            Some(path) => format!("{path}:{LIBRARY_FOLDERS}"),
            None => LIBRARY_FOLDERS.to_owned(),
        };
        let pairs = [
            ("java.home", jdk.home.display().to_string()),
            ("sun.boot.library.path", jdk.lib_dir().display().to_string()),
            ("java.library.path", library_path),
            (
                "java.class.path",
                class_path::expand_wildcards(environment.var("CLASSPATH").unwrap_or(default_class_path)),
            ),
            ("java.vm.name", "Tenure 64-Bit Server VM".into()),
            ("java.vm.vendor", "Tenure".into()),
            ("java.vm.version", format!("{}+tenure-{}", jdk.version, env!("CARGO_PKG_VERSION"))),
            ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
            ("java.vm.specification.vendor", "Oracle Corporation".into()),
            ("java.vm.specification.version", jdk.release.to_string()),
            ("java.vm.compressedOopsMode", "Zero based".into()),
            ("jdk.debug", "release".into()),
            ("sun.java.launcher", "SUN_STANDARD".into()),
        ];
        let values = pairs.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Properties { values, counts: BTreeMap::new() }
    }

    pub fn set(&mut self, key: &str, value: &str) {
        self.values.insert(key.to_owned(), value.to_owned());
    }

    /// Applies a `-D`, which cannot change what the VM says of itself.
    pub fn define(&mut self, key: &str, value: &str) {
        match (key, self.values.get_mut(key)) {
            ("sun.boot.library.path", Some(path)) => *path = format!("{path}:{value}"),
            ("jdk.debug" | "sun.nio.MaxDirectMemorySize" | "jdk.boot.class.path.append", _) => {}
            (_, Some(_)) if key.starts_with("java.vm.") => {}
            _ => self.set(key, value),
        }
    }

    /// Sets the next of `prefix.0`, `prefix.1` and so on.
    pub fn add_numbered(&mut self, prefix: &'static str, value: &str) {
        let count = self.counts.entry(prefix).or_default();
        self.values.insert(format!("{prefix}.{count}"), value.to_owned());
        *count += 1;
    }

    /// Adds the properties that follow from the flags.
    pub fn describe(&mut self, flags: &Flags) {
        let mode = match (flags.use_compiler, flags.use_interpreter) {
            (false, _) => "interpreted mode",
            (true, false) => "compiled mode",
            (true, true) => "mixed mode",
        };
        self.set("java.vm.info", mode);
        if flags.use_compiler {
            self.set("sun.management.compiler", "Tenure Cranelift Compiler");
        }
        if flags.is_explicit(Flag::MaxDirectMemorySize) {
            self.set(
                "sun.nio.MaxDirectMemorySize",
                &flags.max_direct_memory_size.min(i64::MAX as usize).to_string(),
            );
        }
    }

    pub fn into_pairs(self) -> Vec<(String, String)> {
        self.values.into_iter().collect()
    }
}
