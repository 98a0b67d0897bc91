//! The order of a graph's blocks, and its loops. Every graph is reducible.

use super::{BlockId, Graph, Op};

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
