//! A method's profile in a form that outlasts the run.
//!
//! Branches, switches and exceptions are handed to the next run as if it had seen them. Constants and
//! receivers belong to one run, so only their number is kept: a method that was compiled before is compiled
//! as soon as it has met as many again.

use std::hash::BuildHasher;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::cell::{Cell, Op, Site};
use super::{MethodCode, tiering};
use crate::image::application;

/// The largest count handed on, so that the next run's own soon outweigh it.
const WEIGHT: u32 = 100;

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
    Site { has_seen_null: bool, has_many_receivers: bool },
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
        self.0.key()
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
                let scaled = counts.iter().map(|count| (count * most.min(WEIGHT)).div_ceil(most) as u8);
                facts.push((pc, Fact::Counts(scaled.collect())));
            }
            if let Some(site) = code.site(pc).filter(|site| site.has_seen_null() || site.other_count() > 0) {
                let (has_seen_null, has_many_receivers) = (site.has_seen_null(), site.other_count() > 0);
                facts.push((pc, Fact::Site { has_seen_null, has_many_receivers }));
            }
        }
        let saved: Saved = (rank, code.links(), facts);
        postcard::to_allocvec(&saved).ok()
    }
}

impl MethodCode {
    /// The same in every run. Two methods that share one only mislead the compiler.
    fn key(&self) -> u64 {
        let (method, class) = (self.method, self.method.class);
        let bytecode = method.bytecode().map(|code| code.bytecode);
        let class_name = class.pool().class_name(class.this_index);
        FxBuildHasher.hash_one((class_name, method.name.bytes(), method.descriptor.bytes(), bytecode))
    }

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

    /// Whether an earlier run compiled the method, and this one has now seen as much of it.
    pub(super) fn is_familiar(&self) -> bool {
        let expected = self.expected_links.load(Relaxed);
        expected != 0 && self.links() >= expected
    }

    /// For code that has yet to run.
    pub(super) fn recall(&self) {
        application::recall_profile(
            || self.key(),
            |bytes| {
                let Ok((rank, links, facts)) = postcard::from_bytes::<Saved>(bytes) else { return };
                self.expected_links.store(if rank >= Rank::Compiled { links } else { 0 }, Relaxed);
                self.method.state.has_proved_hot.fetch_or(rank == Rank::Hot, Relaxed);
                let in_range = facts.into_iter().filter(|&(pc, _)| (pc as usize) < self.positions.len());
                in_range.for_each(|(pc, fact)| self.learn(pc, fact));
            },
        );
    }

    fn learn(&self, pc: u32, fact: Fact) {
        let position = &self.positions[pc as usize];
        match (fact, self.site(pc)) {
            (Fact::Thrown, _) => position.has_thrown.store(true, Relaxed),
            (Fact::Counts(counts), _) => {
                let counters = self.counters(&self.cells[position.cell as usize]);
                counters.iter().zip(counts).for_each(|(counter, count)| counter.store(count.into(), Relaxed));
            }
            (Fact::Site { has_seen_null, has_many_receivers }, Some(site)) => {
                site.expect(has_seen_null, has_many_receivers);
            }
            (Fact::Site { .. }, None) => {}
        }
    }
}
