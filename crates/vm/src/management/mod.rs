//! The VM's side of `java.lang.management`: the table of functions that the JDK's `libmanagement` calls.
//!
//! Collections are recorded inside their pause, so no lock of this module is held across a safepoint.

mod attributes;
mod flags;
mod history;
mod memory;
mod notifier;
mod pools;
mod table;
mod threads;

pub use flags::{current_flags, set_flag_from};
pub use history::{before_unloading, bytes_allocated, record_collection};
pub(crate) use pools::{Manager, Pool};
pub(crate) use threads::cpu_time;

use crate::JavaThread;
use crate::object::Handle;

/// Fills an array that the library supplied from one of the same type.
fn copy_elements(thread: &JavaThread, from: Handle, to: Handle) {
    let (from, to) = (from.get(thread), to.get(thread));
    (0..from.length().min(to.length())).for_each(|index| to.set_element(index, from.element(index)));
}
