//! What the runtime knows of each place where compiled code can stop: its roots and its interpreter frames.
//!
//! Records are runs of 16-bit words, shared between sites:
//!
//! ```text
//! roots    count, slot…
//! frame    caller (2 words), method, pc, bci, count, (register, location)…
//! object   id (2), shape, length, count, (place, location)…
//! ```
//!
//! A method or a shape is an index into the table's constants.

use serde::{Deserialize, Serialize};
use tenure_heap::raw::Shape;

use crate::ir::{After, LOCK_REGISTER, OnThrow, Reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SiteKind {
    Call {
        after: After,
        on_throw: OnThrow,
    },
    Poll,
    /// The thread's buffer lacks room for this many bytes.
    Refill(u16),
    Deopt(Reason),
}

/// An access may start at a return address. One byte into it there is none.
pub const FAULT_BIAS: usize = 1;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Site {
    pub kind: SiteKind,
    pub(super) frame: u32,
    pub(super) roots: u32,
}

/// Where a value is found.
#[derive(Clone, Copy)]
pub enum Location {
    /// Four bytes at this offset from the frame pointer.
    Narrow(isize),
    Wide(isize),
    Constant(u64),
    /// The reference in the root at this address.
    Root(usize),
    /// The object that [`SiteTable::object`] describes.
    Removed(u32),
}

#[derive(Clone, Copy)]
pub(super) enum Tag {
    Narrow,
    Wide,
    Constant,
    Root,
    Removed,
}

impl Location {
    pub(super) const INDEX_BITS: u32 = 13;
    /// A larger frame could reach past the room below the stack limit.
    pub const MAX_FRAME: u32 = 8 << 10;
}

pub struct FrameRecord<'a> {
    pub method: u32,
    pub pc: u32,
    pub bci: u16,
    pairs: &'a [u16],
}

pub struct ObjectRecord<'a> {
    /// The same in every record of one object.
    pub id: u32,
    pub shape: Shape,
    pub length: u32,
    pairs: &'a [u16],
}

/// A field of a removed object.
pub struct Place {
    pub offset: usize,
    pub size: usize,
    pub is_reference: bool,
}

#[derive(Serialize, Deserialize)]
pub struct SiteTable {
    /// In order: of each return address, or of an access that faults plus [`FAULT_BIAS`].
    pub(super) offsets: Box<[u32]>,
    pub(super) sites: Box<[Site]>,
    pub(super) words: Box<[u16]>,
    pub(super) constants: Box<[u64]>,
    /// Where the slots start, from the frame pointer.
    pub(super) slots: isize,
}

/// The record at index zero is an empty root list, and so zero can mean "no caller".
pub(super) const NO_RECORD: u32 = 0;

impl SiteTable {
    pub fn all(&self) -> impl Iterator<Item = (u32, &Site)> {
        self.offsets.iter().copied().zip(&self.sites)
    }

    #[inline]
    pub fn find(&self, offset: u32) -> Option<&Site> {
        self.offsets.binary_search(&offset).ok().map(|index| &self.sites[index])
    }

    pub fn size_in_bytes(&self) -> usize {
        size_of_val(&*self.offsets)
            + size_of_val(&*self.sites)
            + size_of_val(&*self.words)
            + size_of_val(&*self.constants)
    }

    #[inline]
    fn wide(&self, at: u32) -> u32 {
        u32::from(self.words[at as usize]) | u32::from(self.words[at as usize + 1]) << 16
    }

    #[inline]
    fn constant(&self, at: u32) -> u32 {
        self.constants[usize::from(self.words[at as usize])] as u32
    }

    /// The items that follow the count at `at`.
    #[inline]
    fn counted(&self, at: u32, words_each: usize) -> &[u16] {
        &self.words[at as usize + 1..][..usize::from(self.words[at as usize]) * words_each]
    }

    fn slot(&self, index: u16) -> isize {
        self.slots + 4 * index as isize
    }

    /// The offsets of live references from the frame pointer.
    pub fn roots(&self, site: &Site) -> impl Iterator<Item = isize> {
        self.counted(site.roots, 1).iter().map(|&index| self.slot(index))
    }

    /// Innermost first.
    #[inline]
    pub fn frames(&self, site: &Site) -> impl Iterator<Item = FrameRecord<'_>> + use<'_> {
        let mut next = site.frame;
        std::iter::from_fn(move || {
            let at = Some(next as usize).filter(|_| next != NO_RECORD)?;
            let (&[low, high, method, pc, bci, count], rest) = self.words[at..].split_first_chunk()?;
            next = u32::from(low) | u32::from(high) << 16;
            let method = self.constants[usize::from(method)] as u32;
            Some(FrameRecord { method, pc: pc.into(), bci, pairs: &rest[..2 * usize::from(count)] })
        })
    }

    pub fn object(&self, at: u32) -> ObjectRecord<'_> {
        let length = self.words[at as usize + 3].into();
        ObjectRecord {
            id: self.wide(at),
            shape: Shape(self.constant(at + 2)),
            length,
            pairs: self.counted(at + 4, 2),
        }
    }

    pub fn registers<'a>(
        &'a self,
        frame: &FrameRecord<'a>,
    ) -> impl Iterator<Item = (u16, Location)> + use<'a> {
        frame.pairs.chunks_exact(2).map(|pair| (pair[0], self.location(pair[1])))
    }

    /// What a synchronized method holds, which comes first.
    #[inline]
    pub fn lock(&self, frame: &FrameRecord<'_>) -> Option<Location> {
        if let [LOCK_REGISTER, location, ..] = *frame.pairs { Some(self.location(location)) } else { None }
    }

    pub fn fields<'a>(
        &'a self,
        object: &ObjectRecord<'a>,
    ) -> impl Iterator<Item = (Place, Location)> + use<'a> {
        object.pairs.chunks_exact(2).map(|pair| {
            let packed = usize::from(pair[0]);
            (
                Place { offset: packed >> 3, size: 1 << (packed & 3), is_reference: packed & 4 != 0 },
                self.location(pair[1]),
            )
        })
    }

    fn location(&self, word: u16) -> Location {
        const TAGS: [Tag; 5] = [Tag::Narrow, Tag::Wide, Tag::Constant, Tag::Root, Tag::Removed];
        let index = word & ((1 << Location::INDEX_BITS) - 1);
        let constant = || self.constants[usize::from(index)];
        match TAGS[usize::from(word >> Location::INDEX_BITS)] {
            Tag::Narrow => Location::Narrow(self.slot(index)),
            Tag::Wide => Location::Wide(self.slot(index)),
            Tag::Constant => Location::Constant(constant()),
            Tag::Root => Location::Root(constant() as usize),
            Tag::Removed => Location::Removed(constant() as u32),
        }
    }
}
