//! Frees, beside the program, what a trace did not reach.
//!
//! It steps only when no decrement is listed, so none is left for an object that it frees. It makes two passes.
//! The first takes the dead objects' references off the counts of the live. Only then does the second free them:
//! a new object is born marked, and in a dead one's place it would pass for live.

use std::ops::Range;

use super::counter::Counter;
use crate::core::Core;
use crate::event::Reclaimed;
use crate::object::WORD;
use crate::object::layout::Shape;
use crate::object::reference::RawRef;
use crate::space::bitmap::BLOCK;
use crate::space::large::LargeArray;
use crate::space::regions::{covering, positions};
use crate::space::{Counted, Memory};

pub struct Sweep {
    /// What each pass has left to visit. Known from the first step on.
    passes: Option<[Walk; 2]>,
    /// The dead objects still need these.
    pub dead_shapes: Vec<Shape>,
}

/// The old generation, in pieces that are small enough for one step.
#[derive(Clone)]
pub struct Walk {
    regions: Range<usize>,
    /// Each large array with its next slice.
    arrays: Vec<(LargeArray, usize)>,
}

pub enum Piece {
    Region(usize),
    Slice(RawRef, usize),
    /// A large array, after its slices.
    Array(RawRef),
}

impl Walk {
    /// Of the large arrays, it takes the `wanted` ones that are counted. They must stay until they are visited.
    pub fn new(core: &Core, counted: &Counted, wanted: impl Fn(&LargeArray) -> bool) -> Walk {
        let mut arrays = Vec::new();
        let _no_claims = core.release_lock.lock();
        let newborn = counted.regions.newborn();
        core.memory.large.for_each_old(|&array| {
            arrays.extend(
                (wanted(&array) && newborn.binary_search(&array.object).is_err()).then_some((array, 0)),
            );
        });
        Walk { regions: covering(core.memory.old.occupied()), arrays }
    }

    pub fn is_done(&self) -> bool {
        self.regions.is_empty() && self.arrays.is_empty()
    }

    pub fn next(&mut self, memory: &Memory, counted: &Counted) -> Option<Piece> {
        if let Some(region) = self.regions.find(|&region| counted.regions.can_be_walked(region)) {
            return Some(Piece::Region(region));
        }
        let (array, slice) = self.arrays.pop()?;
        // SAFETY: a listed array stays until it has been visited.
        if !array.has_references || slice == unsafe { memory.object(array.object) }.slice_count() {
            return Some(Piece::Array(array.object));
        }
        self.arrays.push((array, slice + 1));
        Some(Piece::Slice(array.object, slice))
    }
}

impl Sweep {
    pub fn new(dead_shapes: Vec<Shape>) -> Sweep {
        Sweep { passes: None, dead_shapes }
    }

    /// Returns false if nothing is left.
    pub fn step(&mut self, core: &Core, counted: &Counted, counter: &mut Counter) -> bool {
        let (memory, marks) = (&core.memory, &core.full_tables.marks);
        let [first, second] = self.passes.get_or_insert_with(|| {
            let walk = Walk::new(core, counted, |array| !marks.get(array.object.position()));
            [walk.clone(), walk]
        });
        // SAFETY: it is given only dead objects that have not been freed, and whose shapes are still registered.
        let view = |object| unsafe { memory.object(object) };
        if let Some(piece) = first.next(memory, counted) {
            let mut release = |value: RawRef| {
                if marks.get(value.position()) {
                    counter.decrement_later(value);
                }
            };
            match piece {
                Piece::Region(region) => for_each_dead(core, region, |dead| {
                    view(dead).for_each_field(|field| release(field.get()))
                }),
                Piece::Slice(array, index) => {
                    view(array).for_each_occupied(view(array).slice(index), |field| release(field.get()))
                }
                Piece::Array(_) => {}
            }
            return true;
        }
        let Some(piece) = second.next(memory, counted) else { return false };
        let mut words = 0;
        let mut free = |dead| words += counter.free(core, counted, dead, &view(dead));
        match piece {
            Piece::Region(region) => for_each_dead(core, region, free),
            Piece::Slice(..) => {}
            Piece::Array(array) => free(array),
        }
        memory.old.refund(words);
        core.statistics
            .lock()
            .add_reclaimed(Reclaimed { by_tracing: (words * WORD) as u64, ..Reclaimed::default() });
        true
    }
}

fn for_each_dead(core: &Core, region: usize, mut visit: impl FnMut(RawRef)) {
    for block in positions(region..region + 1).step_by(BLOCK).map(|position| position / BLOCK) {
        let mut dead = core.memory.old_starts.block(block) & !core.full_tables.marks.block(block);
        while dead != 0 {
            visit(RawRef::at(block * BLOCK + dead.trailing_zeros() as usize));
            dead &= dead - 1;
        }
    }
}
