//! What can be learnt about a JVM, one question to a module.

pub mod descriptors;
pub mod dump;
pub mod flags;
pub mod histogram;
pub mod jstat;
pub mod memory;
pub mod prometheus;
mod properties;
pub mod sample;
pub mod summary;
pub mod threads;
