//! The four-byte header at the start of every object.
//!
//! ```text
//!  31            10    9       8        7        6      5    2  1    0
//! |  shape index   | kept | forwarded | stored | hashed |  age  | lock |
//! ```
//!
//! The lock bits belong to the embedder. It changes them by a compare-and-swap of the whole header,
//! because another thread may set a hash bit at any time. The collector preserves them.
//!
//! An instance's fields start at [`FIELDS_OFFSET`]. An array has a `u32` length at [`LENGTH_OFFSET`] and
//! its elements from [`ELEMENTS_OFFSET`]. Objects align to eight bytes.

use super::reference::RawRef;

/// A header shifted right by this is its shape's index.
pub const SHAPE_SHIFT: u32 = 10;
/// The embedder's two bits; zero in a new object.
pub const LOCK_MASK: u32 = 0b11;
/// Where an instance's first field may lie.
pub const FIELDS_OFFSET: usize = 4;
/// Where an array's length lies.
pub const LENGTH_OFFSET: usize = 4;
/// Where an array's first element lies.
pub const ELEMENTS_OFFSET: usize = 8;
/// The longest array.
pub const MAX_ARRAY_LENGTH: u32 = i32::MAX as u32 - 2;
/// Set once the identity hash lies in the object, at the first multiple of four after its contents.
pub const HASH_STORED: u32 = 1 << 7;

/// The identity hash was derived from the present address, so the object grows when it moves.
pub(crate) const HASHED_IN_PLACE: u32 = 1 << 6;
/// A scavenge copied the object; the four bytes after the header hold the copy.
pub(crate) const FORWARDED: u32 = 1 << 8;
/// A scavenge found no room for the object, and left it intact for the full collection that follows.
pub(crate) const KEPT: u32 = 1 << 9;
pub(crate) const AGE_SHIFT: u32 = 2;
pub(crate) const MAX_AGE: u32 = 15;

/// The first word of an object that has been copied.
#[inline(always)]
pub(crate) fn forwarding_to(copy: RawRef) -> u64 {
    u64::from(FORWARDED) | u64::from(copy.0) << 32
}

/// Where the object with this first word went, if a collector has claimed it.
#[inline(always)]
pub(crate) fn destination(object: RawRef, first_word: u64) -> Option<RawRef> {
    let header = first_word as u32;
    (header & (FORWARDED | KEPT) != 0).then_some(if header & KEPT != 0 {
        object
    } else {
        RawRef((first_word >> 32) as u32)
    })
}

#[inline(always)]
pub(crate) fn age(header: u32) -> u32 {
    (header >> AGE_SHIFT) & MAX_AGE
}

/// The header of an object that was hashed in place and has now moved.
pub(crate) fn with_stored_hash(header: u32) -> u32 {
    header & !HASHED_IN_PLACE | HASH_STORED
}
