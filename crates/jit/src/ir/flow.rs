//! The order of a graph's blocks, and its loops. Every graph is reducible.

use super::{BlockId, Graph, Op, Value};

pub fn reverse_postorder(graph: &Graph) -> Vec<BlockId> {
    let mut seen = vec![false; graph.blocks.len()];
    let mut order = Vec::with_capacity(graph.blocks.len());
    let mut stack = vec![(Graph::ENTRY, 0)];
    while let Some((block, next)) = stack.last_mut() {
        let Some(&succ) = graph[*block].succs.iter().rev().nth(*next) else {
            order.push(*block);
            stack.pop();
            continue;
        };
        *next += 1;
        if !std::mem::replace(&mut seen[succ.index()], true) {
            stack.push((succ, 0));
        }
    }
    order.reverse();
    order
}

/// A natural loop. Its header's first predecessor is the only one outside it.
pub struct Loop {
    /// In reverse postorder, so the header is first.
    pub blocks: Vec<BlockId>,
    member: Vec<bool>,
}

impl Loop {
    pub fn header(&self) -> BlockId {
        self.blocks[0]
    }

    pub fn contains(&self, block: BlockId) -> bool {
        self.member[block.index()]
    }

    pub fn preheader(&self, graph: &Graph) -> BlockId {
        graph[self.header()].preds[0]
    }

    pub fn is_invariant(&self, graph: &Graph, value: Value) -> bool {
        graph[value].op.is_floating() || !self.contains(graph[value].block)
    }

    pub fn runs_every_turn(&self, graph: &Graph, block: BlockId) -> bool {
        graph[self.header()].preds[1..].iter().all(|&latch| graph.dominates(block, latch))
    }

    pub fn ops<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Op> + 'a {
        self.blocks.iter().flat_map(|&block| &graph[block].nodes).map(|&node| graph[node].op)
    }
}

pub struct Flow {
    pub order: Vec<BlockId>,
    /// An inner loop comes before those around it.
    pub loops: Vec<Loop>,
}

impl Flow {
    /// After edges have changed: forgets the predecessors that are no longer reached, and finds the dominators anew.
    pub fn after_pruning(graph: &mut Graph) -> Self {
        let order = reverse_postorder(graph);
        let mut rank = vec![None; graph.blocks.len()];
        for (position, block) in order.iter().enumerate() {
            rank[block.index()] = Some(position);
        }
        for &block in &order[1..] {
            while let Some(edge) = graph[block].preds.iter().position(|pred| rank[pred.index()].is_none()) {
                graph[block].preds.remove(edge);
                for phi in graph[block].phis.clone() {
                    graph[phi].args.remove(edge);
                }
            }
            let earlier = graph[block].preds.iter().filter(|pred| rank[pred.index()] < rank[block.index()]);
            let dominator =
                earlier.copied().reduce(|a, b| graph.common_dominator(a, b)).expect("the block is reached");
            (graph[block].dominator, graph[block].depth) = (dominator.0, graph[dominator].depth + 1);
        }
        Self::of(graph)
    }

    pub fn of(graph: &Graph) -> Self {
        let order = reverse_postorder(graph);
        let mut rank = vec![0; graph.blocks.len()];
        for (position, block) in order.iter().enumerate() {
            rank[block.index()] = position;
        }
        let mut loops = Vec::new();
        for (position, &header) in order.iter().enumerate().rev() {
            let latches = graph[header].preds.iter().filter(|pred| rank[pred.index()] >= position);
            let mut work: Vec<BlockId> = latches.copied().collect();
            if work.is_empty() {
                continue;
            }
            let mut member = vec![false; graph.blocks.len()];
            member[header.index()] = true;
            while let Some(block) = work.pop() {
                if !std::mem::replace(&mut member[block.index()], true) {
                    work.extend(&graph[block].preds);
                }
            }
            let blocks = order[position..].iter().copied().filter(|block| member[block.index()]).collect();
            loops.push(Loop { blocks, member });
        }
        Self { order, loops }
    }
}
