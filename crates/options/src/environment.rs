//! What a command line is read against: environment variables and the machine.

use std::path::PathBuf;

const VARIABLES: [&str; 8] = [
    "JAVA_HOME",
    "PATH",
    "HOME",
    "CLASSPATH",
    "LD_LIBRARY_PATH",
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "_JAVA_OPTIONS",
];

#[derive(Clone, Debug)]
pub struct Environment {
    pub variables: Vec<(&'static str, String)>,
    /// The folder that holds `proc` and `sys`.
    pub system_root: PathBuf,
}

impl Environment {
    pub fn of_process() -> Environment {
        let read = |name| Some((name, std::env::var_os(name)?.to_string_lossy().into_owned()));
        Environment { variables: VARIABLES.into_iter().filter_map(read).collect(), system_root: "/".into() }
    }

    pub(crate) fn var(&self, name: &str) -> Option<&str> {
        debug_assert!(VARIABLES.contains(&name));
        self.variables.iter().rfind(|(key, _)| *key == name).map(|(_, value)| value.as_str())
    }
}
