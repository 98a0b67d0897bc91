//! The steps that the fast paths are made of. None reaches a safepoint.

use std::sync::atomic::Ordering::Relaxed;

use tenure_classfile::BasicType;
use tenure_heap::raw::header::LENGTH_OFFSET;
use tenure_heap::raw::{RawRef, Slot};

use crate::class::{Class, Method, NoTarget};
use crate::code::cell::{Cell, INLINE_ARGUMENTS, Op, Site, saturating_count};
use crate::metaspace::Meta;
use crate::object::Obj;
use crate::stack::{Frame, FramePointer};
use crate::{heap, link};

/// What a type test leaves in [`Site::target`].
const FAILED: u32 = 1;
const PASSED: u32 = 2;

/// A result as a register holds it. An `int` is zero-extended, so that one load serves for references too.
pub trait Register {
    fn bits(self) -> u64;
}

macro_rules! registers {
    ($($type:ty: |$value:ident| $bits:expr),*) => {$(
        impl Register for $type {
            #[inline(always)]
            fn bits(self) -> u64 {
                let $value = self;
                $bits.into()
            }
        }
    )*};
}

registers!(
    i8: |value| value as u32, u16: |value| value, i16: |value| value as u32, i32: |value| value as u32,
    i64: |value| value as u64, f32: |value| value.to_bits(), f64: |value| value.to_bits(), RawRef: |value| value.0
);

/// Java's shifts, which use only the low bits of the count.
pub trait Shift {
    fn left(self, count: Self) -> Self;
    fn right(self, count: Self) -> Self;
    fn unsigned_right(self, count: Self) -> Self;
}

macro_rules! shifts {
    ($($type:ty),*) => {$(
        impl Shift for $type {
            fn left(self, count: Self) -> Self {
                self.wrapping_shl(count as u32)
            }

            fn right(self, count: Self) -> Self {
                self.wrapping_shr(count as u32)
            }

            fn unsigned_right(self, count: Self) -> Self {
                self.cast_unsigned().wrapping_shr(count as u32).cast_signed()
            }
        }
    )*};
}

shifts!(i32, i64);

#[inline(always)]
pub fn compare<T: PartialOrd>(lhs: T, rhs: T, cell: &Cell) -> i8 {
    lhs.partial_cmp(&rhs).map_or(cell.n.cast_signed(), |ordering| ordering as i8)
}

#[inline(always)]
pub fn jump(ip: *const Cell, distance: u32) -> *const Cell {
    ip.wrapping_byte_offset(distance.cast_signed() as isize)
}

#[inline(never)]
pub fn switch(frame: &Frame, cell: &Cell, key: i32) -> u32 {
    let arm = frame.code().switches[cell.x() as usize].arm(key);
    saturating_count(&arm.count);
    arm.distance
}

/// # Safety
/// The cell's `n` is a type.
#[inline(always)]
pub unsafe fn type_of(cell: &Cell) -> BasicType {
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute::<u8, BasicType>(cell.n) }
}

/// # Safety
/// The cell is linked to a `T`.
#[inline(always)]
pub unsafe fn linked<T>(cell: &Cell) -> Meta<T> {
    // SAFETY: the caller's promise. What a class has resolved stays loaded as long as the class.
    unsafe { Meta::from_bits_unchecked(cell.x()) }
}

/// # Safety
/// The cell is linked to a static field.
#[inline(always)]
pub unsafe fn statics<'t>(cell: &Cell) -> Obj<'t> {
    // SAFETY: the caller's promise; a class's mirror is never null.
    unsafe { Obj::from_bits(heap().slot(Slot(cell.y())).0).unwrap_unchecked() }
}

/// # Safety
/// `array` is an array.
#[inline(always)]
pub unsafe fn length(array: Obj<'_>) -> u32 {
    // SAFETY: the caller's promise; a length never changes.
    unsafe { array.address().add(LENGTH_OFFSET).cast::<u32>().read() }
}

/// # Safety
/// The cell is a call in `frame`, and `callee` is the next frame.
#[inline(always)]
pub unsafe fn pass_arguments(cell: &Cell, frame: FramePointer, callee: FramePointer) {
    #[inline(never)]
    unsafe fn pass_many(cell: &Cell, frame: FramePointer, callee: FramePointer) {
        // SAFETY: as below.
        unsafe {
            let list = &frame.header().code().register_lists[cell.y() as usize..][..cell.n.into()];
            list.iter()
                .enumerate()
                .for_each(|(to, &from)| callee.register(to).write(frame.register(from).read()));
        }
    }
    // SAFETY: the caller's promise; the stack has room beyond its limit for any method's arguments.
    unsafe {
        if usize::from(cell.n) > INLINE_ARGUMENTS {
            return pass_many(cell, frame, callee);
        }
        // Copying registers that are not wanted costs less than a branch that is hard to predict.
        let more = cell.y();
        for (to, from) in [cell.b, cell.c, more as u16, (more >> 16) as u16].into_iter().enumerate() {
            callee.register(to).write(frame.register(from).read());
        }
    }
}

/// Dispatches a call that its inline cache did not answer.
///
/// # Safety
/// The cell is a linked virtual or interface call.
#[inline(never)]
pub unsafe fn select(
    frame: &Frame,
    cell: &Cell,
    site: &Site,
    receiver: Obj<'_>,
) -> Result<Meta<Method>, NoTarget> {
    let class = receiver.class();
    if cell.op() == Op::CallInterface {
        let caller = frame.method.class;
        let named = link::peek_class(caller, caller.pool().operands(site.index).0);
        if !named.is_some_and(|interface| class.is_subtype_of(interface)) {
            return Err(NoTarget::NotImplemented);
        }
    }
    // SAFETY: the caller's promise.
    let target = class.select(unsafe { linked(cell) })?;
    site.miss(receiver.header().load(Relaxed), target.bits());
    Ok(target)
}

/// `None` for null.
///
/// # Safety
/// The cell is linked to a class, unless `object` is null.
#[inline(always)]
pub unsafe fn test_type(cell: &Cell, site: &Site, object: Option<Obj<'_>>) -> Option<bool> {
    #[inline(never)]
    fn test_afresh(class: Meta<Class>, site: &Site, object: Obj<'_>) -> bool {
        let passed = object.is_instance_of(class);
        site.miss(object.header().load(Relaxed), if passed { PASSED } else { FAILED });
        passed
    }
    let Some(object) = object else {
        site.note_null();
        return None;
    };
    Some(match site.hit(object.header().load(Relaxed)) {
        Some(outcome) => outcome.get() == PASSED,
        // SAFETY: the caller's promise.
        None => test_afresh(unsafe { linked(cell) }, site, object),
    })
}

/// Whether a reference array may hold `value`. The site caches the array's element class.
#[inline(always)]
pub fn accepts(site: &Site, array: Obj<'_>, value: Obj<'_>) -> bool {
    #[inline(never)]
    fn element_class(site: &Site, array: Obj<'_>) -> Meta<Class> {
        let element = array.class().component.expect("an array has elements");
        site.miss(array.header().load(Relaxed), element.bits());
        element
    }
    value.is_instance_of(match site.hit(array.header().load(Relaxed)) {
        // SAFETY: `element_class` stored it for this very array class, which keeps it loaded.
        Some(element) => unsafe { Meta::from_bits_unchecked(element.get()) },
        None => element_class(site, array),
    })
}
