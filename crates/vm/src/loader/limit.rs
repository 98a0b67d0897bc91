//! Keeps class metadata within `MaxMetaspaceSize`, and collects when it has grown.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tenure_heap::{Cause, GcKind};

use super::Unit;
use crate::thread::Shortage;
use crate::{JResult, JavaThread, metaspace, vm};

/// Room for what classes add after they are defined, such as arrays and interface tables.
const RESERVATION_MARGIN: usize = 8 << 20;

static HIGH_WATER_MARK: AtomicUsize = AtomicUsize::new(0);

/// Makes room for about `bytes` of new metadata, or throws.
pub(super) fn admit(thread: &mut JavaThread, bytes: usize) -> JResult<()> {
    let flags = &vm().launch.flags;
    let usage = metaspace::usage();
    let limit = flags.max_metaspace_size.min(usage.reserved - RESERVATION_MARGIN);
    let mark = HIGH_WATER_MARK.load(Relaxed).max(flags.metaspace_size).min(limit);
    let needed = || metaspace::usage().committed + bytes;
    if usage.committed + bytes <= mark {
        return Ok(());
    }
    // A collection is pointless while nearly everything belongs to loaders that never die.
    let unloadable = usage.used.saturating_sub(Unit::permanent().arena.used());
    if unloadable >= mark / 8 || needed() > limit {
        thread.mutator().collect(GcKind::Full, Cause::MetadataThreshold);
    }
    if needed() > limit {
        thread.mutator().collect(GcKind::Full, Cause::MetadataLastResort);
    }
    if needed() > limit {
        return Err(thread.throw_out_of_memory(Shortage::Metadata));
    }
    // Leave two fifths free, so that collections grow rarer as metadata grows.
    HIGH_WATER_MARK.store(needed() * 5 / 3, Relaxed);
    Ok(())
}
