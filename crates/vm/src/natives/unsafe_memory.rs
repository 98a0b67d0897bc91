//! `Unsafe`'s loads, stores and atomics, in the heap and outside it.
//!
//! Nothing here is checked: each function relies on the contract of `Unsafe`, that the object and the
//! offset, or the address, name memory of the right type.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst, fence};

use super::Native;
use super::bus_error::guard;
use crate::object::{Handle, Obj, Primitive};
use crate::{JResult, JavaThread, heap, native};

macro_rules! natives {
    ($($name:literal $letter:literal $type:ty),*; $($other:literal $descriptor:literal $function:expr),* $(,)?) => {
        pub(super) const NATIVES: &[Native] = &[
            $(
                native!(UNSAFE, concat!("get", $name), concat!("(Ljava/lang/Object;J)", $letter), get::<$type>),
                native!(UNSAFE, concat!("get", $name, "Volatile"), concat!("(Ljava/lang/Object;J)", $letter), get::<$type>),
                native!(UNSAFE, concat!("put", $name), concat!("(Ljava/lang/Object;J", $letter, ")V"), put::<$type, false>),
                native!(UNSAFE, concat!("put", $name, "Volatile"), concat!("(Ljava/lang/Object;J", $letter, ")V"), put::<$type, true>),
            )*
            $(native!(UNSAFE, $other, $descriptor, $function),)*
        ];
    };
}

pub(super) const UNSAFE: &str = "jdk/internal/misc/Unsafe";

natives! {
    "Byte" "B" i8, "Short" "S" i16, "Char" "C" u16,
    "Int" "I" i32, "Long" "J" i64, "Float" "F" f32, "Double" "D" f64;
    "getBoolean" "(Ljava/lang/Object;J)Z" get_boolean,
    "getBooleanVolatile" "(Ljava/lang/Object;J)Z" get_boolean,
    "putBoolean" "(Ljava/lang/Object;JZ)V" put::<bool, false>,
    "putBooleanVolatile" "(Ljava/lang/Object;JZ)V" put::<bool, true>,
    "getReference" "(Ljava/lang/Object;J)Ljava/lang/Object;" get_reference,
    "getReferenceVolatile" "(Ljava/lang/Object;J)Ljava/lang/Object;" get_reference,
    "putReference" "(Ljava/lang/Object;JLjava/lang/Object;)V" put_reference::<false>,
    "putReferenceVolatile" "(Ljava/lang/Object;JLjava/lang/Object;)V" put_reference::<true>,
    "compareAndSetInt" "(Ljava/lang/Object;JII)Z" compare_and_set::<i32>,
    "compareAndSetLong" "(Ljava/lang/Object;JJJ)Z" compare_and_set::<i64>,
    "compareAndExchangeInt" "(Ljava/lang/Object;JII)I" compare_and_exchange::<i32>,
    "compareAndExchangeLong" "(Ljava/lang/Object;JJJ)J" compare_and_exchange::<i64>,
    "compareAndSetReference" "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Z" compare_and_set_reference,
    "compareAndExchangeReference" "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;"
        compare_and_exchange_reference,
    "loadFence" "()V" full_fence,
    "storeFence" "()V" full_fence,
    "fullFence" "()V" full_fence,
    "allocateMemory0" "(J)J" allocate,
    "reallocateMemory0" "(JJ)J" reallocate,
    "freeMemory0" "(J)V" free,
    "setMemory0" "(Ljava/lang/Object;JJB)V" fill,
    "copyMemory0" "(Ljava/lang/Object;JLjava/lang/Object;JJ)V" copy,
    "copySwapMemory0" "(Ljava/lang/Object;JLjava/lang/Object;JJJ)V" copy_swapped,
}

/// The machine moves an aligned one at once, and orders it as acquire or release.
#[repr(C, packed)]
struct Unaligned<T>(T);

/// Stale after a safepoint.
#[inline]
fn address(thread: &JavaThread, base: Option<Handle>, offset: i64) -> *mut u8 {
    thread.deref(base).map_or(std::ptr::null_mut(), Obj::address).wrapping_offset(offset as isize)
}

fn get<T: Primitive>(
    thread: &mut JavaThread,
    _this: Handle,
    base: Option<Handle>,
    offset: i64,
) -> JResult<T> {
    let place = address(thread, base, offset).cast::<Unaligned<T>>();
    // SAFETY: the contract of `Unsafe`.
    guard(thread, base.is_none(), || unsafe { place.read_volatile() }.0)
}

/// Any byte may lie there, and not every byte is a `bool`.
fn get_boolean(thread: &mut JavaThread, this: Handle, base: Option<Handle>, offset: i64) -> JResult<bool> {
    get::<i8>(thread, this, base, offset).map(|byte| byte != 0)
}

fn put<T: Primitive, const VOLATILE: bool>(
    thread: &mut JavaThread,
    _this: Handle,
    base: Option<Handle>,
    offset: i64,
    value: T,
) -> JResult<()> {
    let place = address(thread, base, offset).cast::<Unaligned<T>>();
    // SAFETY: the contract of `Unsafe`.
    guard(thread, base.is_none(), || unsafe { place.write_volatile(Unaligned(value)) })?;
    if VOLATILE {
        fence(SeqCst);
    }
    Ok(())
}

fn compare_and_exchange<T: Primitive>(
    thread: &mut JavaThread,
    _this: Handle,
    base: Option<Handle>,
    offset: i64,
    expected: T,
    value: T,
) -> JResult<T> {
    let (place, expected, value) =
        (address(thread, base, offset), expected.to_register(), value.to_register());
    // SAFETY: the contract of `Unsafe`, which asks for alignment here.
    let found = guard(thread, base.is_none(), || unsafe {
        match size_of::<T>() {
            4 => AtomicU32::from_ptr(place.cast())
                .compare_exchange(expected as u32, value as u32, SeqCst, SeqCst)
                .map(u64::from)
                .map_err(u64::from),
            _ => AtomicU64::from_ptr(place.cast()).compare_exchange(expected, value, SeqCst, SeqCst),
        }
    })?;
    Ok(T::from_register(found.unwrap_or_else(|found| found)))
}

fn compare_and_set<T: Primitive + Eq>(
    thread: &mut JavaThread,
    this: Handle,
    base: Option<Handle>,
    offset: i64,
    expected: T,
    value: T,
) -> JResult<bool> {
    compare_and_exchange(thread, this, base, offset, expected, value).map(|found| found == expected)
}

fn get_reference(
    thread: &mut JavaThread,
    _this: Handle,
    base: Handle,
    offset: i64,
) -> JResult<Option<Handle>> {
    // SAFETY: the contract of `Unsafe`.
    Ok(thread.root(unsafe { base.get(thread).load_ref(offset as usize) }))
}

fn put_reference<const VOLATILE: bool>(
    thread: &mut JavaThread,
    _this: Handle,
    base: Handle,
    offset: i64,
    value: Option<Handle>,
) -> JResult<()> {
    // SAFETY: the contract of `Unsafe`.
    unsafe { base.get(thread).store_ref(offset as usize, thread.deref(value)) };
    if VOLATILE {
        fence(SeqCst);
    }
    Ok(())
}

fn exchange_reference(
    thread: &JavaThread,
    base: Handle,
    offset: i64,
    values: [Option<Handle>; 2],
) -> Option<Obj<'_>> {
    let [expected, value] = values.map(|handle| Obj::raw_or_null(thread.deref(handle)));
    // SAFETY: the contract of `Unsafe`.
    unsafe {
        Obj::from_bits(heap().compare_exchange(base.get(thread).raw(), offset as usize, expected, value).0)
    }
}

fn compare_and_exchange_reference(
    thread: &mut JavaThread,
    _this: Handle,
    base: Handle,
    offset: i64,
    expected: Option<Handle>,
    value: Option<Handle>,
) -> JResult<Option<Handle>> {
    Ok(thread.root(exchange_reference(thread, base, offset, [expected, value])))
}

fn compare_and_set_reference(
    thread: &mut JavaThread,
    _this: Handle,
    base: Handle,
    offset: i64,
    expected: Option<Handle>,
    value: Option<Handle>,
) -> JResult<bool> {
    Ok(exchange_reference(thread, base, offset, [expected, value]) == thread.deref(expected))
}

fn full_fence(_thread: &mut JavaThread, _this: Handle) -> JResult<()> {
    fence(SeqCst);
    Ok(())
}

fn allocate(thread: &mut JavaThread, this: Handle, size: i64) -> JResult<i64> {
    reallocate(thread, this, 0, size)
}

fn reallocate(_thread: &mut JavaThread, _this: Handle, block: i64, size: i64) -> JResult<i64> {
    // SAFETY: the contract of `Unsafe`: the block is null, or came from here.
    Ok(unsafe { libc::realloc(block as *mut libc::c_void, size as usize) } as i64)
}

fn free(_thread: &mut JavaThread, _this: Handle, block: i64) -> JResult<()> {
    // SAFETY: the contract of `Unsafe`: the block came from here.
    unsafe { libc::free(block as *mut libc::c_void) };
    Ok(())
}

fn fill(
    thread: &mut JavaThread,
    _this: Handle,
    base: Option<Handle>,
    offset: i64,
    size: i64,
    value: i8,
) -> JResult<()> {
    let start = address(thread, base, offset);
    // SAFETY: the contract of `Unsafe`.
    guard(thread, base.is_none(), || unsafe { start.write_bytes(value as u8, size as usize) })
}

fn copy(
    thread: &mut JavaThread,
    _this: Handle,
    from: Option<Handle>,
    from_offset: i64,
    to: Option<Handle>,
    to_offset: i64,
    size: i64,
) -> JResult<()> {
    let (source, target) = (address(thread, from, from_offset), address(thread, to, to_offset));
    // SAFETY: the contract of `Unsafe`.
    guard(thread, from.is_none() || to.is_none(), || unsafe { std::ptr::copy(source, target, size as usize) })
}

#[expect(clippy::too_many_arguments, reason = "the signature is the class library's")]
fn copy_swapped(
    thread: &mut JavaThread,
    this: Handle,
    from: Option<Handle>,
    from_offset: i64,
    to: Option<Handle>,
    to_offset: i64,
    size: i64,
    element_size: i64,
) -> JResult<()> {
    copy(thread, this, from, from_offset, to, to_offset, size)?;
    // SAFETY: the contract of `Unsafe`; these are the bytes just written.
    let bytes = unsafe { std::slice::from_raw_parts_mut(address(thread, to, to_offset), size as usize) };
    match element_size {
        2 => bytes.as_chunks_mut::<2>().0.iter_mut().for_each(|element| element.reverse()),
        4 => bytes.as_chunks_mut::<4>().0.iter_mut().for_each(|element| element.reverse()),
        _ => bytes.as_chunks_mut::<8>().0.iter_mut().for_each(|element| element.reverse()),
    }
    Ok(())
}
