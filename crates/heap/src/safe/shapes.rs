//! Gives each Rust type its shape.

use std::any::TypeId;
use std::cell::Cell;
use std::hash::{Hash, Hasher};

use super::gc::{Pointee, value_offset};
use super::trace::{Holds, Trace, Visitor};
use crate::AllocError;
use crate::raw::header::ELEMENTS_OFFSET;
use crate::raw::{self, Domain, Layout, RefRange, Shape};

const CACHED: usize = 64;

/// Registers a type's layout with a heap.
pub type Register = fn(&raw::Heap) -> Result<Registered, AllocError>;

/// A type's shape, and what a dump calls it.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "tools"), expect(dead_code))]
pub struct Registered {
    pub shape: Shape,
    /// The type's name, or its elements'.
    pub name: &'static str,
    pub value_offset: usize,
    pub fields: &'static [(&'static str, usize)],
}

impl Registered {
    fn of<'gc, T: Trace<'gc>>(shape: Shape) -> Self {
        let name = std::any::type_name::<T>();
        Registered { shape, name, value_offset: value_offset::<T>(), fields: T::FIELDS }
    }
}

/// The shapes that one mutator used last, so that allocation takes no lock.
pub struct ShapeCache([Cell<(Key, Shape)>; CACHED]);

/// Names a type by a function that gives its id. Equal addresses mean equal ids, and are quicker to compare.
pub type Key = fn() -> TypeId;

#[inline(never)]
pub fn key<T: ?Sized + 'static>() -> TypeId {
    TypeId::of::<T>()
}

impl Default for ShapeCache {
    fn default() -> Self {
        ShapeCache(std::array::from_fn(|_| Cell::new((key::<ShapeCache> as Key, Shape(0)))))
    }
}

impl ShapeCache {
    /// A type's only possible entry. Its index is a constant once this is inlined.
    #[inline(always)]
    pub fn entry(&self, id: TypeId) -> &Cell<(Key, Shape)> {
        let mut hasher = rustc_hash::FxHasher::default();
        id.hash(&mut hasher);
        &self.0[hasher.finish() as usize % CACHED]
    }
}

pub fn register_value<'gc, T: Trace<'gc>>(heap: &raw::Heap) -> Result<Registered, AllocError> {
    unsafe fn trace<'gc, T: Trace<'gc>>(object: *mut u8, visit: &mut dyn FnMut(*mut u32)) {
        // SAFETY: the object holds a `T`, and no session is open to borrow it.
        unsafe { &mut *T::within(object).cast_mut() }.trace(&mut Visitor(visit));
    }
    let size = u32::try_from(value_offset::<T>() + size_of::<T>()).map_err(|_| AllocError::HeapFull)?;
    let mut offsets = Vec::new();
    let is_fixed = T::offsets(value_offset::<T>(), &mut offsets);
    let references: Vec<_> =
        offsets.into_iter().map(|offset| RefRange { offset: offset as u32, count: 1 }).collect();
    let layout = if is_fixed {
        Layout::Instance { size, references: &references, reference: None }
    } else {
        Layout::Traced { size, element_size: 0, trace: trace::<T> }
    };
    heap.register_shape(Domain::IMMORTAL, layout).map(Registered::of::<T>)
}

/// Whether the collectors scan a slice of `T` without calling its code, so that zeros may stand for elements.
pub const fn is_plain_element<'gc, T: Trace<'gc>>() -> bool {
    !matches!(T::HOLDS, Holds::Several)
}

pub fn register_slice<'gc, T: Trace<'gc>>(heap: &raw::Heap) -> Result<Registered, AllocError> {
    unsafe fn trace<'gc, T: Trace<'gc>>(element: *mut u8, visit: &mut dyn FnMut(*mut u32)) {
        // SAFETY: the element is a `T`, and no session is open to borrow it.
        unsafe { &mut *element.cast::<T>() }.trace(&mut Visitor(visit));
    }
    const { assert!(size_of::<T>() > 0 && size_of::<T>() <= 0xffff, "an element takes 1 to 65,535 bytes") };
    const { assert!(value_offset::<T>() <= ELEMENTS_OFFSET) };
    let layout = match (T::HOLDS, size_of::<T>()) {
        (Holds::Reference | Holds::NullableReference, _) => Layout::ReferenceArray,
        (Holds::Nothing, size) => Layout::DataArray { element_size: size as u16 },
        (_, size) => {
            Layout::Traced { size: ELEMENTS_OFFSET as u32, element_size: size as u16, trace: trace::<T> }
        }
    };
    heap.register_shape(Domain::IMMORTAL, layout).map(Registered::of::<T>)
}
