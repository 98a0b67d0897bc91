//! A worker's private stretch of the survivor or of the old space.

use crate::space::Memory;
use crate::space::bitmap::BLOCK;
use crate::space::bump::BumpSpace;

/// A copy may write this many words past its end, so a buffer keeps them spare.
pub const OVERRUN: usize = 4;
const MAX_BUFFER: usize = 64 * BLOCK;

pub struct CopyBuffer<'a> {
    space: &'a BumpSpace,
    /// The most that the space may hold.
    limit: usize,
    top: usize,
    end: usize,
    taken: usize,
    /// The space had no room for this many words.
    refused: usize,
}

impl<'a> CopyBuffer<'a> {
    pub fn new(space: &'a BumpSpace, limit: usize) -> Self {
        CopyBuffer { space, limit, top: 0, end: 0, taken: 0, refused: usize::MAX }
    }

    /// Where an object would go. It takes the room only with [`CopyBuffer::commit`].
    #[inline(always)]
    pub fn reserve(&mut self, memory: &Memory, words: usize) -> Option<usize> {
        let fits =
            self.top + words + OVERRUN <= self.end || (words < self.refused && self.refill(memory, words));
        fits.then_some(self.top)
    }

    #[inline(always)]
    pub fn commit(&mut self, words: usize) {
        self.top += words;
    }

    #[cold]
    fn refill(&mut self, memory: &Memory, words: usize) -> bool {
        let least = (words + OVERRUN).next_multiple_of(BLOCK);
        // Buffers grow with the work, so that what the last one wastes is a small share.
        let usual = (self.taken / 8).next_multiple_of(BLOCK).clamp(2 * BLOCK, MAX_BUFFER);
        // Beside a big object, take enough that the rest of this buffer is small next to the new one.
        let roomy = if words > usual / 8 { least + usual } else { usual };
        let Some(range) = [roomy, least].into_iter().find_map(|size| self.space.take(size, size, self.limit))
        else {
            self.refused = words;
            return false;
        };
        self.taken += range.len();
        if range.start != self.end {
            self.retire(memory);
            self.top = range.start;
        }
        self.end = range.end;
        true
    }

    /// Gives back the unused part, or zeroes it so that the space can be walked.
    pub fn retire(&mut self, memory: &Memory) {
        let whole_blocks = self.top.next_multiple_of(BLOCK)..self.end;
        if !whole_blocks.is_empty() && self.space.give_back(whole_blocks.clone()) {
            self.end = whole_blocks.start;
        }
        // SAFETY: the rest of the buffer is this worker's, and holds no object.
        unsafe { memory.zero(self.top..self.end) };
        (self.top, self.end) = (0, 0);
    }
}
