//! Checks the invariants of the SSA form.

use super::{BinOp, BlockId, Graph, Op, Ty, Value, flow};

/// Returns the first broken invariant.
pub fn verify(graph: &Graph) -> Result<(), String> {
    let mut defined = vec![false; graph.nodes.len()];
    let order = flow::reverse_postorder(graph);
    for &block in &order {
        check_edges(graph, block).map_err(|fault| format!("b{}: {fault}", block.0))?;
        for &value in graph[block].phis.iter().chain(&graph[block].nodes) {
            check_node(graph, block, value, &defined).map_err(|fault| format!("v{}: {fault}", value.0))?;
            defined[value.index()] = true;
        }
    }
    for &block in &order {
        for &phi in &graph[block].phis {
            for (&input, &pred) in graph[phi].args.iter().zip(&graph[block].preds) {
                if !is_available(graph, input, pred, &defined) || graph[input].ty != graph[phi].ty {
                    return Err(format!("v{}: bad phi input v{}", phi.0, input.0));
                }
            }
        }
    }
    Ok(())
}

fn require(holds: bool, fault: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(fault) }
}

fn is_available(graph: &Graph, value: Value, block: BlockId, defined: &[bool]) -> bool {
    let node = &graph[value];
    node.op.is_floating() || (defined[value.index()] && graph.dominates(node.block, block))
}

fn check_edges(graph: &Graph, id: BlockId) -> Result<(), &'static str> {
    let block = &graph[id];
    let (&last, body) = block.nodes.split_last().ok_or("empty block")?;
    require(graph[last].op.is_terminator(), "no terminator")?;
    require(!body.iter().any(|&node| graph[node].op.is_terminator()), "terminator in the middle")?;
    let fan_out_fits = match graph[last].op {
        Op::Jump => block.succs.len() == 1,
        Op::Branch { .. } => block.succs.len() == 2,
        Op::Switch(table) => {
            graph.tables[table as usize].iter().all(|&succ| (succ as usize) < block.succs.len())
        }
        _ => block.succs.is_empty(),
    };
    require(fan_out_fits, "wrong number of successors")?;
    for &succ in &block.succs {
        require(graph[succ].preds.contains(&id), "one-sided edge")?;
        require(graph[last].op == Op::Jump || graph[succ].preds.len() == 1, "critical edge")?;
        require(graph.dominates(BlockId(graph[succ].dominator), id), "wrong dominator")?;
    }
    Ok(())
}

fn check_node(graph: &Graph, block: BlockId, value: Value, defined: &[bool]) -> Result<(), &'static str> {
    let node = &graph[value];
    require(node.block == block && !defined[value.index()], "misplaced")?;
    if node.op == Op::Phi {
        return require(node.args.len() == graph[block].preds.len(), "wrong number of inputs");
    }
    require(node.state.is_some() || !node.op.needs_state(), "no state")?;
    let mut available = node.args.iter().all(|&arg| is_available(graph, arg, block, defined));
    if let Some(state) = node.state {
        graph.each_state_value(state, &mut |held| available &= is_available(graph, held, block, defined));
    }
    require(available, "uses a value that does not dominate it")?;
    let ty = |index: usize| graph[node.args[index]].ty;
    let typed = match node.op {
        Op::Binary(BinOp::Shl | BinOp::Shr | BinOp::Ushr | BinOp::RotateLeft) => {
            ty(0) == node.ty && ty(1) == Ty::Int
        }
        Op::Binary(_) => ty(0) == node.ty && ty(1) == node.ty,
        Op::Test(_) | Op::Guard(..) | Op::Branch { .. } => ty(0) == ty(1) && !ty(0).is_float(),
        Op::Select(_) => ty(0) == ty(1) && ty(2) == node.ty && ty(3) == node.ty,
        Op::Compare { .. } => ty(0) == ty(1),
        Op::NullCheck(_) | Op::ShapeOf => ty(0) == Ty::Ref,
        Op::Load(access) => node.ty == access.mem.ty() && node.args.len() == access.address_args(),
        Op::Store(access) | Op::Atomic(_, access) => ty(access.address_args()) == access.mem.ty(),
        _ => true,
    };
    require(typed, "wrong type")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Cc, Reason, Symbol};

    /// A diamond whose left side defines a value. Returns the graph, that value and the join.
    fn diamond() -> (Graph, Value, BlockId) {
        let mut graph = Graph::new();
        let (input, zero) = (graph.append(Graph::ENTRY, Op::Param(0), Ty::Int, &[]), graph.int(0));
        graph.append(Graph::ENTRY, Op::Branch { cc: Cc::Lt, likely: false }, Ty::Void, &[input, zero]);
        let sides = [graph.add_successor(Graph::ENTRY), graph.add_successor(Graph::ENTRY)];
        let doubled = graph.append(sides[0], Op::Binary(BinOp::Add), Ty::Int, &[input, input]);
        let join = graph.add_block(Graph::ENTRY);
        for side in sides {
            graph.jump(side, join);
        }
        (graph, doubled, join)
    }

    #[test]
    fn a_value_from_one_side_passes_through_a_phi() {
        let (mut graph, doubled, join) = diamond();
        let zero = graph.int(0);
        let phi = graph.add_phi(join, Ty::Int, &[doubled, zero]);
        graph.append(join, Op::Return, Ty::Void, &[phi]);
        assert_eq!(verify(&graph), Ok(()));

        graph[phi].args.reverse();
        assert!(verify(&graph).unwrap_err().contains("bad phi input"));
    }

    #[test]
    fn a_state_may_not_hold_a_value_from_one_side() {
        let (mut graph, doubled, join) = diamond();
        let exit = graph.append(join, Op::Deopt(Reason::Unseen), Ty::Void, &[]);
        assert!(verify(&graph).unwrap_err().contains("no state"));

        graph[exit].state = Some(graph.add_state(Symbol(0), (0, 0), None, [(0, doubled)]));
        assert!(verify(&graph).unwrap_err().contains("does not dominate"));
    }
}
