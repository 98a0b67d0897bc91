//! The write barrier, as Rust code applies it: it dirties a card, or logs the field if references are counted.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::cards::CARD;
use super::field_log::FieldLog;
use super::{Counted, Memory};
use crate::mutator::tray::Tray;
use crate::object::WORD;
use crate::object::reference::RawRef;
use crate::object::view::Field;
use crate::sys::cpu::accelerated;

impl Memory {
    /// The write barrier: call it before storing `value` in a field of `holder`.
    #[inline(always)]
    pub fn record_store(&self, holder: RawRef, field: Field, value: RawRef) {
        if !self.in_young_space(holder) && self.is_remembered(value) {
            self.remember(field);
        }
    }

    /// The write barrier for a field whose holder is unknown, and which may lie outside the heap.
    #[inline(always)]
    pub fn record_store_at(&self, field: Field, value: RawRef) {
        if self.is_remembered(value) && self.needs_barrier(field) {
            self.remember(field);
        }
    }

    #[inline(always)]
    fn is_remembered(&self, value: RawRef) -> bool {
        value.0 >= self.remembered_from.load(Relaxed)
    }

    /// In a pause: whether cards are to note references to old objects too.
    pub fn remember_old_values(&self, is_marking: bool) {
        self.remembered_from
            .store(if is_marking { self.old.start } else { self.large.start } as u32, Relaxed);
    }

    #[inline(always)]
    fn needs_barrier(&self, field: Field) -> bool {
        self.addresses(self.old.start..self.eden.start).contains(&field.address())
    }

    #[inline(never)]
    fn remember(&self, field: Field) {
        match &self.counted {
            Some(counted) => self.log(&counted.log, field),
            None => self.cards.dirty(field),
        }
    }

    /// A program that goes through a large array in order has the rest of each page logged at once.
    #[inline(always)]
    pub fn log(&self, log: &FieldLog, field: Field) {
        if log.contains(field) {
            return;
        }
        let page =
            log.is_in_sequence(field).then(|| self.large.page_of_elements(self.position(field.address())));
        match page.flatten() {
            // SAFETY: the page holds only elements.
            Some(page) => unsafe { log.record_all(self.addresses(page)) },
            None => log.record(field),
        }
    }

    /// The card barrier after many neighbouring stores.
    ///
    /// # Safety
    /// The addresses hold only reference fields, outside the young spaces.
    #[inline(never)]
    pub unsafe fn dirty_cards_of(&self, Range { mut start, end }: Range<usize>) {
        const FIELDS: usize = CARD * WORD / 4;
        let least = self.remembered_from.load(Relaxed);
        accelerated(
            #[inline(always)]
            || {
                while start < end {
                    let next = end.min((start + 1).next_multiple_of(CARD * WORD));
                    // SAFETY: all that is read lies within the range. A store that another thread makes
                    // meanwhile has a barrier of its own.
                    unsafe {
                        let highest = match (next - start) / 4 {
                            FIELDS => (start as *const [u32; FIELDS]).read().into_iter().fold(0, u32::max),
                            count => {
                                (0..count).map(|index| Field::at(start + 4 * index).get().0).fold(0, u32::max)
                            }
                        };
                        if highest >= least {
                            self.cards.dirty(Field::at(start));
                        }
                    }
                    start = next;
                }
            },
        );
    }

    /// Moves the fields that compiled code has logged to the log. The tray's thread is this one, or is stopped.
    pub fn record_tray(&self, tray: &Tray) {
        if let Some(counted) = &self.counted {
            for (slot, held) in tray.take() {
                // SAFETY: the barrier's contract admits only reference fields to a tray.
                counted.log.record_won(unsafe { Field::at(slot) }, RawRef(held));
            }
        }
    }

    /// The write barrier after a reference has been written where there was none, possibly outside the heap.
    #[inline(always)]
    pub fn record_new_field(&self, field: Field) {
        if !self.needs_barrier(field) {
            return;
        }
        match &self.counted {
            Some(Counted { log, .. }) if field.address() >= self.address(self.large.start) => {
                log.record_new(field)
            }
            Some(Counted { log, .. }) => log.record_place(field, RawRef::NULL),
            None if self.is_remembered(field.get()) => self.cards.dirty(field),
            None => {}
        }
    }

    /// The write barrier before a reference gives way to other data, possibly outside the heap.
    #[inline(always)]
    pub fn record_vanishing_field(&self, field: Field) {
        if let Some(counted) = self.counted.as_ref().filter(|_| self.needs_barrier(field)) {
            counted.log.record_place(field, field.get());
        }
    }
}
