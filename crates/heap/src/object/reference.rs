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
}
