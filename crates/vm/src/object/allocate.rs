//! Making objects.

use tenure_heap::AllocError;
use tenure_heap::raw::RawRef;

use super::array_copy::{copy_array, is_too_long};
use super::{Handle, Obj, Primitive};
use crate::class::{Class, ClassTraits, array_of, ensure_initialized, primitive_array};
use crate::metaspace::Meta;
use crate::{JResult, JavaThread, args, heap, jdk, throw};

impl JavaThread {
    /// # Safety
    /// `result` comes straight from the heap's allocator.
    #[inline]
    pub(crate) unsafe fn allocated(&mut self, result: Result<RawRef, AllocError>) -> JResult<Handle> {
        match result {
            // SAFETY: the caller's promise.
            Ok(raw) => Ok(unsafe { Obj::from_bits(raw.0) }.expect("a new object is not null").root(self)),
            Err(error) => Err(self.throw_allocation_failure(error)),
        }
    }
}

/// A zeroed instance. It neither initialises the class nor runs a constructor.
pub fn new_instance(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Handle> {
    let Some(shape) = class.shape().filter(|_| class.is_instance_class()) else {
        throw!(thread, InstantiationError, "{class}");
    };
    // SAFETY: an instance shape, of a class that the caller keeps loaded.
    unsafe {
        let result = thread.mutator().allocate(shape);
        thread.allocated(result)
    }
}

/// An instance that a program asks for without a constructor, through JNI or `Unsafe`.
pub(crate) fn new_unconstructed(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Handle> {
    if jdk::CLASS.is(class) {
        throw!(thread, IllegalAccessException, "{class}");
    } else if class.shape().is_none() || class.is_array() {
        throw!(thread, InstantiationException, "{class}");
    }
    ensure_initialized(thread, class)?;
    new_instance(thread, class)
}

/// A zeroed instance of a small, concrete class, with this identity hash.
pub(crate) fn new_hashed_instance(thread: &mut JavaThread, class: Meta<Class>, hash: u32) -> JResult<Handle> {
    let shape = class.shape().filter(|_| class.is_instance_class()).expect("a concrete class");
    // SAFETY: an instance shape, of a class that the caller keeps loaded.
    unsafe {
        let result = thread.mutator().allocate_with_hash(shape, hash);
        thread.allocated(result)
    }
}

/// A zeroed array of the array class `class`.
pub fn new_array(thread: &mut JavaThread, class: Meta<Class>, length: i32) -> JResult<Handle> {
    let shape = class.shape().filter(|_| class.is_array()).expect("an array class");
    let Ok(length) = u32::try_from(length) else { throw!(thread, NegativeArraySizeException, "{length}") };
    // SAFETY: an array shape, of a class that the caller keeps loaded.
    unsafe {
        let result = thread.mutator().allocate_array(shape, length);
        thread.allocated(result)
    }
}

fn java_length(length: usize) -> i32 {
    length.try_into().unwrap_or(i32::MAX)
}

/// A primitive array with these elements.
pub fn new_array_of<T: Primitive>(thread: &mut JavaThread, values: &[T]) -> JResult<Handle> {
    let array = new_array(thread, primitive_array(T::KIND), java_length(values.len()))?;
    array.get(thread).write_elements(0, values);
    Ok(array)
}

/// An array of `element` with one entry for each item. `make` runs in a scope of its own.
pub fn new_object_array<T, H: Into<Option<Handle>>>(
    thread: &mut JavaThread,
    element: Meta<Class>,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    mut make: impl FnMut(&mut JavaThread, T) -> JResult<H>,
) -> JResult<Handle> {
    let items = items.into_iter();
    let class = array_of(thread, element)?;
    let array = new_array(thread, class, java_length(items.len()))?;
    for (index, item) in items.enumerate() {
        thread.scope(|thread| {
            let value = make(thread, item)?.into();
            array.get(thread).set_element(index, thread.deref(value));
            JResult::Ok(())
        })?;
    }
    Ok(array)
}

/// `multianewarray`: `class` has at least as many dimensions as there are `lengths`.
pub fn new_multi_array(thread: &mut JavaThread, class: Meta<Class>, lengths: &[i32]) -> JResult<Handle> {
    if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
        throw!(thread, NegativeArraySizeException, "{negative}");
    }
    match (lengths, class.component) {
        (&[length, ref inner @ ..], Some(component)) if !inner.is_empty() => {
            new_object_array(thread, component, 0..length, |thread, _| {
                new_multi_array(thread, component, inner)
            })
        }
        _ => new_array(thread, class, lengths[0]),
    }
}

fn is_cloneable(class: &Class) -> bool {
    class.has(ClassTraits::CLONEABLE) && !class.has(ClassTraits::REFERENCE)
}

/// `Object.clone` in the usual case, if the thread's buffer has room. Reaches no safepoint.
#[inline]
pub fn try_clone<'t>(thread: &'t JavaThread, original: Obj<'t>) -> Option<Obj<'t>> {
    let class = original.class();
    if !is_cloneable(&class) || class.has(ClassTraits::FINALIZABLE) {
        return None;
    }
    let length = if class.is_array() { original.length() as u32 } else { 0 };
    // SAFETY: the copy is new, and has the original's shape and length.
    unsafe {
        let copy = thread.mutator_ref().try_allocate(original.shape(), length)?;
        heap().copy_contents(original.raw(), copy);
        Obj::from_bits(copy.0)
    }
}

/// `Object.clone`.
pub fn clone_object(thread: &mut JavaThread, original: Handle) -> JResult<Handle> {
    let class = original.class(thread);
    if !is_cloneable(&class) {
        throw!(thread, CloneNotSupportedException, "{class}");
    }
    let length = class.is_array().then(|| original.get(thread).length() as i32);
    let copy = match length {
        Some(length) => new_array(thread, class, length)?,
        None => new_instance(thread, class)?,
    };
    if let Some(length) = length.filter(|&length| is_too_long(copy.get(thread), length)) {
        return copy_array(thread, original, 0, copy, 0, length).map(|()| copy);
    }
    // SAFETY: the copy is new, and has the original's shape and length.
    unsafe { heap().copy_contents(original.get(thread).raw(), copy.get(thread).raw()) };
    if class.has(ClassTraits::FINALIZABLE) {
        register_finalizer(thread, copy)?;
    }
    Ok(copy)
}

pub fn register_finalizer(thread: &mut JavaThread, object: Handle) -> JResult<()> {
    jdk::FINALIZER_REGISTER.call(thread, args![object]).map(drop)
}
