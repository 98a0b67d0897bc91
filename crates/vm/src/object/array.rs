//! Access to arrays, and `System.arraycopy`.

use tenure_classfile::BasicType;
use tenure_heap::raw::header::{ELEMENTS_OFFSET, LENGTH_OFFSET};

use super::{Obj, Primitive};
use crate::heap;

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

const STORE_ERROR: &str = "java/lang/ArrayStoreException";
const INDEX_ERROR: &str = "java/lang/ArrayIndexOutOfBoundsException";

/// `System.arraycopy`. It never collects, so a failure is the class and message of the exception to throw.
#[inline]
pub fn copy_array(
    from: Obj<'_>,
    from_index: i32,
    to: Obj<'_>,
    to_index: i32,
    count: i32,
) -> Result<(), (&'static str, String)> {
    let (source, target) = (from.class(), to.class());
    let fits = |array: Obj<'_>, index: i32| index as usize + count as usize <= array.length();
    let kind = source.element_type().filter(|&kind| {
        target.element_type() == Some(kind)
            && (from_index | to_index | count) >= 0
            && fits(from, from_index)
            && fits(to, to_index)
    });
    let Some(kind) = kind else { return Err(refusal(from, from_index, to, to_index, count)) };
    let (from_index, to_index, count) = (from_index as usize, to_index as usize, count as usize);

    if kind != BasicType::Reference {
        let size = kind.size();
        // SAFETY: both ranges were checked, and hold elements of one type.
        unsafe {
            let start = from.elements_address().add(from_index * size);
            std::ptr::copy(start, to.elements_address().add(to_index * size), count * size);
        }
    } else if source == target || source.is_subtype_of(target) {
        // SAFETY: both ranges were checked, and every element fits the target.
        unsafe { heap().copy_references(from.raw(), from_index, to.raw(), to_index, count) };
    } else {
        for index in 0..count {
            let element = from.element(from_index + index);
            if !to.accepts(element) {
                return Err((STORE_ERROR, element_mismatch(from, to)));
            }
            to.set_element(to_index + index, element);
        }
    }
    Ok(())
}

#[cold]
fn element_mismatch(from: Obj<'_>, to: Obj<'_>) -> String {
    let [source, target] = [from, to].map(|array| array.class().component.expect("an array"));
    if target.is_subtype_of(source) {
        format!(
            "arraycopy: element type mismatch: can not cast one of the elements of {source}[] \
             to the type of the destination array, {target}"
        )
    } else {
        format!("arraycopy: type mismatch: can not copy {source}[] into {target}[]")
    }
}

#[cold]
fn refusal(from: Obj<'_>, from_index: i32, to: Obj<'_>, to_index: i32, count: i32) -> (&'static str, String) {
    let sides = [("source", from, from_index), ("destination", to, to_index)];
    if let Some((side, object, _)) = sides.iter().find(|(_, object, _)| !object.class().is_array()) {
        return (STORE_ERROR, format!("arraycopy: {side} type {} is not an array", object.class()));
    }
    let kind = |array: Obj<'_>| match array.class().element_type() {
        Some(BasicType::Reference) | None => "object array",
        Some(kind) => kind.keyword(),
    };
    if kind(from) != kind(to) {
        return (
            STORE_ERROR,
            format!("arraycopy: type mismatch: can not copy {}[] into {}[]", kind(from), kind(to)),
        );
    }
    let outside = |what: String, array: Obj<'_>| {
        format!("{what} out of bounds for {}[{}]", kind(array), array.length())
    };
    let negative = sides
        .iter()
        .find(|side| side.2 < 0)
        .map(|&(side, array, index)| outside(format!("{side} index {index}"), array));
    let past_end = || {
        let ends = sides.iter().map(|&(side, array, index)| (side, array, index as usize + count as usize));
        let (side, array, end) = ends.into_iter().find(|(_, array, end)| *end > array.length())?;
        Some(outside(format!("last {side} index {end}"), array))
    };
    let reason =
        negative.or_else(|| (count < 0).then(|| format!("length {count} is negative"))).or_else(past_end);
    (INDEX_ERROR, format!("arraycopy: {}", reason.unwrap_or_default()))
}
