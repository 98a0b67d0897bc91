//! References that do not keep their targets alive.

use std::marker::PhantomData;

use super::Brand;
use super::context::Context;
use super::gc::{Gc, Pointee};
use super::shapes::Registered;
use super::trace::{Holds, Trace, Visitor};
use crate::AllocError;
use crate::raw::{self, Domain, Layout, RawRef, ReferenceFields, Strength};

pub(super) const REFERENT: usize = 4;
const NEXT: usize = 8;
pub(super) const DISCOVERED: usize = 12;

pub(super) fn register_reference(
    heap: &raw::Heap,
    name: &'static str,
    strength: Strength,
    size: u32,
) -> Result<Registered, AllocError> {
    let [referent, next, discovered] = [REFERENT, NEXT, DISCOVERED].map(|offset| offset as u32);
    let reference = Some(ReferenceFields { strength, referent, next, discovered, timestamp: 0 });
    let shape =
        heap.register_shape(Domain::IMMORTAL, Layout::Instance { size, references: &[], reference })?;
    Ok(Registered { shape, name, value_offset: 0, fields: &[("value", NEXT), ("pending", DISCOVERED)] })
}

/// Holds a value for as long as its key is reachable by other means: an entry of a weak table.
///
/// A value that refers back to its key does not keep it alive. A chain in which each value is the next key
/// costs a collection one pass over all ephemerons for each link.
#[repr(transparent)]
pub struct Ephemeron<'gc, K: ?Sized, V: ?Sized> {
    object: Gc<'gc, ()>,
    brands: (Brand<'gc, K>, Brand<'gc, V>),
}

impl<'gc, K: ?Sized, V: ?Sized> Ephemeron<'gc, K, V> {
    /// Pairs a key with a value.
    ///
    /// # Errors
    /// If the heap is at its limit.
    pub fn new(cx: Context<'gc>, key: Gc<'gc, K>, value: Gc<'gc, V>) -> Result<Self, AllocError> {
        let register =
            |heap: &raw::Heap| register_reference(heap, "tenure_heap::Ephemeron", Strength::Ephemeron, 16);
        let object = cx.allocate(cx.shape::<Strength>(register)?, 0)?;
        // SAFETY: the object is new and has both fields, and the brand shows that the references are valid.
        unsafe {
            cx.raw().store(object, REFERENT, key.raw());
            cx.raw().store(object, NEXT, value.raw());
            Ok(Ephemeron { object: Context::wrap(object), brands: (PhantomData, PhantomData) })
        }
    }

    /// The key and the value, unless a collection has found the key dead.
    pub fn get(self, cx: Context<'gc>) -> Option<(Gc<'gc, K>, Gc<'gc, V>)> {
        // SAFETY: the fields hold what `new` put there, or null.
        unsafe {
            let [key, value]: [RawRef; 2] =
                [REFERENT, NEXT].map(|offset| cx.raw().load(self.object.raw(), offset));
            Gc::from_raw(key).zip(Gc::from_raw(value))
        }
    }
}

impl<K: ?Sized, V: ?Sized> Clone for Ephemeron<'_, K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K: ?Sized, V: ?Sized> Copy for Ephemeron<'_, K, V> {}

// SAFETY: it is a transparent `Gc`.
unsafe impl<'gc, K: Pointee<'gc> + ?Sized, V: Pointee<'gc> + ?Sized> Trace<'gc> for Ephemeron<'gc, K, V> {
    type Of<'x> = Ephemeron<'x, K::Of<'x>, V::Of<'x>>;
    const HOLDS: Holds = Holds::Reference;

    fn trace(&mut self, visitor: &mut Visitor<'_>) {
        self.object.trace(visitor);
    }
}

/// A reference that does not keep its target alive.
///
/// ```
/// use tenure_heap::{Heap, Weak};
///
/// let mut mutator = Heap::new()?.attach();
/// let weak = mutator.run(|cx| cx.root(cx.alloc(Weak::new(cx, cx.alloc(7)?)?)?))?;
/// mutator.collect();
/// assert!(mutator.run(|cx| weak.get(cx).get(cx).upgrade(cx).is_none()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[repr(transparent)]
pub struct Weak<'gc, T: ?Sized>(Ephemeron<'gc, T, T>);

impl<'gc, T: ?Sized> Weak<'gc, T> {
    /// Refers weakly to `target`.
    ///
    /// # Errors
    /// If the heap is at its limit.
    pub fn new(cx: Context<'gc>, target: Gc<'gc, T>) -> Result<Self, AllocError> {
        Ephemeron::new(cx, target, target).map(Weak)
    }

    /// The target, unless a collection has found it dead.
    pub fn upgrade(self, cx: Context<'gc>) -> Option<Gc<'gc, T>> {
        self.0.get(cx).map(|(target, _)| target)
    }
}

impl<T: ?Sized> Clone for Weak<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Weak<'_, T> {}

// SAFETY: it is a transparent `Gc`.
unsafe impl<'gc, T: Pointee<'gc> + ?Sized> Trace<'gc> for Weak<'gc, T> {
    type Of<'x> = Weak<'x, T::Of<'x>>;
    const HOLDS: Holds = Holds::Reference;

    fn trace(&mut self, visitor: &mut Visitor<'_>) {
        self.0.trace(visitor);
    }
}
