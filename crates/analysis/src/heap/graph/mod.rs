//! The graph of references, and the two trees that summarise it: shortest paths, and dominators.
//! Neither algorithm recurses, since a heap may be one long list.

mod dominators;
mod paths;
#[cfg(test)]
mod tests;

pub use dominators::Dominators;
pub use paths::Paths;

use crate::large::{filled, reserved};

pub type Node = u32;

/// Two bits of a node's number are left free for flags.
pub const MAX_NODES: usize = (1 << 30) - 2;
pub const MAX_EDGES: usize = u32::MAX as usize - 1;

const NO_EDGES: u32 = u32::MAX;
/// Marks a node's last edge.
const LAST: u32 = 1 << 31;
/// An edge that leads nowhere.
const VACANT: u32 = LAST - 1;

/// How firmly a node is held: by the firmest path to it, which is as firm as its weakest edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    Strong,
    /// By a local variable.
    Stack,
    /// By a soft, weak, final or phantom reference.
    Weak,
    #[serde(rename = "unreachable")]
    None,
}

pub struct Graph {
    /// Where each node's edges begin.
    starts: Vec<u32>,
    edges: Vec<u32>,
    /// Vacant edges that count only if nothing holds their target more firmly.
    deferred: Vec<Deferred>,
    /// The nodes that have edges, or are found to have several referrers. The rest, about a third of a heap, are
    /// dominated by their one referrer and take no part in the search for dominators.
    involved: NodeSet,
}

struct Deferred {
    source: Node,
    edge: u32,
    target: Node,
    hold: Hold,
}

impl Graph {
    /// `edges` is an estimate, better too high than too low.
    pub fn new(nodes: usize, edges: usize) -> Graph {
        Graph {
            starts: filled(NO_EDGES, nodes),
            edges: reserved(edges),
            deferred: Vec::new(),
            involved: NodeSet::new(nodes),
        }
    }

    /// Adds all the edges that leave a node.
    #[inline]
    pub fn add(&mut self, source: Node, edges: impl Iterator<Item = (Node, Hold)>) {
        let start = self.edges.len();
        for (target, hold) in edges {
            if hold != Hold::Strong {
                self.deferred.push(Deferred { source, edge: self.edges.len() as u32, target, hold });
            }
            self.edges.push(if hold == Hold::Strong { target } else { VACANT });
        }
        if let Some(last) = self.edges[start..].last_mut() {
            *last |= LAST;
            self.starts[source as usize] = start as u32;
            self.involved.insert(source);
        }
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// A group of roots counts only for what earlier groups do not hold strongly. Nodes that no root reaches
    /// are given roots from among themselves.
    pub fn summarise(mut self, roots: &[&[Node]], between: impl FnOnce()) -> (Paths, Dominators) {
        let (paths, roots) = Paths::find(&mut self, roots);
        between();
        let dominators = Dominators::find(self, &roots, &paths);
        (paths, dominators)
    }
}

/// Hands over each target from `start`, and drops the edges for which `keep` returns false.
#[inline]
fn retain(edges: &mut [u32], start: u32, mut keep: impl FnMut(Node) -> bool) {
    for edge in edges.get_mut(start as usize..).unwrap_or_default() {
        if *edge & !LAST != VACANT && !keep(*edge & !LAST) {
            *edge |= VACANT;
        }
        if *edge & LAST != 0 {
            break;
        }
    }
}

/// One bit for each node.
pub struct NodeSet(Vec<u64>);

impl NodeSet {
    pub fn new(nodes: usize) -> NodeSet {
        NodeSet(vec![0; nodes.div_ceil(64)])
    }

    #[inline]
    pub fn contains(&self, node: Node) -> bool {
        self.0[node as usize / 64] >> (node % 64) & 1 != 0
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Returns whether it is new.
    #[inline]
    pub fn insert(&mut self, node: Node) -> bool {
        let is_new = !self.contains(node);
        self.0[node as usize / 64] |= 1 << (node % 64);
        is_new
    }
}
