//! Turns a `java` command line into a [`Launch`].
#![allow(dead_code, unused_imports)] // Until the parser lands.

mod assertions;
mod environment;
mod error;
mod flags;
mod jdk;
mod launch;
mod log;

pub use assertions::Assertions;
pub use environment::Environment;
pub use error::Error;
pub use flags::{Collector, Flag, FlagInfo, Flags, Origin, Value, format_size, parse_size};
pub use jdk::{JDK_FEATURE, Jdk};
pub use launch::{Launch, Main, Stream};
pub use log::{Decorator, Level, LogConfig, LogOutput, LogTarget};
