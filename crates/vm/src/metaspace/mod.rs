//! Class metadata: plain data in arenas, inside one reservation.
//!
//! Invariant: metadata refers to metadata by offset only, so the reservation can be mapped at any
//! address. Checked by `crates/tenure/tests/relocation.rs`.

mod arena;
mod chunks;
mod pointer;
mod symbol;

pub use arena::Arena;
pub(crate) use chunks::{IMAGE_SEGMENTS, image_bytes, map_image_segment, shed_image_pages};
pub use chunks::{Usage, base, relocate, reserve, usage};
pub use pointer::{AtomicMeta, Meta, MetaSlice};
pub use symbol::{Symbol, hash_name};
