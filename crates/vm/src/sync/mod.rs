//! Monitors, and the other ways in which a thread waits.
//!
//! An uncontended lock is two header bits and an entry on its owner's [`LockStack`]. Under contention or
//! `wait`, the object gets a monitor in a side table, which goes again as soon as nobody uses it.

mod lock_stack;
mod monitor;
mod park;
mod signal;
mod table;

pub use lock_stack::LockStack;
pub use monitor::{Notify, enter, exit, holds_lock, notify, release_all, throw_not_owner, wait, with_lock};
pub use park::{announce_pending_references, await_pending_references, interrupt, park, sleep, unpark};
pub(crate) use signal::RESUMED;
pub use signal::Signal;
pub use table::{MonitorInfo, for_each_monitor};
