//! Soft, weak, final and phantom references: one set of rules for both generations.
//!
//! A tracer that meets an active reference object leaves its referent alone and notes the object. When
//! tracing is done, the notes are settled from the strongest kind to the weakest.

use crate::core::Core;
use crate::object::layout::{ReferenceFields, Strength};
use crate::object::reference::RawRef;
use crate::object::view::{Field, Object};
use crate::roots::slots::Slot;

/// When soft referents are let go.
#[derive(Clone, Copy)]
pub struct SoftPolicy {
    pub clock: i64,
    /// One that was last read longer ago than this counts as weakly held.
    pub lifetime: i64,
}

/// A reference object whose referent has not been traced.
pub struct Discovered {
    object: RawRef,
    strength: Strength,
    referent: Field,
    link: Field,
    next: Field,
}

/// One worker's notes.
pub struct Discovery {
    /// `None` once finalizers' objects are being traced: whatever they reach stays.
    policy: Option<SoftPolicy>,
    found: Vec<Discovered>,
    ephemerons: Vec<Discovered>,
}

impl Discovery {
    pub fn new(policy: Option<SoftPolicy>) -> Self {
        Discovery { policy, found: Vec::new(), ephemerons: Vec::new() }
    }

    pub fn policy(&self) -> Option<SoftPolicy> {
        self.policy
    }

    /// Notes `object` if it is an active reference whose referent `may_die`, and returns the fields to skip.
    pub fn discover(
        &mut self,
        object: RawRef,
        view: &Object<'_>,
        may_die: impl FnOnce(RawRef) -> bool,
    ) -> Option<[Field; 2]> {
        let &ReferenceFields { strength, referent, discovered, next, timestamp } = view.reference_fields()?;
        let policy = self.policy?;
        let (referent, link, next) = (view.field(referent), view.field(discovered), view.field(next));
        let holds_weakly = match strength {
            Strength::Soft => {
                // SAFETY: the shape puts an `i64` there. Beside the program it may be a moment old, which is harmless.
                let read_at = unsafe { ((view.address + timestamp as usize) as *const i64).read_unaligned() };
                policy.clock.saturating_sub(read_at) > policy.lifetime
            }
            Strength::Final => next.get().is_null(),
            Strength::Weak | Strength::Phantom | Strength::Ephemeron => true,
        };
        (holds_weakly && !referent.get().is_null() && may_die(referent.get())).then(|| {
            let is_ephemeron = strength == Strength::Ephemeron;
            let notes = if is_ephemeron { &mut self.ephemerons } else { &mut self.found };
            notes.push(Discovered { object, strength, referent, link, next });
            [referent, if is_ephemeron { next } else { referent }]
        })
    }

    pub fn absorb(&mut self, other: Discovery) {
        self.found.extend(other.found);
        self.ephemerons.extend(other.ephemerons);
    }
}

/// What settling needs from a collection whose trace is complete.
pub trait Reachability {
    fn discovery(&mut self) -> &mut Discovery;

    /// Where an object is now, or `None` if it is dead.
    fn survivor(&self, object: RawRef) -> Option<RawRef>;

    /// Writes null or a live value into a live object.
    fn store(&mut self, holder: RawRef, field: Field, value: RawRef);

    /// Keeps the objects in these fields alive, with all that they reach, and updates the fields.
    fn revive(&mut self, fields: &[(RawRef, Field)]);
}

/// Clears or revives the dead referents and puts their references on the pending list.
/// Returns how many there were of each strength.
pub fn settle(core: &Core, collection: &mut impl Reachability) -> [usize; 4] {
    settle_ephemerons(collection);
    let found = std::mem::replace(collection.discovery(), Discovery::new(None)).found;
    let of = |wanted: Strength| found.iter().filter(move |reference| reference.strength == wanted);
    let mut counts = [0; 4];
    let pending = core.slots.field(Slot::PENDING);
    for strength in [Strength::Soft, Strength::Weak, Strength::Final, Strength::Phantom] {
        let mut finalizable = Vec::new();
        for reference in of(strength) {
            let &Discovered { object, referent, link, next, .. } = reference;
            // A concurrent cycle may have noted a reference twice.
            if strength == Strength::Final && !next.get().is_null() {
                continue;
            }
            if let Some(moved) = collection.survivor(referent.get()) {
                collection.store(object, referent, moved);
                continue;
            }
            if strength == Strength::Final {
                finalizable.push((object, referent));
                collection.store(object, next, object);
            } else {
                collection.store(object, referent, RawRef::NULL);
            }
            collection.store(object, link, pending.get());
            pending.set(object);
            core.slots.dirty(Slot::PENDING);
            counts[strength as usize] += 1;
        }
        if !finalizable.is_empty() {
            collection.revive(&finalizable);
        }
    }
    counts
}

/// Traces the values of the ephemerons whose keys live, which may bring more keys to life, and clears the rest.
fn settle_ephemerons(collection: &mut impl Reachability) {
    let mut waiting = Vec::new();
    loop {
        waiting.append(&mut collection.discovery().ephemerons);
        let mut values = Vec::new();
        waiting.retain(|&Discovered { object, referent, next, .. }| {
            let Some(key) = collection.survivor(referent.get()) else { return true };
            collection.store(object, referent, key);
            values.push((object, next));
            false
        });
        if values.is_empty() {
            break;
        }
        collection.revive(&values);
    }
    for Discovered { object, referent, next, .. } in waiting {
        [referent, next].into_iter().for_each(|field| collection.store(object, field, RawRef::NULL));
    }
}
