//! Goes through the old generation a step at a time, for a sweep or for the scan before an evacuation.

use std::ops::Range;

use crate::core::Core;
use crate::object::reference::RawRef;
use crate::space::large::LargeArray;
use crate::space::regions::covering;
use crate::space::{Counted, Memory};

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
