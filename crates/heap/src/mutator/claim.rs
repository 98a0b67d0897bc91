//! Finds room for what does not fit in a thread's buffer.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use crate::config::Collector;
use crate::core::Core;
use crate::object::WORD;
use crate::object::layout::Domain;
use crate::object::reference::RawRef;
use crate::object::shape_table::{Scan, ShapeEntry};
use crate::space::Memory;
use crate::space::bump::BumpSpace;
use crate::space::large::{LARGE_ARRAY, PAGE};

/// An object to make room for.
pub struct Request {
    /// Its size; whole pages if it is a large array.
    pub words: usize,
    /// The size of the new buffer that should start with it, or 0.
    pub buffer: usize,
    pub domain: Domain,
    is_large: bool,
    has_references: bool,
    /// Whether there is an object at all, rather than only a buffer. A buffer must lie in eden.
    pub is_object: bool,
}

impl Request {
    pub fn new(entry: &ShapeEntry, length: u32) -> Self {
        let words = entry.content_bytes(length).div_ceil(WORD);
        let is_large = words >= LARGE_ARRAY && entry.stride != 0 && entry.scan != Scan::Detailed;
        Request {
            words: if is_large { words.next_multiple_of(PAGE) } else { words },
            buffer: 0,
            domain: entry.domain,
            is_large,
            has_references: entry.scan == Scan::Array,
            is_object: true,
        }
    }

    /// A buffer of at least `words`, and of `buffer` if there is room.
    pub fn buffer(words: usize, buffer: usize) -> Self {
        Request {
            words,
            buffer,
            domain: Domain::IMMORTAL,
            is_large: false,
            has_references: false,
            is_object: false,
        }
    }
}

/// Memory that one thread owns, and must make into an object before its next safepoint.
pub struct Claim {
    pub positions: Range<usize>,
    /// The part that may not be zero.
    pub stale: Range<usize>,
    /// Whether what follows the object is the thread's new buffer.
    pub is_buffer: bool,
}

impl Claim {
    fn within(space: &BumpSpace, positions: Range<usize>, is_buffer: bool) -> Claim {
        let stale = positions.start..space.touched().clamp(positions.start, positions.end);
        Claim { positions, stale, is_buffer }
    }
}

impl Core {
    /// Claims room where the object belongs, without collecting or growing the heap.
    pub fn claim(&self, request: &Request) -> Option<Claim> {
        let memory = &self.memory;
        let parallel = self.config.collector == Collector::Parallel;
        let pretenure = self.config.pretenure_size_threshold;
        if !parallel && request.is_object && pretenure != 0 && request.words * WORD >= pretenure {
            return self.claim_old(request, memory.old.capacity());
        }
        self.claim_young(request).or_else(|| {
            let too_big = request.words > memory.eden.capacity() / if parallel { 2 } else { 1 };
            // After an overflow every collection is full, so use up the old generation first.
            (too_big || memory.overflowed.load(Relaxed))
                .then(|| self.claim_old(request, memory.old.capacity()))?
        })
    }

    /// Claims room past the capacities if need be, within the heap's maximum size.
    pub fn claim_on_credit(&self, request: &Request) -> Option<Claim> {
        self.claim(request).or_else(|| {
            let memory = &self.memory;
            let free = (self.config.max_size / WORD).saturating_sub(
                memory.bump_spaces().iter().map(|space| space.used()).sum::<usize>()
                    + memory.empty_survivor().capacity(),
            );
            let young = {
                let _not_trimming = self.release_lock.lock();
                self.claim_eden(request, memory.eden.used() + free)
            };
            young.or_else(|| self.claim_old(request, memory.old.used() + free))
        })
    }

    /// Whether a collection is due for a mutator that allocates on credit.
    pub fn is_short(&self) -> bool {
        let (eden, old) = (&self.memory.eden, &self.memory.old);
        let is_crowded = eden.used() > eden.capacity() / 16 * 15 || old.used() > old.capacity();
        // In a nearly full heap, collecting after every few allocations would take quadratic time.
        is_crowded
            && (!self.memory.overflowed.load(Relaxed)
                || self.policy.lock().has_used_half_of_free(&self.memory))
    }

    pub fn claim_young(&self, request: &Request) -> Option<Claim> {
        self.claim_eden(request, self.memory.eden.capacity())
    }

    fn claim_eden(&self, request: &Request, limit: usize) -> Option<Claim> {
        let eden = &self.memory.eden;
        if request.is_large {
            return eden.charge(request.words, limit).then(|| self.place(request, eden, true))?;
        }
        let positions = eden.take(request.words, request.words.max(request.buffer), limit)?;
        Some(Claim::within(eden, positions, request.buffer != 0))
    }

    /// Claims room in the old generation, if that keeps it within `limit` words.
    pub fn claim_old(&self, request: &Request, limit: usize) -> Option<Claim> {
        let old = &self.memory.old;
        let _not_trimming = self.release_lock.lock();
        let claim = (request.is_object && old.charge(request.words, limit))
            .then(|| self.place(request, old, false))??;
        if let Some(counted) = &self.memory.counted {
            counted.regions.note_newborn(RawRef::at(claim.positions.start));
        }
        Some(claim)
    }

    /// Places an object that `space` has been charged for.
    fn place(&self, request: &Request, space: &BumpSpace, young: bool) -> Option<Claim> {
        let Memory { large, holes, counted, old_starts, .. } = &self.memory;
        if request.is_large
            && let Some((array, stale)) = large.allocate(request.words, request.has_references, young)
        {
            let positions = array.position()..array.position() + request.words;
            if let Some(counted) = counted.as_ref().filter(|_| request.has_references) {
                counted.log.fill(positions.clone(), young);
            }
            return Some(Claim { positions, stale, is_buffer: false });
        }
        // Where large arrays have run out of addresses, they move like any other object.
        let at_top = || Some(Claim::within(space, space.take_charged(request.words)?, false));
        if young {
            return at_top();
        }
        let reused =
            |positions: Range<usize>| Claim { stale: positions.clone(), positions, is_buffer: false };
        let claim = match counted {
            Some(counted) => counted.regions.allocate(request.words, space).map(reused).or_else(|| {
                space.refund(request.words);
                None
            }),
            None => holes.as_ref().and_then(|holes| holes.take(request.words)).map(reused).or_else(at_top),
        }?;
        old_starts.set::<true>(claim.positions.start);
        Some(claim)
    }
}
