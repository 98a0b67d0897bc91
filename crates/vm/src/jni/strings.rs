//! JNI's functions on strings. C always gets a copy, since most strings are stored as Latin-1.

use std::ffi::c_void;

use super::arrays::allocate_for_c;
use super::references::CReference;
use super::{CText, Out};
use crate::object::{Handle, Obj, string_from_modified_utf8, string_from_utf16};
use crate::{JResult, JavaThread, jdk, throw};

pub(super) fn from_units(thread: &mut JavaThread, units: *const u16, length: i32) -> JResult<Handle> {
    // SAFETY: C passes this many units.
    let units = if length > 0 { unsafe { std::slice::from_raw_parts(units, length as usize) } } else { &[] };
    string_from_utf16(thread, units)
}

pub(super) fn from_utf8(thread: &mut JavaThread, text: Option<CText>) -> JResult<Option<Handle>> {
    text.map(|text| string_from_modified_utf8(thread, text)).transpose()
}

fn checked(thread: &mut JavaThread, string: Handle) -> JResult<Obj<'_>> {
    let class = string.class(thread);
    if !jdk::STRING.is(class) {
        throw!(thread, IllegalArgumentException, "native code took a {class} for a string");
    }
    Ok(string.get(thread))
}

pub(super) fn length(thread: &mut JavaThread, string: Handle) -> JResult<i32> {
    Ok(checked(thread, string)?.string_units().len() as i32)
}

pub(super) fn utf8_length(thread: &mut JavaThread, string: Handle) -> JResult<i32> {
    Ok(checked(thread, string)?.string_modified_utf8().len().try_into().unwrap_or(i32::MAX))
}

/// # Safety
/// `target` has room for the values.
unsafe fn write_all<T>(target: *mut T, values: impl Iterator<Item = T>) {
    // SAFETY: the caller's promise.
    values.enumerate().for_each(|(index, value)| unsafe { target.add(index).write(value) });
}

pub(super) fn copy_units(thread: &mut JavaThread, string: Handle, is_copy: Out<bool>) -> JResult<*mut u16> {
    let count = length(thread, string)? as usize + 1;
    let copy = allocate_for_c(thread, count * size_of::<u16>())?.cast();
    // SAFETY: just allocated for the units and a terminator.
    unsafe { write_all(copy, string.get(thread).string_units().chain([0])) };
    is_copy.set(true);
    Ok(copy)
}

pub(super) fn copy_utf8(thread: &mut JavaThread, string: Handle, is_copy: Out<bool>) -> JResult<*mut u8> {
    let text = checked(thread, string)?.string_modified_utf8();
    let copy = allocate_for_c(thread, text.len() + 1)?;
    // SAFETY: just allocated for the text and a terminator.
    unsafe { write_all(copy, text.into_iter().chain([0])) };
    is_copy.set(true);
    Ok(copy)
}

pub(super) fn release(_: &mut JavaThread, _string: CReference, copy: *mut c_void) -> JResult<()> {
    // SAFETY: C gives back a copy that was made here, or null.
    unsafe { libc::free(copy) };
    Ok(())
}

fn region(
    thread: &mut JavaThread,
    string: Handle,
    start: i32,
    count: i32,
) -> JResult<impl Iterator<Item = u16>> {
    if start < 0 || count < 0 || start > length(thread, string)? - count {
        throw!(thread, StringIndexOutOfBoundsException);
    }
    Ok(string.get(thread).string_units().skip(start as usize).take(count as usize))
}

pub(super) fn read_units(
    thread: &mut JavaThread,
    string: Handle,
    start: i32,
    count: i32,
    target: *mut u16,
) -> JResult<()> {
    let units = region(thread, string, start, count)?;
    // SAFETY: C passes room for `count` units.
    unsafe { write_all(target, units) };
    Ok(())
}

pub(super) fn read_utf8(
    thread: &mut JavaThread,
    string: Handle,
    start: i32,
    count: i32,
    target: *mut u8,
) -> JResult<()> {
    let text = Obj::encode_modified_utf8(region(thread, string, start, count)?);
    if !target.is_null() {
        // SAFETY: C passes room for the text. The JDK's own code counts on a terminator after it.
        unsafe { write_all(target, text.into_iter().chain([0])) };
    }
    Ok(())
}
