//! Large arrays: each owns its pages and never moves, so promotion only changes its label.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use parking_lot::Mutex;

use super::HUGE_PAGE;
use crate::object::WORD;
use crate::object::reference::RawRef;
use crate::sys::mapping::PAGE_BYTES;
use crate::sys::table::Table;

/// An array of at least this many words is large.
pub const LARGE_ARRAY: usize = (64 << 10) / WORD;
pub const PAGE: usize = PAGE_BYTES / WORD;

const OLD: u8 = 0;
/// Young, and not yet reached by the scavenge under way.
const YOUNG: u8 = 1;
/// Young, and reached by the scavenge under way.
const SURVIVING: u8 = 2;
/// Not at a first page: one of a reference array that holds nothing but elements.
const INNER: u8 = 3;

#[derive(Clone, Copy)]
pub struct LargeArray {
    pub object: RawRef,
    /// The size in whole pages.
    pub words: usize,
    pub has_references: bool,
}

impl LargeArray {
    pub fn positions(&self) -> Range<usize> {
        self.object.position()..self.object.position() + self.words
    }
}

pub struct LargeSpace {
    pub start: usize,
    end: usize,
    /// Each array's label, at its first page.
    labels: Table<AtomicU8>,
    pages: Mutex<Pages>,
}

#[derive(Default)]
struct Pages {
    young: Vec<LargeArray>,
    old: BTreeMap<RawRef, LargeArray>,
    /// The gaps below `top`, as start to size and as (size, start).
    gaps: BTreeMap<usize, usize>,
    gaps_by_size: BTreeSet<(usize, usize)>,
    top: usize,
    /// Memory from here up is zero.
    touched: usize,
    /// How far the arrays have reached that were made since [`LargeSpace::next_pages`].
    reached: usize,
}

impl Pages {
    fn add_gap(&mut self, start: usize, words: usize) {
        self.gaps.insert(start, words);
        self.gaps_by_size.insert((words, start));
    }

    fn remove_gap(&mut self, start: usize) -> usize {
        let words = self.gaps.remove(&start).unwrap_or(0);
        self.gaps_by_size.remove(&(words, start));
        words
    }

    fn take_best_fit(&mut self, words: usize, end: usize) -> Option<usize> {
        if let Some(&(size, start)) = self.gaps_by_size.range((words, 0)..).next() {
            self.remove_gap(start);
            if size > words {
                self.add_gap(start + words, size - words);
            }
            return Some(start);
        }
        (self.top + words <= end).then(|| {
            self.top += words;
            self.top - words
        })
    }

    fn free(&mut self, Range { mut start, mut end }: Range<usize>) {
        end += self.remove_gap(end);
        if let Some((&before, &words)) = self.gaps.range(..start).next_back()
            && before + words == start
        {
            start -= self.remove_gap(before);
        }
        if end == self.top {
            self.top = start;
        } else {
            self.add_gap(start, end - start);
        }
    }
}

impl LargeSpace {
    pub fn new(range: Range<usize>) -> Option<Self> {
        let pages = Mutex::new(Pages { top: range.start, touched: range.start, ..Pages::default() });
        Some(LargeSpace {
            start: range.start,
            end: range.end,
            labels: Table::new(range.len() / PAGE)?,
            pages,
        })
    }

    /// Finds whole pages for an array. Returns it, and the part of it that may not be zero.
    pub fn allocate(
        &self,
        words: usize,
        has_references: bool,
        young: bool,
    ) -> Option<(RawRef, Range<usize>)> {
        let mut pages = self.pages.lock();
        let start = pages.take_best_fit(words, self.end)?;
        let stale = start..pages.touched.clamp(start, start + words);
        pages.touched = pages.touched.max(start + words);
        pages.reached = pages.reached.max(start + words);
        let array = LargeArray { object: RawRef::at(start), words, has_references };
        if has_references {
            let (first, last) = ((start - self.start) / PAGE, (start + words - self.start) / PAGE - 1);
            self.labels[first..last].iter().for_each(|label| label.store(INNER, Relaxed));
            self.labels[last].store(OLD, Relaxed);
        }
        self.label(array.object).store(if young { YOUNG } else { OLD }, Relaxed);
        if young {
            pages.young.push(array);
        } else {
            pages.old.insert(array.object, array);
        }
        Some((array.object, stale))
    }

    /// The untouched pages that the next arrays are likely to reach. From now on they count as touched.
    pub fn next_pages(&self) -> Range<usize> {
        let mut pages = self.pages.lock();
        let reached = std::mem::take(&mut pages.reached).max(self.start);
        let end = self.end.min(reached + (reached - self.start).min(HUGE_PAGE)).max(pages.touched);
        std::mem::replace(&mut pages.touched, end)..end
    }

    /// The page around the position of a reference field, if it holds nothing but such fields.
    pub fn page_of_elements(&self, position: usize) -> Option<Range<usize>> {
        let page = position / PAGE * PAGE;
        ((self.start..self.end).contains(&page) && self.label(RawRef::at(page)).load(Relaxed) == INNER)
            .then_some(page..page + PAGE)
    }

    #[inline(always)]
    fn label(&self, array: RawRef) -> &AtomicU8 {
        &self.labels[(array.position() - self.start) / PAGE]
    }

    #[inline(always)]
    pub fn is_young(&self, array: RawRef) -> bool {
        self.label(array).load(Relaxed) != OLD
    }

    /// Whether an array is young and the scavenge under way has not reached it.
    pub fn is_unreached(&self, array: RawRef) -> bool {
        self.label(array).load(Relaxed) == YOUNG
    }

    /// Claims a young array for the calling worker. It stays young unless it is then promoted.
    pub fn reach(&self, array: RawRef) -> bool {
        self.label(array).compare_exchange(YOUNG, SURVIVING, Relaxed, Relaxed).is_ok()
    }

    pub fn promote(&self, array: RawRef) {
        self.label(array).store(OLD, Relaxed);
    }

    pub fn occupied(&self) -> Range<usize> {
        self.start..self.pages.lock().top
    }

    pub fn arrays(&self) -> Vec<LargeArray> {
        let pages = self.pages.lock();
        pages.old.values().chain(&pages.young).copied().collect()
    }

    pub fn for_each_old(&self, visit: impl FnMut(&LargeArray)) {
        self.pages.lock().old.values().for_each(visit);
    }

    /// The old array that a position lies in.
    pub fn old_array_at(&self, position: usize) -> Option<LargeArray> {
        let pages = self.pages.lock();
        let (_, &array) = pages.old.range(..=RawRef::at(position)).next_back()?;
        array.positions().contains(&position).then_some(array)
    }

    /// Frees an old array and returns its size.
    pub fn free_old(&self, array: RawRef) -> usize {
        let mut pages = self.pages.lock();
        let array = pages.old.remove(&array).expect("only an old array is freed alone");
        pages.free(array.positions());
        array.words
    }

    /// Ends a scavenge: frees the young arrays that it did not reach, after showing each to `dying`.
    pub fn sweep_young(&self, mut dying: impl FnMut(&LargeArray)) {
        let mut pages = self.pages.lock();
        for array in std::mem::take(&mut pages.young) {
            match self.label(array.object).load(Relaxed) {
                OLD => _ = pages.old.insert(array.object, array),
                SURVIVING => {
                    self.label(array.object).store(YOUNG, Relaxed);
                    pages.young.push(array);
                }
                _ => {
                    dying(&array);
                    pages.free(array.positions());
                }
            }
        }
    }

    /// Frees the arrays that `keep` refuses, and makes the rest old as far as `old_room` goes.
    /// Returns the words that are now old, and those still young.
    pub fn sweep_all(&self, old_room: usize, mut keep: impl FnMut(&LargeArray) -> bool) -> (usize, usize) {
        let mut pages = self.pages.lock();
        let (mut old, mut young) = (0, 0);
        for array in std::mem::take(&mut pages.old).into_values().chain(std::mem::take(&mut pages.young)) {
            if !keep(&array) {
                pages.free(array.positions());
            } else if !self.is_young(array.object) || old + array.words <= old_room {
                self.promote(array.object);
                old += array.words;
                pages.old.insert(array.object, array);
            } else {
                young += array.words;
                pages.young.push(array);
            }
        }
        (old, young)
    }

    /// The words that have been written and not given back, at most.
    pub fn touched_words(&self) -> usize {
        self.pages.lock().touched - self.start
    }

    /// Offers the free pages from `floor` words up to `release`, which says whether they are now zero.
    pub fn release_above(&self, floor: usize, mut release: impl FnMut(Range<usize>) -> bool) {
        let mut pages = self.pages.lock();
        let floor = self.start + floor.next_multiple_of(PAGE);
        for (&start, &words) in pages.gaps.range(floor..) {
            release(start..start + words);
        }
        let tail = pages.top.max(floor);
        if tail < pages.touched && release(tail..pages.touched) {
            pages.touched = tail;
        }
    }
}
