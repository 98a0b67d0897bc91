#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod collect;
mod config;
mod core;
mod error;
mod event;
mod mutator;
mod object;
pub mod raw;
mod roots;
mod safe;
mod sizing;
mod space;
mod sys;

pub use config::{Collector, Config, CycleConfig};
pub use error::{AllocError, ConfigError};
pub use event::{
    Cause, CycleNotice, GcEvent, GcKind, Phase, Reclaimed, SpaceUsage, Statistics, Trigger, Usage,
};
pub use safe::builder::Builder;
pub use safe::cells::{Field, Locked};
pub use safe::context::Context;
pub use safe::gc::{Dyn, Gc, Pointee, TraitObject};
pub use safe::heap::Heap;
pub use safe::mutator::Mutator;
pub use safe::roots::{Root, Scoped};
pub use safe::trace::{Holds, Trace, Untraced, Visitor};
pub use safe::weak::{Ephemeron, Weak};
pub use tenure_heap_derive::Trace;
