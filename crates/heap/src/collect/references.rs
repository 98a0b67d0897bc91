//! Soft, weak, final and phantom references: one set of rules for both generations.
//!
//! A tracer that meets an active reference object leaves its referent alone and notes the object. When
//! tracing is done, the notes are settled from the strongest kind to the weakest.

use crate::core::Core;
use crate::object::layout::{ReferenceFields, Strength};
use crate::object::reference::RawRef;
use crate::object::view::{Field, Object};
use crate::roots::slots::Slot;
use crate::space::Memory;
use crate::space::bitmap::Bitmap;
use crate::sys::cpu::prefetch;

/// When soft referents are let go.
#[derive(Clone, Copy)]
pub struct SoftPolicy {
    pub clock: i64,
    /// One that was last read longer ago than this counts as weakly held.
    pub lifetime: i64,
}

/// How many notes ahead the memory that they name is fetched.
const LOOKAHEAD: usize = 16;
/// The notes in one step of [`Discovery::preclean`].
const STEP: usize = 4096;

/// A reference object whose referent has not been traced.
#[derive(Clone, Copy)]
struct Note {
    object: RawRef,
    /// What it held then. Only for prefetching.
    referent: RawRef,
}

/// The fields of a noted object.
struct Discovered {
    object: RawRef,
    referent: Field,
    link: Field,
    next: Field,
}

impl Note {
    #[inline(always)]
    fn read(self, memory: &Memory) -> Discovered {
        // SAFETY: the object was found alive in its final place, and stays until the notes are settled.
        let view = unsafe { memory.object(self.object) };
        let fields = view.reference_fields().expect("only reference objects are noted");
        let [referent, link, next] =
            [fields.referent, fields.discovered, fields.next].map(|at| view.field(at));
        Discovered { object: self.object, referent, link, next }
    }

    /// Starts to fetch the object that comes some way after `index`, and returns its referent.
    #[inline(always)]
    fn look_ahead(notes: &[Note], index: usize, memory: &Memory) -> RawRef {
        let Note { object, referent } = notes[(index + LOOKAHEAD).min(notes.len() - 1)];
        [0, 2].into_iter().for_each(|word| prefetch(memory.address(object.position() + word) as *const u8));
        referent
    }
}

/// One worker's notes.
pub struct Discovery {
    /// `None` once finalizers' objects are being traced: whatever they reach stays.
    policy: Option<SoftPolicy>,
    /// By strength.
    found: [Vec<Note>; 4],
    /// Those whose referents were still unmarked at a second look.
    suspects: [Vec<Note>; 4],
    ephemerons: Vec<Note>,
}

impl Discovery {
    pub fn new(policy: Option<SoftPolicy>) -> Self {
        Discovery { policy, found: Default::default(), suspects: Default::default(), ephemerons: Vec::new() }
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
        let &ReferenceFields { strength, referent, next, timestamp, .. } = view.reference_fields()?;
        let policy = self.policy?;
        let (referent, next) = (view.field(referent), view.field(next));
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
            let notes = if is_ephemeron { &mut self.ephemerons } else { &mut self.found[strength as usize] };
            notes.push(Note { object, referent: referent.get() });
            [referent, if is_ephemeron { next } else { referent }]
        })
    }

    /// Beside the program: forgets some notes whose referents have been marked since, so that the pause need not read
    /// them. Returns false once every note has had that look.
    pub fn preclean(&mut self, memory: &Memory, marks: &Bitmap) -> bool {
        let Some(strength) = self.found.iter().position(|notes| !notes.is_empty()) else { return false };
        let found = &mut self.found[strength];
        let notes = found.split_off(found.len().saturating_sub(STEP));
        for (index, &note) in notes.iter().enumerate() {
            marks.prefetch(Note::look_ahead(&notes, index, memory).position());
            if !marks.get(note.read(memory).referent.get().position()) {
                self.suspects[strength].push(note);
            }
        }
        true
    }

    /// Takes over the notes of a worker that has not precleaned.
    pub fn absorb(&mut self, other: Discovery) {
        self.found.iter_mut().zip(other.found).for_each(|(notes, more)| notes.extend(more));
        self.ephemerons.extend(other.ephemerons);
    }
}

/// What settling needs from a collection whose trace is complete.
pub trait Reachability {
    fn discovery(&mut self) -> &mut Discovery;

    /// Where an object is now, or `None` if it is dead.
    fn survivor(&self, object: RawRef) -> Option<RawRef>;

    /// Starts to fetch what [`Reachability::survivor`] reads.
    fn prefetch(&self, object: RawRef);

    /// Writes null or a live value into a live object.
    fn store(&mut self, holder: RawRef, field: Field, value: RawRef);

    /// Keeps the objects in these fields alive, with all that they reach, and updates the fields.
    fn revive(&mut self, fields: &[(RawRef, Field)]);
}

/// Clears or revives the dead referents and puts their references on the pending list.
/// Returns how many there were of each strength.
pub fn settle(core: &Core, collection: &mut impl Reachability) -> [usize; 4] {
    let memory = &core.memory;
    settle_ephemerons(memory, collection);
    let Discovery { found, mut suspects, .. } =
        std::mem::replace(collection.discovery(), Discovery::new(None));
    let mut counts = [0; 4];
    let pending = core.slots.field(Slot::PENDING);
    for strength in [Strength::Soft, Strength::Weak, Strength::Final, Strength::Phantom] {
        let mut finalizable = Vec::new();
        let notes = &mut suspects[strength as usize];
        notes.extend(&found[strength as usize]);
        for (index, note) in notes.iter().enumerate() {
            collection.prefetch(Note::look_ahead(notes, index, memory));
            let Discovered { object, referent, link, next } = note.read(memory);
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
            counts[strength as usize] += 1;
        }
        if counts[strength as usize] != 0 {
            core.slots.dirty(Slot::PENDING);
        }
        if !finalizable.is_empty() {
            collection.revive(&finalizable);
        }
    }
    counts
}

/// Traces the values of the ephemerons whose keys live, which may bring more keys to life, and clears the rest.
fn settle_ephemerons(memory: &Memory, collection: &mut impl Reachability) {
    let mut waiting = Vec::new();
    loop {
        waiting.extend(collection.discovery().ephemerons.drain(..).map(|note| note.read(memory)));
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
