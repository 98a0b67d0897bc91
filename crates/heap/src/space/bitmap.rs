//! One bit for each word of the heap.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::sys::table::Table;

/// The words that one element of a bitmap covers.
pub const BLOCK: usize = 64;

pub struct Bitmap {
    pub blocks: Table<AtomicU64>,
}

/// The bits below a position's, within its block.
#[inline(always)]
pub fn bits_below(position: usize) -> u64 {
    (1 << (position % BLOCK)) - 1
}

/// Sets bits and returns the block as it was. A `SHARED` block may be written by other threads at once.
#[inline(always)]
pub fn set_bits<const SHARED: bool>(block: &AtomicU64, bits: u64) -> u64 {
    if SHARED {
        return block.fetch_or(bits, Relaxed);
    }
    let before = block.load(Relaxed);
    block.store(before | bits, Relaxed);
    before
}

/// The bits at which `length` set bits in a row begin.
#[inline(always)]
pub fn runs(mut bits: u64, length: usize) -> u64 {
    let mut covered = 1;
    while covered < length {
        let step = covered.min(length - covered);
        bits &= bits >> step;
        covered += step;
    }
    bits
}

impl Bitmap {
    pub fn new(words: usize) -> Option<Bitmap> {
        Some(Bitmap { blocks: Table::new(words / BLOCK + 2)? })
    }

    /// Where the bits of some positions lie.
    pub fn addresses(&self, positions: Range<usize>) -> Range<usize> {
        self.blocks.addresses(positions.start / BLOCK..positions.end / BLOCK)
    }

    #[inline(always)]
    pub fn block(&self, index: usize) -> u64 {
        self.blocks[index].load(Relaxed)
    }

    #[inline(always)]
    pub fn prefetch(&self, position: usize) {
        crate::sys::cpu::prefetch(self.blocks.as_ptr().wrapping_add(position / BLOCK));
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> bool {
        self.block(position / BLOCK) >> (position % BLOCK) & 1 != 0
    }

    #[inline(always)]
    pub fn set<const SHARED: bool>(&self, position: usize) {
        set_bits::<SHARED>(&self.blocks[position / BLOCK], 1 << (position % BLOCK));
    }

    /// Sets a range whose blocks no other thread is writing.
    pub fn set_range(&self, positions: Range<usize>) {
        self.update_range(positions, |block, bits| block | bits);
    }

    /// The same for the first bit and every `step`th after it. `step` is at most a block.
    pub fn set_every(&self, Range { mut start, end }: Range<usize>, step: usize) {
        let shifts = (0..BLOCK.ilog2()).map(|doubling| (step << doubling) as u32);
        let pattern = shifts.fold(1, |bits: u64, shift| bits | bits.unbounded_shl(shift));
        while start < end {
            let count = (end - start).min(BLOCK - start % BLOCK);
            set_bits::<false>(
                &self.blocks[start / BLOCK],
                (pattern & u64::MAX >> (BLOCK - count)) << (start % BLOCK),
            );
            start += count.next_multiple_of(step);
        }
    }

    /// Clears a range whose blocks no other thread is writing.
    #[inline(always)]
    pub fn unset_range(&self, positions: Range<usize>) {
        self.update_range(positions, |block, bits| block & !bits);
    }

    #[inline(always)]
    fn update_range(&self, Range { mut start, end }: Range<usize>, update: impl Fn(u64, u64) -> u64) {
        while start < end {
            let (block, count) = (&self.blocks[start / BLOCK], (end - start).min(BLOCK - start % BLOCK));
            block.store(update(block.load(Relaxed), u64::MAX >> (BLOCK - count) << (start % BLOCK)), Relaxed);
            start += count;
        }
    }

    pub fn unset(&self, position: usize) {
        self.blocks[position / BLOCK].fetch_and(!(1 << (position % BLOCK)), Relaxed);
    }

    /// Clears from `positions.start` to the end of the block that holds the last position.
    pub fn clear(&self, positions: Range<usize>) {
        if !positions.is_empty() {
            self.blocks[positions.start / BLOCK].fetch_and(bits_below(positions.start), Relaxed);
            self.blocks.clear(positions.start / BLOCK + 1..positions.end.div_ceil(BLOCK));
        }
    }

    /// The first set bit in a range, or else its end.
    #[inline(always)]
    pub fn next_one(&self, positions: Range<usize>) -> usize {
        self.next(positions, 0)
    }

    /// The first clear bit in a range, or else its end.
    #[inline(always)]
    pub fn next_zero(&self, positions: Range<usize>) -> usize {
        self.next(positions, u64::MAX)
    }

    #[inline(always)]
    fn next(&self, positions: Range<usize>, invert: u64) -> usize {
        let mut index = positions.start / BLOCK;
        let mut bits = (self.block(index) ^ invert) & !bits_below(positions.start);
        while bits == 0 {
            index += 1;
            if index * BLOCK >= positions.end {
                return positions.end;
            }
            bits = self.block(index) ^ invert;
        }
        (index * BLOCK + bits.trailing_zeros() as usize).min(positions.end)
    }

    /// The first of `length` clear bits in a row, in a range that ends with a block.
    #[inline]
    pub fn find_zeros(&self, within: Range<usize>, length: usize) -> Option<usize> {
        // The clear bits with which the blocks so far end.
        let mut carried = 0;
        (within.start / BLOCK..within.end / BLOCK).find_map(|block| {
            let free = !self.block(block) & !bits_below(within.start.max(block * BLOCK));
            if carried + free.trailing_ones() as usize >= length {
                return Some(block * BLOCK - carried);
            }
            carried = if free == u64::MAX { carried + BLOCK } else { free.leading_ones() as usize };
            let starts = if length < BLOCK { runs(free, length) } else { 0 };
            (starts != 0).then(|| block * BLOCK + starts.trailing_zeros() as usize)
        })
    }

    /// The last set bit in a range.
    #[inline(always)]
    pub fn last_one(&self, positions: Range<usize>) -> Option<usize> {
        let mut index = positions.end / BLOCK;
        let mut bits = self.block(index) & bits_below(positions.end);
        while bits == 0 {
            if index * BLOCK <= positions.start {
                return None;
            }
            index -= 1;
            bits = self.block(index);
        }
        Some(index * BLOCK + bits.ilog2() as usize).filter(|&found| found >= positions.start)
    }

    /// The set bits in a range, in order.
    #[inline(always)]
    pub fn ones(&self, mut positions: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let found = self.next_one(positions.clone());
            positions.start = found + 1;
            (found < positions.end).then_some(found)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_step_is_set_and_nothing_else() {
        for (start, step, count) in
            [(0, 1, 64), (63, 2, 100), (5, 3, 70), (130, 4, 1), (64, 3, 0), (7, 64, 4)]
        {
            let (bitmap, run) = (Bitmap::new(512).unwrap(), start..start + step * count);
            bitmap.set_every(run.clone(), step);
            assert_eq!(bitmap.ones(0..512).collect::<Vec<_>>(), run.step_by(step).collect::<Vec<_>>());
        }
    }
}
