//! Escape analysis: an object that only its own accesses and states name is replaced by its fields.
//!
//! A state describes such an object by [`Op::Removed`], and deoptimisation builds it. Locking it only counts.

use rustc_hash::FxHashMap;

use crate::ir::flow::Flow;
use crate::ir::{Access, Args, BinOp, BlockId, Callee, Graph, Op, Region, StateId, Ty, Value};

/// Bounds the work and the size of states.
const MAX_FIELDS: usize = 64;
/// An object held by another can go once its holder has.
const ROUNDS: usize = 3;

pub fn remove_objects(graph: &mut Graph, flow: &Flow) {
    for _ in 0..ROUNDS {
        let fields = local_fields(graph, flow);
        if fields.objects.is_empty() {
            break;
        }
        Replacer { graph, fields: &fields, current: Vec::new(), rewritten: FxHashMap::default() }.run(flow);
        super::phis::remove_redundant(graph, flow);
        super::simplify::fold_again(graph, flow);
        super::dead_code::remove(graph, flow);
    }
}

/// The objects that do not escape, and every field of theirs that is accessed.
struct Fields {
    objects: Vec<Value>,
    fields: Vec<(Value, Access)>,
}

impl Fields {
    fn index_of(&self, object: Value, access: Access) -> Option<usize> {
        self.fields.iter().position(|&(owner, field)| owner == object && field.offset == access.offset)
    }
}

/// The new object, and the fixed place in it, that a node reads or writes.
fn accessed_field(graph: &Graph, value: Value) -> Option<(Value, Access)> {
    let node = &graph[value];
    let (object, access) = match node.op {
        Op::Load(access) | Op::Store(access)
            if access.scale.is_none() && matches!(access.region, Region::Field(_) | Region::Elements(_)) =>
        {
            (node.args[0], access)
        }
        Op::Call { callee: Callee::Lock(_), .. } => (node.args[0], Access::LOCK_COUNT),
        Op::Unlock(_) => (node.args[1], Access::LOCK_COUNT),
        _ => return None,
    };
    matches!(graph[object].op, Op::Allocate { .. }).then_some((object, access))
}

fn local_fields(graph: &Graph, flow: &Flow) -> Fields {
    let mut local = Fields { objects: Vec::new(), fields: Vec::new() };
    let all = flow.order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes));
    let mut escapes = vec![false; graph.nodes.len()];
    for &value in all {
        let node = &graph[value];
        let mut escaping = &node.args[..];
        if matches!(node.op, Op::Allocate { .. }) {
            local.objects.push(value);
            // A state cannot describe an array whose size is computed, so it stays, and so must its contents.
            escapes[value.index()] |= node.args.len() > 1;
        } else if node.op == Op::KeepAlive {
            continue;
        } else if let Some((object, access)) = accessed_field(graph, value) {
            match local.index_of(object, access) {
                Some(known) => escapes[object.index()] |= local.fields[known].1.mem != access.mem,
                None if local.fields.len() < MAX_FIELDS => local.fields.push((object, access)),
                None => escapes[object.index()] = true,
            }
            escaping = if matches!(node.op, Op::Store(_)) { &node.args[1..] } else { &[] };
        }
        escaping.iter().for_each(|arg| escapes[arg.index()] = true);
    }
    local.objects.retain(|object| !escapes[object.index()]);
    local.fields.retain(|(object, _)| !escapes[object.index()]);
    local
}

struct Replacer<'a> {
    graph: &'a mut Graph,
    fields: &'a Fields,
    /// Each field's value at the current node.
    current: Vec<Value>,
    /// States as rewritten for `current`.
    rewritten: FxHashMap<StateId, StateId>,
}

impl Replacer<'_> {
    fn run(mut self, flow: &Flow) {
        let zeros: Vec<Value> =
            self.fields.fields.iter().map(|(_, field)| self.graph.constant(field.mem.ty(), 0)).collect();
        let mut at_end: Vec<Vec<Value>> = vec![Vec::new(); self.graph.blocks.len()];
        let mut phis = Vec::new();
        for &block in &flow.order {
            self.current = match self.graph[block].preds[..] {
                [pred] => at_end[pred.index()].clone(),
                _ => self.merge(block, &zeros, &mut phis),
            };
            self.rewritten.clear();
            for value in std::mem::take(&mut self.graph[block].nodes) {
                if self.visit(value, &zeros) {
                    self.graph[block].nodes.push(value);
                }
            }
            at_end[block.index()] = std::mem::take(&mut self.current);
        }
        for (phi, field) in phis {
            let preds = &self.graph[self.graph[phi].block].preds;
            self.graph[phi].args = preds.iter().map(|pred| at_end[pred.index()][field]).collect();
        }
    }

    /// Gives a phi to each field of an object that exists on entry to `block`.
    fn merge(&mut self, block: BlockId, zeros: &[Value], phis: &mut Vec<(Value, usize)>) -> Vec<Value> {
        let mut values = zeros.to_vec();
        for (index, &(object, field)) in self.fields.fields.iter().enumerate() {
            let born = self.graph[object].block;
            if born != block && self.graph.dominates(born, block) {
                values[index] = self.graph.add_phi(block, field.mem.ty(), &[]);
                phis.push((values[index], index));
            }
        }
        values
    }

    /// Returns whether the node stays.
    fn visit(&mut self, value: Value, zeros: &[Value]) -> bool {
        let node = &self.graph[value];
        if self.fields.objects.contains(&value) {
            for (index, _) in self.fields.fields.iter().enumerate().filter(|(_, field)| field.0 == value) {
                self.current[index] = zeros[index];
            }
            self.rewritten.clear();
            return false;
        } else if node.op == Op::KeepAlive {
            return !self.fields.objects.contains(&node.args[0]);
        }
        let Some(field) = accessed_field(self.graph, value)
            .and_then(|(object, access)| self.fields.index_of(object, access))
        else {
            self.graph[value].state = self.graph[value].state.map(|state| self.rewrite_state(state));
            return true;
        };
        let (old, block) = (self.current[field], node.block);
        self.current[field] = match node.op {
            Op::Load(_) => {
                self.graph.alias(value, old);
                return false;
            }
            Op::Store(_) => node.args[1],
            op => {
                let step = self.graph.int(if matches!(op, Op::Unlock(_)) { -1 } else { 1 });
                // An unlock succeeds unless the count was zero.
                self.graph.alias(value, old);
                self.graph.append(block, Op::Binary(BinOp::Add), Ty::Int, &[old, step])
            }
        };
        self.rewritten.clear();
        false
    }

    fn rewrite_state(&mut self, state: StateId) -> StateId {
        let Self { graph, fields, current, rewritten } = self;
        graph.map_state(state, rewritten, &|graph, held| fields.describe(graph, current, held))
    }
}

impl Fields {
    /// What a state holds in place of `value`, while the fields have the `current` values.
    fn describe(&self, graph: &mut Graph, current: &[Value], value: Value) -> Value {
        let node = graph[value].clone();
        let (op, args) = match node.op {
            Op::Removed { .. } => {
                (node.op, node.args.iter().map(|&field| self.describe(graph, current, field)).collect())
            }
            Op::Allocate { shape, .. } if self.objects.contains(&value) => {
                let mut args =
                    Args::from_slice(&[node.args.first().copied().unwrap_or_else(|| graph.int(0))]);
                for (index, &(_, field)) in
                    self.fields.iter().enumerate().filter(|(_, field)| field.0 == value)
                {
                    args.extend([graph.int(Op::removed_field(field)), current[index]]);
                }
                (Op::Removed { id: value.0, shape }, args)
            }
            _ => return value,
        };
        if op == node.op && args == node.args {
            value
        } else {
            graph.create(Graph::ENTRY, op, node.ty, &args)
        }
    }
}
