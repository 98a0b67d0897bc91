//! How a worker puts objects into the old generation. Each kind of old space has its own way.

use std::ops::Range;

use super::buffer::CopyBuffer;
use crate::object::reference::RawRef;
use crate::object::view::{Field, Object};
use crate::space::Memory;

/// Room for one object.
#[derive(Clone, Copy)]
pub struct Place {
    pub position: usize,
    /// Whether a copy may write [`OVERRUN`](super::buffer::OVERRUN) words past the object.
    pub has_overrun: bool,
    /// Which of its cursors the promoter found it with.
    pub cursor: u8,
}

impl Place {
    #[inline(always)]
    pub fn in_buffer(position: usize) -> Place {
        Place { position, has_overrun: true, cursor: 0 }
    }
}

pub trait Promoter: Send {
    /// Whether references are counted. Everything is then promoted, and a field log replaces the cards.
    const COUNTS: bool = false;

    /// Where an object would go. It takes the room only with [`Promoter::commit`].
    fn reserve(&mut self, words: usize) -> Option<Place>;

    fn commit(&mut self, place: Place, words: usize, original: &Object<'_>);

    /// A large array has become old where it is.
    fn adopt_large(&mut self, _array: RawRef, _view: &Object<'_>) {}

    /// A field of an old object has a value that no count covers yet.
    #[inline(always)]
    fn count(&mut self, _field: Field, _value: RawRef) {}

    /// The same for several, unless it returns false because it must know each field.
    #[inline(always)]
    fn count_all(&mut self, _values: &[RawRef]) -> bool {
        true
    }

    /// A field refers to the object that was committed last, and nothing else is counted for that yet.
    #[inline(always)]
    fn count_first(&mut self, _object: RawRef) {}

    /// Where objects may be put side by side, without [`Promoter::reserve`].
    #[inline(always)]
    fn room_for_run(&self) -> Range<usize> {
        0..0
    }

    /// Takes `words` of that room, for objects of `each` words. One field refers to each.
    fn commit_run(&mut self, _words: usize, _each: usize) {}

    /// Gives up its buffers.
    fn retire(&mut self);

    /// Takes over what a retired helper has noted.
    fn absorb(&mut self, helper: Self);
}

/// Promotes to the top of a compacted old space.
pub struct Bumper<'a> {
    memory: &'a Memory,
    buffer: CopyBuffer<'a>,
}

impl<'a> Bumper<'a> {
    /// The old generation may hold `limit` words.
    pub fn new(memory: &'a Memory, limit: usize) -> Self {
        Bumper { memory, buffer: CopyBuffer::new(&memory.old, limit) }
    }
}

impl Promoter for Bumper<'_> {
    #[inline(always)]
    fn reserve(&mut self, words: usize) -> Option<Place> {
        self.buffer.reserve(self.memory, words).map(Place::in_buffer)
    }

    #[inline(always)]
    fn commit(&mut self, place: Place, words: usize, _: &Object<'_>) {
        self.buffer.commit(words);
        self.memory.old_starts.set::<false>(place.position);
    }

    fn retire(&mut self) {
        self.buffer.retire(self.memory);
    }

    fn absorb(&mut self, _: Self) {}
}
