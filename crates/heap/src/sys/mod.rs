//! What depends on the operating system and the processor.

pub mod cpu;
pub mod mapping;
pub mod sync;
pub mod table;
