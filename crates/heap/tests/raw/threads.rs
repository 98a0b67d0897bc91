//! Several threads on one heap.

use std::sync::mpsc;

use tenure_heap::Config;
use tenure_heap::raw::{RawRef, SlotKind};

use crate::runtime::{COLLECTORS, Kind, MB, Runtime, config};

#[test]
fn threads_that_trade_objects_lose_none() {
    const CELLS: u32 = 20_000;
    for collector in COLLECTORS {
        let runtime = Runtime::new(Config {
            promotion_failure_interval: 7,
            max_young_size: Some(MB),
            ..config(collector, 6)
        });
        let mut main = runtime.attach();
        let table = main.new_slot(SlotKind::Strong, RawRef::NULL);
        let cells = main.try_new(Kind::References(CELLS), 0).unwrap();
        main.set_slot(table, cells);
        let trade = |seed: u32| {
            let mut thread = runtime.attach();
            let held = thread.root(RawRef::NULL);
            for round in 0..100_000u32 {
                thread.set(held, RawRef::NULL);
                (0..3).for_each(|step| _ = thread.try_push(held, round + step).unwrap());
                let cell = (round + seed).wrapping_mul(0x9e37_79b9) % CELLS;
                thread.set(held, thread.swap(thread.heap().slot(table), cell, thread.get(held)));
                if round % 1000 == 0 {
                    thread.mutator.blocking(std::thread::yield_now);
                }
                let ids: Vec<_> = thread.nodes(held).map(|node| thread.id(node)).collect();
                assert!(ids.is_empty() || ids == [ids[0], ids[0] - 1, ids[0] - 2], "{ids:?}");
            }
        };
        main.mutator.blocking(|| {
            std::thread::scope(|scope| (0..4).for_each(|seed| _ = scope.spawn(move || trade(seed * 77))))
        });
        assert!(main.events().len() > 5);
    }
}

#[test]
fn a_blocked_thread_holds_up_no_collection_and_keeps_its_roots() {
    let runtime = Runtime::new(config(COLLECTORS[1], 8));
    let mut sleeper = runtime.attach();
    let root = sleeper.new_root(Kind::Node(0), 3);
    let before = sleeper.get(root);
    let (done, finished) = mpsc::channel();
    std::thread::spawn(move || {
        runtime.attach().collect_full();
        done.send(())
    });
    sleeper.mutator.blocking(|| finished.recv()).unwrap();
    assert_ne!(sleeper.get(root), before);
    assert_eq!(sleeper.id(sleeper.get(root)), 3);
}

#[test]
fn a_pause_arms_the_poll_word_and_then_restores_the_stack_limit() {
    let runtime = Runtime::new(config(COLLECTORS[0], 8));
    let mut thread = runtime.attach();
    thread.mutator.set_stack_limit(4096);
    let other =
        std::thread::spawn(move || runtime.attach().mutator.stop_the_world(|pause| pause.threads().len()));
    while !thread.mutator.local().is_armed() {
        std::thread::yield_now();
    }
    thread.mutator.poll();
    assert_eq!((thread.mutator.local().poll_word(), other.join().unwrap()), (4096, 2));
}
