//! The dominator tree, by Semi-NCA: semidominators as Lengauer and Tarjan find them, then for each node
//! the nearest ancestor of its parent that is no later than its semidominator.
//!
//! Most objects have one referrer. So only edges outside the search tree are reversed and stored, and
//! the graph is freed before anything else is allocated. Jump pointers keep the search for an ancestor
//! logarithmic: a long list whose elements are also held elsewhere would make it quadratic.

use super::{Graph, LAST, NO_EDGES, Node, NodeSet, Paths, VACANT};
use crate::heap::narrow::Narrow;
use crate::large::reserved;

/// A place in depth-first order. 0 is an imaginary node that holds every root.
type Number = u32;

const NO_DOMINATOR: Node = Node::MAX;

pub struct Dominators {
    immediate: Vec<Node>,
    /// The involved nodes, by their numbers.
    order: Vec<Node>,
    involved: NodeSet,
}

struct SearchTree {
    numbers: Vec<Number>,
    parents: Vec<Number>,
    /// The other edges, each as its target above its source.
    crossings: Vec<u64>,
}

impl Dominators {
    /// The roots must reach every node.
    pub(super) fn find(graph: Graph, roots: &[Node], paths: &Paths) -> Dominators {
        let Graph { starts, edges, involved, .. } = graph;
        let SearchTree { mut numbers, mut parents, crossings } = search(starts, edges, &involved, roots);
        let [mut one, mut other] = [(); 2].map(|()| reserved(parents.len()));
        one.extend_from_slice(&parents);
        other.extend_from_slice(&parents);
        let raised = semidominators(crossings, &mut one, &mut other);
        raise(&mut parents, &raised, &mut one, &mut other);
        drop((raised, other));

        let mut nodes = one;
        nodes[0] = NO_DOMINATOR;
        for (number, node) in numbers.iter().zip(0..).filter(|(_, node)| involved.contains(*node)) {
            nodes[*number as usize] = node;
        }
        parents.iter_mut().for_each(|dominator| *dominator = nodes[*dominator as usize]);
        for (entry, node) in numbers.iter_mut().zip(0..) {
            *entry = match involved.contains(node) {
                true => parents[*entry as usize],
                false => paths.referrer(node).unwrap_or(NO_DOMINATOR),
            };
        }
        Dominators { immediate: numbers, order: nodes, involved }
    }

    /// Every node, each after its dominator.
    pub fn downwards(&self) -> impl DoubleEndedIterator<Item = Node> {
        let leaves = (0..self.immediate.len() as Node).filter(|node| !self.involved.contains(*node));
        self.order[1..].iter().copied().chain(leaves)
    }

    /// The nearest node that lies on every path from the roots to this one.
    #[inline]
    pub fn of(&self, node: Node) -> Option<Node> {
        Some(self.immediate[node as usize]).filter(|dominator| *dominator != NO_DOMINATOR)
    }

    /// Adds to each node's weight those of the nodes that it dominates.
    pub fn accumulate(&self, weights: &mut Narrow<u32>) {
        self.downwards().rev().for_each(|node| {
            if let Some(dominator) = self.of(node) {
                weights.add(dominator, weights.get(node));
            }
        });
    }
}

fn search(starts: Vec<u32>, edges: Vec<u32>, involved: &NodeSet, roots: &[Node]) -> SearchTree {
    // Once a node is visited, its number takes the place of its start.
    let mut numbers = starts;
    let mut visited = NodeSet::new(numbers.len());
    let mut parents = reserved(involved.count() + 1);
    parents.push(0);
    let (mut crossings, mut unfinished) = (reserved(edges.len()), Vec::<(Number, u32)>::new());
    for &root in roots {
        let (mut source, mut target) = (0, root);
        loop {
            if target == VACANT || !involved.contains(target) {
            } else if visited.insert(target) {
                let number = parents.len() as Number;
                parents.push(source);
                let start = std::mem::replace(&mut numbers[target as usize], number);
                if start != NO_EDGES {
                    unfinished.push((number, start));
                }
            } else {
                crossings.push(u64::from(numbers[target as usize]) << 32 | u64::from(source));
            }
            let Some((number, next)) = unfinished.last_mut() else { break };
            let edge = edges[*next as usize];
            (source, target) = (*number, edge & !LAST);
            *next += 1;
            if edge & LAST != 0 {
                unfinished.pop();
            }
        }
    }
    SearchTree { numbers, parents, crossings }
}

/// Returns, last first, each node whose semidominator is not its parent, above that semidominator.
/// `ancestors` and `lowest` both begin as the parents.
fn semidominators(mut crossings: Vec<u64>, ancestors: &mut [Number], lowest: &mut [Number]) -> Vec<u64> {
    crossings.sort_unstable_by(|one, other| other.cmp(one));
    let (mut path, mut raised) = (Vec::new(), 0);
    for at in 0..crossings.len() {
        let (node, source) = ((crossings[at] >> 32) as Number, crossings[at] as Number);
        let mut candidate = source;
        if source > node {
            // The least semidominator on the tree path to `source` among later nodes, compressing it.
            let mut top = source as usize;
            while ancestors[top] > node {
                path.push(top as Number);
                top = ancestors[top] as usize;
            }
            while let Some(below) = path.pop() {
                let below = below as usize;
                (lowest[below], ancestors[below]) = (lowest[below].min(lowest[top]), ancestors[top]);
                top = below;
            }
            candidate = lowest[source as usize];
        }
        if candidate < lowest[node as usize] {
            lowest[node as usize] = candidate;
            // The result overwrites crossings already read.
            raised += usize::from(raised == 0 || (crossings[raised - 1] >> 32) as Number != node);
            crossings[raised - 1] = u64::from(node) << 32 | u64::from(candidate);
        }
    }
    crossings.truncate(raised);
    crossings
}

/// Turns each node's parent into its immediate dominator. `depths` and `jumps` are scratch space.
fn raise(dominators: &mut [Number], raised: &[u64], depths: &mut [u32], jumps: &mut [Number]) {
    (depths[0], jumps[0]) = (0, 0);
    let mut raised = raised.iter().rev().peekable();
    for node in 1..dominators.len() {
        let mut above = dominators[node] as usize;
        if let Some(entry) = raised.next_if(|entry| (**entry >> 32) as usize == node) {
            let semidominator = *entry as Number;
            while above > semidominator as usize {
                above = if jumps[above] > semidominator { jumps[above] } else { dominators[above] } as usize;
            }
            dominators[node] = above as Number;
        }
        // Skew-binary: two equal jumps in a row merge into one.
        let (first, second) = (jumps[above] as usize, jumps[jumps[above] as usize] as usize);
        let merges = depths[above] - depths[first] == depths[first] - depths[second];
        (depths[node], jumps[node]) = (depths[above] + 1, if merges { second } else { above } as Number);
    }
}
