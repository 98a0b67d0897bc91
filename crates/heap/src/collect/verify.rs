//! The verifier: checks the heap without trusting what the collectors noted.
//!
//! It walks the spaces to learn where objects are, and then checks that every root and every field names
//! one of them. So an object that a collector lost, or a reference that it failed to update, shows.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::object::header::{FORWARDED, KEPT, SHAPE_SHIFT};
use crate::object::layout::Shape;
use crate::object::reference::RawRef;
use crate::object::view::Field;
use crate::raw::Pause;
use crate::roots::visitor::RootVisitor;
use crate::space::Memory;
use crate::space::bitmap::Bitmap;
use crate::space::counts::{Counts, STUCK};
use crate::sys::table::Table;

/// Aborts with a report if the heap is corrupt.
pub fn verify(pause: &Pause<'_>, when: &str) {
    abort_on(check(pause), when);
}

/// Aborts with a report if a complete marking, whose references are settled, missed an object.
pub fn verify_marks(pause: &Pause<'_>) {
    abort_on(check_marks(pause), "after a concurrent marking");
}

/// Aborts with a report if, just after a collection, a reference count is not what the heap says.
pub fn verify_counts(pause: &Pause<'_>) {
    let core = pause.heap().core();
    if let Some(counted) = core.memory.counted.as_ref().filter(|_| !core.memory.overflowed.load(Relaxed)) {
        abort_on(check_counts(pause, &counted.counts), "after counting references");
    }
}

fn abort_on(outcome: Result<(), String>, when: &str) {
    if let Err(fault) = outcome {
        eprintln!("heap verification failed {when}: {fault}");
        std::process::abort();
    }
}

/// Traces the stopped heap again, with none of the marker's code.
fn check_marks(pause: &Pause<'_>) -> Result<(), String> {
    let core = pause.heap().core();
    let seen = Bitmap::new(core.memory.end()).ok_or("there is no memory for the verifier")?;
    let roots = pause.roots();
    let slots = core.slots.occupied(core.slots.indexes()).map(|(.., value)| value);
    let mut pending: Vec<_> = roots.objects().chain(slots).map(|object| (None, object)).collect();
    while let Some((holder, object)) = pending.pop() {
        if object.is_null() || seen.get(object.position()) {
            continue;
        }
        if !core.full_tables.marks.get(object.position()) {
            let holder = holder.map_or("a root".into(), |holder: RawRef| format!("{holder:x?}"));
            return Err(format!("{object:x?} is not marked, but {holder} holds it"));
        }
        seen.set::<false>(object.position());
        // SAFETY: the marker found an object there.
        unsafe { core.memory.object(object) }
            .for_each_field(|field| pending.push((Some(object), field.get())));
    }
    Ok(())
}

/// Counts every reference afresh.
fn check_counts(pause: &Pause<'_>, counts: &Counts) -> Result<(), String> {
    let core = pause.heap().core();
    let memory = &core.memory;
    let expected = Table::<AtomicU32>::new(memory.end()).ok_or("there is no memory for the verifier")?;
    let add = |object: RawRef, change: i32| {
        let cell = &expected[object.position()];
        cell.store(cell.load(Relaxed).wrapping_add_signed(change), Relaxed);
    };
    if !core.regional.for_each_unapplied(|object, change| add(object, -change)) {
        return Ok(());
    }
    // Stale dead objects count too, so this walks the heap where a trace would stop short.
    pause.for_each_object(|holder| {
        // SAFETY: the walk gives only objects.
        unsafe { memory.object(holder) }.for_each_field(|field| add(field.get(), 1))
    });
    pause.for_each_slot(|_, _, value| add(value, 1));
    let mut roots: Vec<_> = pause.roots().objects().collect();
    roots.sort_unstable();
    roots.dedup();
    roots.into_iter().for_each(|root| add(root, 1));
    let check = |object: RawRef| match (counts.get(object), expected[object.position()].load(Relaxed)) {
        (count, expected) if count == STUCK || u32::from(count) == expected => Ok(()),
        (count, expected) => {
            // SAFETY: the walk gives only objects.
            let shape = unsafe { memory.object(object) }.header >> SHAPE_SHIFT;
            Err(format!(
                "{object:x?}, of shape {shape}, has the count {count} instead of {}",
                expected as i32
            ))
        }
    };
    // SAFETY: the world is stopped, and the collection is over.
    unsafe { core.try_for_each_object(check) }
}

/// Describes the first fault found.
pub fn check(pause: &Pause<'_>) -> Result<(), String> {
    let core = pause.heap().core();
    let memory = &core.memory;
    let starts = Bitmap::new(memory.end()).ok_or("there is no memory for the verifier")?;
    let mut previous_end = 0;
    // SAFETY: the world is stopped, and each header is checked before the walk relies on it.
    unsafe {
        core.try_for_each_object(|object| {
            previous_end = check_object(memory, object, previous_end)?;
            starts.set::<false>(object.position());
            Ok::<(), String>(())
        })?;
    }
    let is_valid =
        |value: RawRef| value.is_null() || (value.position() < memory.end() && starts.get(value.position()));
    let remembers = !memory.overflowed.load(Relaxed);

    for set in 0..pause.root_sets() {
        let mut visitor = RootVisitor::default();
        pause.scan_root_set(set, &mut visitor);
        if let Some((root, value)) = visitor.roots.into_iter().find(|&(_, value)| !is_valid(value)) {
            return Err(format!(
                "the root at {:#x}, in root set {set}, holds {value:x?}, which is no object",
                root.address()
            ));
        }
    }
    for (slot, kind, value) in core.slots.occupied(core.slots.indexes()) {
        if !is_valid(value) {
            return Err(format!("{slot:?} ({kind:?}) holds {value:x?}, which is no object"));
        }
        if remembers && memory.is_young(value) && !core.slots.is_dirty(slot) {
            return Err(format!("{slot:?} ({kind:?}) holds the young {value:x?}, but is not remembered"));
        }
    }

    let check_field = |holder: RawRef, field: Field| {
        if !is_valid(field.get()) {
            return Some("which is no object");
        }
        let needs_card = remembers && !memory.in_young_space(holder) && memory.is_young(field.get());
        let covered = || match &memory.counted {
            Some(counted) => counted.log.contains(field),
            None => matches!(memory.cards.state(field), (true, region) if region || memory.is_young(holder)),
        };
        (needs_card && !covered()).then_some("which is young, but is not remembered")
    };
    // SAFETY: the first walk found every header sound.
    unsafe {
        core.try_for_each_object(|holder| {
            let view = memory.object(holder);
            let mut fault = None;
            view.for_each_field(|field| fault = fault.or_else(|| Some((field, check_field(holder, field)?))));
            fault.map_or(Ok(()), |(field, why)| {
                let (shape, offset) = (view.header >> SHAPE_SHIFT, field.address() - view.address);
                Err(format!(
                    "{holder:x?}, of shape {shape}, holds {:x?} at offset {offset}, {why}",
                    field.get()
                ))
            })
        })
    }
}

/// Checks an object's header and extent, and returns where it ends.
///
/// # Safety
/// `object` lies in the heap.
unsafe fn check_object(memory: &Memory, object: RawRef, previous_end: usize) -> Result<usize, String> {
    // SAFETY: the word is mapped, whatever it holds.
    let header = unsafe { memory.first_word(object) }.load(Relaxed) as u32;
    if header & (FORWARDED | KEPT) != 0 || !memory.shapes.is_registered(Shape(header >> SHAPE_SHIFT)) {
        return Err(format!("{object:x?} has the invalid header {header:#x}"));
    }
    // SAFETY: the shape is registered.
    let end = object.position() + unsafe { memory.object(object) }.words();
    let inside =
        |space: &&crate::space::bump::BumpSpace| space.start <= object.position() && end <= space.top();
    let fits = if memory.is_large(object) {
        end <= memory.large.occupied().end
    } else {
        memory.bump_spaces().iter().any(inside)
    };
    if !fits || (!memory.may_be_young(object) && object.position() < previous_end) {
        return Err(format!(
            "{object:x?}, with the header {header:#x}, overlaps another or passes its space's top"
        ));
    }
    Ok(end)
}
