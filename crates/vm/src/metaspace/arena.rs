//! A bump allocator for one class unit's metadata: tiny at first, freed whole.

use std::mem::needs_drop;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::chunks::{self, Chunk, GRANULE, USED};
use super::{Meta, MetaSlice, base};

const FIRST_CHUNK: u32 = 512;
const LARGEST_CHUNK: u32 = 64 << 10;

#[derive(Default)]
pub struct Arena(Mutex<State>);

#[derive(Default)]
struct State {
    /// The start of its image segment, if it has one.
    first: u32,
    top: u32,
    end: u32,
    used: usize,
    chunks: Vec<Chunk>,
}

impl Arena {
    /// An arena that fills an image segment. Its user stops before the [`room`](Self::room) runs out.
    pub(crate) fn over(segment: Range<u32>) -> Self {
        Self(Mutex::new(State {
            first: segment.start,
            top: segment.start,
            end: segment.end,
            ..State::default()
        }))
    }

    /// The bytes left in the present chunk or segment.
    pub(crate) fn room(&self) -> usize {
        let state = self.0.lock();
        (state.end - state.top) as usize
    }

    /// The used part of its image segment.
    pub(crate) fn extent(&self) -> Range<u32> {
        let state = self.0.lock();
        assert!(state.chunks.is_empty(), "the image has outgrown its segment");
        state.first..state.top
    }

    fn bump<T>(&self, count: usize) -> *mut T {
        const { assert!(!needs_drop::<T>(), "metadata is plain data") };
        let size = u32::try_from(size_of::<T>() * count).expect("metadata offsets are 32 bits wide");
        let mut state = self.0.lock();
        let mut start = state.top.next_multiple_of(align_of::<T>() as u32);
        if size > state.end.saturating_sub(start) {
            // Growing by a quarter bounds the unused tail.
            let usual = (state.used as u32 / 4).clamp(FIRST_CHUNK, LARGEST_CHUNK);
            let chunk = chunks::take(size.max(usual).next_multiple_of(GRANULE));
            state.chunks.push(chunk);
            start = chunk.start;
            // Carry on in whichever chunk has more room left.
            if chunk.size - size >= state.end - state.top {
                (state.top, state.end) = (start + size, start + chunk.size);
            }
        } else {
            state.top = start + size;
        }
        state.used += size as usize;
        USED.fetch_add(size as usize, Relaxed);
        (base() + start as usize) as *mut T
    }

    pub fn alloc<T>(&self, value: T) -> Meta<T> {
        self.alloc_cyclic(|_| value)
    }

    /// Allocates a value whose parts refer back to it. `make` stores the offset but must not follow it.
    pub fn alloc_cyclic<T>(&self, make: impl FnOnce(Meta<T>) -> T) -> Meta<T> {
        let place = self.bump::<T>(1);
        // SAFETY: `place` is fresh, aligned memory in the reservation, and is written before it is read.
        unsafe {
            let meta = Meta::from_bits_unchecked((place as usize - base()) as u32);
            place.write(make(meta));
            meta
        }
    }

    pub fn alloc_with<T>(&self, len: usize, mut element: impl FnMut(usize) -> T) -> MetaSlice<T> {
        if len == 0 {
            return MetaSlice::EMPTY;
        }
        let start = self.bump::<T>(len);
        // SAFETY: `start` is fresh, aligned memory for `len` elements, each written before the slice is made.
        unsafe {
            (0..len).for_each(|index| start.add(index).write(element(index)));
            MetaSlice::of(std::slice::from_raw_parts(start, len))
        }
    }

    pub fn alloc_slice<T: Copy>(&self, values: &[T]) -> MetaSlice<T> {
        self.alloc_with(values.len(), |index| values[index])
    }

    /// Allocates bytes of unspecified value, for `fill` to overwrite.
    pub fn alloc_bytes(&self, len: usize, fill: impl FnOnce(&mut [u8])) -> MetaSlice<u8> {
        if len == 0 {
            return MetaSlice::EMPTY;
        }
        // SAFETY: fresh memory of a mapping, where every byte has some value.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.bump::<u8>(len), len) };
        fill(bytes);
        MetaSlice::of(bytes)
    }

    pub fn used(&self) -> usize {
        self.0.lock().used
    }

    /// The bytes of its chunks.
    pub fn held(&self) -> usize {
        self.0.lock().chunks.iter().map(|chunk| chunk.size as usize).sum()
    }

    /// Frees everything at once.
    ///
    /// # Safety
    /// Nothing that this arena gave out is used again.
    pub unsafe fn release(&self) {
        let state = std::mem::take(&mut *self.0.lock());
        USED.fetch_sub(state.used, Relaxed);
        state.chunks.into_iter().for_each(chunks::give_back);
    }
}
