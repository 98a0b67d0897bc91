//! Where tracing starts: the embedder's threads, root slots and domains.

pub mod domains;
pub mod slots;
pub mod visitor;
