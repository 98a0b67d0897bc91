//! What an object looks like: references, headers and shapes.

pub mod header;
pub mod layout;
pub mod reference;
pub mod shape_table;
pub mod view;

/// Sizes and positions inside the heap count words of this many bytes.
pub const WORD: usize = 8;
