//! Removes branches: those that only deoptimise on one side, those that are decided, and half of a range test.

use crate::ir::flow::Flow;
use crate::ir::{BinOp, BlockId, Cc, Graph, Op, Ty, Value, fold};

/// Turns a branch into a guard when one side does nothing but deoptimise.
pub fn replace_by_guards(graph: &mut Graph) {
    for block in (0..graph.blocks.len() as u32).map(BlockId) {
        let branch = graph.terminator(block);
        let Op::Branch { cc, .. } = graph[branch].op else { continue };
        for (side, passes) in [(0, cc.negated()), (1, cc)] {
            let exit = &graph[graph[graph[block].succs[side]].nodes[0]];
            if let (Op::Deopt(reason), state) = (exit.op, exit.state) {
                (graph[branch].op, graph[branch].state) = (Op::Guard(passes, reason), state);
                graph[block].succs.remove(side);
                graph.append(block, Op::Jump, Ty::Void, &[]);
                break;
            }
        }
    }
}

/// Returns whether any branch went, which leaves the graph to be [pruned](Flow::after_pruning).
pub fn simplify(graph: &mut Graph, flow: &Flow) -> bool {
    let mut changed = false;
    for &block in &flow.order {
        let branch = &graph[graph.terminator(block)];
        let Op::Branch { cc, .. } = branch.op else { continue };
        let side = match fold::decide(graph, cc, branch.args[0], branch.args[1]) {
            Some(holds) => Some(usize::from(!holds)),
            None => (0..2).find(|&side| absorb_into_next(graph, block, side).is_some()),
        };
        if let Some(side) = side {
            graph.always_take(block, side);
            changed = true;
        }
    }
    changed
}

/// The value that a block's branch compares with a constant, and its bounds on the way to successor `side`.
fn bounds(graph: &Graph, block: BlockId, side: usize) -> Option<(Value, Option<i64>, Option<i64>)> {
    let branch = &graph[graph.terminator(block)];
    let Op::Branch { cc, .. } = branch.op else { return None };
    let (value, constant) = (branch.args[0], graph.constant_of(branch.args[1])?);
    match if side == 0 { cc } else { cc.negated() } {
        Cc::Ge => Some((value, Some(constant), None)),
        Cc::Gt => Some((value, Some(constant.checked_add(1)?), None)),
        Cc::Le => Some((value, None, Some(constant))),
        Cc::Lt => Some((value, None, Some(constant.checked_sub(1)?))),
        _ => None,
    }
}

/// Whether two blocks do nothing but go to the same place with the same values.
fn are_interchangeable(graph: &Graph, a: BlockId, b: BlockId) -> bool {
    let only_jumps = |block: BlockId| graph[graph[block].nodes[0]].op == Op::Jump;
    only_jumps(a) && only_jumps(b) && graph[a].succs == graph[b].succs && {
        let (from_a, from_b) = (graph.pred_index(a), graph.pred_index(b));
        graph[graph[a].succs[0]].phis.iter().all(|&phi| graph[phi].args[from_a] == graph[phi].args[from_b])
    }
}

/// Makes `low <= x && x <= high` one unsigned comparison, in the second test's place. Values that lie far out on
/// either side, as most that are boxed do, make each half unpredictable, but not the whole.
fn absorb_into_next(graph: &mut Graph, first: BlockId, side: usize) -> Option<()> {
    let (second, first_out) = (graph[first].succs[side], graph[first].succs[1 - side]);
    let (&[branch], &[a, b]) = (&graph[second].nodes[..], &graph[second].succs[..]) else { return None };
    let inside = [b, a].into_iter().position(|out| are_interchangeable(graph, first_out, out))?;
    let ((value, low, high), (same, other_low, other_high)) =
        (bounds(graph, first, side)?, bounds(graph, second, inside)?);
    let (low, high) = (low.xor(other_low)?, high.xor(other_high)?);
    let span = high.checked_sub(low).filter(|&span| span >= 0 && same == value)?;

    let stays_in = |block: BlockId, side: usize| matches!(graph[graph.terminator(block)].op, Op::Branch { likely, .. } if likely == (side == 0));
    let likely = (stays_in(first, side) && stays_in(second, inside)) == (inside == 0);
    let ty = graph[value].ty;
    let (shift, span) = (graph.constant(ty, low.wrapping_neg()), graph.constant(ty, span));
    let distance = graph.create(second, Op::Binary(BinOp::Add), ty, &[value, shift]);
    graph[second].nodes.insert(0, distance);
    graph[branch].op = Op::Branch { cc: if inside == 0 { Cc::BelowEq } else { Cc::Above }, likely };
    graph[branch].args = [distance, span][..].into();
    let out = graph[second].succs[1 - inside];
    graph[out].cold &= graph[first_out].cold;
    graph[second].cold = graph[first].cold;
    Some(())
}
