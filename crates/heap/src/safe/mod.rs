//! The safe interface, built on [`raw`](crate::raw).
//!
//! A mutator touches the heap only inside a *session*, a closure that is generic over an invariant lifetime
//! `'gc`. No collection happens during one, and nothing that mentions `'gc` can leave it or enter another.
//! That one rule keeps references from going stale and from crossing heaps.

pub mod builder;
pub mod cells;
pub mod context;
#[cfg(feature = "tools")]
mod counters;
mod drops;
#[cfg(feature = "tools")]
mod dump;
pub mod gc;
pub mod heap;
pub mod mutator;
pub mod roots;
mod shapes;
pub mod trace;
pub mod weak;

use std::marker::PhantomData;

/// Makes a type invariant in `'gc`, and in the `T` that it points to.
type Brand<'gc, T> = PhantomData<fn(&'gc (), *const T) -> (&'gc (), *const T)>;
