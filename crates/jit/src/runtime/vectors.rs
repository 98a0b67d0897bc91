//! The class library's loops over strings and arrays, in forms that use vector instructions.

use std::ops::Range;

use tenure_heap::raw::{RawRef, header};
use tenure_vm::object::{Obj, Primitive};

use super::Passed;

/// The Java method would throw, so the interpreter must run it.
pub const REFUSED: i32 = i32::MIN;

/// An array's elements. Other threads may change them meanwhile, which gives some mix of values, as in Java.
/// The result may be used until the next safepoint.
pub(super) fn elements<T>(array: Passed) -> *mut [T] {
    let array = array.get();
    std::ptr::slice_from_raw_parts_mut(
        array.address().wrapping_add(header::ELEMENTS_OFFSET).cast(),
        array.length(),
    )
}

fn bytes<'a>(array: Passed) -> &'a [u8] {
    // SAFETY: each function's descriptor declares this argument a `byte[]`.
    unsafe { &*elements(array) }
}

fn span(start: i32, count: i32) -> Option<Range<usize>> {
    let start = usize::try_from(start).ok()?;
    Some(start..start + usize::try_from(count).ok()?)
}

/// Part of an array that the calling function's descriptor declares to hold `T`s.
pub(super) fn input<'a, T>(array: Passed, start: i32, count: i32) -> Option<&'a [T]> {
    // SAFETY: the type is as declared, and a leaf reaches no safepoint.
    unsafe { &*elements(array) }.get(span(start, count)?)
}

/// As [`input`], for an array that the function is not reading meanwhile.
pub(super) fn output<'a, T>(array: Passed, start: i32, count: i32) -> Option<&'a mut [T]> {
    // SAFETY: as in `input`, and no other slice of the array is in use.
    unsafe { &mut *elements(array) }.get_mut(span(start, count)?)
}

/// The index of the first byte that differs, within the shorter slice.
#[inline]
fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    const STRIDE: usize = 256;
    // Long equal stretches are skipped by `memcmp`, which has the widest instructions.
    let same = STRIDE
        * a.as_chunks::<STRIDE>().0.iter().zip(b.as_chunks::<STRIDE>().0).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[same..], &b[same..]);
    let length = a.len().min(b.len());
    let ((a_blocks, a_rest), (b_blocks, b_rest)) =
        (a[..length].as_chunks::<8>(), b[..length].as_chunks::<8>());
    for (index, (&x, &y)) in a_blocks.iter().zip(b_blocks).enumerate() {
        let difference = u64::from_le_bytes(x) ^ u64::from_le_bytes(y);
        if difference != 0 {
            return Some(same + 8 * index + difference.trailing_zeros() as usize / 8);
        }
    }
    a_rest.iter().zip(b_rest).position(|(x, y)| x != y).map(|index| same + 8 * a_blocks.len() + index)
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

/// Java's polynomial hash of an array, from `seed`; zero for null.
#[inline(always)]
fn polynomial<T: Copy + Into<i32>>(array: Option<Obj<'_>>, seed: i32) -> i32 {
    const LANES: usize = 32;
    // SAFETY: `hasher` chooses `T` by the array's declared type.
    let Some(values) = array.map(|array| unsafe { &*elements::<T>(Passed(array.bits())) }) else { return 0 };
    let step = |hash: i32, value: i32| hash.wrapping_mul(31).wrapping_add(value);
    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut hash = seed;
    if !blocks.is_empty() {
        // Each lane hashes every 32nd element. The last one carries the seed.
        let mut lanes = [0; LANES];
        lanes[LANES - 1] = seed;
        for block in blocks {
            for (lane, &value) in lanes.iter_mut().zip(block) {
                *lane = lane.wrapping_mul(31i32.wrapping_pow(LANES as u32)).wrapping_add(value.into());
            }
        }
        hash = lanes.into_iter().fold(0, step);
    }
    rest.iter().map(|&value| value.into()).fold(hash, step)
}

/// The hash function for arrays with this descriptor letter; any other letter stands for Latin-1 text.
pub fn hasher(letter: u8) -> *const () {
    fn best<T: Copy + Into<i32>>() -> *const () {
        extern "C" fn plain<T: Copy + Into<i32>>(array: Option<Obj<'_>>, seed: i32) -> i32 {
            polynomial::<T>(array, seed)
        }
        #[target_feature(enable = "avx2")]
        extern "C" fn wide<T: Copy + Into<i32>>(array: Option<Obj<'_>>, seed: i32) -> i32 {
            polynomial::<T>(array, seed)
        }
        if is_x86_feature_detected!("avx2") { wide::<T> as _ } else { plain::<T> as _ }
    }
    match letter {
        b'B' => best::<i8>(),
        b'C' => best::<u16>(),
        b'I' => best::<i32>(),
        _ => best::<u8>(),
    }
}

/// `Arrays.fill` for integer arrays with this descriptor letter.
pub fn filler(letter: u8) -> *const () {
    extern "C" fn fill<T: Primitive>(array: Passed, from: i32, to: i32, value: u64) -> i32 {
        let Some(range) = output::<T>(array, from, to.saturating_sub(from)) else {
            return REFUSED;
        };
        range.fill(T::from_register(value));
        0
    }
    match letter {
        b'B' => fill::<i8> as _,
        b'C' | b'S' => fill::<u16> as _,
        b'I' => fill::<i32> as _,
        _ => fill::<i64> as _,
    }
}

/// `System.arraycopy` between arrays that are known to hold one primitive type, of the size of `T`.
pub extern "C" fn copy<T>(from: Passed, from_start: i32, to: Passed, to_start: i32, count: i32) -> i32 {
    let start_of = |array: Passed, start: i32| {
        let fits = (start | count) >= 0 && start as usize + count as usize <= array.get().length();
        fits.then(|| {
            array
                .get()
                .address()
                .wrapping_add(header::ELEMENTS_OFFSET)
                .cast::<T>()
                .wrapping_add(start as usize)
        })
    };
    let (Some(from), Some(to)) = (start_of(from, from_start), start_of(to, to_start)) else { return REFUSED };
    // SAFETY: both ranges were checked, and may overlap.
    unsafe { from.copy_to(to, count as usize) };
    0
}

pub extern "C" fn index_of(
    text: Passed,
    text_length: i32,
    wanted: Passed,
    wanted_length: i32,
    from: i32,
) -> i32 {
    let Some(wanted) = input::<u8>(wanted, 0, wanted_length).filter(|wanted| !wanted.is_empty()) else {
        return REFUSED;
    };
    let Some(text) = input::<u8>(text, from, text_length.saturating_sub(from)) else { return REFUSED };
    memchr::memmem::find(text, wanted).map_or(-1, |found| from + found as i32)
}

pub extern "C" fn inflate_to_bytes(
    from: Passed,
    from_start: i32,
    to: Passed,
    to_start: i32,
    count: i32,
) -> i32 {
    let (Some(from), Some(to)) = (
        input::<u8>(from, from_start, count),
        output::<u8>(to, to_start.saturating_mul(2), count.saturating_mul(2)),
    ) else {
        return REFUSED;
    };
    to.as_chunks_mut().0.iter_mut().zip(from).for_each(|(to, from)| *to = u16::from(*from).to_ne_bytes());
    0
}

/// Copies characters as bytes up to the first above `limit`, which is one less than a power of two.
#[inline]
fn narrow(from: &[u16], to: &mut [u8], limit: u16) -> usize {
    let fits = |units: &[u16]| units.iter().fold(0, |all, &unit| all | unit) <= limit;
    let whole = 32 * from.as_chunks::<32>().0.iter().take_while(|block| fits(*block)).count();
    let end = whole + from[whole..].iter().take_while(|&&unit| unit <= limit).count();
    to.iter_mut().zip(&from[..end]).for_each(|(to, &from)| *to = from as u8);
    end
}

pub extern "C" fn encode_ascii(from: Passed, from_start: i32, to: Passed, to_start: i32, count: i32) -> i32 {
    let (Some(from), Some(to)) = (input::<u16>(from, from_start, count), output::<u8>(to, to_start, count))
    else {
        return REFUSED;
    };
    narrow(from, to, 0x7f) as i32
}

pub extern "C" fn index_of_byte(text: Passed, wanted: i32, from: i32, end: i32) -> i32 {
    let Some(text) = input::<u8>(text, from, end.wrapping_sub(from)) else { return REFUSED };
    memchr::memchr(wanted as u8, text).map_or(-1, |found| from + found as i32)
}

pub extern "C" fn has_negatives(text: Passed, start: i32, count: i32) -> i32 {
    input::<u8>(text, start, count).map_or(REFUSED, |text| (!text.is_ascii()).into())
}

pub extern "C" fn inflate(from: Passed, from_start: i32, to: Passed, to_start: i32, count: i32) -> i32 {
    let (Some(from), Some(to)) = (input::<u8>(from, from_start, count), output::<u16>(to, to_start, count))
    else {
        return REFUSED;
    };
    to.iter_mut().zip(from).for_each(|(to, from)| *to = (*from).into());
    0
}

/// Copies up to the first character beyond Latin-1. Gives the count if there is none, else zero.
pub extern "C" fn compress(from: Passed, from_start: i32, to: Passed, to_start: i32, count: i32) -> i32 {
    let (Some(from), Some(to)) = (input::<u16>(from, from_start, count), output::<u8>(to, to_start, count))
    else {
        return REFUSED;
    };
    if narrow(from, to, 0xff) == from.len() { count } else { 0 }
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
