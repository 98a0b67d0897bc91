//! The safe interface, as a runtime's author uses it.
#![forbid(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tenure_heap::{
    AllocError, Collector, Context, Ephemeron, Field, Gc, Heap, Locked, Mutator, Scoped, Trace, Untraced,
    Weak,
};

const COLLECTORS: [Collector; 5] = [
    Collector::Serial,
    Collector::Parallel,
    Collector::ParNew,
    Collector::ConcurrentMarkSweep,
    Collector::Regional,
];

fn heap(collector: Collector, stress_interval: u64) -> Heap {
    let builder = Heap::builder().max_size(4 << 20).collector(collector);
    builder
        .configure(|config| (config.verify_after, config.stress_interval) = (true, stress_interval))
        .build()
        .unwrap()
}

fn mutator() -> Mutator {
    heap(Collector::Parallel, 0).attach()
}

#[derive(Clone, Copy, Trace)]
enum Value<'gc> {
    Number(u64),
    Text(Gc<'gc, str>),
    Pair(Gc<'gc, Both<Value<'gc>>>),
    List { items: Gc<'gc, [Value<'gc>]> },
}

#[derive(Trace)]
struct Both<T>(T, T);

fn show<'gc>(cx: Context<'gc>, value: Value<'gc>) -> String {
    match value {
        Value::Number(number) => number.to_string(),
        Value::Text(text) => text.get(cx).into(),
        Value::Pair(pair) => format!("({} {})", show(cx, pair.get(cx).0), show(cx, pair.get(cx).1)),
        Value::List { items } => items.get(cx).iter().map(|&item| show(cx, item)).collect(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn cells_of_enums_hold_the_model_under_stress(steps in prop::collection::vec((0..4u8, 0..40usize, 0..40usize), 200)) {
        for collector in COLLECTORS {
            let mut mutator = heap(collector, 3).attach();
            let cells = mutator.run(|cx| cx.root(cx.alloc_slice(40, |_| Locked::new(Value::Number(0)))?)).unwrap();
            let mut model = vec!["0".to_string(); 40];
            for &(operation, to, from) in &steps {
                let operation = if model[to].len() + model[from].len() > 500 { operation % 2 } else { operation };
                model[to] = match operation {
                    0 => from.to_string(),
                    1 => format!("t{from}"),
                    2 => format!("({} {})", model[to], model[from]),
                    _ => model[from].repeat(2),
                };
                let shown = mutator.run(|cx| {
                    let cells = cells.get(cx).get(cx);
                    let value = match operation {
                        0 => Value::Number(from as u64),
                        1 => Value::Text(cx.alloc_str(&model[to])?),
                        2 => Value::Pair(cx.alloc(Both(cells[to].get(), cells[from].get()))?),
                        _ => Value::List { items: cx.alloc_slice(2, |_| cells[from].get())? },
                    };
                    cells[to].set(cx, value);
                    Ok::<Vec<_>, AllocError>(cells.iter().map(|cell| show(cx, cell.get())).collect())
                });
                prop_assert_eq!(&shown.unwrap(), &model);
            }
            prop_assert!(mutator.heap().statistics().full_count > 0);
        }
    }
}

#[test]
fn two_heaps_in_one_process_are_independent() {
    let mut mutators = [mutator(), mutator()];
    let roots = [0, 1].map(|index| mutators[index].run(|cx| cx.root(cx.alloc(index)?)).unwrap());
    mutators[0].collect();
    assert_eq!([0, 1].map(|index| mutators[index].run(|cx| *roots[index].get(cx).get(cx))), [0, 1]);
    assert_eq!(mutators.each_ref().map(|mutator| mutator.heap().statistics().full_count), [1, 0]);
    assert!(catch_unwind(AssertUnwindSafe(|| mutators[0].run(|cx| *roots[1].get(cx).get(cx)))).is_err());
}

#[derive(Trace)]
struct Link<'gc>(u64, Field<'gc, Link<'gc>>);

#[test]
fn allocation_fails_at_the_limit_and_recovers() {
    for collector in COLLECTORS {
        let mut mutator = heap(collector, 0).attach();
        mutator.scope(|mutator, list: &Scoped<Link>| {
            let mut push = |number| {
                mutator.run(|cx| {
                    cx.alloc(Link(number, Field::new(list.get(cx)))).map(|link| list.set(cx, Some(link)))
                })
            };
            let length = (0..).take_while(|&number| push(number).is_ok()).count();
            assert!(length * 24 > 3 << 20, "{collector:?} held {length}");
        });
        mutator.collect();
        assert!(mutator.run(|cx| cx.alloc_slice(2 << 20, |_| 1u8).is_ok()));
        assert_eq!(mutator.run(|cx| cx.alloc_slice(1 << 30, |_| 1u8).err()), Some(AllocError::HeapFull));
    }
}

#[test]
fn threads_share_a_list() {
    let heap = heap(Collector::Parallel, 0);
    let head = heap.attach().run(|cx| cx.root(cx.alloc(Field::<Link>::default())?)).unwrap();
    let push = |cx: Context<'_>, number| {
        cx.alloc_slice(500, |_| 0u8).unwrap();
        let (head, link) = (head.get(cx).get(cx), cx.alloc(Link(number, Field::default())).unwrap());
        while let Err(newer) = head.compare_exchange(cx, link.get(cx).1.get(), Some(link)) {
            link.get(cx).1.set(cx, newer);
        }
    };
    std::thread::scope(|scope| {
        for mut mutator in [heap.attach(), heap.attach(), heap.attach()] {
            scope.spawn(move || (1..=10_000).for_each(|number| mutator.run(|cx| push(cx, number))));
        }
    });
    let sum: u64 = heap.attach().run(|cx| {
        std::iter::successors(head.get(cx).get(cx).get(), |link| link.get(cx).1.get())
            .map(|link| link.get(cx).0)
            .sum()
    });
    assert_eq!(sum, 3 * 10_000 * 10_001 / 2);
    assert!(heap.statistics().young_count > 3);
}

#[test]
fn an_ephemeron_holds_its_value_only_while_its_key_lives() {
    for collect in [Mutator::collect_young, Mutator::collect] {
        let mut mutator = mutator();
        let (key, table, last) = mutator
            .run(|cx| {
                // Each value is the next key, and points back to its own.
                let mut links = vec![cx.alloc(Link(0, Field::default()))?];
                for number in 1..4 {
                    links.push(cx.alloc(Link(number, Field::new(links.last().copied())))?);
                }
                let table =
                    cx.alloc_slice(3, |index| Ephemeron::new(cx, links[index], links[index + 1]).unwrap())?;
                Ok::<_, AllocError>((
                    cx.root(links[0])?,
                    cx.root(table)?,
                    cx.root(cx.alloc(Weak::new(cx, links[3])?)?)?,
                ))
            })
            .unwrap();
        let mut collect_and_look = || {
            collect(&mut mutator);
            mutator.run(|cx| {
                let values = table.get(cx).get(cx).iter().filter_map(|entry| entry.get(cx));
                (
                    values.map(|(_, value)| value.get(cx).0).collect(),
                    last.get(cx).get(cx).upgrade(cx).is_some(),
                )
            })
        };
        assert_eq!(collect_and_look(), (vec![1, 2, 3], true));
        drop(key);
        assert_eq!(collect_and_look(), (vec![], false));
    }
}

#[test]
fn values_are_dropped_once_when_they_die_or_with_the_heap() {
    let counter = Arc::new(());
    let mut mutator = mutator();
    let kept = mutator.run(|cx| {
        cx.alloc(Untraced(counter.clone()))?;
        cx.alloc_slice(3, |_| Untraced(counter.clone()))?;
        cx.root(cx.alloc(Untraced(counter.clone()))?)
    });
    assert_eq!(Arc::strong_count(&counter), 6);
    mutator.collect_young();
    mutator.collect();
    assert_eq!(Arc::strong_count(&counter), 2);
    drop((kept, mutator));
    assert_eq!(Arc::strong_count(&counter), 1);
}

#[test]
fn panics_leave_the_heap_sound() {
    #[derive(Trace)]
    struct Bomb(Untraced<Arc<()>>);
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("in drop");
        }
    }
    let counter = Arc::new(());
    let mut mutator = mutator();
    let text = mutator.run(|cx| cx.root(cx.alloc_str("intact")?)).unwrap();
    let mut panics =
        |work: &dyn Fn(&mut Mutator)| catch_unwind(AssertUnwindSafe(|| work(&mut mutator))).is_err();

    assert!(panics(
        &|mutator| mutator.run(|cx| _ = cx.alloc_slice(20_000, |index| cx.alloc(1 / (9_999 - index)).ok()))
    ));
    assert!(!panics(
        &|mutator| mutator.run(|cx| (0..2).for_each(|_| _ = cx.alloc(Bomb(Untraced(counter.clone())))))
    ));
    assert_eq!([(); 3].map(|()| panics(&Mutator::collect)), [true, true, false]);
    assert_eq!(Arc::strong_count(&counter), 1);
    assert_eq!(mutator.run(|cx| text.get(cx).get(cx).to_owned()), "intact");
}

#[test]
fn a_value_left_pending_is_dropped_once_with_the_heap() {
    let counter = Arc::new(());
    let heap = Heap::builder().on_collection(|_| panic!("in the listener")).build().unwrap();
    let mut mutator = heap.attach();
    mutator.run(|cx| _ = cx.alloc(Untraced(counter.clone())));
    let witness = counter.clone();
    assert!(catch_unwind(AssertUnwindSafe(|| mutator.collect())).is_err());
    drop((mutator, heap));
    assert_eq!(Arc::strong_count(&witness), 2);
}

#[test]
fn a_scope_that_ends_out_of_turn_leaves_the_other_root() {
    let mut outer = mutator();
    let (opened, ended) = (std::sync::Barrier::new(2), std::sync::Barrier::new(2));
    std::thread::scope(|threads| {
        outer.scope(|mutator, _: &Scoped<str>| {
            let mut spare = std::mem::replace(mutator, mutator.heap().attach());
            let (opened, ended) = (&opened, &ended);
            threads.spawn(move || {
                spare.scope(|mutator, text: &Scoped<str>| {
                    mutator.run(|cx| text.set(cx, cx.alloc_str("kept").ok()));
                    [opened, ended].into_iter().for_each(|barrier| _ = barrier.wait());
                    mutator.collect();
                    mutator.run(|cx| _ = cx.alloc_str("lost"));
                    assert_eq!(mutator.run(|cx| text.get(cx).unwrap().get(cx).to_owned()), "kept");
                })
            });
            opened.wait();
        });
        ended.wait();
    });
}

#[test]
fn scattered_stores_in_a_long_slice_of_enums_survive() {
    for collector in COLLECTORS {
        let mut mutator = heap(collector, 0).attach();
        let cells =
            mutator.run(|cx| cx.root(cx.alloc_slice(20_000, |_| Locked::new(Value::Number(0)))?)).unwrap();
        mutator.collect();
        let written = || (0..20_000).step_by(37);
        mutator.run(|cx| {
            for index in written() {
                cells.get(cx).get(cx)[index].set(cx, Value::Text(cx.alloc_str(&index.to_string()).unwrap()));
            }
        });
        mutator.collect_young();
        mutator.run(|cx| {
            assert!(written().all(|index| show(cx, cells.get(cx).get(cx)[index].get()) == index.to_string()))
        });
    }
}

#[test]
fn an_identity_hash_survives_moves() {
    let mut mutator = mutator();
    let root = mutator.run(|cx| cx.root(cx.alloc(1u32)?)).unwrap();
    let hash = mutator.run(|cx| root.get(cx).identity_hash(cx));
    mutator.collect_young();
    mutator.collect();
    assert_eq!(mutator.run(|cx| root.get(cx).identity_hash(cx)), hash);
}

#[test]
fn a_listener_hears_of_each_collection() {
    let (sender, events) = std::sync::mpsc::channel();
    let mut mutator =
        Heap::builder().on_collection(move |event| sender.send(event.id).unwrap()).build().unwrap().attach();
    mutator.collect_young();
    mutator.collect();
    assert_eq!(events.try_iter().collect::<Vec<_>>(), [0, 1]);
}
