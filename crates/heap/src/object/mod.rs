//! What an object looks like: references, headers and shapes.

pub mod header;
pub mod layout;
pub mod reference;
