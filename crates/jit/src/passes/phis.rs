//! Removes phis that choose between a single value and themselves.

use crate::ir::flow::Flow;
use crate::ir::{Graph, Op, Value};

pub fn remove_redundant(graph: &mut Graph, flow: &Flow) {
    let mut phis: Vec<Value> = flow.order.iter().flat_map(|&block| &graph[block].phis).copied().collect();
    loop {
        let before = phis.len();
        phis.retain(|&phi| {
            if let Some(input) = only_input(graph, phi) {
                graph.alias(phi, input);
            }
            graph[phi].op == Op::Phi
        });
        if phis.len() == before {
            return graph.resolve_aliases();
        }
    }
}

fn only_input(graph: &Graph, phi: Value) -> Option<Value> {
    let mut inputs = graph[phi].args.iter().map(|&input| graph.resolve(input)).filter(|&input| input != phi);
    let first = inputs.next()?;
    inputs.all(|input| input == first).then_some(first)
}
