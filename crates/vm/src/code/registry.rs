//! Owns all decoded code: counts its bytes, and frees it when its class is unloaded.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use tenure_heap::raw::{Domain, Shape};

use super::MethodCode;
use super::lesson::Lesson;
use crate::heap;

/// Boxed because methods point at them. The lock is never held across a safepoint.
#[expect(clippy::vec_box)]
static ALL: Mutex<Vec<Box<MethodCode>>> = Mutex::new(Vec::new());
static BYTES: AtomicUsize = AtomicUsize::new(0);

/// The bytes of decoded code, profiles and reference maps.
pub fn usage() -> usize {
    BYTES.load(Relaxed)
}

pub(super) fn charge(bytes: usize) {
    BYTES.fetch_add(bytes, Relaxed);
}

/// Visits the methods that have run enough to teach something. Visits none if it would have to wait long.
pub(crate) fn each_lesson(patience: Duration, visit: impl FnMut(Lesson<'_>)) {
    // The lock also keeps their classes from being freed.
    if let Some(all) = ALL.try_lock_for(patience) {
        all.iter().filter_map(|code| Lesson::of(code)).for_each(visit);
    }
}

/// Gives a method its code, unless another thread has done so first.
pub(super) fn publish(code: MethodCode) -> &'static MethodCode {
    let state = &code.method.get().state;
    let mut all = ALL.lock();
    if state.code().is_none() {
        charge(code.size_in_bytes());
        let code = all.push_mut(Box::new(code));
        state.code.store(&raw mut **code, Release);
    }
    state.code().expect("just stored")
}

/// Frees the code of unloaded classes, and drops them from inline caches, as their shapes will be reused.
/// Call it in the pause, while their metadata and shapes can still be read.
pub fn domains_died(domains: &[Domain]) {
    let dead: FxHashSet<Domain> = domains.iter().copied().collect();
    // SAFETY: sites hold only shapes that were alive at the last call, and none has been freed since.
    let is_dead = |shape| dead.contains(&unsafe { heap().domain_of(Shape(shape)) });
    ALL.lock().retain(|code| {
        if dead.contains(&code.method.class.domain) {
            BYTES.fetch_sub(code.size_in_bytes(), Relaxed);
            return false;
        }
        let with_sites = code.positions.iter().map(|position| &code.cells[position.cell as usize..]);
        for cells in with_sites.filter(|cells| cells[0].op().has_site()) {
            cells[1].as_site().forget_receivers(is_dead);
        }
        true
    });
}
