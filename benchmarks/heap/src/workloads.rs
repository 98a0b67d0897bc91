//! The three programs, written once for every peer.

/// The steps between two chances to collect, for the peers that collect only between sessions.
const STEPS_PER_SESSION: usize = 1000;

/// How a peer makes and links objects.
pub trait Objects: Copy {
    type Tree;
    /// A key, three links that can change, and perhaps some bytes.
    type Node: Clone;
    /// The root: an array of links.
    type Table;
    /// Whether garbage cycles must be broken by hand.
    const LEAKS_CYCLES: bool = false;

    fn tree(self, children: Option<(Self::Tree, Self::Tree)>) -> Self::Tree;
    fn count(self, tree: &Self::Tree) -> u64;
    fn node(self, key: u64, bytes: &[u8]) -> Self::Node;
    fn key(self, node: &Self::Node) -> u64;
    fn last_byte(self, node: &Self::Node) -> u8;
    fn link(self, node: &Self::Node, index: usize) -> Option<Self::Node>;
    fn set_link(self, node: &Self::Node, index: usize, target: Option<Self::Node>);
    fn slot(self, table: &Self::Table, index: usize) -> Option<Self::Node>;
    fn set_slot(self, table: &Self::Table, index: usize, target: Option<Self::Node>);
}

pub trait Workload: Default {
    const SLOTS: usize;
    const KEPT_DEPTH: u32 = 0;

    /// Does some of the work, and returns the checksum once all is done.
    fn session<O: Objects>(&mut self, objects: O, table: &O::Table, kept: &O::Tree) -> Option<u64>;
}

pub fn build<O: Objects>(objects: O, depth: u32) -> O::Tree {
    objects.tree((depth > 0).then(|| (build(objects, depth - 1), build(objects, depth - 1))))
}

/// `binary_trees 18`.
#[derive(Default)]
pub struct Trees {
    round: u32,
    built: u64,
    total: u64,
}

impl Workload for Trees {
    const SLOTS: usize = 1;
    const KEPT_DEPTH: u32 = 18;

    fn session<O: Objects>(&mut self, objects: O, _: &O::Table, kept: &O::Tree) -> Option<u64> {
        let depth = 4 * (self.round + 1);
        if depth > Self::KEPT_DEPTH {
            return Some(self.total + objects.count(kept));
        }
        self.total += objects.count(&build(objects, depth));
        self.built += 1;
        if self.built == 1 << (Self::KEPT_DEPTH - depth + 4) {
            (self.round, self.built) = (self.round + 1, 0);
        }
        None
    }
}

/// Counts steps, and draws the same numbers for every peer.
#[derive(Default)]
struct Progress {
    steps: usize,
    random: u64,
    checksum: u64,
}

impl Progress {
    fn below(&mut self, limit: usize) -> usize {
        self.random =
            self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((self.random >> 32) as usize * limit) >> 32
    }

    fn run(&mut self, total: usize, mut step: impl FnMut(&mut Self) -> u64) -> Option<u64> {
        for _ in 0..STEPS_PER_SESSION {
            let result = step(self);
            (self.checksum, self.steps) =
                (self.checksum.wrapping_mul(31).wrapping_add(result), self.steps + 1);
        }
        (self.steps >= total).then_some(self.checksum)
    }
}

const NEXT: usize = 0;
const PREVIOUS: usize = 1;
const OTHER: usize = 2;

fn join<O: Objects>(objects: O, first: &O::Node, second: &O::Node) {
    objects.set_link(first, NEXT, Some(second.clone()));
    objects.set_link(second, PREVIOUS, Some(first.clone()));
}

fn neighbour<O: Objects>(objects: O, node: &O::Node, direction: usize) -> O::Node {
    objects.link(node, direction).expect("a ring has no end")
}

/// Doubly linked rings with edges between them. A step replaces a ring, or one of its nodes, or an edge.
#[derive(Default)]
pub struct Graph(Progress);

const RING: usize = 8;

impl Workload for Graph {
    const SLOTS: usize = 50_000;

    fn session<O: Objects>(&mut self, objects: O, table: &O::Table, _: &O::Tree) -> Option<u64> {
        self.0.run(2_000_000, |progress| {
            let key = progress.steps as u64;
            let index =
                if progress.steps < Self::SLOTS { progress.steps } else { progress.below(Self::SLOTS) };
            let head = objects.slot(table, index);
            match (head, progress.below(4)) {
                (Some(head), 0) => {
                    let old = neighbour(objects, &head, NEXT);
                    let new = objects.node(key, &[]);
                    join(objects, &new, &neighbour(objects, &old, NEXT));
                    join(objects, &head, &new);
                    objects.key(&old)
                }
                (Some(head), 1) => {
                    let before = objects.link(&head, OTHER).map_or(0, |other| objects.key(&other));
                    objects.set_link(&head, OTHER, objects.slot(table, progress.below(Self::SLOTS)));
                    before
                }
                (head, _) => {
                    head.inspect(|head| retire(objects, head));
                    objects.set_slot(table, index, Some(ring(objects, key)));
                    key
                }
            }
        })
    }
}

fn ring<O: Objects>(objects: O, key: u64) -> O::Node {
    let head = objects.node(key, &[]);
    let last = (1..RING).fold(head.clone(), |last, _| {
        let node = objects.node(key, &[]);
        join(objects, &last, &node);
        node
    });
    join(objects, &last, &head);
    head
}

/// Leaves the ring to whatever edges still lead to it.
fn retire<O: Objects>(objects: O, head: &O::Node) {
    objects.set_link(head, OTHER, None);
    let mut next = O::LEAKS_CYCLES.then(|| head.clone());
    while let Some(node) = next {
        next = objects.link(&node, NEXT);
        [NEXT, PREVIOUS].into_iter().for_each(|direction| objects.set_link(&node, direction, None));
    }
}

/// A chained hash table whose entries also form a ring, most recently used first. Slot 0 holds the ring's head.
#[derive(Default)]
pub struct Cache {
    progress: Progress,
    entries: usize,
}

const CAPACITY: usize = 200_000;

impl Workload for Cache {
    const SLOTS: usize = 1 + (1 << 18);

    fn session<O: Objects>(&mut self, objects: O, table: &O::Table, _: &O::Tree) -> Option<u64> {
        let head = objects.slot(table, 0).unwrap_or_else(|| {
            let head = objects.node(0, &[]);
            join(objects, &head, &head);
            objects.set_slot(table, 0, Some(head.clone()));
            head
        });
        self.progress.run(3_000_000, |progress| {
            // Small keys are the likeliest.
            let limit = 1 + progress.below(8 * CAPACITY);
            let key = progress.below(limit) as u64;
            let entry = match chain(objects, table, key).find(|entry| objects.key(entry) == key) {
                Some(entry) => {
                    unlink(objects, &entry);
                    entry
                }
                None => {
                    if self.entries == CAPACITY {
                        evict(objects, table, &neighbour(objects, &head, PREVIOUS));
                    } else {
                        self.entries += 1;
                    }
                    let entry = objects.node(key, &[progress.steps as u8; 96][..16 + key as usize % 80]);
                    objects.set_link(&entry, OTHER, objects.slot(table, bucket(key)));
                    objects.set_slot(table, bucket(key), Some(entry.clone()));
                    entry
                }
            };
            join(objects, &entry, &neighbour(objects, &head, NEXT));
            join(objects, &head, &entry);
            objects.last_byte(&entry).into()
        })
    }
}

fn bucket(key: u64) -> usize {
    1 + (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 46) as usize
}

fn chain<O: Objects>(objects: O, table: &O::Table, key: u64) -> impl Iterator<Item = O::Node> {
    let mut last: Option<O::Node> = None;
    std::iter::from_fn(move || {
        last =
            last.take().map_or_else(|| objects.slot(table, bucket(key)), |last| objects.link(&last, OTHER));
        last.clone()
    })
}

fn unlink<O: Objects>(objects: O, entry: &O::Node) {
    join(objects, &neighbour(objects, entry, PREVIOUS), &neighbour(objects, entry, NEXT));
}

fn evict<O: Objects>(objects: O, table: &O::Table, entry: &O::Node) {
    unlink(objects, entry);
    let (key, rest) = (objects.key(entry), objects.link(entry, OTHER));
    match chain(objects, table, key).take_while(|other| objects.key(other) != key).last() {
        Some(before) => objects.set_link(&before, OTHER, rest),
        None => objects.set_slot(table, bucket(key), rest),
    }
}
