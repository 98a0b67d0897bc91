use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::heap::narrow::Narrow;

type Edge = (Node, Node, Hold);

fn summarise(nodes: usize, edges: &[Edge], roots: &[Node]) -> (Paths, Dominators) {
    let mut graph = Graph::new(nodes, 0);
    let mut edges = edges.to_vec();
    edges.sort_by_key(|edge| edge.0);
    for own in edges.chunk_by(|one, other| one.0 == other.0) {
        graph.add(own[0].0, own.iter().map(|edge| (edge.1, edge.2)));
    }
    graph.summarise(&[roots], || ())
}

fn reachable(nodes: usize, edges: &[Edge], roots: &[Node], without: Option<Node>) -> Vec<bool> {
    let mut reached = vec![false; nodes];
    let mut stack = roots.to_vec();
    while let Some(node) = stack.pop() {
        if Some(node) != without && !std::mem::replace(&mut reached[node as usize], true) {
            stack.extend(edges.iter().filter(|edge| edge.0 == node).map(|edge| edge.1));
        }
    }
    reached
}

fn graphs(holds: &'static [Hold]) -> impl Strategy<Value = (usize, Vec<Edge>, Vec<Node>)> {
    (1..40u32).prop_flat_map(move |nodes| {
        let edges =
            prop::collection::vec((0..nodes, 0..nodes, prop::sample::select(holds)), 0..3 * nodes as usize);
        (Just(nodes as usize), edges, prop::collection::vec(0..nodes, 1..3))
    })
}

/// By the definition: a node dominates those that cannot be reached without it.
fn check_dominators(nodes: usize, edges: &[Edge], roots: &[Node], dominators: &Dominators) {
    let live = reachable(nodes, edges, roots, None);
    let mut retained = Narrow::zeros(nodes);
    (0..nodes as Node).for_each(|node| retained.set(node, 1));
    dominators.accumulate(&mut retained);
    for node in (0..nodes as Node).filter(|node| live[*node as usize]) {
        let left = reachable(nodes, edges, roots, Some(node));
        let lost: Vec<_> =
            (0..nodes as Node).filter(|other| live[*other as usize] && !left[*other as usize]).collect();
        let above = |other| std::iter::successors(Some(other), |node| dominators.of(*node));
        let dominated: Vec<_> =
            (0..nodes as Node).filter(|other| above(*other).any(|above| above == node)).collect();
        assert_eq!(dominated, lost);
        assert_eq!(retained.get(node), lost.len() as u64);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn dominators_agree_with_their_definition((nodes, edges, roots) in graphs(&[Hold::Strong])) {
        check_dominators(nodes, &edges, &roots, &summarise(nodes, &edges, &roots).1);
    }

    #[test]
    fn only_the_firmest_references_count(
        (nodes, edges, roots) in graphs(&[Hold::Strong, Hold::Strong, Hold::Stack, Hold::Weak])
    ) {
        let (paths, dominators) = summarise(nodes, &edges, &roots);
        let mut holds = vec![Hold::None; nodes];
        for hold in [Hold::Weak, Hold::Stack, Hold::Strong] {
            let firm: Vec<_> = edges.iter().copied().filter(|edge| edge.2 <= hold).collect();
            for (held, reached) in holds.iter_mut().zip(reachable(nodes, &firm, &roots, None)) {
                *held = if reached { hold } else { *held };
            }
        }
        let counts = |edge: &Edge| holds[edge.0 as usize].max(edge.2) == holds[edge.1 as usize];
        let counted: Vec<_> = edges.iter().copied().filter(counts).collect();
        for node in 0..nodes as Node {
            prop_assert_eq!(paths.hold(node), holds[node as usize]);
            match paths.referrer(node) {
                Some(referrer) => prop_assert!(counted.iter().any(|edge| (edge.0, edge.1) == (referrer, node))),
                None => prop_assert!(roots.contains(&node) || paths.hold(node) == Hold::None),
            }
        }
        check_dominators(nodes, &counted, &roots, &dominators);
    }
}

#[test]
fn a_later_group_of_roots_counts_only_for_what_is_left() {
    let mut graph = Graph::new(3, 0);
    graph.add(0, [(1, Hold::Strong)].into_iter());

    let (paths, dominators) = graph.summarise(&[&[0], &[1, 2]], || ());

    assert_eq!((paths.referrer(1), dominators.of(1)), (Some(0), Some(0)));
    assert_eq!((paths.referrer(2), paths.hold(2)), (None, Hold::Strong));
}

/// Quadratic time would be 10¹¹ steps here, and recursion would overflow the stack.
#[test]
fn a_long_list_whose_elements_are_also_in_an_array() {
    const LENGTH: Node = 500_000;
    let (array, cell, element) = (1, |at| 2 + 2 * at, |at| 3 + 2 * at);
    let mut edges = vec![(0, cell(0)), (0, array)];
    edges.extend((0..LENGTH).flat_map(|at| [(cell(at), element(at)), (array, element(at))]));
    edges.extend((1..LENGTH).map(|at| (cell(at - 1), cell(at))));
    let edges: Vec<_> = edges.iter().map(|edge| (edge.0, edge.1, Hold::Strong)).collect();

    let (_, dominators) = summarise(cell(LENGTH) as usize, &edges, &[0]);

    assert_eq!(dominators.of(element(LENGTH - 1)), Some(0));
    assert_eq!(dominators.of(cell(LENGTH - 1)), Some(cell(LENGTH - 2)));
}
