//! A direct reference, and access to an object's fields.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering, fence};

use tenure_classfile::BasicType;
use tenure_heap::raw::{RawRef, Shape, Slot, header};

use super::Handle;
use crate::class::{Class, Field, MirrorFields, class_of_shape};
use crate::metaspace::Meta;
use crate::{JavaThread, heap};

/// A Java primitive, as a field or an array element holds it.
///
/// # Safety
/// `load` and `store` touch `size_of::<Self>()` bytes, which is the size of `KIND`.
pub unsafe trait Primitive: Copy + Default + 'static {
    const KIND: BasicType;

    /// As a register holds it: integers extended to 64 bits, floating-point numbers as their bits.
    fn to_register(self) -> u64;
    fn from_register(bits: u64) -> Self;
    /// # Safety
    /// `address` is aligned and holds a value of this type.
    unsafe fn load(address: *mut u8) -> Self;
    /// # Safety
    /// As for `load`.
    unsafe fn store(self, address: *mut u8);
}

macro_rules! primitives {
    ($($type:ty: $kind:ident, $atomic:ty, |$value:ident| $to:expr, |$bits:ident| $from:expr;)*) => {$(
        // SAFETY: each row pairs a type with an atomic of its size.
        unsafe impl Primitive for $type {
            const KIND: BasicType = BasicType::$kind;

            #[inline(always)]
            fn to_register(self) -> u64 {
                let $value = self;
                $to
            }

            #[inline(always)]
            fn from_register($bits: u64) -> Self {
                $from
            }

            #[inline(always)]
            unsafe fn load(address: *mut u8) -> Self {
                // SAFETY: the caller's promise.
                Self::from_register(unsafe { <$atomic>::from_ptr(address.cast()) }.load(Ordering::Acquire).into())
            }

            #[inline(always)]
            unsafe fn store(self, address: *mut u8) {
                // SAFETY: the caller's promise.
                unsafe { <$atomic>::from_ptr(address.cast()) }.store(self.to_register() as _, Ordering::Release);
            }
        }
    )*};
}

primitives! {
    bool: Boolean, AtomicU8, |value| value.into(), |bits| bits as u8 != 0;
    i8: Byte, AtomicU8, |value| value as u64, |bits| bits as i8;
    u8: Byte, AtomicU8, |value| value as i8 as u64, |bits| bits as u8;
    u16: Char, AtomicU16, |value| value.into(), |bits| bits as u16;
    i16: Short, AtomicU16, |value| value as u64, |bits| bits as i16;
    i32: Int, AtomicU32, |value| value as u64, |bits| bits as i32;
    i64: Long, AtomicU64, |value| value as u64, |bits| bits as i64;
    f32: Float, AtomicU32, |value| value.to_bits().into(), |bits| f32::from_bits(bits as u32);
    f64: Double, AtomicU64, |value| value.to_bits(), |bits| f64::from_bits(bits);
}

/// An object. It is never null, and valid until its thread next reaches a safepoint.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Obj<'t>(NonZeroU32, PhantomData<&'t JavaThread>);

impl<'t> Obj<'t> {
    /// # Safety
    /// `bits` is zero or a reference that stays valid for `'t`.
    #[inline(always)]
    pub unsafe fn from_bits(bits: u32) -> Option<Self> {
        NonZeroU32::new(bits).map(|bits| Self(bits, PhantomData))
    }

    /// An object that a pause has listed.
    pub fn in_pause(_pause: &'t tenure_heap::raw::Pause<'_>, object: RawRef) -> Option<Self> {
        // SAFETY: nothing moves while the pause is borrowed, since collecting takes it mutably.
        unsafe { Self::from_bits(object.0) }
    }

    /// What a root slot holds.
    #[inline]
    pub fn in_slot(_thread: &'t JavaThread, slot: Slot) -> Option<Self> {
        // SAFETY: the collector keeps slots current, and cannot run while the thread is borrowed.
        unsafe { Self::from_bits(heap().slot(slot).0) }
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0.get()
    }

    #[inline(always)]
    pub fn raw(self) -> RawRef {
        RawRef(self.bits())
    }

    /// The reference, or null.
    #[inline(always)]
    pub fn raw_or_null(object: Option<Self>) -> RawRef {
        object.map_or(RawRef::NULL, Self::raw)
    }

    /// The heap's base is zero.
    #[inline(always)]
    pub fn address(self) -> *mut u8 {
        ((self.bits() as usize) << RawRef::SHIFT) as *mut u8
    }

    #[inline]
    pub fn root(self, thread: &JavaThread) -> Handle {
        thread.handles.push(self)
    }

    #[inline(always)]
    pub fn header(self) -> &'t AtomicU32 {
        // SAFETY: every object starts with its header.
        unsafe { AtomicU32::from_ptr(self.address().cast()) }
    }

    #[inline(always)]
    pub fn shape(self) -> Shape {
        Shape(self.header().load(Ordering::Relaxed) >> header::SHAPE_SHIFT)
    }

    #[inline(always)]
    pub fn class(self) -> Meta<Class> {
        // SAFETY: the shape of a live object is registered.
        unsafe { class_of_shape(self.shape()) }
    }

    #[inline]
    pub fn is_instance_of(self, class: Meta<Class>) -> bool {
        self.class().is_subtype_of(class)
    }

    /// The class that this object stands for, if it is a `java.lang.Class`.
    #[inline]
    pub fn as_class(self) -> Option<Meta<Class>> {
        MirrorFields::class_of(self)
    }

    #[inline]
    pub fn identity_hash(self) -> i32 {
        // SAFETY: a valid reference.
        unsafe { heap().identity_hash(self.raw()) as i32 }
    }

    /// The bytes that it takes in the heap.
    pub fn size(self) -> usize {
        // SAFETY: a valid reference.
        unsafe { heap().size_of(self.raw()) }
    }

    pub fn has_identity_hash(self) -> bool {
        // SAFETY: a valid reference.
        unsafe { heap().has_identity_hash(self.raw()) }
    }

    /// # Safety
    /// A `T` lies at `offset`.
    #[inline(always)]
    pub unsafe fn load<T: Primitive>(self, offset: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { T::load(self.address().add(offset)) }
    }

    /// # Safety
    /// A `T` lies at `offset`.
    #[inline(always)]
    pub unsafe fn store<T: Primitive>(self, offset: usize, value: T) {
        // SAFETY: the caller's promise.
        unsafe { value.store(self.address().add(offset)) }
    }

    /// # Safety
    /// A reference lies at `offset`.
    #[inline(always)]
    pub unsafe fn load_ref(self, offset: usize) -> Option<Self> {
        // SAFETY: the caller's promise; what a valid object refers to is valid.
        unsafe { Self::from_bits(self.load::<i32>(offset) as u32) }
    }

    /// # Safety
    /// A reference lies at `offset`, and `value` has its type.
    #[inline(always)]
    pub unsafe fn store_ref(self, offset: usize, value: Option<Obj<'_>>) {
        // SAFETY: the caller's promise.
        unsafe { heap().store(self.raw(), offset, Obj::raw_or_null(value)) }
    }

    /// Reads a value as a register holds it.
    ///
    /// # Safety
    /// A value of type `kind` lies at `offset`.
    #[inline]
    pub unsafe fn load_register(self, offset: usize, kind: BasicType) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            match kind {
                BasicType::Boolean | BasicType::Byte => self.load::<i8>(offset).to_register(),
                BasicType::Char => self.load::<u16>(offset).to_register(),
                BasicType::Short => self.load::<i16>(offset).to_register(),
                BasicType::Int => self.load::<i32>(offset).to_register(),
                BasicType::Float | BasicType::Reference => u64::from(self.load::<i32>(offset) as u32),
                BasicType::Long | BasicType::Double => self.load::<i64>(offset).to_register(),
                BasicType::Void => 0,
            }
        }
    }

    /// Writes a value from a register.
    ///
    /// # Safety
    /// A value of type `kind` lies at `offset`; a reference in `bits` is valid and has its type.
    #[inline]
    pub unsafe fn store_register(self, offset: usize, kind: BasicType, bits: u64) {
        // SAFETY: the caller's promise.
        unsafe {
            match kind {
                BasicType::Boolean => self.store(offset, bits & 1 != 0),
                BasicType::Byte => self.store(offset, bits as i8),
                BasicType::Char | BasicType::Short => self.store(offset, bits as u16),
                BasicType::Int | BasicType::Float => self.store(offset, bits as i32),
                BasicType::Long | BasicType::Double => self.store(offset, bits as i64),
                BasicType::Reference => self.store_ref(offset, Obj::from_bits(bits as u32)),
                BasicType::Void => {}
            }
        }
    }

    /// Whether `field` lies in this object; a static one lies in its class's mirror.
    #[inline]
    pub fn holds(self, field: &Field) -> bool {
        if field.is_static() {
            self.as_class() == Some(field.class)
        } else {
            self.is_instance_of(field.class)
        }
    }

    /// Reads a primitive field as a register holds it.
    #[inline]
    pub fn primitive_field(self, field: &Field) -> u64 {
        assert!(self.holds(field) && field.kind != BasicType::Reference, "no primitive {field} here");
        // SAFETY: just checked.
        unsafe { self.load_register(field.offset() as usize, field.kind) }
    }

    #[inline]
    pub fn set_primitive_field(self, field: &Field, bits: u64) {
        assert!(self.holds(field) && field.kind != BasicType::Reference, "no primitive {field} here");
        // SAFETY: just checked.
        unsafe { self.store_register(field.offset() as usize, field.kind, bits) };
        fence_if_volatile(field);
    }

    #[inline]
    pub fn reference_field(self, field: &Field) -> Option<Self> {
        assert!(self.holds(field) && field.kind == BasicType::Reference, "no reference {field} here");
        // SAFETY: just checked.
        unsafe { self.load_ref(field.offset() as usize) }
    }

    /// As in JNI, the value's class is the caller's concern.
    #[inline]
    pub fn set_reference_field(self, field: &Field, value: Option<Obj<'_>>) {
        assert!(self.holds(field) && field.kind == BasicType::Reference, "no reference {field} here");
        // SAFETY: just checked.
        unsafe { self.store_ref(field.offset() as usize, value) };
        fence_if_volatile(field);
    }
}

#[inline]
fn fence_if_volatile(field: &Field) {
    if field.flags.is_volatile() {
        fence(Ordering::SeqCst);
    }
}
