//! Offsets that stand for references into the metadata reservation.
//!
//! A pointee lives until its class unit is unloaded, which happens only in a pause and only when no
//! object, frame or handle names the unit. So the references given out here are `'static` for anyone
//! who holds an instance, a mirror, the loader or a running method of the class.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering};

use super::base;

/// A `T` in the metadata reservation. Equality is identity.
#[repr(transparent)]
pub struct Meta<T: 'static>(NonZeroU32, PhantomData<&'static T>);

impl<T> Meta<T> {
    /// # Safety
    /// `bits` is zero, or came from [`Meta::bits`] of a `T` that is still loaded.
    #[inline(always)]
    pub unsafe fn from_bits(bits: u32) -> Option<Self> {
        NonZeroU32::new(bits).map(|offset| Self(offset, PhantomData))
    }

    /// # Safety
    /// `bits` came from [`Meta::bits`] of a `T` that is still loaded.
    #[inline(always)]
    pub unsafe fn from_bits_unchecked(bits: u32) -> Self {
        // SAFETY: offsets are never zero.
        Self(unsafe { NonZeroU32::new_unchecked(bits) }, PhantomData)
    }

    /// The offset of a value that lives in an arena.
    #[inline(always)]
    pub fn of(value: &T) -> Self {
        let offset = (value as *const T as usize).wrapping_sub(base());
        Self(u32::try_from(offset).ok().and_then(NonZeroU32::new).expect("not metadata"), PhantomData)
    }

    /// The offset from [`base`].
    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0.get()
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        base() + self.bits() as usize
    }

    #[inline(always)]
    pub fn get(self) -> &'static T {
        // SAFETY: only an arena makes offsets, each of an initialised `T`; see the module's note.
        unsafe { &*(self.address() as *const T) }
    }
}

impl<T> Deref for Meta<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.get()
    }
}

impl<T> Clone for Meta<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Meta<T> {}

impl<T> PartialEq for Meta<T> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Meta<T> {}

impl<T> Hash for Meta<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: fmt::Display> fmt::Display for Meta<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

impl<T: fmt::Display> fmt::Debug for Meta<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

/// An optional [`Meta`] that is published once it is known.
#[repr(transparent)]
pub struct AtomicMeta<T: 'static>(AtomicU32, PhantomData<&'static T>);

impl<T> AtomicMeta<T> {
    pub const fn none() -> Self {
        Self(AtomicU32::new(0), PhantomData)
    }

    pub fn new(value: Option<Meta<T>>) -> Self {
        Self(AtomicU32::new(value.map_or(0, Meta::bits)), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> Option<Meta<T>> {
        // SAFETY: only the bits of a `Meta<T>`, or zero, are stored.
        unsafe { Meta::from_bits(self.0.load(Ordering::Acquire)) }
    }

    #[inline]
    pub fn set(&self, value: Meta<T>) {
        self.0.store(value.bits(), Ordering::Release);
    }

    /// Stores `value` unless another thread came first, and returns the winner's.
    pub fn set_once(&self, value: Meta<T>) -> Meta<T> {
        let _ = self.0.compare_exchange(0, value.bits(), Ordering::AcqRel, Ordering::Acquire);
        self.get().unwrap_or(value)
    }
}

impl<T> Default for AtomicMeta<T> {
    fn default() -> Self {
        Self::none()
    }
}

/// A run of `T`s in the metadata reservation.
#[repr(C)]
pub struct MetaSlice<T: 'static> {
    offset: u32,
    len: u32,
    element: PhantomData<&'static T>,
}

impl<T> MetaSlice<T> {
    /// Starts at an offset that suits any alignment.
    pub const EMPTY: Self = Self { offset: 0, len: 0, element: PhantomData };

    /// The offsets of values that live in an arena.
    pub fn of(values: &[T]) -> Self {
        match values.first() {
            Some(first) => {
                Self { offset: Meta::of(first).bits(), len: values.len() as u32, element: PhantomData }
            }
            None => Self::EMPTY,
        }
    }

    /// The first element's offset from [`base`].
    #[inline(always)]
    pub fn offset(self) -> u32 {
        self.offset
    }

    #[inline(always)]
    pub fn get(self) -> &'static [T] {
        // SAFETY: made from a slice in an arena; see the module's note.
        unsafe { std::slice::from_raw_parts((base() + self.offset as usize) as *const T, self.len as usize) }
    }

    /// Each element as a [`Meta`].
    pub fn metas(self) -> impl DoubleEndedIterator<Item = Meta<T>> + ExactSizeIterator + Clone {
        self.get().iter().map(Meta::of)
    }
}

impl<T> Deref for MetaSlice<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.get()
    }
}

impl<T> Clone for MetaSlice<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for MetaSlice<T> {}
