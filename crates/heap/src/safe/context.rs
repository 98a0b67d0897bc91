//! A session's handle, through which everything is allocated.

use std::any::TypeId;
use std::marker::PhantomData;

use super::Brand;
use super::drops;
use super::gc::{Gc, value_offset};
use super::mutator::Mutator;
use super::shapes::{self, Key, Register};
use super::trace::{Holds, Trace, Visitor};
use crate::AllocError;
use crate::object::{WORD, view};
use crate::raw::header::ELEMENTS_OFFSET;
use crate::raw::{self, RawRef, Shape};

/// Proof of a session, given by [`Mutator::run`]. Pass it by value: it is two words.
///
/// Nothing is collected during a session, so it can allocate only what was free at its start, and other
/// threads' collections wait for its end. Keep sessions short, and do not block in one.
#[derive(Clone, Copy)]
pub struct Context<'gc> {
    pub(super) mutator: &'gc Mutator,
    base: usize,
    brand: Brand<'gc, ()>,
}

impl<'gc> Context<'gc> {
    /// # Safety
    /// The mutator runs, and reaches no safepoint, for all of `'gc`, which no other context shares.
    pub(super) unsafe fn new(mutator: &'gc Mutator) -> Self {
        Context { mutator, base: mutator.raw.heap().core().memory.base, brand: PhantomData }
    }

    #[inline(always)]
    pub(super) fn raw(self) -> &'gc raw::Heap {
        self.mutator.raw.heap()
    }

    #[inline(always)]
    pub(super) fn address(self, object: RawRef) -> *mut u8 {
        (self.base + object.position() * WORD) as *mut u8
    }

    /// The write barrier before a store.
    #[inline(always)]
    pub(super) fn record(self, field: *mut u32, value: RawRef) {
        // SAFETY: only the field's address is used.
        self.raw().core().memory.record_store_at(unsafe { view::Field::at(field as usize) }, value);
    }

    /// The write barrier after a value has been written.
    #[inline(always)]
    pub(super) fn record_new<T: Trace<'gc>>(self, value: &mut T) {
        Self::for_each_field(value, |field| self.raw().core().memory.record_new_field(field));
    }

    /// The write barrier before a value is replaced by one whose references may lie elsewhere.
    #[inline(always)]
    pub(super) fn record_vanishing<T: Trace<'gc>>(self, value: &mut T) {
        let memory = &self.raw().core().memory;
        if memory.counted.is_some() {
            Self::for_each_field(value, |field| memory.record_vanishing_field(field));
        }
    }

    #[inline(always)]
    fn for_each_field<T: Trace<'gc>>(value: &mut T, visit: impl Fn(view::Field)) {
        if T::HOLDS != Holds::Nothing {
            // SAFETY: a visitor is shown only references, and the caller has the value to itself.
            value.trace(&mut Visitor(&mut |field| visit(unsafe { view::Field::at(field as usize) })));
        }
    }

    #[inline(always)]
    pub(super) fn shape<T: ?Sized + 'static>(self, register: Register) -> Result<Shape, AllocError> {
        self.cached_shape::<T>().map_or_else(|| self.look_up_shape(shapes::key::<T>, register), Ok)
    }

    #[inline(always)]
    fn cached_shape<T: ?Sized + 'static>(self) -> Option<Shape> {
        let (key, shape) = self.mutator.shapes.entry(TypeId::of::<T>()).get();
        std::ptr::fn_addr_eq(key, shapes::key::<T> as Key).then_some(shape)
    }

    /// Two crates may each have their own key for one type.
    #[cold]
    fn look_up_shape(self, key: Key, register: Register) -> Result<Shape, AllocError> {
        let id = key();
        let entry = self.mutator.shapes.entry(id);
        let (cached, shape) = entry.get();
        let shape = if cached() == id { shape } else { self.mutator.heap.shape(id, register)? };
        entry.set((key, shape));
        Ok(shape)
    }

    /// A zeroed object. The caller makes it a valid one of its shape before the session ends.
    #[inline]
    pub(super) fn allocate(self, shape: Shape, length: usize) -> Result<RawRef, AllocError> {
        let length = u32::try_from(length).map_err(|_| AllocError::ArrayTooLong)?;
        // SAFETY: shapes are this heap's and immortal.
        unsafe { self.mutator.raw.try_allocate(shape, length) }.map_or_else(|| self.claim(shape, length), Ok)
    }

    #[cold]
    fn claim(self, shape: Shape, length: u32) -> Result<RawRef, AllocError> {
        self.mutator.took_memory.set(true);
        // SAFETY: shapes are this heap's and immortal, and callers pass 0 for an instance.
        let allocated = unsafe { self.mutator.raw.allocate_on_credit(shape, length) };
        self.mutator.ran_out.set(self.mutator.ran_out.get() || allocated == Err(AllocError::HeapFull));
        allocated
    }

    /// Moves a value to the heap. If its type needs `Drop`, it is dropped some time after it dies.
    ///
    /// # Errors
    /// If the heap is at its limit. A full collection follows the session, so a new one may succeed.
    #[inline(always)]
    pub fn alloc<T: Trace<'gc>>(self, value: T) -> Result<Gc<'gc, T>, AllocError> {
        if std::mem::needs_drop::<T>() {
            return self.alloc_guarded(value);
        }
        let bytes = (value_offset::<T>() + size_of::<T>()).next_multiple_of(WORD);
        if let Some(shape) = self.cached_shape::<T::Of<'static>>()
            && let Some(address) = self.mutator.raw.local().bump(bytes)
        {
            // SAFETY: the buffer is this thread's, zeroed and young, so no barrier is needed.
            return Ok(unsafe {
                (address as *mut u32).write(shape.header());
                ((address + value_offset::<T>()) as *mut T).write(value);
                Self::wrap(RawRef::at((address - self.base) / WORD))
            });
        }
        // A call that took a large value would make it lie on the stack. One that left a small value behind would
        // make the quick path save registers.
        if size_of::<T>() <= 2 * WORD { self.alloc_apart(value) } else { self.alloc_slowly(value) }
    }

    #[cold]
    #[inline(never)]
    fn alloc_apart<T: Trace<'gc>>(self, value: T) -> Result<Gc<'gc, T>, AllocError> {
        self.alloc_slowly(value)
    }

    #[inline(always)]
    fn alloc_slowly<T: Trace<'gc>>(self, value: T) -> Result<Gc<'gc, T>, AllocError> {
        let object = self.allocate_instance::<T>()?;
        // SAFETY: the object is new, and has the shape of a `T`.
        unsafe {
            self.address(object).add(value_offset::<T>()).cast::<T>().write(value);
            self.record_contents(object);
            Ok(Self::wrap(object))
        }
    }

    #[cold]
    #[inline(never)]
    fn allocate_instance<T: Trace<'gc>>(self) -> Result<RawRef, AllocError> {
        self.allocate(self.shape::<T::Of<'static>>(shapes::register_value::<T>)?, 0)
    }

    /// # Safety
    /// `object` is complete, and nothing else refers to it yet.
    #[cold]
    #[inline(never)]
    unsafe fn record_contents(self, object: RawRef) {
        // SAFETY: the caller vouches for the object.
        unsafe { self.raw().record_contents(object) }
    }

    fn alloc_guarded<T: Trace<'gc>>(self, value: T) -> Result<Gc<'gc, T>, AllocError> {
        let guard = drops::Guard::for_type::<T>(self)?;
        let object = self.allocate_instance::<T>()?;
        // SAFETY: the object is new, and has the shape of a `T`.
        unsafe {
            self.initialize(self.address(object).add(value_offset::<T>()).cast(), value);
            guard.into_iter().for_each(|guard| guard.watch(self, object, drops::drop_value::<T>));
            Ok(Self::wrap(object))
        }
    }

    /// Allocates a slice whose element `n` is `element(n)`. Elements of [`Field`](crate::Field) or
    /// [`Locked`](crate::Locked) make an array that can be changed.
    ///
    /// # Errors
    /// As for [`Context::alloc`], or if the length is above 2³¹ − 3.
    pub fn alloc_slice<T: Trace<'gc>>(
        self,
        length: usize,
        element: impl FnMut(usize) -> T,
    ) -> Result<Gc<'gc, [T]>, AllocError> {
        if shapes::is_plain_element::<T>() && !std::mem::needs_drop::<T>() {
            return self.alloc_from(length, (0..length).map(element));
        }
        // If `element` panics, no half-made slice may be left to trace or to drop.
        let mut elements = Vec::new();
        let fits = length.saturating_mul(size_of::<T>()) <= self.raw().config().max_size;
        if !fits || elements.try_reserve_exact(length).is_err() {
            return Err(AllocError::HeapFull);
        }
        elements.extend((0..length).map(element));
        self.alloc_from(length, elements.into_iter())
    }

    /// Copies a slice, such as a byte string, to the heap.
    ///
    /// # Errors
    /// As for [`Context::alloc_slice`].
    pub fn alloc_copy<T: Trace<'gc> + Copy>(self, elements: &[T]) -> Result<Gc<'gc, [T]>, AllocError> {
        self.alloc_from(elements.len(), elements.iter().copied())
    }

    /// Copies a string to the heap.
    ///
    /// # Errors
    /// As for [`Context::alloc_slice`].
    pub fn alloc_str(self, text: &str) -> Result<Gc<'gc, str>, AllocError> {
        // SAFETY: a string is laid out as its bytes are.
        self.alloc_copy(text.as_bytes()).map(|bytes| unsafe { Self::wrap(bytes.raw()) })
    }

    /// A zeroed slice of plain data, if it fits in the thread's buffer.
    #[inline(always)]
    fn allocate_data<T: Trace<'gc>>(self, shape: Shape, length: usize) -> Option<RawRef> {
        let length = u32::try_from(length).ok().filter(|_| T::HOLDS == Holds::Nothing)?;
        let bytes = (ELEMENTS_OFFSET + length as usize * size_of::<T>()).next_multiple_of(WORD);
        let address = self.mutator.raw.local().bump_data(bytes)?;
        // SAFETY: the buffer is this thread's.
        unsafe { (address as *mut [u32; 2]).write([shape.header(), length]) };
        Some(RawRef::at((address - self.base) / WORD))
    }

    /// `elements` yields exactly `length` values, and may panic only if they are plain.
    fn alloc_from<T: Trace<'gc>>(
        self,
        length: usize,
        elements: impl Iterator<Item = T>,
    ) -> Result<Gc<'gc, [T]>, AllocError> {
        let shape = self.shape::<[T::Of<'static>]>(shapes::register_slice::<T>)?;
        let guard = drops::Guard::for_type::<T>(self)?;
        let object =
            self.allocate_data::<T>(shape, length).map_or_else(|| self.allocate(shape, length), Ok)?;
        // SAFETY: the object is new, and has room for `length` elements.
        unsafe {
            let first = self.address(object).add(ELEMENTS_OFFSET).cast::<T>();
            elements.enumerate().for_each(|(index, element)| self.initialize(first.add(index), element));
            guard.into_iter().for_each(|guard| guard.watch(self, object, drops::drop_slice::<T>));
            Ok(Self::wrap(object))
        }
    }

    /// # Safety
    /// `place` lies in a new object that nothing else refers to.
    #[inline(always)]
    unsafe fn initialize<T: Trace<'gc>>(self, place: *mut T, value: T) {
        // SAFETY: the caller has the place to itself.
        unsafe {
            place.write(value);
            self.record_new(&mut *place);
        }
    }

    /// # Safety
    /// `object` is a `T` in this heap.
    #[inline(always)]
    pub(super) unsafe fn wrap<T: ?Sized>(object: RawRef) -> Gc<'gc, T> {
        // SAFETY: an object is not null.
        unsafe { Gc::from_raw(object).unwrap_unchecked() }
    }
}
