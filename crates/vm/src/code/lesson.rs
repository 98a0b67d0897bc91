//! A method's profile in a form that outlasts the run.
//!
//! Branches, switches and exceptions are handed to the next run as if it had seen them. Receivers follow when a
//! compiler asks, as far as their classes are there by then. Of constants only the number is kept: a method that
//! was compiled before is compiled as soon as it has linked as much again.

use std::hash::BuildHasher;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use tenure_heap::raw::Shape;

use super::cell::{Cell, Op, Site};
use super::{MethodCode, tiering};
use crate::class::class_of_shape;
use crate::image::application::{self, SavedCode, find_by_key};

/// The largest count handed on, so that the next run's own soon outweigh it.
const WEIGHT: u32 = 100;
/// Fewer say too little about a method's loops.
const FEW_CALLS: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Rank {
    Warm,
    Compiled,
    Hot,
}

#[derive(Serialize, Deserialize)]
enum Fact {
    Thrown,
    Counts(Vec<u8>),
    Site {
        has_seen_null: bool,
        other_count: u8,
    },
    /// By its class's key.
    Receiver([u8; 8], u8),
    /// Of a loop, for each call.
    Turns(u8),
}

/// The rank, how many links the code had made, and facts by instruction.
type Saved = (Rank, u32, Vec<(u32, Fact)>);

/// What this run could teach about a method.
pub(crate) struct Lesson<'a>(&'a MethodCode, Rank);

impl<'a> Lesson<'a> {
    pub(super) fn of(code: &'a MethodCode) -> Option<Self> {
        let state = &code.method.state;
        let rank = match state.is_compiled() {
            true if state.has_proved_hot.load(Relaxed) => Rank::Hot,
            true => Rank::Compiled,
            false if tiering::is_warm(code) => Rank::Warm,
            false => return None,
        };
        Some(Self(code, rank))
    }

    pub fn key(&self) -> u64 {
        self.0.key
    }

    /// The bytes to save, unless `earlier` ones say as much. Counts would otherwise pile up from run to run.
    pub fn improve_on(&self, earlier: &[u8]) -> Option<Vec<u8>> {
        let &Self(code, rank) = self;
        if postcard::from_bytes(earlier).is_ok_and(|earlier: Rank| earlier >= rank) {
            return None;
        }
        let mut facts = Vec::new();
        for (pc, (position, cell)) in (0..).zip(code.positions.iter().zip(code.instructions())) {
            if position.has_thrown.load(Relaxed) {
                facts.push((pc, Fact::Thrown));
            }
            let counts: SmallVec<[u32; 8]> =
                code.counters(cell).iter().map(|count| count.load(Relaxed).into()).collect();
            if let Some(&most @ 1..) = counts.iter().max() {
                facts.push((pc, Fact::Counts(counts.iter().map(|&count| scaled(count, most)).collect())));
            }
            if let Some(site) = code.site(pc) {
                facts.extend(site_facts(site).map(|fact| (pc, fact)));
            } else if cell.op() == Op::LoopHeader && cell.x() > 0 {
                let turns = cell.x().div_ceil(code.cells[0].x().max(1));
                facts.push((pc, Fact::Turns(turns.try_into().unwrap_or(u8::MAX))));
            }
        }
        let saved: Saved = (rank, code.links(), facts);
        postcard::to_allocvec(&saved).ok()
    }
}

fn scaled(count: u32, most: u32) -> u8 {
    (count * most.min(WEIGHT)).div_ceil(most.max(1)) as u8
}

fn site_facts(site: &Site) -> impl Iterator<Item = Fact> {
    let (receivers, others, has_seen_null) = (site.receivers(), site.other_count(), site.has_seen_null());
    let most = receivers.iter().flatten().map(|row| row.1).fold(others, u32::max);
    let rest = (has_seen_null || others > 0)
        .then(|| Fact::Site { has_seen_null, other_count: scaled(others, most) });
    receivers
        .into_iter()
        .flatten()
        .map(move |(shape, count)| {
            // SAFETY: the registry's lock is held, and its sites forget a shape before that is freed.
            Fact::Receiver(unsafe { class_of_shape(Shape(shape)) }.key.to_le_bytes(), scaled(count, most))
        })
        .chain(rest)
}

impl MethodCode {
    /// One for each way out of a branch or a switch.
    fn counters<'a>(&'a self, cell: &'a Cell) -> SmallVec<[&'a AtomicU16; 8]> {
        match cell.op() {
            Op::Switch => self.arms(cell).iter().map(|arm| &arm.count).collect(),
            op if op.is_branch() => cell.halves().iter().collect(),
            _ => SmallVec::new(),
        }
    }

    fn site(&self, pc: u32) -> Option<&Site> {
        let cells = &self.cells[self.positions[pc as usize].cell as usize..];
        cells[0].op().has_site().then(|| cells[1].as_site())
    }

    /// Grows as instructions resolve their constants and sites meet receivers.
    fn links(&self) -> u32 {
        let linked = self.instructions().filter(|cell| !cell.op().is_unlinked()).count();
        let sites = (0..self.positions.len() as u32).filter_map(|pc| self.site(pc));
        (linked + sites.flat_map(Site::receivers).flatten().count()) as u32
    }

    /// Whether an earlier run found the method worth compiling, and this one has now seen as much of it.
    pub(super) fn is_familiar(&self) -> bool {
        let expected = self.expected_links.load(Relaxed);
        expected != 0 && self.links() >= expected
    }

    fn with_saved(&self, apply: impl FnOnce(Saved)) {
        application::recall_profile(self.key, |bytes| {
            if let Ok(mut saved) = postcard::from_bytes::<Saved>(bytes) {
                saved.2.retain(|&(pc, _)| (pc as usize) < self.positions.len());
                apply(saved);
            }
        });
    }

    /// For code that has yet to run.
    pub(super) fn recall(&mut self) {
        let method = self.method;
        let bytecode = method.bytecode().map(|code| code.bytecode);
        self.key = FxBuildHasher.hash_one((
            method.class.key,
            method.name.bytes(),
            method.descriptor.bytes(),
            bytecode,
        ));
        self.has_saved_code = SavedCode::get().is_some_and(|saved| !saved.by_key(self.key).is_empty());
        self.with_saved(|(rank, links, facts)| {
            // A method that is merely warm repays its compilation over several runs.
            let is_worth_it = rank >= Rank::Compiled || SavedCode::get().is_some();
            self.expected_links.store(if is_worth_it { links } else { 0 }, Relaxed);
            method.state.has_proved_hot.fetch_or(rank == Rank::Hot, Relaxed);
            facts.into_iter().for_each(|(pc, fact)| self.learn(pc, fact));
        });
    }

    /// Saved code leaves a method no time to see receivers and count turns for itself. Reaches no safepoint.
    pub(super) fn recall_more(&self) {
        if !self.has_more_to_recall.swap(false, Relaxed) {
            return;
        }
        let calls = self.cells[0].x();
        self.with_saved(|(.., facts)| {
            for (pc, fact) in facts {
                let cell = &self.cells[self.positions[pc as usize].cell as usize];
                match (fact, self.site(pc)) {
                    (Fact::Receiver(key, count), Some(site)) => {
                        match find_by_key(u64::from_le_bytes(key), &self.method.class)
                            .and_then(|class| class.shape())
                        {
                            Some(shape) => site.expect_receiver(shape.header(), count),
                            None => self.has_more_to_recall.store(true, Relaxed),
                        }
                    }
                    (Fact::Turns(turns), _) if cell.op() == Op::LoopHeader && calls < FEW_CALLS => {
                        cell.set_x(cell.x().max(u32::from(turns) * calls.max(1)));
                    }
                    _ => {}
                }
            }
        });
    }

    fn learn(&self, pc: u32, fact: Fact) {
        let position = &self.positions[pc as usize];
        match (fact, self.site(pc)) {
            (Fact::Thrown, _) => position.has_thrown.store(true, Relaxed),
            (Fact::Counts(counts), _) => {
                let counters = self.counters(&self.cells[position.cell as usize]);
                counters.iter().zip(counts).for_each(|(counter, count)| counter.store(count.into(), Relaxed));
            }
            (Fact::Site { has_seen_null, other_count }, Some(site)) => {
                site.expect(has_seen_null, other_count)
            }
            (Fact::Receiver(..) | Fact::Turns(_), _) => self.has_more_to_recall.store(true, Relaxed),
            (Fact::Site { .. }, None) => {}
        }
    }
}
