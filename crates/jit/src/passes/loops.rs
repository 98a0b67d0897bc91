//! Moves invariant work and range checks out of loops. A counted inner loop loses its poll, and its turns too
//! if it only counts.
//!
//! The jump into a loop carries the interpreter's state at the header, for the checks that move there.

use super::Options;
use crate::ir::flow::{Flow, Loop};
use crate::ir::{BinOp, BlockId, Cc, Graph, Node, Op, Reason, Region, StateId, Ty, UnOp, Value, fold};

/// The most turns without a poll, under a collector that keeps pauses short.
const MAX_UNPOLLED: i64 = 1 << 18;

pub fn has_entry_states(graph: &Graph, flow: &Flow) -> bool {
    let mut ends = flow.order.iter().map(|&block| &graph[graph.terminator(block)]);
    ends.any(|end| end.op == Op::Jump && end.state.is_some())
}

pub fn optimise(graph: &mut Graph, flow: &Flow, options: Options) {
    for (index, body) in flow.loops.iter().enumerate() {
        // Around a call every value lives in the frame, so nothing is gained by computing it early.
        if body.ops(graph).any(|op| matches!(op, Op::Call { .. })) {
            continue;
        }
        let preheader = body.preheader(graph);
        let state = graph[graph.terminator(preheader)].state.filter(|_| options.hoists_checks);
        let is_innermost = !flow.loops[..index].iter().any(|inner| body.contains(inner.header()));
        let mut hoister = Hoister { graph, body, preheader, state, is_innermost };
        hoister.hoist_invariants();
        if let Some(counter) = hoister.counter() {
            if let Some((cc, limit, bound)) = counter.proviso {
                let bound = hoister.graph.int(bound as i32);
                hoister.guard(cc, limit, bound);
            }
            hoister.hoist_range_checks(&counter);
            if is_innermost && hoister.can_go_unpolled(&counter, options.keeps_pauses_short) {
                let Graph { blocks, nodes, .. } = graph;
                blocks[body.header().index()].nodes.retain(|node| nodes[node.index()].op != Op::Poll);
            }
        }
    }
    for &block in &flow.order {
        let end = graph.terminator(block);
        if graph[end].op == Op::Jump {
            graph[end].state = None;
        }
    }
}

/// An `int` that steps by a constant towards an invariant limit, which it cannot pass.
struct Counter {
    phi: Value,
    step: i64,
    /// The block from which on `phi` is known to lie in `low..=high`.
    checked: BlockId,
    /// Each bound is an invariant plus a constant.
    low: (Value, i64),
    high: (Value, i64),
    /// What must hold of the limit for the last step not to wrap around.
    proviso: Option<(Cc, Value, i64)>,
}

struct Hoister<'a> {
    graph: &'a mut Graph,
    body: &'a Loop,
    preheader: BlockId,
    state: Option<StateId>,
    is_innermost: bool,
}

impl Hoister<'_> {
    fn is_invariant(&self, value: Value) -> bool {
        self.body.is_invariant(self.graph, value)
    }

    fn runs_every_turn(&self, block: BlockId) -> bool {
        self.body.runs_every_turn(self.graph, block)
    }

    fn place(&mut self, value: Value) {
        let nodes = &mut self.graph[self.preheader].nodes;
        nodes.insert(nodes.len() - 1, value);
        self.graph[value].block = self.preheader;
    }

    fn hoist_invariants(&mut self) {
        let clobbered = self.body.ops(self.graph).any(Op::clobbers_memory);
        let nodes = self.body.blocks.iter().flat_map(|&block| &self.graph[block].nodes);
        let mut stores_ahead: Vec<Value> =
            nodes.copied().filter(|&node| matches!(self.graph[node].op, Op::Store(_))).collect();
        let region =
            |&store: &Value| if let Op::Store(to) = self.graph[store].op { Some(to.region) } else { None };
        let stored: Vec<Region> = stores_ahead.iter().filter_map(region).collect();
        let mut has_carried = false;
        // A load is safe only after the tests of its operands, so the first such test that stays ends the move.
        let mut tests_moved = true;
        for &block in &self.body.blocks {
            let every_turn = self.runs_every_turn(block);
            let mut nodes = std::mem::take(&mut self.graph[block].nodes);
            nodes.retain(|&value| {
                let op = self.graph[value].op;
                let invariant = self.graph[value].args.iter().all(|&arg| self.is_invariant(arg));
                let safe = every_turn && tests_moved;
                stores_ahead.retain(|&store| store != value);
                if let Op::Load(from) = op
                    && invariant
                    && safe
                    && !clobbered
                    && from.region != Region::Raw
                    && stored.iter().filter(|&&region| region == from.region).count() == 1
                    && let Some(&store) =
                        stores_ahead.iter().find(|&&store| self.feeds_next_turn(store, value))
                {
                    self.carry(value, store);
                    has_carried = true;
                    return false;
                }
                let moves = invariant
                    && match op {
                        Op::Binary(BinOp::Div | BinOp::Rem) | Op::ShapeOf => safe,
                        Op::Binary(_) | Op::Unary(_) | Op::Test(_) | Op::Select(_) => every_turn,
                        Op::Load(from) if from.region == Region::Immutable => safe,
                        Op::Load(from) => {
                            safe && from.region != Region::Raw && !clobbered && !stored.contains(&from.region)
                        }
                        Op::NullCheck(_) | Op::Guard(..) => safe && self.state.is_some(),
                        _ => false,
                    };
                if moves {
                    self.hoist(value);
                } else if op.is_test() {
                    tests_moved &= !self.is_about_invariants(value);
                }
                !moves
            });
            self.graph[block].nodes = nodes;
        }
        if has_carried {
            self.graph.resolve_aliases();
        }
    }

    /// Whether a store that follows a load writes the same place, once on every turn.
    fn feeds_next_turn(&self, store: Value, load: Value) -> bool {
        let (store, load) = (&self.graph[store], &self.graph[load]);
        matches!((store.op, load.op), (Op::Store(to), Op::Load(from)) if to == from)
            && store.args.starts_with(&load.args)
            && self.is_innermost
            && self.runs_every_turn(store.block)
    }

    /// Hands the stored value to the next turn in a register, so that a running sum does not wait for memory.
    fn carry(&mut self, load: Value, store: Value) {
        let Node { op, ty, args, .. } = self.graph[load].clone();
        let (first, header) = (self.graph.create(self.preheader, op, ty, &args), self.body.header());
        self.place(first);
        let mut inputs = vec![self.graph[store].args[args.len()]; self.graph[header].preds.len()];
        inputs[0] = first;
        let phi = self.graph.add_phi(header, ty, &inputs);
        self.graph.alias(load, phi);
    }

    /// Whether a test can tell something about an invariant value, such as its type.
    fn is_about_invariants(&self, test: Value) -> bool {
        let args = &self.graph[test].args;
        let derived =
            |&arg: &Value| matches!(self.graph[arg].op, Op::Leaf { .. } | Op::Test(_) | Op::Select(_));
        args.iter().all(|&arg| self.is_invariant(arg)) || args.iter().any(derived)
    }

    fn hoist(&mut self, value: Value) {
        let null = self.graph.constant(Ty::Ref, 0);
        let node = &mut self.graph[value];
        match node.op {
            Op::Guard(cc, _) => (node.op, node.state) = (Op::Guard(cc, Reason::Hoisted), self.state),
            Op::NullCheck(_) => {
                node.args.push(null);
                (node.op, node.state) = (Op::Guard(Cc::Ne, Reason::Hoisted), self.state);
            }
            _ => {}
        }
        self.place(value);
    }

    /// `value` as another value plus a constant.
    fn split_offset(&self, value: Value) -> (Value, i64) {
        let node = &self.graph[value];
        match (node.op, node.args.get(1).and_then(|&right| self.graph.constant_of(right))) {
            (Op::Binary(BinOp::Add), Some(offset)) => (node.args[0], offset),
            (Op::Binary(BinOp::Sub), Some(offset)) => (node.args[0], -offset),
            _ => (value, 0),
        }
    }

    fn counter(&self) -> Option<Counter> {
        self.body
            .blocks
            .iter()
            .filter(|&&block| self.runs_every_turn(block))
            .find_map(|&block| self.counter_tested_in(block))
    }

    fn counter_tested_in(&self, block: BlockId) -> Option<Counter> {
        let graph = &*self.graph;
        let test = &graph[graph.terminator(block)];
        let Op::Branch { cc, .. } = test.op else { return None };
        let (cc, checked) = match graph[block].succs[..] {
            [stay, exit] if !self.body.contains(exit) => (cc, stay),
            [exit, stay] if !self.body.contains(exit) => (cc.negated(), stay),
            _ => return None,
        };
        let (cc, phi, limit) = if self.is_invariant(test.args[1]) {
            (cc, test.args[0], test.args[1])
        } else {
            (cc.swapped(), test.args[1], test.args[0])
        };
        let node = &graph[phi];
        if node.op != Op::Phi
            || node.ty != Ty::Int
            || node.block != self.body.header()
            || !self.is_invariant(limit)
        {
            return None;
        }
        let step = self.split_offset(node.args[1]).1;
        if !node.args[1..].iter().all(|&next| self.split_offset(next) == (phi, step)) {
            return None;
        }
        let (start, (least, greatest)) = ((node.args[0], 0), fold::range(graph, limit));
        let slack = i64::from(matches!(cc, Cc::Lt | Cc::Gt));
        let (low, high, proviso) = match cc {
            Cc::Lt | Cc::Le if step > 0 => {
                let most = i64::from(i32::MAX) - step + slack;
                (start, (limit, -slack), (greatest > most).then_some((Cc::Le, limit, most)))
            }
            Cc::Gt | Cc::Ge if step < 0 => {
                let fewest = i64::from(i32::MIN) - step - slack;
                ((limit, slack), start, (least < fewest).then_some((Cc::Ge, limit, fewest)))
            }
            _ => return None,
        };
        (proviso.is_none() || self.state.is_some()).then_some(Counter {
            phi,
            step,
            checked,
            low,
            high,
            proviso,
        })
    }

    fn hoist_range_checks(&mut self, counter: &Counter) {
        for &block in &self.body.blocks {
            if self.graph.dominates(counter.checked, block) {
                let may_guess = self.state.is_some() && self.runs_every_turn(block);
                let mut nodes = std::mem::take(&mut self.graph[block].nodes);
                nodes.retain(|&value| !self.covers(counter, value, may_guess));
                self.graph[block].nodes = nodes;
            }
        }
    }

    /// Whether `check` is a range check that holds on every turn, given what this adds before the loop.
    fn covers(&mut self, counter: &Counter, check: Value, may_guess: bool) -> bool {
        let node = &self.graph[check];
        if node.op != Op::Guard(Cc::Below, Reason::Expected) {
            return false;
        }
        let ((index, offset), length) = (self.split_offset(node.args[0]), node.args[1]);
        if index != counter.phi || !self.is_invariant(length) {
            return false;
        }
        let low_holds = fold::range(self.graph, counter.low.0).0 + counter.low.1 + offset >= 0;
        let (high_base, high_offset) = self.split_offset(counter.high.0);
        let high_holds = high_base == length
            && high_offset <= 0
            && fold::range(self.graph, length).0 >= 0
            && high_offset + counter.high.1 + offset < 0;
        if !(may_guess || (low_holds && high_holds)) {
            return false;
        }
        if !low_holds {
            let (bound, least) = (self.widen(counter.low.0), self.graph.long(-counter.low.1 - offset));
            self.guard(Cc::Ge, bound, least);
        }
        if !high_holds {
            let (bound, length) = (self.widen(counter.high.0), self.widen(length));
            let slack = self.add(Op::Binary(BinOp::Sub), Ty::Long, &[length, bound]);
            let needed = self.graph.long(counter.high.1 + offset);
            self.guard(Cc::Gt, slack, needed);
        }
        true
    }

    /// A leaf may work through a whole array, so it takes few turns of one to hold up a pause.
    fn can_go_unpolled(&mut self, counter: &Counter, keeps_pauses_short: bool) -> bool {
        if self.skip_idle_turns(counter) {
            return true;
        } else if self.body.ops(self.graph).any(|op| matches!(op, Op::Leaf { .. })) {
            return false;
        } else if keeps_pauses_short && self.state.is_some() {
            let (span, most) = (self.span(counter), self.graph.long(MAX_UNPOLLED * counter.step.abs()));
            self.guard(Cc::Le, span, most);
        }
        !keeps_pauses_short || self.state.is_some()
    }

    /// How far the counter goes from its first turn to its last; negative if there is none.
    fn span(&mut self, counter: &Counter) -> Value {
        let (low, high) = (self.widen(counter.low.0), self.widen(counter.high.0));
        let (span, offset) = (
            self.add(Op::Binary(BinOp::Sub), Ty::Long, &[high, low]),
            self.graph.long(counter.high.1 - counter.low.1),
        );
        self.add(Op::Binary(BinOp::Add), Ty::Long, &[span, offset])
    }

    /// Starts a loop at its last turn if it only adds constants to its variables. Returns whether it did.
    fn skip_idle_turns(&mut self, counter: &Counter) -> bool {
        // One of these is the counter's test.
        let is_idle = self
            .body
            .ops(self.graph)
            .filter(|&op| op.is_required() && !matches!(op, Op::Poll | Op::Jump))
            .count()
            == 1;
        let phis = self.graph[self.body.header()].phis.clone();
        let step_of = |&phi: &Value| {
            let (before, step) = self.split_offset(self.graph[phi].args[1]);
            (before == phi && !self.graph[phi].ty.is_float()).then_some(step)
        };
        let Some(steps) = phis.iter().map(step_of).collect::<Option<Vec<i64>>>().filter(|_| is_idle) else {
            return false;
        };
        let mut turns = self.span(counter);
        for (op, constant) in [(BinOp::Max, 0), (BinOp::Div, counter.step.abs())] {
            let constant = self.graph.long(constant);
            turns = self.add(Op::Binary(op), Ty::Long, &[turns, constant]);
        }
        for (phi, step) in phis.into_iter().zip(steps) {
            let (ty, step) = (self.graph[phi].ty, self.graph.long(step));
            let mut total = self.add(Op::Binary(BinOp::Mul), Ty::Long, &[turns, step]);
            if ty == Ty::Int {
                total = self.add(Op::Unary(UnOp::Convert), ty, &[total]);
            }
            self.graph[phi].args[0] = self.add(Op::Binary(BinOp::Add), ty, &[self.graph[phi].args[0], total]);
        }
        true
    }

    fn add(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let graph = &*self.graph;
        let earlier = graph[self.preheader]
            .nodes
            .iter()
            .copied()
            .find(|&node| (graph[node].op, graph[node].ty) == (op, ty) && graph[node].args[..] == *args);
        earlier.or_else(|| fold::fold(self.graph, op, ty, args)).unwrap_or_else(|| {
            let value = self.graph.create(self.preheader, op, ty, args);
            self.place(value);
            value
        })
    }

    fn widen(&mut self, value: Value) -> Value {
        self.add(Op::Unary(UnOp::Convert), Ty::Long, &[value])
    }

    fn guard(&mut self, cc: Cc, a: Value, b: Value) {
        if fold::decide(self.graph, cc, a, b) != Some(true) {
            let guard = self.add(Op::Guard(cc, Reason::Hoisted), Ty::Void, &[a, b]);
            self.graph[guard].state = self.state;
        }
    }
}
