//! Ages, promotion, large arrays, hashes and the limit.

use tenure_heap::raw::RawRef;
use tenure_heap::{AllocError, Collector, Config, GcKind};

use crate::runtime::{COLLECTORS, Kind, MB, Thread, config};

fn serial() -> Config {
    Config {
        max_young_size: Some(10 * MB),
        initial_young_size: Some(10 * MB),
        ..config(Collector::Serial, 32)
    }
}

#[test]
fn young_object_held_only_by_an_old_one_survives() {
    for parent in [Kind::Node(3), Kind::References(100_000)] {
        let mut thread = Thread::new(serial());
        let parent = thread.new_root(parent, 1);
        thread.collect_full();
        let child = thread.try_new(Kind::Node(0), 7).unwrap();
        thread.store(thread.get(parent), 2, child);

        thread.collect_young();
        thread.collect_young();

        assert_eq!(thread.id(thread.load(thread.get(parent), 2)), 7);
    }
}

#[test]
fn an_object_is_promoted_at_the_threshold() {
    for kind in [Kind::Node(1), Kind::Bytes(200_000)] {
        let mut thread = Thread::new(Config { max_tenuring_threshold: 3, ..serial() });
        let root = thread.new_root(kind, 1);
        let young = [(); 4].map(|()| {
            thread.collect_young();
            thread.heap().is_young(thread.get(root))
        });
        assert_eq!(young, [true, true, true, false]);
    }
}

#[test]
fn survivor_overflow_is_promoted_and_lowers_the_threshold() {
    let mut thread = Thread::new(serial());
    thread.live_data(3 * MB);
    thread.collect_young();
    let event = &thread.events()[0];
    assert!((MB - MB / 32..=MB).contains(&event.after.survivor.used), "{event:?}");
    assert!((2 * MB..2 * MB + MB / 8).contains(&event.after.old.used), "{event:?}");
    assert_eq!(event.tenuring_threshold, 1);
}

#[test]
fn promotion_failure_is_followed_by_a_full_collection() {
    for collector in COLLECTORS {
        let mut thread = Thread::new(Config { promotion_failure_interval: 1, ..config(collector, 32) });
        let list = thread.live_data(2 * MB);
        thread.collect_young();
        let seen: Vec<_> =
            thread.events().iter().take(2).map(|event| (event.kind, event.promotion_failed)).collect();
        assert_eq!(seen, [(GcKind::Young, true), (GcKind::Full, false)]);
        assert!(thread.nodes(list).map(|node| thread.id(node)).eq((0..2048).rev()));
    }
}

#[test]
fn big_objects_are_pretenured() {
    let mut thread = Thread::new(Config { pretenure_size_threshold: 40_000, ..serial() });
    let young = [30_000, 50_000, 500_000].map(|length| {
        let array = thread.try_new(Kind::Bytes(length), 0).unwrap();
        thread.heap().is_young(array)
    });
    assert_eq!(young, [true, false, false]);
}

#[test]
fn a_large_array_never_moves_and_its_pages_are_reused() {
    let mut thread = Thread::new(serial());
    let dead = thread.try_new(Kind::Bytes(MB as u32), 1).unwrap();
    let root = thread.new_root(Kind::Bytes(MB as u32), 2);
    let kept = thread.get(root);
    thread.collect_young();
    thread.collect_full();
    assert!(thread.heap().is_pinned(kept));
    assert_eq!(thread.get(root), kept);
    assert_eq!(thread.try_new(Kind::Bytes(MB as u32), 3), Ok(dead));
}

#[test]
fn a_full_heap_of_hashed_objects_without_padding_keeps_its_hashes() {
    for collector in COLLECTORS {
        let mut thread = Thread::new(config(collector, 2));
        let list = thread.root(RawRef::NULL);
        let mut hashes = Vec::new();
        while let Ok(node) = thread.try_push(list, 0) {
            hashes.push(thread.hash(node));
        }
        // A gap near the start lets everything move, and so grow, by very little.
        let third_oldest = thread.nodes(list).nth(hashes.len() - 3).unwrap();
        thread.store(third_oldest, 0, RawRef::NULL);
        thread.collect_full();
        assert!(thread.nodes(list).map(|node| thread.hash(node)).eq(hashes[2..].iter().rev().copied()));
    }
}

#[test]
fn objects_at_one_address_get_different_hashes() {
    let mut thread = Thread::new(serial());
    let [first, second] = [(); 2].map(|()| {
        thread.collect_young();
        let object = thread.try_new(Kind::Node(0), 0).unwrap();
        (object, thread.hash(object))
    });
    assert_eq!(first.0, second.0);
    assert_ne!(first.1, second.1);
}

#[test]
fn a_full_heap_recovers_as_often_as_it_fills() {
    for collector in COLLECTORS {
        let mut thread =
            Thread::new(Config { initial_size: 0, overhead_limit: false, ..config(collector, 8) });
        let list = thread.root(RawRef::NULL);
        for _ in 0..3 {
            let count = (0..).take_while(|&id| thread.try_push(list, id).is_ok()).count();
            assert!(count * 16 > thread.heap().max_capacity() / 100 * 85, "{collector:?} held {count}");
            assert_eq!(thread.try_new(Kind::Bytes(100_000), 0), Err(AllocError::HeapFull));
            assert_eq!(thread.nodes(list).count(), count);
            thread.set(list, RawRef::NULL);
        }
        assert_eq!(thread.try_new(Kind::Bytes(i32::MAX as u32), 0), Err(AllocError::ArrayTooLong));
        assert_eq!(thread.try_new(Kind::References(i32::MAX as u32 - 2), 0), Err(AllocError::HeapFull));
        assert!(thread.try_new(Kind::Bytes(5 * MB as u32), 0).is_ok());
    }
}

#[test]
fn the_verifier_finds_a_reference_to_no_object() {
    let mut thread = Thread::new(serial());
    let root = thread.new_root(Kind::Node(2), 0);
    thread.store(thread.get(root), 1, RawRef(thread.get(root).0 + 1));
    let fault = thread.mutator.stop_the_world(|pause| pause.check()).unwrap_err();
    assert!(fault.contains("at offset 12, which is no object"), "{fault}");
}

#[test]
fn stress_collects_at_every_nth_safepoint() {
    let mut thread = Thread::new(Config { stress_interval: 10, ..serial() });
    (0..100).for_each(|_| thread.mutator.poll());
    thread.garbage(100 * 1024);
    assert_eq!(thread.events().len(), 20);
}

#[test]
fn a_refilled_buffer_has_the_room_that_was_asked_for() {
    let mut thread = Thread::new(serial());
    thread.garbage(8 * MB);
    assert!(thread.mutator.refill(512));
    let collections = thread.events().len();
    let first = thread.try_new(Kind::Bytes(248), 0).unwrap();
    assert_eq!(thread.try_new(Kind::Bytes(248), 0), Ok(RawRef(first.0 + 32)));
    assert_eq!(thread.events().len(), collections);
}
