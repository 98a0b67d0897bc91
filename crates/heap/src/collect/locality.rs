//! Chooses between following a reference at once and waiting for a prefetch.

use super::work_list::When;
use crate::object::WORD;
use crate::object::reference::RawRef;
use crate::space::Memory;
use crate::sys::cpu::prefetch;

/// Within this many words of the last object, memory is in the cache or on its way.
const NEAR: usize = 32;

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
