//! A generational, moving, parallel garbage-collected heap.

mod collect;
mod config;
mod core;
mod error;
mod event;
mod mutator;
mod object;
pub mod raw;
mod roots;
mod sizing;
mod space;
mod sys;

pub use config::{Collector, Config};
pub use error::{AllocError, ConfigError};
pub use event::{Cause, GcEvent, GcKind, Phase, SpaceUsage, Statistics, Usage};
