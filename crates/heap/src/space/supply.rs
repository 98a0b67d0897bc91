//! The regions that have room, in the order in which a pause fills them.

use std::ops::Range;

use super::CHUNK;
use super::bump::BumpSpace;
use super::regions::{RegionState, Regions, covering};

/// Partly filled regions are sorted by the sixteenths of them that are free.
const GRADES: usize = 16;
/// From this grade up, filling the holes is as quick as filling an empty region.
pub const SPARSE: usize = 12;
pub const HALF_FREE: usize = 8;

pub struct Supply {
    partial: [Vec<usize>; GRADES],
    /// The empty regions whose pages are resident, and those below the top whose pages are not. Lowest last.
    backed: Vec<usize>,
    unbacked: Vec<usize>,
    above_top: Range<usize>,
    /// How many more regions can be resident within the old generation's capacity; negative if too many are.
    pub affordable: isize,
    /// The empty regions that are kept for objects that holes are too small for.
    reserve: usize,
}

impl Supply {
    pub fn gather(regions: &Regions, old: &BumpSpace) -> Supply {
        let mut supply = Supply {
            partial: Default::default(),
            backed: Vec::new(),
            unbacked: Vec::new(),
            above_top: covering(old.top()..old.end),
            affordable: 0,
            reserve: old.max / CHUNK / 32 + 2,
        };
        let (mut in_regions, mut resident) = (0, 0);
        for region in covering(old.occupied()).rev() {
            let occupied = regions.occupied(region);
            if regions.is(region, RegionState::Unbacked) {
                supply.unbacked.push(region);
                continue;
            }
            in_regions += occupied;
            resident += 1;
            match (CHUNK - occupied) * GRADES / CHUNK {
                0 => {}
                _ if !regions.is(region, RegionState::Settled) => {}
                GRADES => supply.backed.push(region),
                grade => supply.partial[grade].push(region),
            }
        }
        let in_large_arrays = old.used().saturating_sub(in_regions);
        supply.affordable = (old.capacity().saturating_sub(in_large_arrays) / CHUNK) as isize - resident;
        supply
    }

    fn empty_count(&self) -> usize {
        self.backed.len() + self.unbacked.len() + self.above_top.len()
    }

    /// Whether big objects may soon find no room.
    pub fn lacks_empty_regions(&self) -> bool {
        self.empty_count() < self.reserve / 2
    }

    /// The partly filled regions of at least a grade, the emptiest first.
    pub fn partial_from(&self, grade: usize) -> impl Iterator<Item = usize> {
        self.partial[grade..].iter().rev().flatten().copied()
    }

    /// The empty regions whose pages are resident, the highest first.
    pub fn backed(&self) -> &[usize] {
        &self.backed
    }

    /// The empty regions whose pages are not resident, the lowest first.
    pub fn unbacked(&self) -> impl Iterator<Item = usize> {
        self.unbacked.iter().rev().copied()
    }

    /// The words that can be promoted before such a region is taken, if half of the holes' room is of use.
    pub fn resident_room(&self, regions: &Regions) -> usize {
        let in_holes: usize =
            self.partial_from(HALF_FREE).map(|region| CHUNK - regions.occupied(region)).sum();
        self.backed.len() * CHUNK + in_holes / 2
    }

    /// Holes come before pages that would have to be faulted in, unless they are too small to be quick.
    pub fn next_for_small(&mut self) -> Option<usize> {
        let has_spare = self.empty_count() > self.reserve;
        (self.next_partial(SPARSE))
            .or_else(|| has_spare.then(|| self.backed.pop())?)
            .or_else(|| self.next_partial(HALF_FREE))
            .or_else(|| (has_spare && self.affordable > 0).then(|| self.next_empty())?)
            .or_else(|| self.next_partial(0))
            .or_else(|| self.next_empty())
    }

    /// An empty region, while there are enough.
    pub fn next_spare(&mut self) -> Option<usize> {
        (self.empty_count() > self.reserve && (self.affordable > 0 || !self.backed.is_empty()))
            .then(|| self.next_empty())?
    }

    pub fn next_for_big(&mut self) -> Option<usize> {
        self.next_empty().or_else(|| self.next_partial(HALF_FREE))
    }

    fn next_partial(&mut self, grade: usize) -> Option<usize> {
        self.partial[grade..].iter_mut().rev().find_map(Vec::pop)
    }

    fn next_empty(&mut self) -> Option<usize> {
        self.backed.pop().or_else(|| {
            self.affordable -= 1;
            self.unbacked.pop().or_else(|| self.above_top.next())
        })
    }
}
