//! How an embedder describes its objects.

use super::header::SHAPE_SHIFT;

/// A registered [`Layout`]; the index in its objects' headers. Indexes are dense and start at 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Shape(pub u32);

impl Shape {
    /// Every index is below this.
    pub const LIMIT: u32 = 1 << (32 - SHAPE_SHIFT);

    /// The header of a new object of this shape.
    #[inline]
    pub const fn header(self) -> u32 {
        self.0 << SHAPE_SHIFT
    }
}

/// Adjacent reference fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RefRange {
    /// The first field's offset from the object's start; a multiple of four.
    pub offset: u32,
    /// How many fields.
    pub count: u32,
}

/// How weakly a reference object holds its referent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// Cleared when unread for long, or before an allocation fails.
    Soft,
    /// Cleared when not strongly or softly reachable.
    Weak,
    /// Never cleared: the referent is kept for its finalizer, and `next` is pointed at the reference.
    Final,
    /// Cleared when unreachable even from finalizers.
    Phantom,
    /// Holds `next` only while the referent is otherwise reachable. Both are cleared when weak references are.
    Ephemeron,
}

/// The fields of a reference object, as offsets from its start.
#[derive(Clone, Copy, Debug)]
pub struct ReferenceFields {
    /// How the referent is held.
    pub strength: Strength,
    /// The weakly held field.
    pub referent: u32,
    /// Links the pending list, which ends in null.
    pub discovered: u32,
    /// A final reference with a non-null `next` is inactive and holds its referent strongly.
    pub next: u32,
    /// A soft reference's `i64` copy of the soft clock at its last read. Others ignore it.
    pub timestamp: u32,
}

/// The size of an object, and where its references lie.
#[derive(Clone, Copy, Debug)]
pub enum Layout<'a> {
    /// A fixed size.
    Instance {
        /// Where the last field ends, header included. Do not round it up: padding holds the hash.
        size: u32,
        /// All reference fields, in any order; those named by `reference` too.
        references: &'a [RefRange],
        /// Set for a soft, weak, final or phantom reference object.
        reference: Option<ReferenceFields>,
    },
    /// An array without references.
    PrimitiveArray {
        /// An element has `1 << element_shift` bytes; 0 to 3.
        element_shift: u8,
    },
    /// An array without references, whose elements have any size.
    DataArray {
        /// The size of an element; not 0.
        element_size: u16,
    },
    /// An array of references.
    ReferenceArray,
    /// An object whose references only code can find, such as a Rust enum.
    Traced {
        /// The size without elements, header included.
        size: u32,
        /// The size of an element, or 0 if the object is no array.
        element_size: u16,
        /// Finds the references.
        trace: TraceFn,
    },
}

/// Given the address of an instance, or of one element of an array, reports each of its reference fields once. It must not panic.
pub type TraceFn = unsafe fn(object: *mut u8, visit: &mut dyn FnMut(*mut u32));

/// Shapes and root slots that die together, such as a class loader's.
///
/// A domain lives through a full collection if it is still held, if an instance of one of its shapes is
/// reachable, or if a root scan keeps it. Indexes are dense, and reused after a death.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Domain(pub u32);

impl Domain {
    /// The domain that never dies.
    pub const IMMORTAL: Domain = Domain(0);
}
