//! A decoded object, and its reference fields. Making one is unsafe; using it is not.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::WORD;
use super::header::{ELEMENTS_OFFSET, HASH_STORED, SHAPE_SHIFT};
use super::layout::{ReferenceFields, Shape};
use super::reference::RawRef;
use super::shape_table::{Details, Scan, ShapeEntry, ShapeTable};

/// The place of a reference, in an object or in a root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field(usize);

impl Field {
    /// # Safety
    /// While the field is in use, `address` is aligned, mapped, and holds null or a reference.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Field {
        Field(address)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub fn atomic(&self) -> &AtomicU32 {
        // SAFETY: promised to `Field::at`.
        unsafe { AtomicU32::from_ptr(self.0 as *mut u32) }
    }

    #[inline(always)]
    pub fn get(self) -> RawRef {
        RawRef(self.atomic().load(Relaxed))
    }

    /// Stores without a barrier.
    #[inline(always)]
    pub fn set(self, value: RawRef) {
        self.atomic().store(value.0, Relaxed);
    }
}

/// An object whose first word has been read.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub address: usize,
    pub header: u32,
    /// Meaningless for an instance.
    pub length: u32,
    pub entry: &'a ShapeEntry,
    pub shapes: &'a ShapeTable,
}

impl<'a> Object<'a> {
    /// # Safety
    /// While the view is in use, an object lies at `address` whose first word is, or was, `first_word`.
    #[inline(always)]
    pub unsafe fn new(shapes: &'a ShapeTable, address: usize, first_word: u64) -> Self {
        let header = first_word as u32;
        // SAFETY: an object's shape is registered.
        let entry = unsafe { shapes.entry(Shape(header >> SHAPE_SHIFT)) };
        Object { address, header, length: (first_word >> 32) as u32, entry, shapes }
    }

    #[inline(always)]
    pub fn content_bytes(&self) -> usize {
        self.entry.content_bytes(self.length)
    }

    /// The whole size, with a stored hash.
    #[inline(always)]
    pub fn words(&self) -> usize {
        (self.content_bytes() + (self.header & HASH_STORED) as usize / (HASH_STORED as usize / 4))
            .div_ceil(WORD)
    }

    /// Where the hash is, or will be, stored.
    #[inline(always)]
    pub fn hash_offset(&self) -> usize {
        self.content_bytes().next_multiple_of(4)
    }

    #[inline(always)]
    pub fn header_cell(&self) -> &AtomicU32 {
        // SAFETY: the object starts with its header.
        unsafe { AtomicU32::from_ptr(self.address as *mut u32) }
    }

    /// The special fields, if this is a reference object.
    #[inline(always)]
    pub fn reference_fields(&self) -> Option<&'a ReferenceFields> {
        match self.details()? {
            Details::Fields { reference, .. } => reference.as_ref(),
            Details::Traced(_) => None,
        }
    }

    /// The reference field at an offset that [`Object::reference_fields`] gave.
    #[inline(always)]
    pub fn field(&self, offset: u32) -> Field {
        Field(self.address + offset as usize)
    }

    #[inline(always)]
    fn details(&self) -> Option<&'a Details> {
        let shape = Shape(self.header >> SHAPE_SHIFT);
        // SAFETY: the shape is registered, and has details if its entry says so.
        (self.entry.scan == Scan::Detailed).then(|| unsafe { self.shapes.details(shape) })
    }

    /// Visits every reference field, a weak referent included.
    #[inline(always)]
    pub fn for_each_field(&self, mut visit: impl FnMut(Field)) {
        match self.entry.scan {
            Scan::Map => self.for_each_mapped(visit),
            Scan::Array => self.elements(0..usize::MAX).for_each(visit),
            Scan::Detailed => self.for_each_detailed(&(0..usize::MAX), &mut visit),
        }
    }

    /// Visits the reference fields that lie within a four-aligned range of addresses.
    #[inline(always)]
    pub fn for_each_field_within(&self, within: &Range<usize>, mut visit: impl FnMut(Field)) {
        if self.entry.scan == Scan::Array {
            return self.elements(within.clone()).for_each(visit);
        }
        let mut visit_within = |field: Field| {
            if within.contains(&field.0) {
                visit(field);
            }
        };
        match self.entry.scan {
            Scan::Map => self.for_each_mapped(visit_within),
            _ => self.for_each_detailed(within, &mut visit_within),
        }
    }

    /// Whether only the embedder's code can find the fields.
    pub fn is_traced(&self) -> bool {
        matches!(self.details(), Some(Details::Traced(_)))
    }

    /// Visits the fields of an object whose scan is [`Scan::Map`].
    #[inline(always)]
    pub fn for_each_mapped(&self, mut visit: impl FnMut(Field)) {
        let mut map = self.entry.map;
        while map != 0 {
            visit(self.mapped(map.trailing_zeros()));
            map &= map - 1;
        }
    }

    /// The field for a set bit of the shape's map.
    #[inline(always)]
    pub fn mapped(&self, bit: u32) -> Field {
        debug_assert!(self.entry.map >> bit & 1 != 0);
        Field(self.address + 4 * bit as usize)
    }

    /// Skips the elements of an array that lie outside `within`.
    #[inline(never)]
    fn for_each_detailed(&self, within: &Range<usize>, visit: &mut dyn FnMut(Field)) {
        match self.details() {
            Some(Details::Fields { offsets, .. }) => offsets.iter().for_each(|&at| visit(self.field(at))),
            Some(Details::Traced(trace)) => {
                // SAFETY: the function was registered for the instances, or the elements, of this shape.
                let mut trace_at =
                    |at: usize| unsafe { trace(at as *mut u8, &mut |field| visit(Field(field as usize))) };
                let (first, stride) =
                    (self.address + self.entry.size as usize, usize::from(self.entry.stride));
                if stride == 0 {
                    return trace_at(self.address);
                }
                let end = within.end.saturating_sub(first).div_ceil(stride).min(self.length as usize);
                (within.start.saturating_sub(first) / stride..end)
                    .for_each(|index| trace_at(first + index * stride));
            }
            None => {}
        }
    }

    /// The elements of a reference array that lie within a four-aligned range of addresses.
    #[inline(always)]
    pub fn elements(&self, within: Range<usize>) -> impl ExactSizeIterator<Item = Field> + Clone + use<> {
        debug_assert_eq!(self.entry.scan, Scan::Array);
        let first = (self.address + ELEMENTS_OFFSET).max(within.start);
        let end = (self.address + self.content_bytes()).min(within.end);
        (0..end.saturating_sub(first) / 4).map(move |index| Field(first + 4 * index))
    }

    /// Visits at least the non-null elements of [`Object::elements`], skipping runs of null quickly.
    #[inline(always)]
    pub fn for_each_occupied(&self, within: Range<usize>, visit: impl FnMut(Field)) {
        self.for_each_from(within, RawRef(1), visit);
    }

    /// The same for the elements that hold `least` or a higher reference.
    #[inline(always)]
    pub fn for_each_from(&self, within: Range<usize>, least: RawRef, mut visit: impl FnMut(Field)) {
        const RUN: usize = 8;
        let mut elements = self.elements(within);
        let Some(Field(first)) = elements.next() else { return };
        let count = elements.len() + 1;
        let element = |index: usize| Field(first + 4 * index);
        for run in (0..count / RUN).map(|run| run * RUN) {
            // SAFETY: the run lies within the array. A store that a concurrent marker misses here reaches it
            // through the barrier.
            let values = unsafe { (element(run).0 as *const [u32; RUN]).read() };
            let mut occupied =
                (0..RUN).fold(0u32, |bits, index| bits | u32::from(values[index] >= least.0) << index);
            while occupied != 0 {
                visit(element(run + occupied.trailing_zeros() as usize));
                occupied &= occupied - 1;
            }
        }
        (count / RUN * RUN..count).map(element).for_each(visit);
    }

    /// How many slices a reference array is scanned in, so that workers can share it.
    #[inline(always)]
    pub fn slice_count(&self) -> usize {
        self.content_bytes().div_ceil(SLICE_BYTES)
    }

    /// The addresses of one slice.
    #[inline(always)]
    pub fn slice(&self, index: usize) -> Range<usize> {
        let start = self.address + index * SLICE_BYTES;
        start..(start + SLICE_BYTES).min(self.address + self.content_bytes())
    }
}

const SLICE_BYTES: usize = 8192;
