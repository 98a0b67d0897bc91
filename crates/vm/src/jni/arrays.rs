//! JNI's functions on arrays.
//!
//! A critical section never holds up a collection: a large array never moves, so C works on it in place,
//! and a small one is copied.

use std::ptr::copy_nonoverlapping;

use jni_sys::{JNI_ABORT, JNI_COMMIT};
use tenure_classfile::BasicType;

use super::Out;
use crate::class::{Class, array_of, primitive_array};
use crate::metaspace::Meta;
use crate::object::{Handle, Primitive, new_array};
use crate::{JResult, JavaThread, heap, throw};

/// Memory that C gives back to be freed with `free`.
pub(super) fn allocate_for_c(thread: &mut JavaThread, size: usize) -> JResult<*mut u8> {
    // SAFETY: any size may be asked for.
    let memory = unsafe { libc::malloc(size.max(1)) };
    if memory.is_null() {
        throw!(thread, OutOfMemoryError, "cannot allocate {size} bytes for native code");
    }
    Ok(memory.cast())
}

pub(super) fn new<T: Primitive>(thread: &mut JavaThread, length: i32) -> JResult<Handle> {
    new_array(thread, primitive_array(T::KIND), length)
}

pub(super) fn new_of_objects(
    thread: &mut JavaThread,
    length: i32,
    element: Meta<Class>,
    initial: Option<Handle>,
) -> JResult<Handle> {
    let class = array_of(thread, element)?;
    let array = new_array(thread, class, length)?;
    if initial.is_some() {
        (0..length).try_for_each(|index| set_element(thread, array, index, initial))?;
    }
    Ok(array)
}

fn checked_index(thread: &mut JavaThread, array: Handle, index: i32) -> JResult<usize> {
    let class = array.class(thread);
    if class.element_type() != Some(BasicType::Reference) {
        throw!(thread, IllegalArgumentException, "native code took a {class} for an array of objects");
    }
    let length = array.get(thread).length();
    if index as usize >= length {
        throw!(thread, ArrayIndexOutOfBoundsException, "Index {index} out of bounds for length {length}");
    }
    Ok(index as usize)
}

pub(super) fn element(thread: &mut JavaThread, array: Handle, index: i32) -> JResult<Option<Handle>> {
    let index = checked_index(thread, array, index)?;
    Ok(thread.root(array.get(thread).element(index)))
}

pub(super) fn set_element(
    thread: &mut JavaThread,
    array: Handle,
    index: i32,
    value: Option<Handle>,
) -> JResult<()> {
    let index = checked_index(thread, array, index)?;
    if let Some(value) = value.filter(|value| !array.get(thread).accepts(Some(value.get(thread)))) {
        let (class, array) = (value.class(thread), array.class(thread).source_name());
        let place = array.replacen("[]", &format!("[{index}]"), 1);
        throw!(thread, ArrayStoreException, "type mismatch: can not store {class} to {place}");
    }
    array.get(thread).set_element(index, thread.deref(value));
    Ok(())
}

/// A primitive array's contents. The address is stale after the next safepoint, unless the array is pinned.
struct Contents {
    start: *mut u8,
    length: usize,
    element_size: usize,
}

impl Contents {
    #[inline]
    fn of(thread: &mut JavaThread, array: Handle) -> JResult<Self> {
        let class = array.class(thread);
        let Some(kind) = class.element_type().filter(|&kind| kind != BasicType::Reference) else {
            throw!(thread, IllegalArgumentException, "native code took a {class} for a primitive array");
        };
        let array = array.get(thread);
        Ok(Self { start: array.elements_address(), length: array.length(), element_size: kind.size() })
    }

    #[inline]
    fn region(thread: &mut JavaThread, array: Handle, start: i32, count: i32) -> JResult<Self> {
        let whole = Self::of(thread, array)?;
        if count < 0 {
            throw!(thread, ArrayIndexOutOfBoundsException, "Length {count} is negative");
        } else if start < 0 || start as usize + count as usize > whole.length {
            let (end, length) = (i64::from(start) + i64::from(count), whole.length);
            throw!(
                thread,
                ArrayIndexOutOfBoundsException,
                "Array region {start}..{end} out of bounds for length {length}"
            );
        }
        let start = whole.start.wrapping_add(start as usize * whole.element_size);
        Ok(Self { start, length: count as usize, ..whole })
    }

    fn size(&self) -> usize {
        self.length * self.element_size
    }
}

pub(super) fn read_region(
    thread: &mut JavaThread,
    array: Handle,
    start: i32,
    count: i32,
    target: *mut u8,
) -> JResult<()> {
    let region = Contents::region(thread, array, start, count)?;
    // SAFETY: the region lies in the array, and C passes room for it.
    unsafe { std::ptr::copy(region.start, target, region.size()) };
    Ok(())
}

pub(super) fn write_region(
    thread: &mut JavaThread,
    array: Handle,
    start: i32,
    count: i32,
    source: *const u8,
) -> JResult<()> {
    let region = Contents::region(thread, array, start, count)?;
    // SAFETY: the region lies in the array, and C passes values for it.
    unsafe { std::ptr::copy(source, region.start, region.size()) };
    Ok(())
}

/// Makes `count` copies of the contents, one after the other.
fn copies(thread: &mut JavaThread, contents: &Contents, count: usize) -> JResult<*mut u8> {
    let memory = allocate_for_c(thread, count * contents.size())?;
    for index in 0..count {
        // SAFETY: just allocated for this, without a safepoint.
        unsafe { copy_nonoverlapping(contents.start, memory.add(index * contents.size()), contents.size()) };
    }
    Ok(memory)
}

pub(super) fn copy_elements(thread: &mut JavaThread, array: Handle, is_copy: Out<bool>) -> JResult<*mut u8> {
    is_copy.set(true);
    let contents = Contents::of(thread, array)?;
    copies(thread, &contents, 1)
}

pub(super) fn release_elements(
    thread: &mut JavaThread,
    array: Handle,
    copy: *mut u8,
    mode: i32,
) -> JResult<()> {
    let contents = Contents::of(thread, array)?;
    // SAFETY: C gives back what `copy_elements` made for this array.
    unsafe {
        if mode != JNI_ABORT {
            copy_nonoverlapping(copy, contents.start, contents.size());
        }
        if mode != JNI_COMMIT {
            libc::free(copy.cast());
        }
    }
    Ok(())
}

/// The second copy lets [`leave_critical`] tell what C changed.
pub(super) fn enter_critical(thread: &mut JavaThread, array: Handle, is_copy: Out<bool>) -> JResult<*mut u8> {
    let contents = Contents::of(thread, array)?;
    let is_pinned = heap().is_pinned(array.get(thread).raw());
    is_copy.set(!is_pinned);
    if is_pinned { Ok(contents.start) } else { copies(thread, &contents, 2) }
}

/// Code that is used to working in place passes any mode, and counts on other threads' writes to the
/// rest of the array. So exactly the changed bytes go back, whatever the mode.
pub(super) fn leave_critical(
    thread: &mut JavaThread,
    array: Handle,
    copy: *mut u8,
    mode: i32,
) -> JResult<()> {
    const CHUNK: usize = 256;
    let contents = Contents::of(thread, array)?;
    if copy == contents.start {
        return Ok(());
    }
    // SAFETY: C gives back what `enter_critical` made for this array.
    let both = unsafe { std::slice::from_raw_parts_mut(copy, 2 * contents.size()) };
    let (changed, original) = both.split_at_mut(contents.size());
    for (chunk, (new, old)) in changed.chunks(CHUNK).zip(original.chunks_mut(CHUNK)).enumerate() {
        if new != old {
            // SAFETY: the copy is as long as the array.
            unsafe { write_changes(new, old, contents.start.add(chunk * CHUNK)) };
            old.copy_from_slice(new);
        }
    }
    if mode != JNI_COMMIT {
        // SAFETY: as above.
        unsafe { libc::free(copy.cast()) };
    }
    Ok(())
}

/// Writes to `target` the bytes of `new` that differ from `old`, and no others.
///
/// # Safety
/// `target` is as long as the two, and aligned to eight bytes.
unsafe fn write_changes(new: &[u8], old: &[u8], target: *mut u8) {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
    let ((new_words, new_rest), (old_words, old_rest)) = (new.as_chunks::<8>(), old.as_chunks::<8>());
    // SAFETY: the caller's promise.
    let write_byte = |index: usize| unsafe { target.add(index).write_volatile(new[index]) };
    for (start, (&new, &old)) in (0..).step_by(8).zip(new_words.iter().zip(old_words)) {
        let difference = u64::from_le_bytes(new) ^ u64::from_le_bytes(old);
        // The top bit of each byte that differs.
        let mut changed = (((difference & LOW_BITS) + LOW_BITS) | difference) & !LOW_BITS;
        if changed == !LOW_BITS {
            // SAFETY: the caller's promise.
            unsafe { target.add(start).cast::<u64>().write_volatile(u64::from_ne_bytes(new)) };
            continue;
        }
        while changed != 0 {
            write_byte(start + changed.trailing_zeros() as usize / 8);
            changed &= changed - 1;
        }
    }
    let rest = (new_words.len() * 8..).zip(new_rest.iter().zip(old_rest));
    rest.filter(|(_, (new, old))| new != old).for_each(|(index, _)| write_byte(index));
}

#[cfg(test)]
mod tests {
    use super::write_changes;

    #[test]
    fn only_changed_bytes_are_written_back() {
        const OTHERS: u8 = 0xaa;
        for mask in 0..1_u32 << 11 {
            let new: Vec<u8> =
                (0..11).map(|index| (mask >> index & 1) as u8 * [1, 0x80, 0xff][index % 3]).collect();
            let mut target = [u64::from_ne_bytes([OTHERS; 8]); 2];
            // SAFETY: the target is aligned, and long enough.
            unsafe { write_changes(&new, &[0; 11], target.as_mut_ptr().cast()) };
            let expected = new.iter().map(|&byte| if byte == 0 { OTHERS } else { byte });
            assert!(target.iter().flat_map(|word| word.to_ne_bytes()).eq(expected.chain([OTHERS; 5])));
        }
    }
}
