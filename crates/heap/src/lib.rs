//! A generational, moving, parallel garbage-collected heap.

mod config;
mod error;
mod event;
mod object;
pub mod raw;

pub use config::{Collector, Config};
pub use error::{AllocError, ConfigError};
pub use event::{Cause, GcEvent, GcKind, Phase, SpaceUsage, Statistics, Usage};
