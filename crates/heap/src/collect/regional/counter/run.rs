//! A short cut for dying objects that lie side by side.
//!
//! A scavenge lays a structure out in the order in which it is freed. Here the processor can run ahead through it,
//! as it cannot while each address comes from the last object's field.

use std::ops::Range;

use super::Counter;
use crate::collect::locality::{Pattern, for_each_to_stack};
use crate::collect::work_list::{Stack, Task};
use crate::object::reference::RawRef;
use crate::object::shape_table::Scan;
use crate::object::view::{Field, Object};
use crate::space::Memory;
use crate::space::counts::Counts;
use crate::sys::cpu::prefetch;

const MOST_WORDS: usize = 1024;
/// A word has two fields, and the last object may reach past the limit with a whole map of them.
const MOST_TASKS: usize = 2 * MOST_WORDS + u32::BITS as usize;
/// How many bytes ahead the objects are fetched.
const AHEAD: usize = 1024;

/// The object at the start of some positions, if the next task takes its last reference.
#[inline(always)]
fn dying<'a>(
    memory: &'a Memory,
    counts: &Counts,
    stack: &Stack<'_>,
    within: Range<usize>,
) -> Option<Object<'a>> {
    let object = RawRef::at(within.start);
    let dies = stack.top() == Some(Task::of(object)) && !within.is_empty() && counts.get(object) == 1;
    // SAFETY: a task names it, and its count is not zero.
    dies.then(|| unsafe { memory.object(object) })
}

#[inline(always)]
fn release(stack: &mut Stack<'_>, field: Field) {
    let value = field.get();
    if !value.is_null() {
        stack.push(Task::of(value));
    }
}

impl Counter {
    /// Lists the fields of a dying object, and of those right behind it that die next. Returns the words of all.
    #[inline(always)]
    pub(super) fn empty_run<'a>(
        &mut self,
        memory: &'a Memory,
        counts: &Counts,
        first: RawRef,
        mut view: Object<'a>,
    ) -> Range<usize> {
        let (mut object, limit) = (first, memory.old.end.min(first.position() + MOST_WORDS));
        let mut stack = self.tasks.lend(MOST_TASKS);
        loop {
            counts.set(object, 0);
            for_each_to_stack(
                &view,
                object,
                #[inline(always)]
                |field| release(&mut stack, field),
            );
            let mut end = object.position() + view.words();
            let mut next = dying(memory, counts, &stack, end..limit);
            if next.is_some_and(|next| next.header == view.header) {
                drop(stack);
                end = self.empty_alike(memory, counts, object, end..limit);
                stack = self.tasks.lend(MOST_TASKS);
                next = dying(memory, counts, &stack, end..limit);
            }
            match next {
                Some(next) if next.entry.scan == Scan::Map => (object, view) = (RawRef::at(end), next),
                _ => return first.position()..end,
            }
            stack.pop();
        }
    }

    /// Goes on within some positions for as long as the objects are like `model`. Returns where they end.
    #[inline(never)]
    fn empty_alike(
        &mut self,
        memory: &Memory,
        counts: &Counts,
        model: RawRef,
        within: Range<usize>,
    ) -> usize {
        // SAFETY: its room has not been given up yet.
        let Some(pattern) = Pattern::of(&unsafe { memory.object(model) }, model) else { return within.start };
        let mut stack = self.tasks.lend(MOST_TASKS);
        let end = pattern.with_offsets(
            #[inline(always)]
            |offsets| {
                let mut at = within.start;
                while let Some(Object { address, header, .. }) = dying(memory, counts, &stack, at..within.end)
                    && header == pattern.header
                {
                    stack.pop();
                    prefetch((address + AHEAD) as *const u8);
                    for offset in offsets {
                        // SAFETY: it has the model's shape.
                        release(&mut stack, unsafe { Field::at(address + offset) });
                    }
                    at += pattern.words;
                }
                at
            },
        );
        counts.clear(within.start..end);
        end
    }
}
