//! The two ways to change what an object refers to. Both apply the write barrier, and neither can race.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;

use super::Brand;
use super::context::Context;
use super::gc::{Gc, Pointee};
use super::trace::{Holds, Trace, Visitor};
use crate::raw::RawRef;

/// A reference that can be changed, or be empty. It takes four bytes, and every access is atomic.
///
/// ```
/// use tenure_heap::{Field, Heap, Trace};
///
/// #[derive(Default, Trace)]
/// struct Link<'gc> {
///     next: Field<'gc, Link<'gc>>,
/// }
///
/// Heap::new()?.attach().run(|cx| {
///     let link = cx.alloc(Link::default()).unwrap();
///     link.get(cx).next.set(cx, Some(link));
///     assert_eq!(link.get(cx).next.get(), Some(link));
/// });
/// # Ok::<(), tenure_heap::ConfigError>(())
/// ```
///
/// A plain [`Gc`] in an object cannot be assigned, so no store skips the barrier:
///
/// ```compile_fail,E0594
/// tenure_heap::Heap::new().unwrap().attach().run(|cx| {
///     let holder = cx.alloc(cx.alloc(1).unwrap()).unwrap();
///     *holder.get(cx) = cx.alloc(2).unwrap();
/// });
/// ```
#[repr(transparent)]
pub struct Field<'gc, T: ?Sized> {
    position: AtomicU32,
    brand: Brand<'gc, T>,
}

#[inline(always)]
fn position_of<T: ?Sized>(value: Option<Gc<'_, T>>) -> u32 {
    value.map_or(0, |value| value.raw().0)
}

impl<'gc, T: ?Sized> Field<'gc, T> {
    /// A field that holds `value`.
    #[inline]
    pub fn new(value: Option<Gc<'gc, T>>) -> Self {
        Field { position: AtomicU32::new(position_of(value)), brand: PhantomData }
    }

    #[inline(always)]
    fn decode(position: u32) -> Option<Gc<'gc, T>> {
        // SAFETY: a field only ever holds what a `Gc<'gc, T>` did, as the collector has updated it.
        unsafe { Gc::from_raw(RawRef(position)) }
    }

    /// What the field holds.
    #[inline]
    pub fn get(&self) -> Option<Gc<'gc, T>> {
        Self::decode(self.position.load(Ordering::Acquire))
    }

    /// Replaces what the field holds.
    #[inline(always)]
    pub fn set(&self, cx: Context<'gc>, value: Option<Gc<'gc, T>>) {
        cx.record(self.position.as_ptr(), RawRef(position_of(value)));
        self.position.store(position_of(value), Ordering::Release);
    }

    /// Stores `value` if the field holds `expected`. Returns what it held, as `Ok` if that was `expected`.
    pub fn compare_exchange(
        &self,
        cx: Context<'gc>,
        expected: Option<Gc<'gc, T>>,
        value: Option<Gc<'gc, T>>,
    ) -> Result<Option<Gc<'gc, T>>, Option<Gc<'gc, T>>> {
        cx.record(self.position.as_ptr(), RawRef(position_of(value)));
        let held = self.position.compare_exchange(
            position_of(expected),
            position_of(value),
            Ordering::AcqRel,
            Ordering::Acquire,
        );
        held.map(Self::decode).map_err(Self::decode)
    }
}

impl<T: ?Sized> Default for Field<'_, T> {
    fn default() -> Self {
        Field::new(None)
    }
}

// SAFETY: it is one reference, and every store applies the barrier.
unsafe impl<'gc, T: Pointee<'gc> + ?Sized> Trace<'gc> for Field<'gc, T> {
    type Of<'x> = Field<'x, T::Of<'x>>;
    const HOLDS: Holds = Holds::NullableReference;

    fn trace(&mut self, visitor: &mut Visitor<'_>) {
        (visitor.0)(self.position.as_ptr());
    }
}

/// Any `Copy` value that can be changed, such as an enum with references. Each access takes a brief lock.
#[derive(Default)]
pub struct Locked<T>(Mutex<T>);

impl<'gc, T: Trace<'gc> + Copy> Locked<T> {
    /// A cell that holds `value`.
    pub fn new(value: T) -> Self {
        Locked(Mutex::new(value))
    }

    /// What the cell holds.
    pub fn get(&self) -> T {
        *self.0.lock()
    }

    /// Stores `value` and returns what the cell held.
    pub fn set(&self, cx: Context<'gc>, value: T) -> T {
        let mut held = self.0.lock();
        cx.record_vanishing(&mut *held);
        let before = std::mem::replace(&mut *held, value);
        cx.record_new(&mut *held);
        before
    }
}

// SAFETY: it reports its value, and every store applies the barrier. The lock is free outside sessions.
unsafe impl<'gc, T: Trace<'gc>> Trace<'gc> for Locked<T> {
    type Of<'x> = Locked<T::Of<'x>>;
    const HOLDS: Holds = Holds::together(&[T::HOLDS]);

    fn trace(&mut self, visitor: &mut Visitor<'_>) {
        self.0.get_mut().trace(visitor);
    }
}
