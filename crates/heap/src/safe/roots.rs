//! Keeps objects alive between sessions. A root names its type with `'static` in place of `'gc`.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Brand;
use super::context::Context;
use super::gc::{Gc, Pointee};
use super::heap::Heap;
use super::mutator::{Frame, Mutator};
use crate::AllocError;
use crate::raw::{RawRef, Slot, SlotKind};

/// Keeps an object alive until it is dropped. It can be sent to, and used by, any thread of its heap.
///
/// A root stored inside the heap keeps the heap itself from being dropped; store a [`Gc`] there instead.
pub struct Root<T: ?Sized> {
    heap: Heap,
    slot: Slot,
    brand: Brand<'static, T>,
}

impl<'gc> Context<'gc> {
    /// Makes an owned root.
    ///
    /// # Errors
    /// If the heap has 2²⁶ roots already.
    pub fn root<T: Pointee<'gc> + ?Sized>(
        self,
        value: Gc<'gc, T>,
    ) -> Result<Root<T::Of<'static>>, AllocError> {
        // SAFETY: the session is open, and the brand shows that the reference is valid in it.
        let slot = unsafe {
            self.mutator.heap.free_dropped_roots();
            self.raw().new_slot(SlotKind::Strong, value.raw())
        }?;
        Ok(Root { heap: self.mutator.heap.clone(), slot, brand: PhantomData })
    }
}

impl<T: Pointee<'static> + ?Sized> Root<T> {
    #[inline]
    fn check(&self, cx: Context<'_>) {
        assert!(self.heap == cx.mutator.heap, "this root belongs to another heap");
    }

    /// The object.
    ///
    /// # Panics
    /// If the session is another heap's.
    #[inline]
    pub fn get<'gc>(&self, cx: Context<'gc>) -> Gc<'gc, T::Of<'gc>> {
        self.check(cx);
        // SAFETY: the slot holds a `T` of this heap.
        unsafe { Context::wrap(cx.raw().slot(self.slot)) }
    }

    /// Holds another object instead.
    ///
    /// # Panics
    /// If the session is another heap's.
    #[inline]
    pub fn set<'gc>(&self, cx: Context<'gc>, value: Gc<'gc, T::Of<'gc>>) {
        self.check(cx);
        // SAFETY: the slot is this root's, and the brand shows that the reference is valid.
        unsafe { cx.raw().set_slot(self.slot, value.raw()) };
    }
}

impl<T: ?Sized> Drop for Root<T> {
    fn drop(&mut self) {
        // A collection may be under way, so a running mutator frees the slot later.
        self.heap.defer_free(self.slot);
    }
}

/// A root of one mutator, given by [`Mutator::scope`]. It starts empty, and cannot fail to be made.
pub struct Scoped<T: ?Sized> {
    cell: NonNull<AtomicU32>,
    frame: Arc<Frame>,
    brand: Brand<'static, T>,
}

impl Mutator {
    /// Runs `work` with a root that lasts until it returns.
    ///
    /// ```
    /// use tenure_heap::{Heap, Scoped};
    ///
    /// let mut mutator = Heap::new()?.attach();
    /// let length = mutator.scope(|mutator, name: &Scoped<str>| {
    ///     mutator.run(|cx| name.set(cx, cx.alloc_str("tenure").ok()));
    ///     mutator.collect();
    ///     mutator.run(|cx| name.get(cx).map(|name| name.get(cx).len()))
    /// });
    /// assert_eq!(length, Some(6));
    /// # Ok::<(), tenure_heap::ConfigError>(())
    /// ```
    pub fn scope<T: ?Sized, R>(&mut self, work: impl FnOnce(&mut Mutator, &Scoped<T>) -> R) -> R {
        let frame = Arc::clone(&self.frame);
        let running = self.resume();
        let cell = frame.scoped_roots.lock().add();
        drop(running);
        let root = Scoped { cell, frame, brand: PhantomData };
        work(self, &root)
    }
}

impl<T: Pointee<'static> + ?Sized> Scoped<T> {
    #[inline]
    fn cell(&self, cx: Context<'_>) -> &AtomicU32 {
        assert!(Arc::ptr_eq(&self.frame, &cx.mutator.frame), "this root belongs to another mutator");
        // SAFETY: the frame keeps its cells in place.
        unsafe { self.cell.as_ref() }
    }

    /// The object, if one was set.
    ///
    /// # Panics
    /// If the session is another mutator's.
    #[inline]
    pub fn get<'gc>(&self, cx: Context<'gc>) -> Option<Gc<'gc, T::Of<'gc>>> {
        // SAFETY: the mutator has been attached, and has reported this root, since it was set.
        unsafe { Gc::from_raw(RawRef(self.cell(cx).load(Relaxed))) }
    }

    /// Holds another object instead, or none.
    ///
    /// # Panics
    /// If the session is another mutator's.
    #[inline]
    pub fn set<'gc>(&self, cx: Context<'gc>, value: Option<Gc<'gc, T::Of<'gc>>>) {
        self.cell(cx).store(value.map_or(0, |value| value.raw().0), Relaxed);
    }
}

impl<T: ?Sized> Drop for Scoped<T> {
    fn drop(&mut self) {
        self.frame.scoped_roots.lock().remove(self.cell);
    }
}
