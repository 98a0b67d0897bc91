//! Why a heap cannot start, and why an allocation fails.

use thiserror::Error;

/// Why a heap cannot be made.
#[derive(Debug, Error)]
pub enum ConfigError {
    /// A setting is outside its range, or two settings conflict.
    #[error("{0}")]
    Invalid(String),
    /// The system refused the address space.
    #[error("cannot reserve {} MB of address space for the heap{}", .bytes >> 20, limit_note(*.limit))]
    Reserve {
        /// The smallest reservation that was tried.
        bytes: usize,
        /// The process's address-space limit, if it has one.
        limit: Option<usize>,
    },
}

fn limit_note(limit: Option<usize>) -> String {
    limit.map_or(String::new(), |bytes| format!(": the limit (ulimit -v) is {} MB", bytes >> 20))
}

/// Why an allocation failed. The heap stays usable.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum AllocError {
    /// There is no room, even after a full collection that cleared soft references.
    #[error("the heap is full")]
    HeapFull,
    /// Collections take almost all the time and free almost nothing.
    #[error("collections take almost all the time and free almost nothing")]
    OverheadLimit,
    /// The array has more than 2³¹ − 3 elements.
    #[error("the array is too long")]
    ArrayTooLong,
    /// The table of shapes, domains or root slots is full.
    #[error("the table of shapes, domains or roots is full")]
    TableFull,
}
