//! Keeps class metadata within `MaxMetaspaceSize`, and collects when it has grown.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tenure_heap::{Cause, GcKind};

use super::Unit;
use crate::thread::Shortage;
use crate::{JResult, JavaThread, heap, metaspace, vm};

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
    if needed() <= mark / 100 * flags.metadata_trigger_percent() {
        return Ok(());
    }
    // A collection is pointless while nearly everything belongs to loaders that never die.
    let is_worthwhile = usage.used.saturating_sub(Unit::permanent().arena.used()) >= mark / 8;
    let in_background = is_worthwhile && heap().start_cycle(Cause::MetadataThreshold);
    if needed() <= mark {
        return Ok(());
    }
    if (is_worthwhile && !in_background) || needed() > limit {
        thread.mutator().collect(GcKind::Full, Cause::MetadataThreshold);
    }
    if needed() > limit {
        thread.mutator().collect(GcKind::Full, Cause::MetadataLastResort);
    }
    if needed() > limit {
        return Err(thread.throw_out_of_memory(Shortage::Metadata));
    }
    HIGH_WATER_MARK.store(mark_for(needed()), Relaxed);
    Ok(())
}

/// Classes have been unloaded, perhaps by a cycle that nobody waited for.
pub fn lower_high_water_mark() {
    HIGH_WATER_MARK.fetch_min(mark_for(metaspace::usage().committed), Relaxed);
}

/// Leaves two fifths free, so that collections grow rarer as metadata grows.
fn mark_for(committed: usize) -> usize {
    committed * 5 / 3
}
