//! A shortest path from a root to every node, by breadth-first search, firmest references first.
//!
//! The search also drops every edge into a node that is held more firmly than that edge could hold it. So a
//! weak reference or a passing local variable never hides who really owns an object.

use std::collections::VecDeque;
use std::hint::black_box;

use super::{Deferred, Graph, Hold, LAST, Node, NodeSet, retain};
use crate::large::filled;

const HOLDS: [Hold; 4] = [Hold::Strong, Hold::Stack, Hold::Weak, Hold::None];
const HOLD_SHIFT: u32 = 30;
const UNREACHED: u32 = (1 << HOLD_SHIFT) - 1;
const ROOT: u32 = UNREACHED - 1;
const BATCH: usize = 256;

pub struct Paths {
    /// For each node, its hold and the node before it.
    steps: Vec<u32>,
}

struct Search<'a> {
    starts: &'a [u32],
    edges: &'a mut [u32],
    front: Front<'a>,
    roots: Vec<Node>,
}

struct Front<'a> {
    steps: Vec<u32>,
    queue: VecDeque<Node>,
    involved: &'a mut NodeSet,
    hold: Hold,
}

impl Front<'_> {
    /// Follows an edge, and returns whether it matters to dominance.
    #[inline]
    fn reach(&mut self, source: Node, target: Node) -> bool {
        let step = &mut self.steps[target as usize];
        if *step == UNREACHED {
            *step = (self.hold as u32) << HOLD_SHIFT | source;
            if self.involved.contains(target) {
                self.queue.push_back(target);
            }
            return true;
        }
        let matters = *step >> HOLD_SHIFT == self.hold as u32 && *step & UNREACHED != ROOT;
        if matters {
            self.involved.insert(target);
        }
        matters
    }

    fn has_reached(&self, node: Node) -> bool {
        self.steps[node as usize] != UNREACHED
    }
}

impl Search<'_> {
    fn add_root(&mut self, root: Node) {
        if !self.front.has_reached(root) {
            self.front.reach(ROOT, root);
            self.roots.push(root);
        }
    }

    fn drain(&mut self) {
        let mut batch = Vec::new();
        while !self.front.queue.is_empty() {
            // Loads in a loop of their own wait for memory together, and not one after another.
            let nodes = self.front.queue.drain(..self.front.queue.len().min(BATCH));
            batch.extend(nodes.map(|node| (node, self.starts[node as usize])));
            black_box(batch.iter().fold(0, |all, (_, start)| all | self.edges[*start as usize]));
            for (node, start) in batch.drain(..) {
                retain(self.edges, start, |target| self.front.reach(node, target));
            }
        }
    }

    /// `deferred` is in order of source. That lets the search follow a reference that it finds only through
    /// another, so that a chain of them takes linear time.
    fn follow_deferred(&mut self, deferred: &[Deferred], hold: Hold) {
        let (front, mut sources) = (&mut self.front, NodeSet::new(self.starts.len()));
        front.hold = hold;
        for edge in deferred.iter().filter(|edge| edge.hold <= hold) {
            if sources.insert(edge.source) && front.has_reached(edge.source) {
                front.queue.push_back(edge.source);
            }
        }
        while let Some(node) = front.queue.pop_front() {
            if front.steps[node as usize] >> HOLD_SHIFT == hold as u32 {
                retain(self.edges, self.starts[node as usize], |target| front.reach(node, target));
            }
            if sources.contains(node) {
                let own = deferred[deferred.partition_point(|edge| edge.source < node)..].iter();
                for edge in own.take_while(|edge| edge.source == node).filter(|edge| edge.hold <= hold) {
                    if front.reach(node, edge.target) {
                        let slot = &mut self.edges[edge.edge as usize];
                        *slot = *slot & LAST | edge.target;
                    }
                }
            }
        }
    }

    /// Roots the rest at the nodes that nothing refers to, and then at one node of each cycle left.
    fn adopt_unreached(&mut self) {
        self.front.hold = Hold::None;
        let unreached: Vec<_> =
            (0..self.starts.len() as Node).filter(|node| !self.front.has_reached(*node)).collect();
        let mut referred = NodeSet::new(self.starts.len());
        for node in &unreached {
            retain(self.edges, self.starts[*node as usize], |target| referred.insert(target) | true);
        }
        for node in unreached.iter().filter(|node| !referred.contains(**node)) {
            self.add_root(*node);
        }
        self.drain();
        for node in unreached {
            self.add_root(node);
            self.drain();
        }
    }
}

impl Paths {
    /// Also returns the roots that count, with those given to unreachable nodes.
    pub(super) fn find(graph: &mut Graph, given: &[&[Node]]) -> (Paths, Vec<Node>) {
        let Graph { starts, edges, deferred, involved } = graph;
        let front = Front {
            steps: filled(UNREACHED, starts.len()),
            queue: VecDeque::new(),
            involved,
            hold: Hold::Strong,
        };
        let mut search = Search { starts, edges, front, roots: Vec::new() };
        for group in given {
            group.iter().for_each(|root| search.add_root(*root));
            search.drain();
        }
        deferred.sort_unstable_by_key(|edge| edge.source);
        search.follow_deferred(deferred, Hold::Stack);
        search.follow_deferred(deferred, Hold::Weak);
        search.adopt_unreached();
        (Paths { steps: search.front.steps }, search.roots)
    }

    #[inline]
    pub fn hold(&self, node: Node) -> Hold {
        HOLDS[(self.steps[node as usize] >> HOLD_SHIFT) as usize]
    }

    /// The node before this one on its path. A root has none.
    #[inline]
    pub fn referrer(&self, node: Node) -> Option<Node> {
        Some(self.steps[node as usize] & UNREACHED).filter(|referrer| *referrer != ROOT)
    }

    /// The node, its referrer, and so on to a root.
    pub fn to_root(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(node), |node| self.referrer(*node))
    }
}
