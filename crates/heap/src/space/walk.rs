//! Finds objects by their places: all of them, or those on dirty cards.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::Memory;
use super::cards::CARD;
use crate::object::reference::RawRef;
use crate::sys::cpu::prefetch;

impl Memory {
    /// Visits every object's start, live or dead. `visit` may inspect it before its size is read.
    ///
    /// # Safety
    /// The world is stopped, and no collection is under way.
    pub unsafe fn try_for_each_object<E>(
        &self,
        mut visit: impl FnMut(RawRef) -> Result<(), E>,
    ) -> Result<(), E> {
        self.old_starts.ones(self.old.occupied()).try_for_each(|start| visit(RawRef::at(start)))?;
        self.large.arrays().into_iter().try_for_each(|array| visit(array.object))?;
        // SAFETY: the caller makes the same promise.
        unsafe { self.try_for_each_in_young_space(visit) }
    }

    /// # Safety
    /// As for [`Memory::try_for_each_object`].
    pub unsafe fn try_for_each_in_young_space<E>(
        &self,
        mut visit: impl FnMut(RawRef) -> Result<(), E>,
    ) -> Result<(), E> {
        for space in [&self.eden, self.survivor()] {
            let mut position = space.start;
            while position < space.top() {
                let object = RawRef::at(position);
                // SAFETY: a young space is a run of objects and of zero words, which buffers left unused.
                position += unsafe {
                    if self.first_word(object).load(Relaxed) == 0 {
                        1
                    } else {
                        visit(object)?;
                        self.object(object).words()
                    }
                };
            }
        }
        Ok(())
    }

    /// Visits the start of each object that may overlap a run of cards of the old space, with the run's
    /// addresses. `cards` holds positions, in rising order.
    #[inline(always)]
    pub fn for_each_on_cards(&self, cards: &[usize], mut visit: impl FnMut(RawRef, &Range<usize>)) {
        /// How many cards ahead of the scan their memory is fetched.
        const LOOKAHEAD: usize = 8;
        let fetch = |&card: &usize| {
            self.old_starts.prefetch(card);
            [card - CARD / 2, card, card + CARD / 2]
                .into_iter()
                .for_each(|at| prefetch(self.address(at) as *const u8));
        };
        cards.iter().take(LOOKAHEAD).for_each(fetch);

        // The last object that starts before `searched`. Remembering it keeps a long array from being
        // searched again for each card.
        let (mut searched, mut last_start) = (self.old.start, None);
        let mut index = 0;
        while let Some(&first) = cards.get(index) {
            let mut end = first;
            while cards.get(index) == Some(&end) {
                cards.get(index + LOOKAHEAD).into_iter().for_each(fetch);
                end += CARD;
                index += 1;
            }
            let dirty = self.addresses(first..end);
            last_start = self.old_starts.last_one(searched..first).or(last_start);
            for start in last_start.into_iter().chain(self.old_starts.ones(first..end)) {
                visit(RawRef::at(start), &dirty);
                last_start = Some(start);
            }
            searched = end;
        }
    }
}
