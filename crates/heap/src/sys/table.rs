//! A big array of atomics that is backed by memory only where it is written.

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, AtomicU64};

use super::mapping::Mapping;

/// An element that a [`Table`] can hold.
///
/// # Safety
/// All-zero bytes are a valid value, and every byte is interior-mutable.
pub unsafe trait Zeroed: Sync {}
// SAFETY: an atomic integer is interior-mutable and may be zero.
unsafe impl Zeroed for AtomicU8 {}
// SAFETY: as above.
unsafe impl Zeroed for AtomicU32 {}
// SAFETY: as above.
unsafe impl Zeroed for AtomicU64 {}
// SAFETY: an atomic pointer is interior-mutable and may be null.
unsafe impl<T> Zeroed for AtomicPtr<T> {}

/// A slice at a stable address whose elements start as zero.
pub struct Table<T> {
    mapping: Mapping,
    len: usize,
    elements: PhantomData<T>,
}

impl<T: Zeroed> Table<T> {
    pub fn new(len: usize) -> Option<Self> {
        Some(Table { mapping: Mapping::new(len.max(1) * size_of::<T>())?, len, elements: PhantomData })
    }

    pub fn reservation(&self) -> Range<usize> {
        self.addresses(0..self.len)
    }

    /// Where some elements lie.
    pub fn addresses(&self, range: Range<usize>) -> Range<usize> {
        let Range { start, end } = self[range].as_ptr_range();
        start as usize..end as usize
    }

    /// Zeroes a range that no other thread is using.
    pub fn clear(&self, range: Range<usize>) {
        let part = &self[range];
        // SAFETY: zero is a valid value, and the elements are interior-mutable.
        unsafe { part.as_ptr().cast_mut().write_bytes(0, part.len()) };
    }

    /// Gives back the whole pages of a range that is zero, and that no other thread is using.
    pub fn release(&self, range: Range<usize>) {
        // SAFETY: the pages read as zero again, which is a valid value, and the elements are interior-mutable.
        unsafe { self.mapping.release(self.addresses(range)) };
    }

    /// An element, without a bounds check in release builds.
    ///
    /// # Safety
    /// `index` is below the length.
    #[inline(always)]
    pub unsafe fn at(&self, index: usize) -> &T {
        // SAFETY: the caller keeps the index in bounds.
        unsafe { &*(self.mapping.start() as *const T).add(index) }
    }
}

impl Table<AtomicU8> {
    /// Visits the index of each non-zero byte in a range that no other thread is writing, and zeroes it.
    #[inline(always)]
    pub fn drain(&self, range: Range<usize>, mut visit: impl FnMut(usize)) {
        const GROUP: usize = size_of::<u128>();
        let part = &self[range.clone()];
        let bytes = part.as_ptr().cast::<u8>().cast_mut();
        let whole = part.len() / GROUP * GROUP;
        for group in (0..whole).step_by(GROUP) {
            // SAFETY: the group lies within `part`, whose bytes are interior-mutable and not in other use.
            let mut flags = u128::from_le(unsafe { bytes.add(group).cast::<u128>().read_unaligned() });
            if flags != 0 {
                // SAFETY: as above.
                unsafe { bytes.add(group).write_bytes(0, GROUP) };
            }
            while flags != 0 {
                let byte = flags.trailing_zeros() as usize / 8;
                flags &= !(0xff << (byte * 8));
                visit(range.start + group + byte);
            }
        }
        for (index, flag) in part.iter().enumerate().skip(whole) {
            if flag.load(std::sync::atomic::Ordering::Relaxed) != 0 {
                flag.store(0, std::sync::atomic::Ordering::Relaxed);
                visit(range.start + index);
            }
        }
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping holds `len` elements, and `new` accepts only types for which zero is valid.
        unsafe { std::slice::from_raw_parts(self.mapping.start() as *const T, self.len) }
    }
}
