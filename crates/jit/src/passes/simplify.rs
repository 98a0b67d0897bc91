//! Folds what became constant when objects were removed, and drops narrowing that a store does anyway.

use crate::ir::flow::Flow;
use crate::ir::{BinOp, Graph, Op, UnOp, Value, fold};

pub fn fold_again(graph: &mut Graph, flow: &Flow) {
    for &block in &flow.order {
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        nodes.retain(|&value| {
            let (op, ty) = (graph[value].op, graph[value].ty);
            let args: crate::ir::Args = graph[value].args.iter().map(|&arg| graph.resolve(arg)).collect();
            let same = match (op, args.first().map(|&first| graph[first].op)) {
                (Op::NullCheck(_), Some(Op::Allocate { .. } | Op::Object(_))) => return false,
                (Op::Guard(cc, _), _) => return fold::decide(graph, cc, args[0], args[1]) != Some(true),
                (Op::ShapeOf, Some(Op::Allocate { shape, .. })) => Some(graph.symbol(ty, shape)),
                _ => fold::fold(graph, op, ty, &args),
            };
            same.inspect(|&same| graph.alias(value, same)).is_none()
        });
        graph[block].nodes = nodes;
    }
    graph.resolve_aliases();
}

/// Returns whether it changed anything.
pub fn store_unnarrowed(graph: &mut Graph, flow: &Flow) -> bool {
    let mut changed = false;
    for &block in &flow.order {
        for position in 0..graph[block].nodes.len() {
            let store = graph[block].nodes[position];
            if let Op::Store(access) = graph[store].op
                && let Some(wide) =
                    before_narrowing(graph, graph[store].args[access.address_args()], access.mem.shift())
            {
                graph[store].args[access.address_args()] = wide;
                changed = true;
            }
        }
    }
    changed
}

/// A value with the same lowest `1 << shift` bytes.
fn before_narrowing(graph: &Graph, value: Value, shift: u8) -> Option<Value> {
    let node = &graph[value];
    let keeps_them = match node.op {
        Op::Unary(UnOp::ToByte) => shift == 0,
        Op::Unary(UnOp::ToShort) => shift <= 1,
        Op::Binary(BinOp::And) => shift <= 1 && graph.constant_of(node.args[1]) == Some(0xffff),
        _ => false,
    };
    keeps_them.then(|| node.args[0])
}
