//! Turns a branch into a guard when one side does nothing but deoptimise.

use crate::ir::{BlockId, Graph, Op, Ty};

pub fn replace_branches(graph: &mut Graph) {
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
