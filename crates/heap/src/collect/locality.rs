//! Chooses between following a reference at once and waiting for a prefetch.

use super::work_list::When;
use crate::object::WORD;
use crate::object::reference::RawRef;
use crate::object::shape_table::Scan;
use crate::object::view::{Field, Object};
use crate::space::Memory;
use crate::sys::cpu::prefetch;

/// Within this many words of the last object, memory is in the cache or on its way.
const NEAR: usize = 32;
/// The bytes of a cache line.
const LINE: usize = 64;
/// What is made together, with the garbage in between, tends to lie within this many.
const CLUSTER_LINES: usize = 8;

/// Visits the fields of a mapped object, which lay at `origin`, in the order in which to stack them: the one whose
/// target was made next to it comes last, and so is followed first.
///
/// A Java object is made before its constructor's arguments, and a Rust value after its parts.
#[inline(always)]
pub fn for_each_to_stack(view: &Object<'_>, origin: RawRef, mut visit: impl FnMut(Field)) {
    let mut map = view.entry.map;
    if !stacks_backwards(view, origin) {
        return view.for_each_mapped(visit);
    }
    while map != 0 {
        visit(view.mapped(map.ilog2()));
        map ^= 1 << map.ilog2();
    }
}

#[inline(always)]
fn stacks_backwards(view: &Object<'_>, origin: RawRef) -> bool {
    let map = view.entry.map;
    map.count_ones() >= 2
        && view.mapped(map.trailing_zeros()).get().position().wrapping_sub(origin.position()) < NEAR
}

/// What small objects with one header have in common. Trees and lists are runs of those.
pub struct Pattern {
    pub header: u32,
    pub words: usize,
    /// Where the references lie in each, in bytes, in the order in which to stack them.
    offsets: [usize; 2 * Pattern::MOST_WORDS],
    count: usize,
}

impl Pattern {
    pub const MOST_WORDS: usize = 4;

    /// The pattern of an object that lay at `origin`, and whose fields are as they were there.
    #[inline(always)]
    pub fn of(model: &Object<'_>, origin: RawRef) -> Option<Pattern> {
        let (header, words) = (model.header, model.words());
        if model.entry.scan != Scan::Map || model.entry.stride != 0 || words > Pattern::MOST_WORDS {
            return None;
        }
        let mut pattern = Pattern { header, words, offsets: Default::default(), count: 0 };
        for_each_to_stack(model, origin, |field| {
            pattern.offsets[pattern.count] = field.address() - model.address;
            pattern.count += 1;
        });
        Some(pattern)
    }

    /// Runs `work` with the offsets. Mark it `#[inline(always)]`, and it is unrolled for the commonest counts.
    #[inline(always)]
    pub fn with_offsets<R>(&self, mut work: impl FnMut(&[usize]) -> R) -> R {
        match self.offsets[..self.count] {
            [only] => work(&[only]),
            [first, second] => work(&[first, second]),
            ref all => work(all),
        }
    }
}

/// Where a walk through objects is, and how they tend to lie.
#[derive(Default)]
pub struct Trail {
    /// The object that was visited last.
    pub last: RawRef,
    /// The recent count of near objects for each far one, in [`Trail::ONE`]ths.
    clustering: u32,
}

impl Trail {
    const ONE: u32 = 1 << 16;
    /// About how many far objects the count is an average over.
    const SPAN: u32 = 64;

    /// Starts to fetch an object that is to be visited.
    ///
    /// Objects that were made together are visited together, so a scavenge keeps them adjacent. The prefetch queue
    /// would deal them out among 32 others, which the program then pays for at every use. Since they skip the queue,
    /// their memory is fetched with that of the first, unless few objects have had any near them.
    #[inline(always)]
    pub fn approach(&mut self, memory: &Memory, object: RawRef) -> When {
        let address = memory.address(object.position());
        let fetch = |bytes: usize| prefetch(address.wrapping_add(bytes) as *const u8);
        if object.position().abs_diff(self.last.position()) < NEAR {
            self.clustering = (self.clustering + Trail::ONE / Trail::SPAN).min(16 * Trail::ONE);
            fetch((4 * NEAR * WORD).wrapping_neg());
            fetch(2 * NEAR * WORD);
            return When::Now;
        }
        self.clustering -= self.clustering / Trail::SPAN;
        fetch(0);
        fetch(3 * WORD);
        if self.clustering > Trail::ONE * 3 / 8 {
            (1..CLUSTER_LINES).for_each(|line| fetch(line * LINE));
        }
        When::Later
    }
}
