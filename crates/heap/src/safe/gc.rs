//! References to values, slices, strings and trait objects.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU32;

use super::Brand;
use super::context::Context;
use super::trace::{Holds, Trace, Visitor};
use crate::raw::RawRef;
use crate::raw::header::{ELEMENTS_OFFSET, FIELDS_OFFSET, LENGTH_OFFSET};

/// What a [`Gc`] can point to: any [`Trace`] type, a slice of one, or `str`.
///
/// # Safety
/// Only this crate implements it.
pub unsafe trait Pointee<'gc>: 'gc {
    /// This type in another session.
    type Of<'x>: Pointee<'x> + ?Sized;

    /// # Safety
    /// An object of this type starts at `object`.
    #[doc(hidden)]
    unsafe fn within(object: *const u8) -> *const Self;
}

/// Where a value lies in its object.
pub(super) const fn value_offset<T>() -> usize {
    const { assert!(align_of::<T>() <= 8, "the heap aligns values to at most eight bytes") };
    FIELDS_OFFSET.next_multiple_of(align_of::<T>())
}

// SAFETY: `Context::alloc` puts the value there.
unsafe impl<'gc, T: Trace<'gc>> Pointee<'gc> for T {
    type Of<'x> = T::Of<'x>;

    #[inline(always)]
    unsafe fn within(object: *const u8) -> *const T {
        object.wrapping_add(value_offset::<T>()).cast()
    }
}

// SAFETY: slices are allocated as arrays.
unsafe impl<'gc, T: Trace<'gc>> Pointee<'gc> for [T] {
    type Of<'x> = [T::Of<'x>];

    #[inline(always)]
    unsafe fn within(object: *const u8) -> *const [T] {
        // SAFETY: an array has its length there.
        let length = unsafe { object.add(LENGTH_OFFSET).cast::<u32>().read() };
        std::ptr::slice_from_raw_parts(object.wrapping_add(ELEMENTS_OFFSET).cast(), length as usize)
    }
}

// SAFETY: strings are allocated as arrays of their bytes.
unsafe impl Pointee<'_> for str {
    type Of<'x> = str;

    #[inline(always)]
    unsafe fn within(object: *const u8) -> *const str {
        // SAFETY: the object is an array of bytes.
        unsafe { <[u8]>::within(object) as *const str }
    }
}

/// A four-byte reference to a value on the heap. Copying it costs nothing, and `==` compares identity.
///
/// It cannot outlive its session, so it is never held across a collection:
///
/// ```compile_fail
/// let mut mutator = tenure_heap::Heap::new().unwrap().attach();
/// let number = mutator.run(|cx| cx.alloc(1).unwrap());
/// mutator.collect();
/// ```
///
/// Nor can a session collect:
///
/// ```compile_fail,E0499
/// let mut mutator = tenure_heap::Heap::new().unwrap().attach();
/// mutator.run(|cx| {
///     let number = cx.alloc(1).unwrap();
///     mutator.collect();
///     *number.get(cx)
/// });
/// ```
///
/// And a reference cannot be stored in another heap:
///
/// ```compile_fail,E0521
/// use tenure_heap::{Field, Heap};
/// let (mut first, mut second) = (Heap::new().unwrap().attach(), Heap::new().unwrap().attach());
/// first.run(|one| {
///     let holder = one.alloc(Field::<u32>::default()).unwrap();
///     second.run(|other| holder.get(one).set(one, other.alloc(1).ok()));
/// });
/// ```
#[repr(transparent)]
pub struct Gc<'gc, T: ?Sized> {
    position: NonZeroU32,
    brand: Brand<'gc, T>,
}

impl<'gc, T: ?Sized> Gc<'gc, T> {
    /// # Safety
    /// `object` is null, or is a `T` in the heap of session `'gc`.
    #[inline(always)]
    pub(super) unsafe fn from_raw(object: RawRef) -> Option<Self> {
        NonZeroU32::new(object.0).map(|position| Gc { position, brand: PhantomData })
    }

    #[inline(always)]
    pub(super) fn raw(self) -> RawRef {
        RawRef(self.position.get())
    }

    /// A hash of the object's identity that stays the same for its whole life.
    pub fn identity_hash(self, cx: Context<'gc>) -> u32 {
        // SAFETY: the brand shows that the reference is valid in this session.
        unsafe { cx.raw().identity_hash(self.raw()) }
    }
}

impl<'gc, T: Pointee<'gc> + ?Sized> Gc<'gc, T> {
    /// Borrows the value for the rest of the session.
    #[inline(always)]
    pub fn get(self, cx: Context<'gc>) -> &'gc T {
        // SAFETY: the brand shows that the object is a `T` in this heap, and nothing moves in a session.
        unsafe { &*T::within(cx.address(self.raw())) }
    }
}

impl<T: ?Sized> Clone for Gc<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Gc<'_, T> {}

impl<T: ?Sized> PartialEq for Gc<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        self.position == other.position
    }
}

impl<T: ?Sized> Eq for Gc<'_, T> {}

impl<T: ?Sized> fmt::Debug for Gc<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Gc({:#x})", self.position)
    }
}

// SAFETY: it is one reference, and a transparent `NonZeroU32`, whose `None` is zero.
unsafe impl<'gc, T: Pointee<'gc> + ?Sized> Trace<'gc> for Gc<'gc, T> {
    type Of<'x> = Gc<'x, T::Of<'x>>;
    const HOLDS: Holds = Holds::Reference;

    fn trace(&mut self, visitor: &mut Visitor<'_>) {
        (visitor.0)(std::ptr::from_mut(self).cast());
    }
}

/// A trait object that a [`Dyn`] can point to. Implement it with [`trait_object!`](crate::trait_object).
///
/// # Safety
/// `Of<'x>` is the type with `'x` for `'gc`.
pub unsafe trait TraitObject<'gc>: 'gc {
    /// This type in another session.
    type Of<'x>: TraitObject<'x> + ?Sized;
}

/// Lets a [`Dyn`] point to `dyn Name<'gc> + 'gc`, for a trait `Name<'gc>`.
#[macro_export]
macro_rules! trait_object {
    ($name:ident) => {
        // SAFETY: `Of` differs only in its lifetime.
        unsafe impl<'gc> $crate::TraitObject<'gc> for dyn $name<'gc> + 'gc {
            type Of<'x> = dyn $name<'x> + 'x;
        }
    };
}

/// A reference to a value that is known only by a trait.
///
/// ```
/// use tenure_heap::{Context, Dyn, Heap, Trace, trait_object};
///
/// trait Shape<'gc> {
///     fn area(&self, cx: Context<'gc>) -> u32;
/// }
/// trait_object!(Shape);
///
/// #[derive(Trace)]
/// struct Square(u32);
///
/// impl<'gc> Shape<'gc> for Square {
///     fn area(&self, _: Context<'gc>) -> u32 {
///         self.0 * self.0
///     }
/// }
///
/// let mut mutator = Heap::new()?.attach();
/// let root = mutator.run(|cx| {
///     let shape = Dyn::<dyn Shape>::new(cx.alloc(Square(3))?, |square| square);
///     cx.root(cx.alloc(shape)?)
/// })?;
/// mutator.collect();
/// assert_eq!(mutator.run(|cx| root.get(cx).get(cx).get(cx).area(cx)), 9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[repr(C)]
pub struct Dyn<'gc, U: ?Sized> {
    object: Gc<'gc, ()>,
    offset: u32,
    cast: fn(*const u8) -> *const U,
}

impl<'gc, U: TraitObject<'gc> + ?Sized> Dyn<'gc, U> {
    /// `cast` does the coercion, and is always `|value| value`.
    pub fn new<T: Trace<'gc>>(value: Gc<'gc, T>, cast: fn(&'gc T) -> &'gc U) -> Self {
        Dyn {
            object: Gc { position: value.position, brand: PhantomData },
            offset: value_offset::<T>() as u32,
            // SAFETY: references and pointers are passed alike, and `get` passes only this `T`.
            cast: unsafe { std::mem::transmute::<fn(&'gc T) -> &'gc U, fn(*const u8) -> *const U>(cast) },
        }
    }

    /// Borrows the value for the rest of the session.
    pub fn get(self, cx: Context<'gc>) -> &'gc U {
        // SAFETY: the value lies there, and the cast returns a reference that lasts as long as its argument.
        unsafe { &*(self.cast)(cx.address(self.object.raw()).add(self.offset as usize)) }
    }
}

impl<U: ?Sized> Clone for Dyn<'_, U> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<U: ?Sized> Copy for Dyn<'_, U> {}

// SAFETY: its one reference comes first.
unsafe impl<'gc, U: TraitObject<'gc> + ?Sized> Trace<'gc> for Dyn<'gc, U> {
    type Of<'x> = Dyn<'x, U::Of<'x>>;
    const HOLDS: Holds = Holds::Several;

    fn trace(&mut self, visitor: &mut Visitor<'_>) {
        self.object.trace(visitor);
    }

    fn offsets(base: usize, offsets: &mut Vec<usize>) -> bool {
        Gc::<()>::offsets(base, offsets)
    }
}
