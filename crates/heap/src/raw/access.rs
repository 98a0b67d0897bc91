//! Reads and writes objects.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::header::{ELEMENTS_OFFSET, FIELDS_OFFSET, HASH_STORED, HASHED_IN_PLACE, SHAPE_SHIFT};
use super::{Heap, RawRef, Shape};
use crate::object::WORD;
use crate::object::layout::Domain;
use crate::object::view::Field;

impl Heap {
    /// Where an object starts.
    #[inline]
    pub fn address(&self, object: RawRef) -> *mut u8 {
        self.core().memory.address(object.position()) as *mut u8
    }

    /// An object's shape.
    ///
    /// # Safety
    /// `object` is valid.
    #[inline]
    pub unsafe fn shape_of(&self, object: RawRef) -> Shape {
        // SAFETY: a valid object starts with its header.
        Shape(unsafe { AtomicU32::from_ptr(self.address(object).cast()) }.load(Relaxed) >> SHAPE_SHIFT)
    }

    /// The domain that a shape dies with.
    ///
    /// # Safety
    /// The shape is registered.
    pub unsafe fn domain_of(&self, shape: Shape) -> Domain {
        // SAFETY: the caller vouches for the shape.
        unsafe { self.core().memory.shapes.entry(shape) }.domain
    }

    /// The bytes that an object takes.
    ///
    /// # Safety
    /// `object` is valid.
    pub unsafe fn size_of(&self, object: RawRef) -> usize {
        // SAFETY: the caller vouches for the object.
        unsafe { self.core().memory.object(object) }.words() * WORD
    }

    #[inline(always)]
    unsafe fn field(&self, object: RawRef, offset: usize) -> Field {
        // SAFETY: the caller names a reference field of a valid object.
        unsafe { Field::at(self.address(object) as usize + offset) }
    }

    /// Reads the reference field at a byte offset (acquire); a weak referent too.
    ///
    /// # Safety
    /// `object` is valid and has a reference field at `offset`.
    #[inline]
    pub unsafe fn load(&self, object: RawRef, offset: usize) -> RawRef {
        // SAFETY: the caller vouches for the field.
        RawRef(unsafe { self.field(object, offset) }.atomic().load(Acquire))
    }

    /// Writes a reference field (release), with the barrier. A volatile store adds its own fence.
    ///
    /// # Safety
    /// As for [`Heap::load`], and `value` is valid or null.
    #[inline]
    pub unsafe fn store(&self, object: RawRef, offset: usize, value: RawRef) {
        // SAFETY: the caller vouches for the field.
        let field = unsafe { self.field(object, offset) };
        self.core().memory.record_store(object, field, value);
        field.atomic().store(value.0, Release);
    }

    /// Writes a reference field if it holds `expected` (sequentially consistent). Returns what it held.
    ///
    /// # Safety
    /// As for [`Heap::store`].
    #[inline]
    pub unsafe fn compare_exchange(
        &self,
        object: RawRef,
        offset: usize,
        expected: RawRef,
        value: RawRef,
    ) -> RawRef {
        // SAFETY: the caller vouches for the field.
        let field = unsafe { self.field(object, offset) };
        self.core().memory.record_store(object, field, value);
        let (Ok(held) | Err(held)) = field.atomic().compare_exchange(expected.0, value.0, SeqCst, SeqCst);
        RawRef(held)
    }

    /// Writes a reference field (sequentially consistent). Returns what it held.
    ///
    /// # Safety
    /// As for [`Heap::store`].
    #[inline]
    pub unsafe fn swap(&self, object: RawRef, offset: usize, value: RawRef) -> RawRef {
        // SAFETY: the caller vouches for the field.
        let field = unsafe { self.field(object, offset) };
        self.core().memory.record_store(object, field, value);
        RawRef(field.atomic().swap(value.0, SeqCst))
    }

    /// The slow path of [`FastPaths::logged`](super::FastPaths::logged). Never collects or blocks.
    ///
    /// # Safety
    /// `slot` is the address of a reference field of a valid object below `young_start`.
    #[inline]
    pub unsafe fn log_field(&self, slot: usize) {
        let memory = &self.core().memory;
        if let Some(counted) = &memory.counted {
            // SAFETY: the caller vouches for the field.
            memory.log(&counted.log, unsafe { Field::at(slot) });
        }
    }

    /// Takes over the fields that compiled code has logged in a [`Tray`](super::Tray). Never collects or blocks.
    ///
    /// # Safety
    /// `local` is the running thread's, and is attached to this heap.
    pub unsafe fn empty_tray(&self, local: &super::MutatorLocal) {
        self.core().memory.record_tray(&local.tray);
    }

    /// Copies elements between reference arrays, which may overlap.
    ///
    /// # Safety
    /// Both are valid reference arrays, and both ranges are in bounds.
    #[inline]
    pub unsafe fn copy_references(
        &self,
        from: RawRef,
        from_index: usize,
        to: RawRef,
        to_index: usize,
        count: usize,
    ) {
        let element =
            |array, index: usize| self.address(array).wrapping_add(ELEMENTS_OFFSET + 4 * index).cast::<u32>();
        let target = element(to, to_index);
        let memory = &self.core().memory;
        let fields = target as usize..target as usize + 4 * count;
        if let Some(counted) = memory.counted.as_ref().filter(|_| !memory.is_young(to)) {
            // SAFETY: the range is in bounds.
            unsafe { counted.log.record_all(fields.clone()) };
        }
        // SAFETY: both ranges are in bounds, and `copy` allows them to overlap.
        unsafe { element(from, from_index).copy_to(target, count) };
        // Cards follow the values that were copied, which the source may no longer hold.
        if !memory.in_young_space(to) && memory.counted.is_none() {
            // SAFETY: the range is in bounds.
            unsafe { memory.dirty_cards_of(fields) };
        }
    }

    /// The most elements that one [`Heap::copy_references`] into an array should copy, with
    /// [`Mutator::collect_if_log_is_long`](super::Mutator::collect_if_log_is_long) after it. More make a long pause.
    #[inline]
    pub fn longest_copy(&self, to: RawRef) -> usize {
        const LONGEST_LOGGED: usize = 1 << 15;
        let memory = &self.core().memory;
        if memory.counted.is_some() && !memory.is_young(to) { LONGEST_LOGGED } else { usize::MAX }
    }

    /// Completes a clone: copies the contents of `from` into `to`.
    ///
    /// # Safety
    /// Both are valid, and `to` is a new object of the same shape and length.
    pub unsafe fn copy_contents(&self, from: RawRef, to: RawRef) {
        let memory = &self.core().memory;
        // SAFETY: the objects are distinct and equal in size. The header and a stored hash are left out.
        unsafe {
            let bytes = memory.object(from).content_bytes() - FIELDS_OFFSET;
            self.address(from)
                .add(FIELDS_OFFSET)
                .copy_to_nonoverlapping(self.address(to).add(FIELDS_OFFSET), bytes);
            self.record_contents(to);
        }
    }

    /// Applies the barrier to every field of a new object that was filled in without it.
    ///
    /// # Safety
    /// `object` is valid.
    #[inline]
    pub unsafe fn record_contents(&self, object: RawRef) {
        let memory = &self.core().memory;
        if !memory.in_young_space(object) {
            // SAFETY: the caller vouches for the object.
            unsafe { memory.object(object) }.for_each_field(|field| memory.record_new_field(field));
        }
    }

    /// A non-zero 31-bit hash that stays the same when the object moves. Never collects or blocks.
    ///
    /// # Safety
    /// `object` is valid.
    #[inline]
    pub unsafe fn identity_hash(&self, object: RawRef) -> u32 {
        let memory = &self.core().memory;
        // SAFETY: the caller vouches for the object.
        let view = unsafe { memory.object(object) };
        let header = view.header_cell().load(Acquire);
        // SAFETY: used only if a hash is stored there, or if it is padding within the object's last word.
        let stored = || unsafe { AtomicU32::from_ptr((view.address + view.hash_offset()) as *mut u32) };
        if header & HASH_STORED != 0 {
            return stored().load(Relaxed);
        }
        // Threads that race here compute, and store, the same value.
        let hash = memory.hash_in_place(object);
        if !view.hash_offset().is_multiple_of(WORD) {
            stored().store(hash, Relaxed);
            view.header_cell().fetch_or(HASH_STORED, Release);
        } else if header & HASHED_IN_PLACE == 0 {
            view.header_cell().fetch_or(HASHED_IN_PLACE, Relaxed);
        }
        hash
    }

    /// Whether [`Heap::identity_hash`] has been asked of an object.
    ///
    /// # Safety
    /// `object` is valid.
    pub unsafe fn has_identity_hash(&self, object: RawRef) -> bool {
        // SAFETY: the caller vouches for the object.
        unsafe { self.core().memory.object(object) }.header_cell().load(Acquire)
            & (HASH_STORED | HASHED_IN_PLACE)
            != 0
    }

    /// Whether an object never moves (a large array), so that native code may use its elements in place
    /// while a root keeps it alive. Copy any other.
    pub fn is_pinned(&self, object: RawRef) -> bool {
        self.core().memory.is_large(object)
    }

    /// Whether an object is in the young generation.
    pub fn is_young(&self, object: RawRef) -> bool {
        self.core().memory.is_young(object)
    }
}
