//! The class library's loops over strings and arrays, in forms that use vector instructions. The C library's
//! `memcmp` and `memchr` choose theirs for the processor.

use tenure_heap::raw::{RawRef, header};

use super::Passed;

/// The Java method would throw, so the interpreter must run it.
pub const REFUSED: i32 = i32::MIN;

/// An array's elements. Other threads may change them meanwhile, which gives some mix of values, as in Java.
///
/// # Safety
/// The array holds `T`s.
unsafe fn elements<'a, T>(array: Passed) -> &'a mut [T] {
    let array = array.get();
    // SAFETY: the caller's promise; and no safepoint comes before the slice is dropped.
    unsafe {
        std::slice::from_raw_parts_mut(array.address().add(header::ELEMENTS_OFFSET).cast(), array.length())
    }
}

fn bytes<'a>(array: Passed) -> &'a mut [u8] {
    // SAFETY: each function's descriptor declares this argument a `byte[]`.
    unsafe { elements(array) }
}

fn chars<'a>(array: Passed) -> &'a mut [u16] {
    // SAFETY: each function's descriptor declares this argument a `char[]`.
    unsafe { elements(array) }
}

fn part<T>(all: &mut [T], start: i32, count: i32) -> Option<&mut [T]> {
    all.get_mut(usize::try_from(start).ok()?..)?.get_mut(..usize::try_from(count).ok()?)
}

/// The index of the first byte that differs, within the shorter slice.
#[inline]
fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    let length = a.len().min(b.len());
    let ((a_blocks, a_rest), (b_blocks, b_rest)) =
        (a[..length].as_chunks::<8>(), b[..length].as_chunks::<8>());
    for (index, (&x, &y)) in a_blocks.iter().zip(b_blocks).enumerate() {
        let difference = u64::from_le_bytes(x) ^ u64::from_le_bytes(y);
        if difference != 0 {
            return Some(8 * index + difference.trailing_zeros() as usize / 8);
        }
    }
    a_rest.iter().zip(b_rest).position(|(x, y)| x != y).map(|index| 8 * a_blocks.len() + index)
}

pub extern "C" fn equals(a: Passed, b: Passed) -> i32 {
    (a.0 == b.0 || bytes(a) == bytes(b)).into()
}

pub extern "C" fn compare(a: Passed, b: Passed) -> i32 {
    if a.0 == b.0 {
        return 0;
    }
    let (a, b) = (bytes(a), bytes(b));
    first_difference(a, b)
        .map_or(a.len() as i32 - b.len() as i32, |index| i32::from(a[index]) - i32::from(b[index]))
}

pub extern "C" fn hash(text: Passed) -> i32 {
    const POWERS: [u32; 8] =
        [31u32.wrapping_pow(7), 31u32.pow(6), 31u32.pow(5), 31u32.pow(4), 31u32.pow(3), 31 * 31, 31, 1];
    let (blocks, rest) = bytes(text).as_chunks::<8>();
    let hash = blocks.iter().fold(0u32, |hash, block| {
        let terms = block.iter().zip(POWERS).map(|(&byte, power)| power.wrapping_mul(byte.into()));
        terms.fold(0, u32::wrapping_add).wrapping_add(hash.wrapping_mul(31u32.wrapping_pow(8)))
    });
    rest.iter().fold(hash, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte.into())) as i32
}

pub extern "C" fn index_of_byte(text: Passed, wanted: i32, from: i32, end: i32) -> i32 {
    let Some(text) = part(bytes(text), from, end.wrapping_sub(from)) else { return REFUSED };
    // SAFETY: the range is the slice's.
    let found = unsafe { libc::memchr(text.as_ptr().cast(), wanted & 0xff, text.len()) };
    if found.is_null() { -1 } else { from + (found.addr() - text.as_ptr().addr()) as i32 }
}

pub extern "C" fn has_negatives(text: Passed, start: i32, count: i32) -> i32 {
    part(bytes(text), start, count).map_or(REFUSED, |text| (!text.is_ascii()).into())
}

pub extern "C" fn inflate(from: Passed, from_start: i32, to: Passed, to_start: i32, count: i32) -> i32 {
    let (Some(from), Some(to)) = (part(bytes(from), from_start, count), part(chars(to), to_start, count))
    else {
        return REFUSED;
    };
    to.iter_mut().zip(from).for_each(|(to, from)| *to = (*from).into());
    0
}

/// Copies up to the first character beyond Latin-1. Gives the count if there is none, else zero.
pub extern "C" fn compress(from: Passed, from_start: i32, to: Passed, to_start: i32, count: i32) -> i32 {
    let (Some(from), Some(to)) = (part(chars(from), from_start, count), part(bytes(to), to_start, count))
    else {
        return REFUSED;
    };
    let fits = from.iter().fold(0, |all, &unit| all | unit) <= 0xff;
    let end = if fits { from.len() } else { from.iter().position(|&unit| unit > 0xff).unwrap_or(0) };
    to.iter_mut().zip(&from[..end]).for_each(|(to, &from)| *to = from as u8);
    if fits { count } else { 0 }
}

/// `ArraysSupport.vectorizedMismatch`. It leaves no tail for its caller to check.
///
/// # Safety
/// As for `Unsafe`: each object and offset names `count` elements.
pub unsafe extern "C" fn mismatch(
    a: RawRef,
    a_offset: usize,
    b: RawRef,
    b_offset: usize,
    count: i32,
    shift: u32,
) -> i32 {
    let side = |object: RawRef, offset: usize| {
        let start = ((object.0 as usize) << RawRef::SHIFT).wrapping_add(offset);
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(start as *const u8, (count as usize) << shift) }
    };
    let difference = if count > 0 { first_difference(side(a, a_offset), side(b, b_offset)) } else { None };
    difference.map_or(!0, |index| (index >> shift) as i32)
}
