//! Reference objects, root slots and domains.

use tenure_heap::raw::{Domain, RawRef, SlotKind, Strength};
use tenure_heap::{Collector, Config};

use crate::runtime::{COLLECTORS, Kind, MB, Root, Thread, config};

fn refer(thread: &mut Thread, strength: Strength, id: u32, referent: Root) -> Root {
    let reference = thread.new_root(Kind::Reference(strength), id);
    thread.store(thread.get(reference), 0, thread.get(referent));
    reference
}

fn referent(thread: &Thread, reference: Root) -> RawRef {
    thread.load(thread.get(reference), 0)
}

#[test]
fn weak_clears_before_finalization_and_phantom_after() {
    for (collector, collect) in COLLECTORS
        .into_iter()
        .flat_map(|each| [(each, Thread::collect_young as fn(&mut Thread)), (each, Thread::collect_full)])
    {
        let mut thread = Thread::new(config(collector, 16));
        let object = thread.new_root(Kind::Node(1), 9);
        let weak = refer(&mut thread, Strength::Weak, 1, object);
        let finalizer = refer(&mut thread, Strength::Final, 2, object);
        let phantom = refer(&mut thread, Strength::Phantom, 3, object);
        let slot = thread.new_slot(SlotKind::Weak, thread.get(object));
        let pending_after = |thread: &mut Thread| {
            collect(thread);
            thread.take_pending()
        };

        thread.set(object, RawRef::NULL);
        assert_eq!(pending_after(&mut thread), [1, 2]);
        assert_eq!(referent(&thread, weak), RawRef::NULL);
        assert_eq!(thread.id(referent(&thread, finalizer)), 9);
        assert_eq!([referent(&thread, phantom), thread.heap().slot(slot)], [referent(&thread, finalizer); 2]);

        thread.store(thread.get(finalizer), 0, RawRef::NULL);
        // The regional collector has no survivor space, so the object is old by now.
        if collector == Collector::Regional {
            thread.collect_full();
        }
        assert_eq!(pending_after(&mut thread), [3]);
        assert_eq!([referent(&thread, phantom), thread.heap().slot(slot)], [RawRef::NULL; 2]);
    }
}

#[test]
fn a_cycle_clears_only_the_dead_among_referents_that_it_reaches_late() {
    const COUNT: u32 = 10_000;
    for collector in [Collector::ConcurrentMarkSweep, Collector::Regional] {
        let mut config = Config { max_tenuring_threshold: 0, ..config(collector, 16) };
        config.cycles.serves_explicit = Some(true);
        let mut thread = Thread::new(config);
        // The marker has the whole table long before the end of a list.
        let table = thread.new_root(Kind::References(COUNT), 0);
        let lists = [(); 2].map(|()| thread.root(RawRef::NULL));
        for id in 0..COUNT {
            let list = lists[id as usize % 2];
            thread.try_push(list, id).unwrap();
            let reference = refer(&mut thread, Strength::Weak, id, list);
            thread.store(thread.get(table), id, thread.get(reference));
            thread.set(reference, RawRef::NULL);
        }
        thread.collect_young();
        thread.set(lists[1], RawRef::NULL);

        thread.collect_full();
        thread.collect_young();

        let mut pending = thread.take_pending();
        pending.sort_unstable();
        assert!(pending.into_iter().eq((1..COUNT).step_by(2)), "{collector:?}");
        let referents = (0..COUNT).map(|id| thread.load(thread.load(thread.get(table), id), 0));
        assert!(
            referents.filter(|node| !node.is_null()).map(|node| thread.id(node)).eq((0..COUNT).step_by(2))
        );
        assert!(thread.events().iter().all(|event| event.kind != tenure_heap::GcKind::Full));
    }
}

#[test]
fn a_finalizer_becomes_pending_once() {
    let mut thread = Thread::new(config(Collector::Serial, 16));
    let object = thread.new_root(Kind::Node(0), 9);
    let finalizer = refer(&mut thread, Strength::Final, 1, object);
    thread.set(object, RawRef::NULL);
    let pending = [(); 2].map(|()| {
        thread.collect_full();
        thread.take_pending()
    });
    assert_eq!(pending, [vec![1], vec![]]);
    assert_eq!(thread.id(referent(&thread, finalizer)), 9);
}

#[test]
fn weak_holders_follow_a_live_object() {
    let mut thread = Thread::new(config(Collector::Parallel, 16));
    let object = thread.new_root(Kind::Node(0), 9);
    let weak = refer(&mut thread, Strength::Weak, 1, object);
    let slot = thread.new_slot(SlotKind::Weak, thread.get(object));
    for collect in [Thread::collect_young, Thread::collect_young, Thread::collect_full] {
        collect(&mut thread);
        assert_eq!([referent(&thread, weak), thread.heap().slot(slot)], [thread.get(object); 2]);
    }
    assert!(!thread.heap().has_pending_references());
}

#[test]
fn a_soft_referent_stays_until_memory_runs_out() {
    for collector in COLLECTORS {
        let mut thread = Thread::new(Config { soft_ref_ms_per_mb: 1_000_000, ..config(collector, 16) });
        let data = thread.live_data(7 * MB);
        let soft = refer(&mut thread, Strength::Soft, 1, data);
        thread.set(data, RawRef::NULL);
        thread.collect_full();
        assert!(!referent(&thread, soft).is_null());

        thread.live_data(10 * MB);
        assert_eq!((referent(&thread, soft), thread.take_pending()), (RawRef::NULL, vec![1]));
    }
}

#[test]
fn a_soft_referent_that_is_not_read_expires() {
    let mut thread = Thread::new(Config { soft_ref_ms_per_mb: 0, ..config(Collector::Serial, 16) });
    let object = thread.new_root(Kind::Node(0), 9);
    let soft = refer(&mut thread, Strength::Soft, 1, object);
    while thread.heap().soft_clock() == 0 {
        thread.collect_full();
    }
    thread.set(object, RawRef::NULL);
    thread.collect_full();
    assert_eq!(referent(&thread, soft), RawRef::NULL);
}

#[test]
fn a_domain_and_its_slots_live_as_long_as_an_instance() {
    for unload_domains in [true, false] {
        let mut thread = Thread::new(Config { unload_domains, ..config(Collector::Parallel, 16) });
        let domain = thread.heap().new_domain().unwrap();
        thread.collect_full();
        thread.domain = domain;
        let mirror = thread.try_new(Kind::Node(1), 5).unwrap();
        let slot = thread.new_slot(SlotKind::Owned(domain), mirror);
        let instance = thread.new_root(Kind::Node(0), 6);
        thread.domain = Domain::IMMORTAL;
        thread.heap().release_domain(domain);
        thread.collect_young();
        thread.collect_full();
        assert_eq!(thread.id(thread.heap().slot(slot)), 5);
        assert_eq!(*thread.runtime.log.dead_domains.lock(), []);

        thread.set(instance, RawRef::NULL);
        thread.collect_full();
        assert_eq!(thread.runtime.log.dead_domains.lock().contains(&domain), unload_domains);
        assert_eq!(thread.heap().slot_kind(slot).is_none(), unload_domains);
        assert_eq!(thread.heap().new_domain() == Ok(domain), unload_domains);
    }
}
