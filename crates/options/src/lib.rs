//! Turns a `java` command line into a [`Launch`]: checked, with every default resolved.

mod assertions;
mod class_path;
mod command_line;
mod environment;
mod error;
mod flags;
mod heap_config;
mod help;
mod jdk;
mod jdk_command;
mod launch;
mod log;
mod machine;
mod properties;
mod sizing;

pub use assertions::Assertions;
pub use class_path::explain_missing_class;
pub use command_line::{Request, parse, split_words};
pub use environment::Environment;
pub use error::Error;
pub use flags::{Flag, FlagInfo, Flags, Origin, Value, format_size, parse_size};
pub use help::flag_reference;
pub use jdk::Jdk;
pub use jdk_command::JdkCommand;
pub use launch::{Launch, Main, Stream};
pub use log::{Decorator, Level, LogConfig, LogOutput, LogTarget};
pub use tenure_heap::Collector;
