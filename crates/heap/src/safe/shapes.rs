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
pub type Register = fn(&raw::Heap) -> Result<Shape, AllocError>;

/// The shapes that one mutator used last, so that allocation takes no lock.
pub struct ShapeCache([Cell<(TypeId, Shape)>; CACHED]);

impl Default for ShapeCache {
    fn default() -> Self {
        ShapeCache(std::array::from_fn(|_| Cell::new((TypeId::of::<ShapeCache>(), Shape(0)))))
    }
}

impl ShapeCache {
    /// A type's only possible entry. Its index is a constant once this is inlined.
    #[inline(always)]
    pub fn entry(&self, id: TypeId) -> &Cell<(TypeId, Shape)> {
        let mut hasher = rustc_hash::FxHasher::default();
        id.hash(&mut hasher);
        &self.0[hasher.finish() as usize % CACHED]
    }
}

pub fn register_value<'gc, T: Trace<'gc>>(heap: &raw::Heap) -> Result<Shape, AllocError> {
    unsafe fn trace<'gc, T: Trace<'gc>>(object: *mut u8, visit: &mut dyn FnMut(*mut u32)) {
        // SAFETY: the object holds a `T`, and no session is open to borrow it.
        unsafe { &mut *T::within(object).cast_mut() }.trace(&mut Visitor(visit));
    }
    let size = u32::try_from(value_offset::<T>() + size_of::<T>()).map_err(|_| AllocError::HeapFull)?;
    let mut offsets = Vec::new();
    if !T::offsets(value_offset::<T>(), &mut offsets) {
        return heap
            .register_shape(Domain::IMMORTAL, Layout::Traced { size, element_size: 0, trace: trace::<T> });
    }
    let references: Vec<_> =
        offsets.into_iter().map(|offset| RefRange { offset: offset as u32, count: 1 }).collect();
    heap.register_shape(Domain::IMMORTAL, Layout::Instance { size, references: &references, reference: None })
}

/// Whether the collectors scan a slice of `T` without calling its code, so that zeros may stand for elements.
pub const fn is_plain_element<'gc, T: Trace<'gc>>() -> bool {
    !matches!(T::HOLDS, Holds::Several)
}

pub fn register_slice<'gc, T: Trace<'gc>>(heap: &raw::Heap) -> Result<Shape, AllocError> {
    unsafe fn trace<'gc, T: Trace<'gc>>(object: *mut u8, visit: &mut dyn FnMut(*mut u32)) {
        if !is_plain_element::<T>() {
            // SAFETY: the object holds a `[T]`, and no session is open to borrow it.
            let elements = unsafe { &mut *<[T]>::within(object).cast_mut() };
            elements.iter_mut().for_each(|element| element.trace(&mut Visitor(visit)));
        }
    }
    const { assert!(size_of::<T>() > 0 && size_of::<T>() <= 0xffff, "an element takes 1 to 65,535 bytes") };
    const { assert!(value_offset::<T>() <= ELEMENTS_OFFSET) };
    let layout = match (T::HOLDS, size_of::<T>()) {
        (Holds::Reference | Holds::NullableReference, _) => Layout::ReferenceArray,
        (Holds::Nothing, size @ (1 | 2 | 4 | 8)) => {
            Layout::PrimitiveArray { element_shift: size.ilog2() as u8 }
        }
        (_, size) => {
            Layout::Traced { size: ELEMENTS_OFFSET as u32, element_size: size as u16, trace: trace::<T> }
        }
    };
    heap.register_shape(Domain::IMMORTAL, layout)
}
