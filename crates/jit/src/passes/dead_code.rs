//! Removes nodes that have no effect and that nothing needs.

use crate::ir::flow::Flow;
use crate::ir::{Graph, Value};

pub fn remove(graph: &mut Graph, flow: &Flow) {
    let mut needed = vec![false; graph.nodes.len()];
    let mut state_seen = vec![false; graph.states.len()];
    let nodes = flow.order.iter().flat_map(|&block| &graph[block].nodes).copied();
    let mut work: Vec<Value> = nodes.filter(|&node| graph[node].op.is_required()).collect();
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut needed[value.index()], true) {
            continue;
        }
        work.extend(graph[value].args.iter().filter(|arg| !needed[arg.index()]));
        let mut next = graph[value].state;
        while let Some(state) = next.filter(|state| !std::mem::replace(&mut state_seen[state.index()], true))
        {
            work.extend(graph.registers_of(state).iter().map(|&(_, held)| held));
            next = graph[state].caller;
        }
    }
    for block in &mut graph.blocks {
        block.phis.retain(|phi| needed[phi.index()]);
        block.nodes.retain(|node| needed[node.index()]);
    }
}
