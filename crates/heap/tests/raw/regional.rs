//! Reference counting, its backup trace, and incremental compaction.

use std::collections::HashMap;
use std::time::Duration;

use tenure_heap::raw::{Domain, RawRef, SlotKind, Strength};
use tenure_heap::{Cause, Collector, Config, CycleConfig, GcKind, Reclaimed};

use crate::concurrent::shuffle_references;
use crate::runtime::{Kind, MB, Root, Runtime, Thread, config, is_resident};

/// Traces run only when a test asks for a full collection.
fn regional(megabytes: usize) -> Config {
    let cycles = CycleConfig { initiating_occupancy: Some(100), idle_delay: None, ..CycleConfig::default() };
    let young = Some(2 * MB);
    Config {
        cycles,
        initial_young_size: young,
        max_young_size: young,
        ..config(Collector::Regional, megabytes)
    }
}

fn unverified(config: Config) -> Config {
    Config { verify_before: false, verify_after: false, ..config }
}

fn reclaimed(thread: &Thread) -> Reclaimed {
    thread.heap().statistics().reclaimed
}

fn only_scavenged(thread: &Thread) -> bool {
    thread.events().iter().all(|event| event.kind == GcKind::Young)
}

/// Drops a root that was counted, and ends the epoch.
fn drop_root(thread: &mut Thread, root: Root) {
    thread.collect_young();
    thread.set(root, RawRef::NULL);
    thread.collect_young();
}

/// Fills a table with small arrays, and then drops all but one in `keep`.
fn sparse_table(thread: &mut Thread, cells: u32, keep: u32) -> Root {
    let table = thread.new_root(Kind::References(cells), 0);
    for cell in 0..cells {
        let array = thread.try_new(Kind::Bytes(120), cell).unwrap();
        thread.store(thread.get(table), cell, array);
    }
    thread.collect_young();
    (0..cells)
        .filter(|cell| cell % keep != 0)
        .for_each(|cell| thread.store(thread.get(table), cell, RawRef::NULL));
    thread.collect_young();
    table
}

fn kept_cells(thread: &Thread, table: Root) -> impl Iterator<Item = (u32, RawRef)> {
    let cells =
        (0..thread.id(thread.get(table))).map(move |cell| (cell, thread.load(thread.get(table), cell)));
    cells.filter(|(_, array)| !array.is_null())
}

#[test]
fn a_list_of_ten_million_nodes_dies_with_no_pause_at_all() {
    const NODES: u32 = 10_000_000;
    let mut thread = Thread::new(unverified(regional(256)));
    let list = thread.root(RawRef::NULL);
    (0..NODES).for_each(|id| _ = thread.try_push(list, id).unwrap());
    drop_root(&mut thread, list);
    let pauses = thread.events().len();

    thread.wait_until(|thread| reclaimed(thread).by_counting == 16 * u64::from(NODES));

    assert_eq!((thread.heap().usage().old.used, thread.events().len()), (0, pauses));
    assert!(only_scavenged(&thread));
}

/// Builds a tree in preorder, in `path[0]`. Node `id` has the children `2 * id` and `2 * id + 1`. Some nodes are
/// hashed, and some have a second reference to their left child.
fn build_tree(thread: &mut Thread, path: &[Root], id: u32, hashes: &mut HashMap<u32, u32>) {
    let node = thread.try_new(Kind::Node(3), id).unwrap();
    thread.set(path[0], node);
    hashes.extend(id.is_multiple_of(1009).then(|| (id, thread.hash(node))));
    for side in (0..2).take_while(|_| path.len() > 1) {
        build_tree(thread, &path[1..], 2 * id + side, hashes);
        thread.store(thread.get(path[0]), side, thread.get(path[1]));
        if side == 0 && id.is_multiple_of(101) {
            thread.store(thread.get(path[0]), 2, thread.get(path[1]));
        }
    }
}

fn count_tree(thread: &Thread, node: RawRef, id: u32, hashes: &HashMap<u32, u32>) -> u32 {
    if node.is_null() {
        return 0;
    }
    assert_eq!(thread.id(node), id);
    hashes.get(&id).inspect(|&&hash| assert_eq!(thread.hash(node), hash));
    let twin = if id.is_multiple_of(101) { thread.load(node, 0) } else { RawRef::NULL };
    assert_eq!(thread.load(node, 2), twin);
    1 + (0..2).map(|side| count_tree(thread, thread.load(node, side), 2 * id + side, hashes)).sum::<u32>()
}

#[test]
fn trees_bigger_than_eden_are_promoted_whole_while_the_last_one_is_freed() {
    const DEPTH: u32 = 18;
    for (threads, config) in [(1, regional(32)), (2, regional(32)), (3, unverified(regional(32)))] {
        let mut thread = Thread::new(Config { threads, ..config });
        let path: Vec<Root> = (0..DEPTH).map(|_| thread.root(RawRef::NULL)).collect();
        for _ in 0..6 {
            let mut hashes = HashMap::new();
            build_tree(&mut thread, &path, 1, &mut hashes);
            assert_eq!(count_tree(&thread, thread.get(path[0]), 1, &hashes), (1 << DEPTH) - 1);
            path.iter().for_each(|&root| thread.set(root, RawRef::NULL));
        }
        thread.collect_young();

        thread.wait_until(|thread| thread.heap().usage().old.used == 0);
        assert!(only_scavenged(&thread));
    }
}

#[test]
fn a_stuck_count_waits_for_a_trace() {
    let mut thread = Thread::new(regional(16));
    let (popular, fans) = (thread.new_root(Kind::Bytes(1000), 7), thread.new_root(Kind::References(100), 0));
    (0..100).for_each(|fan| thread.store(thread.get(fans), fan, thread.get(popular)));
    drop_root(&mut thread, popular);
    drop_root(&mut thread, fans);

    thread.wait_until(|thread| thread.heap().usage().old.used == 1008);
    thread.collect_full();

    assert_eq!(reclaimed(&thread), Reclaimed { by_counting: 408, by_tracing: 1008, evacuated: 0 });
    assert_eq!(thread.count(GcKind::Full), 0);
}

#[test]
fn a_trace_frees_a_cycle_across_regions_and_lets_go_of_what_it_held() {
    const NODES: u32 = 200_000;
    let mut thread = Thread::new(regional(16));
    let (ring, shared) = (thread.root(RawRef::NULL), thread.new_root(Kind::Bytes(1000), 7));
    (0..NODES).for_each(|id| _ = thread.try_push(ring, id).unwrap());
    thread.store(thread.nodes(ring).last().unwrap(), 0, thread.get(ring));
    thread.store(thread.get(ring), 1, thread.get(shared));
    drop_root(&mut thread, ring);

    thread.collect_full();
    assert_eq!(
        reclaimed(&thread),
        Reclaimed { by_counting: 0, by_tracing: 16 * u64::from(NODES), evacuated: 0 }
    );

    drop_root(&mut thread, shared);
    thread.wait_until(|thread| reclaimed(thread).by_counting == 1008);
}

#[test]
fn counting_leaves_what_is_weakly_held_or_finalizable_to_a_trace() {
    let mut thread = Thread::new(regional(16));
    let domain = thread.heap().new_domain().unwrap();
    thread.domain = domain;
    let weakly_held = thread.new_root(Kind::Node(0), 8);
    thread.domain = Domain::IMMORTAL;
    thread.heap().release_domain(domain);
    let [finalizable, watched, plain] = [9, 10, 11].map(|id| thread.new_root(Kind::Node(0), id));
    let references = [(Strength::Weak, 1, weakly_held), (Strength::Final, 2, finalizable)].map(
        |(strength, id, object)| {
            let reference = thread.new_root(Kind::Reference(strength), id);
            thread.store(thread.get(reference), 0, thread.get(object));
            reference
        },
    );
    let slot = thread.new_slot(SlotKind::Weak, thread.get(watched));
    [weakly_held, finalizable, watched, plain].into_iter().for_each(|root| drop_root(&mut thread, root));

    thread.wait_until(|thread| reclaimed(thread).by_counting == 8);
    assert_eq!(references.map(|reference| thread.id(thread.load(thread.get(reference), 0))), [8, 9]);
    assert_eq!(thread.id(thread.heap().slot(slot)), 10);

    thread.collect_full();
    assert_eq!((thread.take_pending(), thread.heap().slot(slot)), (vec![1, 2], RawRef::NULL));
    assert_eq!((thread.count(GcKind::Full), &*thread.runtime.log.dead_domains.lock()), (0, &vec![domain]));
}

#[test]
fn sparse_regions_are_evacuated_a_few_at_a_time() {
    // Such a goal leaves no time for more than the one region that every pause takes.
    let mut thread = Thread::new(Config { max_pause: Some(Duration::from_nanos(1)), ..regional(10) });
    let table = sparse_table(&mut thread, 40_000, 16);
    let hashes: Vec<_> = kept_cells(&thread, table).map(|(_, array)| thread.hash(array)).collect();

    while reclaimed(&thread).evacuated < 100_000 {
        thread.mutator.blocking(|| std::thread::sleep(Duration::from_millis(1)));
        thread.collect_young();
    }

    assert!(only_scavenged(&thread));
    assert!(thread.events().iter().all(|event| event.reclaimed.evacuated <= 32 << 10));
    assert!(kept_cells(&thread, table).map(|(_, array)| thread.hash(array)).eq(hashes));
    assert!(kept_cells(&thread, table).all(|(cell, array)| thread.bytes(array) == [cell as u8; 120]));
}

#[test]
fn large_arrays_are_freed_by_counting_and_fill_the_heap() {
    let mut thread = Thread::new(regional(32));
    for round in 0..200 {
        let size = (1 + round % 13) * MB as u32;
        let kind = if round % 2 == 0 { Kind::Bytes(size) } else { Kind::References(size / 4) };
        thread.try_new(kind, 0).unwrap();
    }
    thread.try_new(Kind::Bytes(29 * MB as u32), 0).unwrap();
    assert!(only_scavenged(&thread));
}

#[test]
fn a_program_that_only_stores_is_paused_before_its_log_is_long() {
    const CELLS: u32 = 1_000_000;
    let mut thread = Thread::new(unverified(regional(64)));
    let (table, value) = (thread.new_root(Kind::References(CELLS), 0), thread.new_root(Kind::Node(0), 1));
    let was_paused = |thread: &Thread| thread.events().iter().any(|event| event.cause == Cause::FieldLog);
    thread.collect_young();

    // Stores in order are logged as runs, which a pause reads quickly.
    (0..CELLS).for_each(|cell| thread.store(thread.get(table), cell, thread.get(value)));
    thread.mutator.collect_if_log_is_long();
    assert!(!was_paused(&thread));

    thread.collect_young();
    (0..CELLS).step_by(2).for_each(|cell| thread.store(thread.get(table), cell, RawRef::NULL));
    thread.wait_until(was_paused);
}

#[test]
fn an_idle_heap_gives_its_pages_back() {
    let mut config = Config { initial_size: 8 * MB, ..regional(128) };
    config.cycles.idle_delay = Some(Duration::from_millis(20));
    let mut thread = Thread::new(config);
    let table = sparse_table(&mut thread, 200_000, 64);
    let pages: Vec<_> = kept_cells(&thread, table).map(|(_, array)| thread.heap().address(array)).collect();

    thread.wait_until(|_| pages.iter().filter(|&&page| is_resident(page)).count() < pages.len() / 8);

    assert!(kept_cells(&thread, table).all(|(cell, array)| thread.bytes(array) == [cell as u8; 120]));
    assert_eq!(thread.count(GcKind::Full), 0);
}

/// Promotes one object, and returns an address a megabyte above it.
fn above_first_promotion(thread: &mut Thread) -> *mut u8 {
    let first = thread.new_root(Kind::Node(0), 1);
    thread.collect_young();
    thread.heap().address(thread.get(first)).wrapping_add(MB)
}

#[test]
fn the_pages_for_the_next_promotion_are_resident_before_its_pause() {
    let mut thread = Thread::new(Config { huge_pages: false, ..regional(128) });
    let page = above_first_promotion(&mut thread);

    thread.garbage(MB + MB / 4);

    thread.wait_until(|_| is_resident(page));
    assert_eq!(thread.events().len(), 1);
}

#[test]
fn the_pages_that_an_idle_heap_gave_back_return_before_they_are_needed() {
    let mut config = Config { initial_size: 8 * MB, huge_pages: false, ..regional(128) };
    config.cycles.idle_delay = Some(Duration::from_millis(20));
    let mut thread = Thread::new(config);
    let page = above_first_promotion(&mut thread);
    let list = thread.live_data(4 * MB);
    drop_root(&mut thread, list);
    thread.wait_until(|_| !is_resident(page));

    // None of it is promoted, so no pause writes the page. The watchdog ends a wait in vain.
    while !is_resident(page) {
        thread.garbage(MB / 4);
    }
    assert!(thread.heap().usage().old.used < MB / 2);
}

#[test]
fn references_that_move_behind_the_markers_back_are_not_lost() {
    for markers in [1, 3] {
        let mut config = regional(16);
        (config.cycles.initiating_occupancy, config.cycles.threads) = (Some(0), Some(markers));
        shuffle_references(Runtime::new(config));
    }
}
