//! Concurrent cycles.

use tenure_heap::raw::{Domain, RawRef, SlotKind, Strength};
use tenure_heap::{Cause, Collector, Config, CycleConfig, GcKind};

use crate::runtime::{Kind, MB, Runtime, Thread, config};

/// Cycles run only when a test asks for a full collection, unless it sets an occupancy.
fn concurrent(megabytes: usize, initiating_occupancy: u32) -> Config {
    let initiating_occupancy = Some(initiating_occupancy);
    let cycles = CycleConfig {
        initiating_occupancy,
        occupancy_only: true,
        serves_explicit: Some(true),
        ..CycleConfig::default()
    };
    Config {
        cycles,
        max_tenuring_threshold: 0,
        max_young_size: Some(MB),
        ..config(Collector::ConcurrentMarkSweep, megabytes)
    }
}

#[test]
fn a_cycle_frees_old_garbage_and_moves_nothing() {
    let mut thread = Thread::new(concurrent(32, 100));
    let garbage = thread.live_data(8 * MB);
    let kept = thread.live_data(MB);
    thread.collect_young();
    let before: Vec<_> = thread.nodes(kept).collect();
    thread.set(garbage, RawRef::NULL);

    thread.collect_full();

    assert!(thread.nodes(kept).eq(before));
    assert!((MB..MB + MB / 8).contains(&thread.heap().usage().old.used));
    assert_eq!([GcKind::InitialMark, GcKind::Remark, GcKind::Full].map(|kind| thread.count(kind)), [1, 1, 0]);
}

#[test]
fn a_cycle_settles_references_and_unloads_domains() {
    let mut thread = Thread::new(concurrent(8, 100));
    let domain = thread.heap().new_domain().unwrap();
    thread.domain = domain;
    let weakly_held = thread.new_root(Kind::Node(0), 8);
    thread.domain = Domain::IMMORTAL;
    thread.heap().release_domain(domain);
    let finalizable = thread.new_root(Kind::Node(0), 9);
    let references = [(Strength::Weak, 1, weakly_held), (Strength::Final, 2, finalizable)].map(
        |(strength, id, object)| {
            let reference = thread.new_root(Kind::Reference(strength), id);
            thread.store(thread.get(reference), 0, thread.get(object));
            reference
        },
    );
    thread.collect_young();
    [weakly_held, finalizable].into_iter().for_each(|root| thread.set(root, RawRef::NULL));

    thread.collect_full();

    assert_eq!(thread.take_pending(), [1, 2]);
    assert_eq!(thread.id(thread.load(thread.get(references[1]), 0)), 9);
    assert_eq!((thread.count(GcKind::Full), &*thread.runtime.log.dead_domains.lock()), (0, &vec![domain]));
}

#[test]
fn a_cycle_starts_above_the_initiating_occupancy() {
    let mut thread = Thread::new(concurrent(21, 50));
    thread.live_data(8 * MB);
    thread.collect_young();
    assert_eq!(thread.count(GcKind::InitialMark), 0);
    thread.live_data(4 * MB);
    thread.wait_until(|thread| thread.count(GcKind::Remark) > 0);
    assert_eq!(thread.count(GcKind::Full), 0);
}

#[test]
fn holes_are_reused_by_objects_of_mixed_sizes_without_compaction() {
    const CELLS: u32 = 40_000;
    let mut thread = Thread::new(Config { verify_before: false, verify_after: false, ..concurrent(13, 100) });
    let table = thread.new_root(Kind::References(CELLS), 0);
    for step in 0..15 * CELLS {
        let random = step.wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b) >> 8;
        let cell = if step < CELLS { step } else { random % CELLS };
        let array = thread.try_new(Kind::Bytes((8 << (random % 7)) + cell % 64), cell).unwrap();
        thread.store(thread.get(table), cell, array);
        if step % (CELLS / 4) == 0 {
            thread.collect_full();
        }
    }
    let old = thread.heap().usage().old;
    assert!(old.used * 100 > old.committed * 60, "{old:?}");
    assert_eq!(thread.count(GcKind::Full), 0);
    assert!((0..CELLS).all(|cell| {
        thread.bytes(thread.load(thread.get(table), cell)).iter().all(|&byte| byte == cell as u8)
    }));
}

#[test]
fn running_out_of_room_is_named_and_compacts() {
    let mut thread = Thread::new(Config { promotion_failure_interval: 1, ..concurrent(8, 100) });
    thread.live_data(MB);
    assert_eq!(thread.events()[1].cause, Cause::PromotionFailed);

    // The first array starts a cycle, and the second does not fit beside it.
    let mut thread = Thread::new(concurrent(8, 10));
    while thread.events().iter().all(|event| event.cause != Cause::ConcurrentModeFailure) {
        thread.try_new(Kind::Bytes(4 * MB as u32), 0).unwrap();
    }
}

#[test]
fn references_that_move_behind_the_markers_back_are_not_lost() {
    for (markers, scavenge_before_remark, max_tenuring_threshold) in [(1, true, 0), (3, false, 1)] {
        let mut config = Config { max_tenuring_threshold, ..concurrent(16, 0) };
        (config.cycles.threads, config.cycles.scavenge_before_remark) =
            (Some(markers), scavenge_before_remark);
        shuffle_references(Runtime::new(config));
    }
}

/// Runs until a dozen cycles have begun.
pub fn shuffle_references(runtime: Runtime) {
    const THREADS: u32 = 3;
    const ROWS: u32 = 60;
    const COLUMNS: u32 = 500;
    let mut main = runtime.attach();
    let shuffle = |seed: u32| {
        let mut thread = runtime.attach();
        let grid = thread.new_root(Kind::References(ROWS), 0);
        for row in 0..ROWS {
            // Some rows are large arrays.
            let cells = thread.new_root(Kind::References(if row % 16 == 0 { 20_000 } else { COLUMNS }), 0);
            thread.store(thread.get(grid), row, thread.get(cells));
            for column in 0..COLUMNS {
                let cell = thread.try_new(Kind::Node(0), row * COLUMNS + column).unwrap();
                thread.store(thread.get(cells), column, cell);
            }
            thread.set(cells, RawRef::NULL);
        }
        let (in_hand, slot) = (thread.root(RawRef::NULL), thread.new_slot(SlotKind::Strong, RawRef::NULL));
        let mut random = seed;
        while thread.count(GcKind::InitialMark) < 12 {
            for _ in 0..2000 {
                random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                let (row, column) = ((random >> 8) % ROWS, (random >> 16) % COLUMNS);
                let taken = thread.swap(thread.load(thread.get(grid), row), column, thread.get(in_hand));
                thread.set(in_hand, thread.heap().slot(slot));
                thread.set_slot(slot, taken);
                thread.try_new(Kind::Bytes(100), 0).unwrap();
                thread.mutator.poll();
            }
        }
        let rows = (0..ROWS).map(|row| thread.load(thread.get(grid), row));
        let cells = rows
            .flat_map(|row| (0..COLUMNS).map(move |column| (row, column)))
            .map(|(row, column)| thread.load(row, column));
        let held =
            cells.chain([thread.get(in_hand), thread.heap().slot(slot)]).filter(|cell| !cell.is_null());
        let mut ids: Vec<_> = held.map(|cell| thread.id(cell)).collect();
        ids.sort_unstable();
        assert!(ids.into_iter().eq(0..ROWS * COLUMNS));
    };
    main.mutator.blocking(|| {
        std::thread::scope(|scope| (0..THREADS).for_each(|seed| _ = scope.spawn(move || shuffle(seed))))
    });
}
