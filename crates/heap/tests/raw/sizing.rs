//! Geometry, growth, shrinking and the triggers of a full collection.

use std::sync::Arc;
use std::time::Duration;

use tenure_heap::raw::{Heap, RawRef};
use tenure_heap::{AllocError, Cause, Collector, Config, GcKind};

use crate::runtime::{Kind, Log, MB, Thread, config, is_resident};

fn quick(collector: Collector, initial: usize, max: usize) -> Config {
    Config { initial_size: initial * MB, verify_before: false, verify_after: false, ..config(collector, max) }
}

fn with_young(megabytes: usize, config: Config) -> Config {
    Config { initial_young_size: Some(megabytes * MB), max_young_size: Some(megabytes * MB), ..config }
}

fn free_share_of_old(thread: &Thread) -> f64 {
    let old = thread.heap().usage().old;
    1.0 - old.used as f64 / old.committed as f64
}

#[test]
fn the_ratios_divide_the_heap() {
    let thread = Thread::new(Config { new_ratio: Some(8), ..quick(Collector::Serial, 180, 180) });
    let usage = thread.heap().usage();
    assert_eq!(
        [usage.eden, usage.survivor, usage.old].map(|space| space.committed),
        [16 * MB, 2 * MB, 160 * MB]
    );
    assert_eq!(thread.heap().max_capacity(), 178 * MB);
}

#[test]
fn a_heap_without_fixed_survivors_reports_its_whole_size() {
    for collector in [Collector::Parallel, Collector::Regional] {
        assert_eq!(Thread::new(quick(collector, 16, 180)).heap().max_capacity(), 180 * MB);
    }
}

#[test]
fn bad_settings_are_refused_by_name() {
    let refusal = |config| Heap::new(config, Arc::new(Log::default())).err().unwrap().to_string();
    assert!(refusal(quick(Collector::Serial, 1, 32 << 10)).contains("from 2 MB to 31 GB"));
    assert!(refusal(quick(Collector::Serial, 9, 8)).contains("above the maximum"));
    assert!(refusal(Config { max_tenuring_threshold: 16, ..Config::default() }).contains("threshold is 16"));
}

#[test]
fn the_largest_heap_works() {
    let mut thread =
        Thread::new(Config { max_size: Config::MAX_HEAP_SIZE, ..config(Collector::Parallel, 8) });
    let list = thread.live_data(8 * MB);
    thread.collect_full();
    assert_eq!(thread.nodes(list).count(), 8192);
}

#[test]
fn old_grows_and_shrinks_by_the_free_ratios() {
    let ratios =
        Config { min_free_ratio: Some(20), max_free_ratio: Some(40), ..quick(Collector::Serial, 4, 128) };
    let mut thread = Thread::new(with_young(2, ratios));
    thread.live_data(8 * MB);
    let doomed = thread.live_data(32 * MB);
    thread.collect_full();
    assert!((0.2..0.4).contains(&free_share_of_old(&thread)));

    thread.set(doomed, RawRef::NULL);
    let shares = [(); 4].map(|()| {
        thread.collect_full();
        free_share_of_old(&thread)
    });
    assert!(shares.is_sorted_by(|earlier, later| earlier > later) && shares[0] > 0.8, "{shares:?}");
    assert!((0.39..0.41).contains(&shares[3]), "{shares:?}");
}

#[test]
fn shrinking_gives_pages_back() {
    for (collector, kind) in
        [(Collector::Serial, Kind::Bytes(30_000)), (Collector::Parallel, Kind::Bytes(300_000))]
    {
        let mut thread = Thread::new(quick(collector, 4, 256));
        let roots: Vec<_> = (0..200).map(|_| thread.new_root(kind, 1)).collect();
        thread.live_data(32 * MB);
        thread.collect_full();
        let last_page = thread.heap().address(roots.iter().map(|&root| thread.get(root)).max().unwrap());
        let is_resident = || is_resident(last_page);
        assert!(is_resident());
        (0..=roots.len()).for_each(|root| thread.set(crate::runtime::Root(root), RawRef::NULL));
        (0..8).for_each(|_| thread.collect_full());
        assert!(!is_resident(), "{collector:?}: {:?}", thread.heap().usage());
    }
}

#[test]
fn serial_collects_fully_after_growing_old_to_promote() {
    let mut thread = Thread::new(with_young(10, quick(Collector::Serial, 11, 64)));
    thread.live_data(6 * MB);
    thread.garbage(12 * MB);
    let kinds: Vec<_> = thread.events().iter().map(|event| event.kind).collect();
    assert_eq!(kinds, [GcKind::Young, GcKind::Full]);
}

#[test]
fn a_promotion_that_would_not_fit_is_not_attempted() {
    for (collector, cause) in
        [(Collector::Serial, Cause::AllocationFailure), (Collector::Parallel, Cause::Ergonomics)]
    {
        let mut thread =
            Thread::new(Config { max_tenuring_threshold: 0, ..with_young(4, quick(collector, 16, 16)) });
        for _ in 0..8 {
            let list = thread.live_data(5 * MB);
            thread.set(list, RawRef::NULL);
        }
        assert!(thread.events().iter().any(|event| (event.kind, event.cause) == (GcKind::Full, cause)));
        assert!(thread.events().iter().all(|event| !event.promotion_failed));
    }
}

#[test]
fn parallel_sizes_eden_to_its_goals() {
    let eden_after_work = |gc_time_ratio, max_pause| {
        let mut thread =
            Thread::new(Config { gc_time_ratio, max_pause, ..quick(Collector::Parallel, 12, 96) });
        thread.garbage(64 * MB);
        thread.heap().usage().eden.committed
    };
    assert!(eden_after_work(u32::MAX, None) > 16 * MB);
    assert!((2 * MB..4 * MB).contains(&eden_after_work(0, None)));
    assert!(eden_after_work(u32::MAX, Some(Duration::ZERO)) < MB);
}

#[test]
fn parallel_gives_up_when_collecting_frees_almost_nothing() {
    let mut thread =
        Thread::new(Config { gc_time_limit: 0, gc_heap_free_limit: 30, ..quick(Collector::Parallel, 8, 8) });
    let list = thread.root(RawRef::NULL);
    let mut step = || thread.try_push(list, 0).and_then(|_| thread.try_new(Kind::Bytes(64), 0));
    assert_eq!(std::iter::repeat_with(&mut step).find_map(Result::err), Some(AllocError::OverheadLimit));
    thread.set(list, RawRef::NULL);
    thread.live_data(3 * MB);
}
