//! Chooses which values live in the frame, and where.
//!
//! A value is *homed* if a state names it, if it lives across a call, or if it is a reference that lives
//! across any safepoint. It is stored in its slot once, where it is defined, and stays there for as long as
//! it is live. So at every site the frame alone holds all roots and all that the interpreter needs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::bit_set::BitSet;
use super::sites::Location;
use crate::Refusal;
use crate::ir::flow::Flow;
use crate::ir::{BlockId, Graph, Op, Ty, Value};

/// The first bytes of the frame's slots carry an operand to an out-of-line path.
const SCRATCH_SIZE: u32 = 8;
/// A barrier that logs fields is also given the new value, here.
pub const STORED_OFFSET: i32 = SCRATCH_SIZE as i32;
/// A merge with more phis than this passes the homed ones through their slots.
const REGISTER_PHIS: usize = 4;

pub struct FramePlan {
    homed: BitSet,
    /// Phis whose predecessors write the slot, so that they take no register.
    memory_phis: BitSet,
    slots: Vec<u32>,
    live_in: Vec<BitSet>,
    /// The references that each safepoint must report, in `roots`.
    roots_at: FxHashMap<Value, Range<usize>>,
    roots: Vec<Value>,
    pub size: u32,
}

impl FramePlan {
    pub fn new(graph: &Graph, flow: &Flow, logs_fields: bool) -> Result<Self, Refusal> {
        let empty = BitSet::new(graph.nodes.len());
        let mut plan = Self {
            homed: empty.clone(),
            memory_phis: empty.clone(),
            slots: vec![0; graph.nodes.len()],
            live_in: vec![empty; graph.blocks.len()],
            roots_at: FxHashMap::default(),
            roots: Vec::new(),
            size: if logs_fields { 2 * SCRATCH_SIZE } else { SCRATCH_SIZE },
        };
        if !flow.loops.is_empty() {
            while plan.propagate_liveness(graph, flow, |_, _, _| {}) {}
        }
        plan.find_homes(graph, flow);
        plan.choose_memory_phis(graph, flow);
        plan.assign_slots(graph, flow);
        if plan.size > Location::MAX_FRAME { Err(Refusal::TooLarge) } else { Ok(plan) }
    }

    /// The offset of a homed value's slot.
    pub fn slot(&self, value: Value) -> Option<u32> {
        self.homed.contains(value.index()).then(|| self.slots[value.index()])
    }

    pub fn is_memory_phi(&self, value: Value) -> bool {
        self.memory_phis.contains(value.index())
    }

    pub fn is_live_in(&self, block: BlockId, value: Value) -> bool {
        self.live_in[block.index()].contains(value.index())
    }

    pub fn roots_at(&self, safepoint: Value) -> &[Value] {
        &self.roots[self.roots_at[&safepoint].clone()]
    }

    /// One backward sweep. `across` sees each node that has a state, with what must survive it.
    /// Returns whether a loop header's set grew.
    fn propagate_liveness(
        &mut self,
        graph: &Graph,
        flow: &Flow,
        mut across: impl FnMut(&mut Self, Value, &BitSet),
    ) -> bool {
        let mut live = BitSet::new(graph.nodes.len());
        let mut grew = false;
        let mark = |live: &mut BitSet, value: Value| {
            if !graph[value].op.is_floating() {
                live.insert(value.index());
            }
        };
        for &block in flow.order.iter().rev() {
            live.clear();
            for &succ in &graph[block].succs {
                live.add_all(&self.live_in[succ.index()]);
                if !graph[succ].phis.is_empty() {
                    let edge = graph.pred_index(block);
                    graph[succ].phis.iter().for_each(|&phi| mark(&mut live, graph[phi].args[edge]));
                }
            }
            let mut last_state = None;
            for &value in graph[block].nodes.iter().rev() {
                let node = &graph[value];
                live.remove(value.index());
                if let Some(state) = node.state {
                    if last_state.replace(state) != Some(state) {
                        graph.each_state_value(state, &mut |held| {
                            mark(&mut live, held);
                            mark(&mut self.homed, held);
                        });
                    }
                    across(self, value, &live);
                }
                node.args.iter().for_each(|&arg| mark(&mut live, arg));
            }
            graph[block].phis.iter().for_each(|phi| live.remove(phi.index()));
            grew |= self.live_in[block.index()].add_all(&live)
                && flow.loops.iter().any(|body| body.header() == block);
        }
        grew
    }

    fn find_homes(&mut self, graph: &Graph, flow: &Flow) {
        let mut references = BitSet::new(graph.nodes.len());
        (0..graph.nodes.len())
            .filter(|&index| graph.nodes[index].ty == Ty::Ref)
            .for_each(|index| references.insert(index));
        self.propagate_liveness(graph, flow, |plan, value, live| {
            if matches!(graph[value].op, Op::Call { .. }) {
                plan.homed.add_all(live);
            }
            if graph[value].op.is_safepoint() {
                let start = plan.roots.len();
                live.each_shared(&references, |root| {
                    plan.homed.insert(root);
                    plan.roots.push(Value(root as u32));
                });
                plan.roots_at.insert(value, start..plan.roots.len());
            }
        });
    }

    fn choose_memory_phis(&mut self, graph: &Graph, flow: &Flow) {
        for &block in flow.order.iter().filter(|&&block| !graph[block].phis.is_empty()) {
            let in_memory = match flow.loops.iter().find(|body| body.header() == block) {
                Some(body) => body.ops(graph).any(|op| matches!(op, Op::Call { .. })),
                None => graph[block].phis.len() > REGISTER_PHIS,
            };
            for phi in graph[block].phis.iter().filter(|phi| in_memory && self.homed.contains(phi.index())) {
                self.memory_phis.insert(phi.index());
            }
        }
    }

    /// For each value, the first and last position in the block order at which its slot is in use.
    fn intervals(&self, graph: &Graph, flow: &Flow) -> Vec<(u32, u32)> {
        let mut intervals = vec![(u32::MAX, 0); graph.nodes.len()];
        let mut touch = |value: usize, position: u32| {
            let (first, last) = &mut intervals[value];
            (*first, *last) = (position.min(*first), position.max(*last));
        };
        let mut position = 0;
        for &block in &flow.order {
            position += 1;
            graph[block].phis.iter().for_each(|phi| touch(phi.index(), position));
            let mut pending_state = None;
            for &value in &graph[block].nodes {
                position += 1;
                touch(value.index(), position);
                graph[value].args.iter().for_each(|arg| touch(arg.index(), position));
                if let Some(state) = graph[value].state
                    && let Some((ended, at)) = pending_state.replace((state, position))
                    && ended != state
                {
                    graph.each_state_value(ended, &mut |held| touch(held.index(), at));
                }
            }
            if let Some((ended, at)) = pending_state {
                graph.each_state_value(ended, &mut |held| touch(held.index(), at));
            }
            for &succ in &graph[block].succs {
                self.live_in[succ.index()].each_shared(&self.homed, |value| touch(value, position));
                if !graph[succ].phis.is_empty() {
                    let edge = graph.pred_index(block);
                    for &phi in &graph[succ].phis {
                        touch(graph[phi].args[edge].index(), position);
                        touch(
                            if self.is_memory_phi(phi) { phi } else { graph[phi].args[edge] }.index(),
                            position,
                        );
                    }
                }
            }
        }
        intervals
    }

    fn assign_slots(&mut self, graph: &Graph, flow: &Flow) {
        let intervals = self.intervals(graph, flow);
        let mut by_start = Vec::new();
        self.homed.each_shared(&self.homed, |value| by_start.push(value));
        by_start.sort_unstable_by_key(|&value| intervals[value].0);
        // One pool for each size, with the slot that is free soonest on top.
        let mut pools: [BinaryHeap<Reverse<(u32, u32)>>; 2] = Default::default();
        for value in by_start {
            let (start, end) = intervals[value];
            let wide = graph.nodes[value].ty.is_wide();
            let slot = match pools[usize::from(wide)].peek() {
                Some(&Reverse((free_after, slot))) if free_after < start => {
                    pools[usize::from(wide)].pop();
                    slot
                }
                _ => {
                    self.size += 8;
                    if !wide {
                        pools[0].push(Reverse((0, self.size - 4)));
                    }
                    self.size - 8
                }
            };
            self.slots[value] = slot;
            pools[usize::from(wide)].push(Reverse((end, slot)));
        }
    }
}
