//! Runs seeded random programs on every collector, beside a model graph that nothing moves or frees.

use std::collections::{BTreeMap, HashMap};

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use tenure_heap::raw::{RawRef, Slot, SlotKind, Strength};
use tenure_heap::{Collector, Config, CycleConfig};

use crate::runtime::{Kind, MB, Root, Thread, config};

const ROOTS: usize = 12;

#[derive(Clone, Debug)]
enum Step {
    New(usize, Kind),
    /// Builds a graph that is big enough for the collector to call its helpers.
    Grow(usize, u32),
    Link(usize, u32, usize),
    Follow(usize, u32, usize),
    Copy(usize, usize, u32),
    Clone(usize, usize),
    Drop(usize),
    Hash(usize),
    Watch(usize),
    Garbage(usize),
    Young,
    Full,
}

fn step() -> impl Strategy<Value = Step> {
    let root = || 0..ROOTS;
    let kind = prop_oneof![
        8 => (0..6u32).prop_map(Kind::Node),
        1 => Just(Kind::Node(45)),
        2 => Just(Kind::Reference(Strength::Weak)),
        3 => (0..80u32).prop_map(Kind::References),
        2 => (0..40_000u32).prop_map(Kind::References),
        2 => (0..40u32).prop_map(Kind::Bytes),
        1 => (0..150_000u32).prop_map(Kind::Bytes),
    ];
    prop_oneof![
        50 => (root(), kind).prop_map(|(to, kind)| Step::New(to, kind)),
        2 => (root(), 1..20_000u32).prop_map(|(to, count)| Step::Grow(to, count)),
        80 => (root(), any::<u32>(), root()).prop_map(|(from, field, to)| Step::Link(from, field, to)),
        30 => (root(), any::<u32>(), root()).prop_map(|(from, field, to)| Step::Follow(from, field, to)),
        10 => (root(), root(), any::<u32>()).prop_map(|(from, to, at)| Step::Copy(from, to, at)),
        6 => (root(), root()).prop_map(|(from, to)| Step::Clone(from, to)),
        6 => root().prop_map(Step::Drop),
        20 => root().prop_map(Step::Hash),
        6 => root().prop_map(Step::Watch),
        2 => (0..MB).prop_map(Step::Garbage),
        6 => Just(Step::Young),
        2 => Just(Step::Full),
    ]
}

#[derive(Clone)]
struct Node {
    kind: Kind,
    label: u32,
    edges: BTreeMap<u32, usize>,
    hash: Option<u32>,
}

struct World {
    thread: Thread,
    nodes: Vec<Node>,
    roots: [Option<usize>; ROOTS],
    watched: Vec<(Slot, usize)>,
}

impl World {
    fn new(config: Config) -> World {
        let thread = Thread::new(config);
        (0..ROOTS).for_each(|_| _ = thread.root(RawRef::NULL));
        World { thread, nodes: Vec::new(), roots: [None; ROOTS], watched: Vec::new() }
    }

    fn object(&self, root: usize) -> RawRef {
        self.thread.get(Root(root))
    }

    fn set_root(&mut self, root: usize, node: Option<usize>, object: RawRef) {
        self.roots[root] = node;
        self.thread.set(Root(root), object);
    }

    fn create(&mut self, kind: Kind) -> Option<(usize, RawRef)> {
        let label = self.nodes.len() as u32;
        let object = self.thread.try_new(kind, label).ok()?;
        self.nodes.push(Node { kind, label, edges: BTreeMap::new(), hash: None });
        Some((label as usize, object))
    }

    fn link(&mut self, (node, object): (usize, RawRef), field: u32, target: Option<usize>, value: RawRef) {
        self.thread.store(object, field, value);
        match target {
            Some(target) => self.nodes[node].edges.insert(field, target),
            None => self.nodes[node].edges.remove(&field),
        };
    }

    fn field(&self, root: usize, pick: u32) -> Option<(usize, u32)> {
        let node = self.roots[root]?;
        Some((node, pick.checked_rem(self.nodes[node].kind.fields())?))
    }

    /// A step that does not apply, or that finds the heap full, does nothing.
    fn run(&mut self, step: &Step) -> Option<()> {
        match *step {
            Step::New(to, kind) => {
                let (node, object) = self.create(kind)?;
                self.set_root(to, Some(node), object);
            }
            Step::Grow(to, count) => self.grow(to, count)?,
            Step::Link(from, pick, to) => {
                let (node, field) = self.field(from, pick)?;
                self.link((node, self.object(from)), field, self.roots[to], self.object(to));
            }
            Step::Follow(from, pick, to) => {
                let edges = &self.nodes[self.roots[from]?].edges;
                let (&field, &target) = edges.iter().nth((pick as usize).checked_rem(edges.len())?)?;
                let value = self.thread.load(self.object(from), field);
                self.set_root(to, (!value.is_null()).then_some(target), value);
            }
            Step::Copy(from, to, pick) => self.copy(from, to, pick)?,
            Step::Clone(from, to) => {
                let original = self.roots[from]?;
                let (node, object) = self.create(self.nodes[original].kind)?;
                self.thread.copy_contents(self.object(from), object);
                self.nodes[node] = Node { hash: None, ..self.nodes[original].clone() };
                self.set_root(to, Some(node), object);
            }
            Step::Drop(root) => self.set_root(root, None, RawRef::NULL),
            Step::Hash(root) => {
                let node = self.roots[root]?;
                let hash = self.thread.hash(self.object(root));
                assert_eq!(*self.nodes[node].hash.get_or_insert(hash), hash);
            }
            Step::Watch(root) => {
                let node = self.roots[root]?;
                self.watched.push((self.thread.new_slot(SlotKind::Weak, self.object(root)), node));
            }
            Step::Garbage(bytes) => {
                (0..bytes / 4096)
                    .try_for_each(|_| self.thread.try_new(Kind::Bytes(4088), 1).ok().map(drop))?;
            }
            Step::Young => {
                self.thread.collect_young();
                self.compare(false);
            }
            Step::Full => {
                self.thread.collect_full();
                // A cycle keeps what died while it marked.
                let config = self.thread.heap().config();
                let has_cycles =
                    matches!(config.collector, Collector::ConcurrentMarkSweep | Collector::Regional);
                self.compare(!has_cycles || config.cycles.serves_explicit == Some(false));
            }
        }
        Some(())
    }

    /// Fills a table with nodes that each refer to two others in it, and hashes some.
    fn grow(&mut self, to: usize, count: u32) -> Option<()> {
        let (table, object) = self.create(Kind::References(count))?;
        self.set_root(to, Some(table), object);
        for index in 0..count {
            let new = self.create(Kind::Node(2 + index % 2))?;
            // Later nodes replace some of the earlier ones, which leaves garbage between the survivors.
            self.link((table, self.object(to)), index / 3 * 2, Some(new.0), new.1);
            for field in 0..2 {
                let other = (index + field).wrapping_mul(0x9e37_79b9) % (index + 1);
                let target = self.nodes[table].edges.get(&other).copied();
                self.link(new, field, target, self.thread.load(self.object(to), other));
            }
            if index % 7 == 0 {
                self.nodes[new.0].hash = Some(self.thread.hash(new.1));
            }
        }
        Some(())
    }

    fn copy(&mut self, from: usize, to: usize, pick: u32) -> Option<()> {
        let ((source, start), (target, at)) = (self.field(from, pick)?, self.field(to, pick / 7)?);
        let (Kind::References(source_length), Kind::References(target_length)) =
            (self.nodes[source].kind, self.nodes[target].kind)
        else {
            return None;
        };
        let count = (source_length - start).min(target_length - at);
        self.thread.copy(self.object(from), start, self.object(to), at, count);
        let moved: Vec<_> = self.nodes[source]
            .edges
            .range(start..start + count)
            .map(|(field, &node)| (field - start + at, node))
            .collect();
        self.nodes[target].edges.retain(|field, _| !(at..at + count).contains(field));
        self.nodes[target].edges.extend(moved);
        Some(())
    }

    /// Checks that the heap holds the model's reachable graph. After a full collection, what is only weakly
    /// held must also be gone.
    fn compare(&mut self, exact: bool) {
        let thread = &self.thread;
        let mut found: HashMap<usize, RawRef> = HashMap::new();
        let mut weak: Vec<_> =
            self.watched.iter().map(|&(slot, node)| (node, thread.heap().slot(slot))).collect();
        let mut pending: Vec<_> =
            (0..ROOTS).filter_map(|root| Some((self.roots[root]?, self.object(root)))).collect();
        while let Some((index, object)) = pending.pop() {
            if let Some(earlier) = found.insert(index, object) {
                assert_eq!(earlier, object, "node {index} was duplicated");
                continue;
            }
            let node = &self.nodes[index];
            match node.kind {
                Kind::Bytes(length) => {
                    assert!(thread.bytes(object) == vec![node.label as u8; length as usize])
                }
                Kind::References(length) => assert_eq!(thread.id(object), length),
                _ => assert_eq!(thread.id(object), node.label),
            }
            assert!(
                node.hash.is_none_or(|hash| hash == thread.hash(object)),
                "node {index} changed its hash"
            );
            let values = (0..node.kind.fields()).map(|field| (field, thread.load(object, field)));
            let mut values = values.filter(|(_, value)| !value.is_null());
            if let Kind::Reference(_) = node.kind {
                weak.extend(node.edges.get(&0).map(|&target| (target, thread.load(object, 0))));
                continue;
            }
            for (&field, &target) in &node.edges {
                let (at, value) = values.next().expect("a field was lost");
                assert_eq!(at, field);
                pending.push((target, value));
            }
            assert_eq!(values.next(), None);
        }
        for (node, value) in weak {
            match found.get(&node) {
                // It may have been cleared while only weakly held, before another weak path revived it.
                Some(&object) => assert!(value == object || value.is_null()),
                None => assert!(!exact || value.is_null(), "node {node} should be dead"),
            }
        }
    }
}

fn holds_the_model(collector: Collector) {
    let settings = (2..9usize, 0..5u32, any::<bool>(), prop_oneof![3 => Just(0), 1 => 2..5u64], 0..4u32);
    let cases = ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let outcome =
        TestRunner::new(cases).run(&(settings, prop::collection::vec(step(), 600)), |(settings, steps)| {
            let (megabytes, threshold, grows, promotion_failure_interval, variant) = settings;
            let mut world = World::new(Config {
                initial_size: if grows { 0 } else { megabytes * MB },
                max_tenuring_threshold: threshold,
                promotion_failure_interval,
                stress_interval: if variant == 1 { 3000 } else { 0 },
                pretenure_size_threshold: if variant == 2 { 200 } else { 0 },
                max_young_size: (variant == 3).then_some(MB),
                // Cycles run back to back, and half of the cases also use them where they ask for a full collection.
                cycles: CycleConfig {
                    // The regional collector compacts only between cycles.
                    initiating_occupancy: (collector != Collector::Regional || threshold < 2).then_some(0),
                    serves_explicit: Some(megabytes % 2 == 0),
                    scavenge_before_remark: threshold % 2 == 0,
                    threads: Some(1 + megabytes % 3),
                    ..CycleConfig::default()
                },
                ..config(collector, megabytes)
            });
            for step in steps.iter().chain([&Step::Full]) {
                world.run(step);
                world.thread.take_pending();
            }
            Ok(())
        });
    outcome.unwrap_or_else(|failure| panic!("{:.400}", failure.to_string()));
}

#[test]
fn serial_holds_the_model() {
    holds_the_model(Collector::Serial);
}

#[test]
fn parallel_holds_the_model() {
    holds_the_model(Collector::Parallel);
}

#[test]
fn par_new_holds_the_model() {
    holds_the_model(Collector::ParNew);
}

#[test]
fn concurrent_mark_sweep_holds_the_model() {
    holds_the_model(Collector::ConcurrentMarkSweep);
}

#[test]
fn regional_holds_the_model() {
    holds_the_model(Collector::Regional);
}
