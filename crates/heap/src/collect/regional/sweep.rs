//! Frees, beside the program, what a trace did not reach.
//!
//! It steps only when no decrement is listed, so none is left for an object that it frees. It makes two passes.
//! The first takes the dead objects' references off the counts of the live. Only then does the second free them:
//! a new object is born marked, and in a dead one's place it would pass for live.

use super::counter::Counter;
use super::walk::{Piece, Walk};
use crate::core::Core;
use crate::event::Reclaimed;
use crate::object::WORD;
use crate::object::layout::Shape;
use crate::object::reference::RawRef;
use crate::space::Counted;
use crate::space::bitmap::BLOCK;
use crate::space::regions::positions;

pub struct Sweep {
    /// What each pass has left to visit. Known from the first step on.
    passes: Option<[Walk; 2]>,
    /// The dead objects still need these.
    pub dead_shapes: Vec<Shape>,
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
        counter.finish_freeing(core, counted, words);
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
