//! A short cut for small objects of one shape that lie side by side in eden, in the order in which they are reached.
//!
//! That is how trees and lists are built. Each address is known before the field that confirms it has been read,
//! the shape is decoded once, and the bookkeeping is done for the whole run.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::{Copier, Promoter, field_of};
use crate::collect::locality::Pattern;
use crate::collect::work_list::Task;
use crate::object::WORD;
use crate::object::header;
use crate::object::reference::RawRef;
use crate::object::view::Field;
use crate::sys::cpu::{prefetch, prefetch_to_write};

/// How many bytes ahead of the originals and of the copies their memory is fetched.
const AHEAD: usize = 1024;
/// Other workers may be waiting for a share of the stack.
const MOST_WORDS: usize = 512;

/// The field of a task, if it holds the object at `position`.
#[inline(always)]
fn holder_of(task: Option<Task>, position: usize) -> Option<Field> {
    task.filter(|task| task.as_slice().is_none())
        .map(field_of)
        .filter(|field| field.get().position() == position)
}

impl<P: Promoter> Copier<'_, P> {
    /// Goes on from `original`, which has just been promoted to `copy`.
    #[inline(always)]
    pub(super) fn try_run<const SHARED: bool>(&mut self, original: RawRef, copy: RawRef, words: usize) {
        // SAFETY: the copy is complete, and a field holds the other.
        let header = |object| unsafe { self.memory.first_word(object) }.load(Relaxed) as u32;
        let next = original.position() + words;
        if holder_of(self.tasks.top(), next).is_some() && header(RawRef::at(next)) == header(copy) {
            self.promote_run::<SHARED>(original, copy);
        }
    }

    #[inline(never)]
    fn promote_run<const SHARED: bool>(&mut self, original: RawRef, copy: RawRef) {
        // SAFETY: the copy is complete.
        let Some(pattern) = Pattern::of(&unsafe { self.memory.object(copy) }, original) else { return };
        let first = original.position() + pattern.words;
        let end = pattern.with_offsets(
            #[inline(always)]
            |offsets| self.copy_alike::<SHARED>(first, &pattern, offsets),
        );
        self.old.commit_run(end - first, pattern.words);
        self.copied[1][header::age(pattern.header) as usize] += end - first;
        self.trail.last = RawRef::at(end);
    }

    /// Returns where the run ends in eden.
    #[inline(always)]
    fn copy_alike<const SHARED: bool>(
        &mut self,
        first: usize,
        pattern: &Pattern,
        offsets: &[usize],
    ) -> usize {
        let (memory, old, &Pattern { header, words, .. }) = (self.memory, &mut self.old, pattern);
        let (room, young, base) = (old.room_for_run(), memory.large.start, memory.address(0));
        let end = first + room.len().saturating_sub(Pattern::MOST_WORDS).min(MOST_WORDS);
        let (mut from, mut to) = (first, room.start);
        let mut stack = self.tasks.lend(2 * (MOST_WORDS + Pattern::MOST_WORDS));
        while from < end
            && let Some(field) = holder_of(stack.top(), from)
        {
            let (source, target) = (base + from * WORD, base + to * WORD);
            // SAFETY: a field holds the object, and eden stays intact until the end.
            let cell = unsafe { AtomicU64::from_ptr(source as *mut u64) };
            let first_word = cell.load(Relaxed);
            if first_word as u32 != header {
                break;
            }
            prefetch((source + AHEAD) as *const u8);
            prefetch_to_write(target + AHEAD);
            // SAFETY: the room is this worker's, and `end` leaves an overrun. The mapping extends past eden.
            unsafe {
                (source as *const u64).copy_to_nonoverlapping(target as *mut u64, Pattern::MOST_WORDS);
                (target as *mut u64).write(first_word);
            }
            let forwarding = header::forwarding_to(RawRef::at(to));
            if !SHARED {
                cell.store(forwarding, Relaxed);
            } else if cell.compare_exchange(first_word, forwarding, Relaxed, Relaxed).is_err() {
                break;
            }
            field.set(RawRef::at(to));
            stack.pop();
            for &offset in offsets {
                // SAFETY: the copy has the model's shape.
                let field = unsafe { Field::at(target + offset) };
                match field.get() {
                    RawRef::NULL => {}
                    value if value.position() >= young => stack.push(Task(field.address() as u64)),
                    value => count(old, field, value),
                }
            }
            (from, to) = (from + words, to + words);
        }
        from
    }
}

/// Out of line, which leaves the loop its registers.
#[inline(never)]
#[cold]
fn count(old: &mut impl Promoter, field: Field, value: RawRef) {
    old.count(field, value);
}
