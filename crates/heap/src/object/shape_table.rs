//! The dense table that drives tracing: one 16-byte entry for each shape, with rare details aside.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicPtr, Ordering};

use parking_lot::Mutex;

use super::header::{ELEMENTS_OFFSET, FIELDS_OFFSET};
use super::layout::{Domain, Layout, ReferenceFields, Shape, TraceFn};
use crate::sys::table::{Table, Zeroed};

/// How an object's references are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Scan {
    /// By [`ShapeEntry::map`], which is empty for an object without references.
    Map = 0,
    /// Every element is one.
    Array,
    /// By the shape's [`Details`].
    Detailed,
}

/// What the collectors need to know of a shape. All zero for an unused index.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ShapeEntry {
    /// Bit `n` is set if a reference lies at offset `4 * n`.
    pub map: u32,
    /// The size in bytes without elements, not rounded.
    pub size: u32,
    pub domain: Domain,
    /// An element's size in bytes; 0 for an instance.
    pub stride: u16,
    pub scan: Scan,
}

impl ShapeEntry {
    const UNUSED: ShapeEntry =
        ShapeEntry { map: 0, size: 0, domain: Domain::IMMORTAL, stride: 0, scan: Scan::Map };

    /// Where the contents end. An instance may pass any `length`.
    #[inline(always)]
    pub fn content_bytes(&self, length: u32) -> usize {
        self.size as usize + length as usize * self.stride as usize
    }
}

/// The references of a shape that [`ShapeEntry`] cannot describe.
pub enum Details {
    Fields { offsets: Box<[u32]>, reference: Option<ReferenceFields> },
    Traced(TraceFn),
}

#[repr(transparent)]
struct EntryCell(UnsafeCell<ShapeEntry>);
// SAFETY: an entry is written only while no object of its shape exists, so nothing reads it then.
unsafe impl Sync for EntryCell {}
// SAFETY: all-zero bytes are `ShapeEntry::UNUSED`, and the whole entry is in a cell.
unsafe impl Zeroed for EntryCell {}

pub struct ShapeTable {
    entries: Table<EntryCell>,
    details: Table<AtomicPtr<Details>>,
    indexes: Mutex<Indexes>,
}

struct Indexes {
    next: u32,
    free: Vec<Shape>,
}

impl ShapeTable {
    pub fn new(capacity: usize) -> Option<Self> {
        let indexes = Mutex::new(Indexes { next: 1, free: Vec::new() });
        Some(ShapeTable { entries: Table::new(capacity)?, details: Table::new(capacity)?, indexes })
    }

    /// Returns `None` if the table is full.
    pub fn register(&self, domain: Domain, layout: Layout<'_>) -> Option<Shape> {
        let (entry, details) = describe(domain, layout);
        let mut indexes = self.indexes.lock();
        let shape = indexes.free.pop().or_else(|| {
            ((indexes.next as usize) < self.entries.len()).then(|| {
                indexes.next += 1;
                Shape(indexes.next - 1)
            })
        })?;
        // SAFETY: the index is unused, so nothing reads its entry.
        unsafe { self.entries[shape.0 as usize].0.get().write(entry) };
        if let Some(details) = details {
            self.details[shape.0 as usize].store(Box::into_raw(Box::new(details)), Ordering::Release);
        }
        Some(shape)
    }

    /// # Safety
    /// No object of the shape is left, and none will be made.
    pub unsafe fn unregister(&self, shape: Shape) {
        // SAFETY: without objects, nothing reads the entry or the details.
        unsafe {
            self.entries[shape.0 as usize].0.get().write(ShapeEntry::UNUSED);
            self.drop_details(shape);
        }
        self.indexes.lock().free.push(shape);
    }

    unsafe fn drop_details(&self, shape: Shape) {
        let cell = &self.details[shape.0 as usize];
        if !cell.load(Ordering::Acquire).is_null() {
            // SAFETY: `register` made the pointer from a box, and the caller knows that it is unused.
            drop(unsafe { Box::from_raw(cell.swap(std::ptr::null_mut(), Ordering::AcqRel)) });
        }
    }

    /// Whether an index, which may be garbage, names a shape.
    pub fn is_registered(&self, shape: Shape) -> bool {
        // SAFETY: the verifier asks in a pause, when no entry is being written.
        self.entries.get(shape.0 as usize).is_some_and(|cell| unsafe { (*cell.0.get()).size } != 0)
    }

    /// # Safety
    /// The shape is registered.
    #[inline(always)]
    pub unsafe fn entry(&self, shape: Shape) -> &ShapeEntry {
        // SAFETY: a registered shape's entry is in bounds and constant.
        unsafe { &*self.entries.at(shape.0 as usize).0.get() }
    }

    /// # Safety
    /// The shape is registered, and its scan is [`Scan::Detailed`].
    pub unsafe fn details(&self, shape: Shape) -> &Details {
        // SAFETY: such a shape has details until it is unregistered.
        unsafe { &*self.details.at(shape.0 as usize).load(Ordering::Acquire) }
    }
}

impl Drop for ShapeTable {
    fn drop(&mut self) {
        for index in 1..self.indexes.get_mut().next {
            // SAFETY: the table is no longer shared.
            unsafe { self.drop_details(Shape(index)) };
        }
    }
}

fn describe(domain: Domain, layout: Layout<'_>) -> (ShapeEntry, Option<Details>) {
    let array = ShapeEntry { size: ELEMENTS_OFFSET as u32, domain, ..ShapeEntry::UNUSED };
    let fixed = |size: u32, scan| ShapeEntry { size: size.max(FIELDS_OFFSET as u32), scan, ..array };
    match layout {
        Layout::PrimitiveArray { element_shift } => {
            assert!(element_shift <= 3, "an element has at most eight bytes");
            (ShapeEntry { stride: 1 << element_shift, ..array }, None)
        }
        Layout::DataArray { element_size } => (ShapeEntry { stride: element_size, ..array }, None),
        Layout::ReferenceArray => (ShapeEntry { stride: 4, scan: Scan::Array, ..array }, None),
        Layout::Traced { size, element_size, trace } => {
            (ShapeEntry { stride: element_size, ..fixed(size, Scan::Detailed) }, Some(Details::Traced(trace)))
        }
        Layout::Instance { size, references, reference } => {
            let named = reference.iter().flat_map(|fields| [fields.referent, fields.discovered, fields.next]);
            let ranged = references.iter().flat_map(|range| (0..range.count).map(|n| range.offset + 4 * n));
            let mut offsets: Vec<u32> = ranged.chain(named).collect();
            offsets.sort_unstable();
            offsets.dedup();
            let fits = |offset: &u32| offset.is_multiple_of(4) && *offset >= 4 && offset + 4 <= size;
            assert!(offsets.iter().all(fits), "a reference field lies outside its object: {layout:?}");
            if reference.is_none() && offsets.iter().all(|offset| offset / 4 < u32::BITS) {
                let map = offsets.iter().fold(0, |map, offset| map | 1 << (offset / 4));
                (ShapeEntry { map, ..fixed(size, Scan::Map) }, None)
            } else {
                (fixed(size, Scan::Detailed), Some(Details::Fields { offsets: offsets.into(), reference }))
            }
        }
    }
}
