//! One worker's promotion into regions. It also lists the references that the counts must take in.

use std::mem::take;
use std::ops::Range;

use parking_lot::Mutex;

use super::overlap::Overlap;
use super::{Phase, State};
use crate::collect::young::{OVERRUN, Place, Promoter};
use crate::core::Core;
use crate::object::layout::Domain;
use crate::object::reference::RawRef;
use crate::object::shape_table::Scan;
use crate::object::view::{Field, Object};
use crate::space::bitmap::Bitmap;
use crate::space::counts::Counts;
use crate::space::large::PAGE;
use crate::space::regions::{RegionState, positions};
use crate::space::supply::Supply;
use crate::space::{CHUNK, Counted, Memory};

/// An object that misses the present hole goes to the cursor for its size, so that a big one does not make
/// the small ones skip their holes.
const SMALL: usize = 8;
const MEDIUM: usize = 64;

/// What the workers of one pause share.
pub struct Intake<'a> {
    memory: &'a Memory,
    counted: &'a Counted,
    /// The most that the old generation may hold.
    limit: usize,
    supply: Mutex<Supply>,
    /// Present while a trace is under way, in which new objects count as live.
    marks: Option<&'a Bitmap>,
    is_compacting: bool,
    spare_lists: Mutex<Vec<Vec<RawRef>>>,
    pub overlap: Overlap,
}

impl<'a> Intake<'a> {
    pub(super) fn new(core: &'a Core, counted: &'a Counted, limit: usize, state: &mut State) -> Self {
        let is_tracing = matches!(state.phase, Phase::Marking(_) | Phase::Sweeping(_));
        let supply = Supply::gather(&counted.regions, &core.memory.old);
        Intake {
            overlap: Overlap::new(state.gains_by_overlap(core, &supply)),
            memory: &core.memory,
            counted,
            limit,
            supply: Mutex::new(supply),
            marks: is_tracing.then_some(&core.full_tables.marks),
            is_compacting: matches!(state.phase, Phase::Compacting(_)),
            spare_lists: Mutex::new((0..core.config.threads).map(|_| state.counter.new_list()).collect()),
        }
    }
}

/// Bump-allocates through the holes of a region.
#[derive(Clone, Copy, Default)]
struct Cursor {
    /// Where the part of the present hole that is allocated, but not yet noted as taken, begins.
    start: usize,
    top: usize,
    end: usize,
    region_end: usize,
}

pub struct RegionFiller<'a> {
    intake: &'a Intake<'a>,
    starts: &'a Bitmap,
    counts: &'a Counts,
    marks: Option<&'a Bitmap>,
    is_compacting: bool,
    cursors: [Cursor; 3],
    uncharged: usize,
    /// No room was found for this many words.
    refused: usize,
    increments: Vec<RawRef>,
    helpers_increments: Vec<Vec<RawRef>>,
    /// The counted fields that refer into chosen regions.
    referrers: Vec<Field>,
    /// The mortal domains of the objects that were born marked.
    domains: Vec<Domain>,
}

impl<'a> RegionFiller<'a> {
    pub fn new(intake: &'a Intake<'a>) -> Self {
        RegionFiller {
            intake,
            starts: &intake.memory.old_starts,
            counts: &intake.counted.counts,
            marks: intake.marks,
            is_compacting: intake.is_compacting,
            cursors: Default::default(),
            uncharged: 0,
            refused: usize::MAX,
            increments: intake.spare_lists.lock().pop().unwrap_or_default(),
            helpers_increments: Vec::new(),
            referrers: Vec::new(),
            domains: Vec::new(),
        }
    }

    /// The increments, the referrers and the domains.
    pub fn take_notes(&mut self) -> (Vec<Vec<RawRef>>, Vec<Field>, Vec<Domain>) {
        let mut increments = take(&mut self.helpers_increments);
        increments.push(take(&mut self.increments));
        increments.append(&mut self.intake.spare_lists.lock());
        (increments, take(&mut self.referrers), take(&mut self.domains))
    }

    /// Marks a new old object if a trace is under way. It needs no scan, since its fields are increments.
    #[inline(always)]
    pub fn blacken(&mut self, object: RawRef, view: &Object<'_>) {
        if let Some(marks) = self.marks {
            marks.set::<false>(object.position());
            let domain = view.entry.domain;
            if domain != Domain::IMMORTAL && self.domains.last() != Some(&domain) {
                self.domains.push(domain);
            }
        }
    }

    #[inline(always)]
    fn place(&self, index: usize, words: usize) -> Option<Place> {
        let Cursor { top, end, .. } = self.cursors[index];
        (top + words <= end).then_some(Place {
            position: top,
            has_overrun: top + words + OVERRUN <= end,
            cursor: index as u8,
        })
    }

    #[inline(never)]
    fn reserve_elsewhere(&mut self, words: usize) -> Option<Place> {
        let index = usize::from(words > SMALL) + usize::from(words > MEDIUM);
        let taken = &self.intake.counted.regions.taken;
        loop {
            if let Some(place) = self.place(index, words) {
                return Some(place);
            }
            self.close_hole(index);
            let cursor = &mut self.cursors[index];
            if let Some(start) = taken.find_zeros(cursor.end..cursor.region_end, words) {
                (cursor.start, cursor.top, cursor.end) =
                    (start, start, taken.next_one(start..cursor.region_end));
            } else if words >= self.refused || !self.open_region(index, words) {
                self.refused = self.refused.min(words);
                return None;
            }
        }
    }

    fn close_hole(&mut self, index: usize) {
        let cursor = &mut self.cursors[index];
        self.intake.counted.regions.occupy(cursor.start..cursor.top);
        self.uncharged += cursor.top - cursor.start;
        cursor.start = cursor.top;
    }

    #[cold]
    fn open_region(&mut self, index: usize, words: usize) -> bool {
        let Intake {
            memory: Memory { old, .. },
            counted: Counted { regions, .. },
            limit,
            supply,
            overlap,
            ..
        } = self.intake;
        old.charge_regardless(take(&mut self.uncharged));
        let next = || {
            let mut supply = supply.lock();
            overlap.is_on().then(|| supply.next_spare()).flatten().or_else(|| {
                overlap.end();
                if words > MEDIUM { supply.next_for_big() } else { supply.next_for_small() }
            })
        };
        let room = if old.used() + words > *limit {
            None
        } else if words > CHUNK {
            regions.claim_run(words, old)
        } else {
            std::iter::from_fn(next)
                .find(|&region| regions.claim(region, old))
                .map(|region| positions(region..region + 1))
        };
        let Some(room) = room else { return false };
        self.cursors[index] =
            Cursor { start: room.start, top: room.start, end: room.start, region_end: room.end };
        true
    }
}

impl Promoter for RegionFiller<'_> {
    const COUNTS: bool = true;

    #[inline(always)]
    fn reserve(&mut self, words: usize) -> Option<Place> {
        self.place(0, words).or_else(|| self.reserve_elsewhere(words))
    }

    #[inline(always)]
    fn commit(&mut self, place: Place, words: usize, original: &Object<'_>) {
        self.cursors[usize::from(place.cursor)].top = place.position + words;
        self.starts.set::<false>(place.position);
        self.blacken(RawRef::at(place.position), original);
    }

    fn adopt_large(&mut self, array: RawRef, view: &Object<'_>) {
        self.blacken(array, view);
        if view.entry.scan == Scan::Array {
            let pages = array.position()..array.position() + view.words().next_multiple_of(PAGE);
            self.intake.counted.log.fill(pages, false);
        }
    }

    #[inline(always)]
    fn count(&mut self, field: Field, value: RawRef) {
        self.increments.push(value);
        if self.is_compacting && self.intake.counted.regions.is(value.position() / CHUNK, RegionState::Chosen)
        {
            self.referrers.push(field);
        }
    }

    #[inline(always)]
    fn count_all(&mut self, values: &[RawRef]) -> bool {
        if !self.is_compacting {
            self.increments.extend(values);
        }
        !self.is_compacting
    }

    #[inline(always)]
    fn count_first(&mut self, object: RawRef) {
        self.counts.set_first(object);
    }

    /// None during a trace, which must hear of each object's domain.
    #[inline(always)]
    fn room_for_run(&self) -> Range<usize> {
        let Cursor { top, end, .. } = self.cursors[0];
        top..if self.marks.is_none() { end } else { top }
    }

    #[inline(always)]
    fn commit_run(&mut self, words: usize, each: usize) {
        let run = self.cursors[0].top..self.cursors[0].top + words;
        self.cursors[0].top = run.end;
        self.starts.set_every(run.clone(), each);
        run.step_by(each).for_each(|start| self.counts.set_first(RawRef::at(start)));
    }

    fn retire(&mut self) {
        (0..self.cursors.len()).for_each(|index| self.close_hole(index));
        self.intake.memory.old.charge_regardless(take(&mut self.uncharged));
    }

    fn absorb(&mut self, mut helper: Self) {
        self.helpers_increments.push(helper.increments);
        self.referrers.append(&mut helper.referrers);
        self.domains.append(&mut helper.domains);
    }
}
