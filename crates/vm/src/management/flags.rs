//! Flags as `HotSpotDiagnosticMXBean` reads and changes them.

use std::sync::LazyLock;

use parking_lot::Mutex;
use tenure_options::{Flag, Flags, Origin};

use crate::{JResult, JavaThread, heap, throw, vm};

static FLAGS: LazyLock<Mutex<Flags>> = LazyLock::new(|| Mutex::new(vm().launch.flags.clone()));

/// The launch's flags, with the changes made since to the manageable ones.
pub fn current_flags() -> Flags {
    FLAGS.lock().clone()
}

pub(super) fn set(thread: &mut JavaThread, flag: Flag, text: &str) -> JResult<()> {
    if let Err(expected) = set_flag_from(flag, text, Origin::Management) {
        throw!(thread, IllegalArgumentException, "{}={text}: expected {expected}", flag.name());
    }
    Ok(())
}

/// The error says what a valid value looks like.
pub fn set_flag_from(flag: Flag, text: &str, origin: Origin) -> Result<(), String> {
    let mut current = FLAGS.lock();
    let mut changed = current.clone();
    changed.set(flag, text, origin)?;
    if matches!(flag, Flag::MinHeapFreeRatio | Flag::MaxHeapFreeRatio) {
        if changed.min_heap_free_ratio > changed.max_heap_free_ratio {
            return Err("MinHeapFreeRatio to stay at or below MaxHeapFreeRatio".to_owned());
        }
        heap().set_free_ratios(changed.min_heap_free_ratio, changed.max_heap_free_ratio);
    }
    *current = changed;
    Ok(())
}
