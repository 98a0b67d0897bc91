//! A Java virtual machine on the Tenure heap. `docs/architecture.md` has the map.

mod boot;
pub mod class;
pub mod code;
pub mod compiler;
mod diagnostics;
mod image;
pub mod interpreter;
pub mod invoke;
pub mod jdk;
mod jni;
pub mod link;
pub mod loader;
mod logging;
pub mod management;
pub mod metaspace;
pub mod natives;
pub mod object;
pub mod serviceability;
pub mod stack;
pub mod sync;
pub mod thread;
pub mod vm;

pub use boot::{CompilerFactory, run, with_booted_vm};
pub use thread::{JResult, JavaThread, Thrown};
pub use vm::{heap, vm};
