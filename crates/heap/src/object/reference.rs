//! A compressed reference.

/// An object's offset from its heap's base, in eight-byte words; 0 is null. Stale after a safepoint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct RawRef(pub u32);

impl RawRef {
    /// No object.
    pub const NULL: RawRef = RawRef(0);
    /// An address is `base + (reference << SHIFT)`.
    pub const SHIFT: u32 = 3;

    /// Whether this is [`RawRef::NULL`].
    #[inline]
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The object that starts at a position in the heap.
    #[inline(always)]
    pub(crate) fn at(position: usize) -> RawRef {
        RawRef(position as u32)
    }

    /// Where the object starts, in words from the base.
    #[inline(always)]
    pub(crate) fn position(self) -> usize {
        self.0 as usize
    }

    /// A non-zero 31-bit hash of the position. The salt tells apart objects that lay there in turn.
    #[inline]
    pub(crate) fn hash(self, salt: u32) -> u32 {
        let spread = (u64::from(salt) << 32 | u64::from(self.0)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (((spread ^ (spread >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 33) as u32).max(1)
    }
}
