//! Gives memory that the heap no longer needs back to the system, after the pause rather than in it.

use crate::core::Core;
use crate::space::bump::BumpSpace;
use crate::space::large::PAGE;

impl Core {
    /// Brings resident memory down to about the heap's capacity.
    ///
    /// # Safety
    /// No pause begins until this returns.
    pub unsafe fn release_spare_pages(&self) {
        let memory = &self.memory;
        let spaces = memory.bump_spaces();
        let capacity: usize = spaces.iter().map(|space| space.capacity()).sum();
        let touched = |space: &BumpSpace| space.touched().max(space.top()) - space.start;
        let resident = || spaces.into_iter().map(touched).sum::<usize>() + memory.large.touched_words();
        // Some slack keeps pages from going back and forth as the spaces trade capacity.
        let allowed = capacity + capacity / 16;
        if resident() <= allowed {
            return;
        }

        let _no_claims = self.release_lock.lock();
        let release_above = |space: &BumpSpace, floor: usize| {
            let floor = floor.max(space.top()).next_multiple_of(PAGE);
            let end = space.touched().next_multiple_of(PAGE).min(space.end);
            // SAFETY: nothing lies above the top, and no mutator can claim memory above the floor: eden's
            // floor is its capacity, other claims are locked out, and only a pause fills the survivors.
            if floor < end && unsafe { memory.release(floor..end) } && space.touched() <= space.end {
                space.set_touched(floor);
            }
        };
        if !memory.overflowed.load(std::sync::atomic::Ordering::Relaxed) {
            for space in &spaces[1..] {
                release_above(space, space.start + space.capacity());
            }
        }
        release_above(
            &memory.old,
            memory.old.top() + memory.old.capacity().saturating_sub(memory.old.used()),
        );
        let excess = resident().saturating_sub(allowed);
        if excess > 0 {
            // Free large pages are soon wanted again, but not more than the free capacity can pay for.
            let used: usize = spaces.iter().map(|space| space.used()).sum();
            let in_spaces: usize = spaces.iter().map(|space| space.occupied().len()).sum();
            let wanted = used.saturating_sub(in_spaces) + capacity.saturating_sub(used);
            // SAFETY: the large space offers only free pages, and keeps them free meanwhile.
            memory.large.release_above(wanted + wanted / 4, |free| unsafe { memory.release(free) });
        }
    }
}
