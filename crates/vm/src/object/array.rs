//! Access to arrays.

use tenure_classfile::BasicType;
use tenure_heap::raw::header::{ELEMENTS_OFFSET, LENGTH_OFFSET};

use super::{Obj, Primitive};

impl<'t> Obj<'t> {
    /// Panics unless this is an array.
    #[inline]
    pub fn length(self) -> usize {
        assert!(self.class().is_array(), "not an array");
        // SAFETY: every array has a length.
        unsafe { self.load::<i32>(LENGTH_OFFSET) as usize }
    }

    /// Where an array's elements start.
    #[inline]
    pub fn elements_address(self) -> *mut u8 {
        self.address().wrapping_add(ELEMENTS_OFFSET)
    }

    #[inline]
    fn length_of(self, kind: BasicType) -> usize {
        assert!(self.class().element_type() == Some(kind), "not an array of {}", kind.keyword());
        self.length()
    }

    /// The elements of a primitive array. Java code that writes them meanwhile races as it would in Java.
    #[inline]
    pub fn elements<T: Primitive>(self) -> &'t [T] {
        // SAFETY: the array holds this many `T`s, and stays in place for `'t`.
        unsafe { std::slice::from_raw_parts(self.elements_address().cast(), self.length_of(T::KIND)) }
    }

    /// Overwrites elements of a primitive array from `start` on. Panics if they do not fit.
    #[inline]
    pub fn write_elements<T: Primitive>(self, start: usize, values: &[T]) {
        assert!(start + values.len() <= self.length_of(T::KIND), "past the array's end");
        // SAFETY: the range was just checked.
        unsafe {
            std::ptr::copy(values.as_ptr(), self.elements_address().cast::<T>().add(start), values.len())
        }
    }

    #[inline]
    fn element_offset(self, index: usize) -> usize {
        assert!(index < self.length_of(BasicType::Reference), "past the array's end");
        ELEMENTS_OFFSET + index * BasicType::Reference.size()
    }

    /// An element of a reference array. Panics if there is none.
    #[inline]
    pub fn element(self, index: usize) -> Option<Self> {
        // SAFETY: `element_offset` checks the type and the bounds.
        unsafe { self.load_ref(self.element_offset(index)) }
    }

    /// Whether an element of this reference array may hold `value`.
    #[inline]
    pub fn accepts(self, value: Option<Obj<'_>>) -> bool {
        value.is_none_or(|value| {
            self.class().component.is_some_and(|component| value.is_instance_of(component))
        })
    }

    /// Panics unless the element exists and [`accepts`](Self::accepts) the value.
    #[inline]
    pub fn set_element(self, index: usize, value: Option<Obj<'_>>) {
        assert!(self.accepts(value), "the wrong type for this array");
        // SAFETY: `element_offset` checks the type and the bounds.
        unsafe { self.store_ref(self.element_offset(index), value) }
    }
}
