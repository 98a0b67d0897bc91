//! What the interpreter has seen a method do. Any thread may read it; counts are approximate.

use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};
use tenure_classfile::register_code::Pc;
use tenure_heap::raw::Shape;

use super::MethodCode;
use super::cell::{Cell, Op};
use crate::class::Method;
use crate::metaspace::Meta;

/// Each question must be put to an instruction of the kind that it names.
#[derive(Clone, Copy)]
pub struct Profile(&'static MethodCode);

/// Each stops at `u16::MAX`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BranchCounts {
    pub taken: u16,
    pub not_taken: u16,
}

/// The classes of a call's receivers, of a type test's objects, or of a reference store's arrays.
/// The counts stop together, near a thousand.
#[derive(Clone, Copy, Debug)]
pub struct Receivers {
    /// The first two seen. Empty for a call that needs no dispatch.
    pub shapes: [Option<(Shape, u32)>; 2],
    pub other_count: u32,
    /// Recorded for type tests only.
    pub has_seen_null: bool,
}

impl Profile {
    /// `None` if the method has never been decoded.
    pub fn of(method: &Method) -> Option<Self> {
        method.state.code().map(Self)
    }

    /// Whether the method has run, in any form.
    pub fn exists(method: &Method) -> bool {
        method.state.code().is_some() || method.state.is_inlined_in_saved_code.load(Relaxed)
    }

    /// With all that earlier runs can add by now.
    pub fn in_full(method: Meta<Method>) -> Option<Self> {
        let code = Self::exists(&method).then(|| MethodCode::of(method).ok())??;
        code.recall_more();
        Some(Self(code))
    }

    fn cell(self, pc: Pc) -> &'static Cell {
        &self.0.cells[self.0.positions[pc as usize].cell as usize]
    }

    pub fn invocations(self) -> u32 {
        self.0.cells[0].x()
    }

    /// How often a loop header was passed.
    pub fn loop_count(self, pc: Pc) -> u32 {
        self.cell(pc).x()
    }

    /// Whether an exception was raised at `pc` or passed through it.
    pub fn has_thrown(self, pc: Pc) -> bool {
        self.0.positions[pc as usize].has_thrown.load(Relaxed)
    }

    pub fn branch(self, pc: Pc) -> BranchCounts {
        let [taken, not_taken] = self.cell(pc).halves().each_ref().map(|count| count.load(Relaxed));
        BranchCounts { taken, not_taken }
    }

    /// How often each case of a switch was taken, and last the default.
    pub fn switch(self, pc: Pc) -> impl Iterator<Item = u16> {
        self.0.arms(self.cell(pc)).iter().map(|arm| arm.count.load(Relaxed))
    }

    /// A shape stays valid until the next collection that unloads classes.
    pub fn receivers(self, pc: Pc) -> Receivers {
        debug_assert!(self.cell(pc).op().has_site());
        let site = self.0.cells[self.0.positions[pc as usize].cell as usize + 1].as_site();
        Receivers {
            shapes: site.receivers().map(|row| row.map(|(shape, count)| (Shape(shape), count))),
            other_count: site.other_count(),
            has_seen_null: site.has_seen_null(),
        }
    }

    /// Makes the method earn its next compilation afresh. What it has seen is kept.
    pub fn reset_counters(self) {
        self.0.cells[0].set_x(0);
        self.0.loop_rounds.store(0, Relaxed);
        self.0.expected_links.store(0, Relaxed);
        self.0.instructions().filter(|cell| cell.op() == Op::LoopHeader).for_each(|cell| cell.set_x(0));
    }
}
