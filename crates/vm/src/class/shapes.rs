//! From the shape in an object's header to its class.

use std::io;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use memmap2::MmapOptions;
use tenure_heap::raw::{Layout, Shape};

use super::Class;
use crate::metaspace::Meta;
use crate::{JResult, JavaThread, heap};

/// What a shape means to the VM, as offsets into the metaspace.
#[repr(C)]
pub struct ShapeEntry {
    pub class: AtomicU32,
    /// The start of the class's vtable, which saves a virtual call one load.
    pub vtable: AtomicU32,
}

static TABLE: AtomicPtr<ShapeEntry> = AtomicPtr::new(std::ptr::null_mut());

pub(crate) fn reserve_shape_table() -> io::Result<()> {
    let size = Shape::LIMIT as usize * size_of::<ShapeEntry>();
    let table = Box::leak(Box::new(MmapOptions::new().len(size).no_reserve_swap().map_anon()?));
    TABLE.store(table.as_mut_ptr().cast(), Ordering::Relaxed);
    Ok(())
}

/// The entry of shape 0. The table never moves.
#[inline(always)]
pub fn shape_table() -> *const ShapeEntry {
    TABLE.load(Ordering::Relaxed)
}

/// Mirrors have shapes of their own, which all give `java.lang.Class`.
///
/// # Safety
/// The shape's class is still loaded.
#[inline(always)]
pub unsafe fn class_of_shape(shape: Shape) -> Meta<Class> {
    // SAFETY: the table covers every index, and `register` filled this one.
    unsafe { Meta::from_bits_unchecked((*shape_table().add(shape.0 as usize)).class.load(Ordering::Relaxed)) }
}

/// Makes a shape for instances of `class`, which dies with `owner`.
pub(super) fn register(
    thread: &mut JavaThread,
    owner: tenure_heap::raw::Domain,
    class: Meta<Class>,
    layout: Layout<'_>,
) -> JResult<Shape> {
    let shape =
        heap().register_shape(owner, layout).map_err(|error| thread.throw_allocation_failure(error))?;
    // SAFETY: the table covers every index.
    let entry = unsafe { &*shape_table().add(shape.0 as usize) };
    entry.vtable.store(class.vtable.offset(), Ordering::Release);
    entry.class.store(class.bits(), Ordering::Release);
    Ok(shape)
}

impl Class {
    /// The shape of instances; `None` for an abstract class, an interface or a primitive.
    #[inline]
    pub fn shape(&self) -> Option<Shape> {
        Some(Shape(self.shape.load(Ordering::Relaxed))).filter(|shape| shape.0 != 0)
    }
}
