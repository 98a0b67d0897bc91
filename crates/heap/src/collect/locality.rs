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

/// Starts to fetch an object that is to be visited after `last`.
///
/// Objects that were made together are visited together, so a scavenge keeps them adjacent. The prefetch queue
/// would deal them out among 32 others, which the program then pays for at every use.
#[inline(always)]
pub fn approach(memory: &Memory, object: RawRef, last: RawRef) -> When {
    let address = memory.address(object.position());
    if object.position().abs_diff(last.position()) < NEAR {
        prefetch((address - 4 * NEAR * WORD) as *const u8);
        prefetch((address + 2 * NEAR * WORD) as *const u8);
        return When::Now;
    }
    prefetch(address as *const u8);
    prefetch((address + 3 * WORD) as *const u8);
    When::Later
}
