//! Makes two loops of one that tests the same thing on every turn, such as which of two receivers it has.
//!
//! Each copy is then optimised by itself, unhindered by the other's calls and stores. What is copied is all that the
//! header dominates: values leave such a region only through phis, which just gain an input.

use rustc_hash::FxHashMap;

use crate::ir::flow::{Flow, Loop};
use crate::ir::{BlockId, Graph, Op, Ty, Value};

/// The most nodes that are copied.
const MAX_NODES: usize = 400;

/// Splits one loop, if any gains. Returns whether it did, which leaves the graph to be
/// [pruned](Flow::after_pruning).
pub fn split_loop(graph: &mut Graph, flow: &Flow) -> bool {
    let found = flow.loops.iter().find_map(|body| {
        let tested_in = body.blocks.iter().copied().find(|&block| is_switch(graph, body, block))?;
        let region: Vec<BlockId> =
            flow.order.iter().copied().filter(|&block| graph.dominates(body.header(), block)).collect();
        let size: usize = region.iter().map(|&block| graph[block].nodes.len()).sum();
        (size <= MAX_NODES && !graph[body.preheader(graph)].cold).then_some((body, tested_in, region))
    });
    let Some((body, tested_in, region)) = found else { return false };
    let (header, preheader) = (body.header(), body.preheader(graph));
    let test = graph[graph.terminator(tested_in)].clone();
    let entry = graph[preheader].nodes.pop().expect("a preheader ends in a jump");
    for &operand in &test.args {
        if !body.is_invariant(graph, operand) {
            let block = graph[operand].block;
            graph[block].nodes.retain(|&node| node != operand);
            graph[preheader].nodes.push(operand);
            graph[operand].block = preheader;
        }
    }

    let blocks = copy_region(graph, &region);
    graph[preheader].succs.clear();
    graph.append(preheader, test.op, Ty::Void, &test.args);
    for (side, (header, tested_in)) in
        [(header, tested_in), (blocks[&header], blocks[&tested_in])].into_iter().enumerate()
    {
        let way_in = graph.add_successor(preheader);
        let jump = graph.append(way_in, Op::Jump, Ty::Void, &[]);
        graph[jump].state = graph[entry].state;
        graph[way_in].succs.push(header);
        graph[header].preds[0] = way_in;
        graph.always_take(tested_in, side);
    }
    true
}

/// Whether a block chooses, the same on every turn, between two warm ways round the loop.
fn is_switch(graph: &Graph, body: &Loop, block: BlockId) -> bool {
    let test = &graph[graph.terminator(block)];
    // If the loop never tests the object, it was known not to be null before the loop.
    let is_tested = |object: Value| {
        let mut nodes = body.blocks.iter().flat_map(|&block| &graph[block].nodes).map(|&node| &graph[node]);
        nodes.any(|node| node.op.is_test() && node.args.contains(&object))
    };
    let is_known_before = |&operand: &Value| {
        body.is_invariant(graph, operand)
            || (graph[operand].op == Op::ShapeOf
                && body.is_invariant(graph, graph[operand].args[0])
                && !is_tested(graph[operand].args[0]))
    };
    matches!(test.op, Op::Branch { .. })
        && graph[block].succs.iter().all(|&succ| body.contains(succ) && !graph[succ].cold)
        && test.args.iter().all(is_known_before)
        && body.runs_every_turn(graph, block)
}

/// Copies blocks, and joins the copies to the successors outside them. Returns each block's copy.
fn copy_region(graph: &mut Graph, region: &[BlockId]) -> FxHashMap<BlockId, BlockId> {
    let blocks: FxHashMap<_, _> = region.iter().map(|&block| (block, graph.add_block(block))).collect();
    let mut values = FxHashMap::default();
    for &block in region {
        for value in [graph[block].phis.clone(), graph[block].nodes.clone()].concat() {
            let node = graph[value].clone();
            let copy = match node.op {
                Op::Phi => graph.add_phi(blocks[&block], node.ty, &node.args),
                op => graph.append(blocks[&block], op, node.ty, &node.args),
            };
            graph[copy].state = node.state;
            values.insert(value, copy);
        }
    }
    let value_copy = |value: Value| values.get(&value).copied().unwrap_or(value);
    let block_copy = |block: &BlockId| *blocks.get(block).unwrap_or(block);
    let mut states = FxHashMap::default();
    for &copy in values.values() {
        graph[copy].args.iter_mut().for_each(|arg| *arg = value_copy(*arg));
        graph[copy].state =
            graph[copy].state.map(|state| graph.map_state(state, &mut states, &|_, held| value_copy(held)));
    }
    for &block in region {
        let copy = blocks[&block];
        graph[copy].preds = graph[block].preds.iter().map(block_copy).collect();
        graph[copy].succs = graph[block].succs.iter().map(block_copy).collect();
        graph[copy].cold = graph[block].cold;
        if let [join] = graph[block].succs[..]
            && !blocks.contains_key(&join)
        {
            let edge = graph.pred_index(block);
            graph[join].preds.push(copy);
            for phi in graph[join].phis.clone() {
                let input = value_copy(graph[phi].args[edge]);
                graph[phi].args.push(input);
            }
        }
    }
    blocks
}
