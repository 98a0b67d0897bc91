//! The compiler's threads.
//!
//! A worker reads metadata and objects only while it builds the graph and while it installs the code.
//! In between it counts as blocked, so it never holds up a collection for long.

use std::io::{self, Write};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use tenure_heap::Collector;
use tenure_vm::serviceability::{Compilation, record_compilation};
use tenure_vm::{JavaThread, heap, thread};

use crate::backend::{Backend, Bindings, Function, MachineCode, Target};
use crate::builder::{self, Bodies, Built};
use crate::cache::{Assumptions, Limits, Task};
use crate::history::History;
use crate::ir::{Graph, Op, Ty, verify};
use crate::runtime::{dispatch, stubs};
use crate::{Refusal, flags, jit, log, passes};

const STACK_SIZE: usize = 8 << 20;
const MAX_WORKERS: u32 = 4;
/// An idle worker gives its buffers back after this long.
const IDLE: Duration = Duration::from_secs(1);
/// How long parked code has to show that it is wanted, and the least time between sweeps of a full cache.
const SWEEP_INTERVAL: Duration = Duration::from_millis(200);
/// A cache with less room than this is full.
const MIN_ROOM: usize = 16 << 10;

/// Returns whether any could be started.
pub fn start_all() -> bool {
    let count = (flags().active_processor_count / 2).clamp(1, MAX_WORKERS);
    (0..count).filter(|_| thread::spawn_internal("Compiler", STACK_SIZE, run).is_ok()).count() > 0
}

struct Worker {
    backend: Backend,
    bodies: Bodies,
    /// The count of unloadings for which `bodies` holds.
    unloadings: u32,
    last_sweep: Instant,
}

fn run(thread: &mut JavaThread) {
    let paths = heap().fast_paths();
    let target = Target {
        arguments_offset: stubs::ARGUMENTS as i32,
        entry_offset: dispatch::ENTRY_OFFSET as i32,
        logs_fields: paths.logged.is_some(),
    };
    let backend = Backend::new(target, flags().verify_compiler).expect("Cranelift supports this processor");
    let mut worker = Worker { backend, bodies: Bodies::default(), unloadings: 0, last_sweep: Instant::now() };
    let queue = &jit().queue;
    loop {
        thread.blocking(|| {
            if !queue.await_work(Some(IDLE)) {
                worker.backend.release_memory();
                worker.bodies = Bodies::default();
                queue.await_work(None);
            }
        });
        let has_room = worker.make_room(thread);
        if let Some(task) = queue.take() {
            if has_room && is_wanted(task) {
                worker.compile(thread, task);
            }
            queue.finish(task);
        }
    }
}

fn is_wanted(task: Task) -> bool {
    let is_hot = jit().histories.lock().of(task).is_hot();
    jit().cache.lock().current(task).is_none_or(|code| code.is_provisional && is_hot)
}

fn check(graph: &Graph, stage: &str) -> Result<(), Refusal> {
    let checks = cfg!(debug_assertions) || flags().verify_compiler;
    let outcome = if checks { verify::verify(graph) } else { Ok(()) };
    outcome.map_err(|fault| Refusal::Internal(format!("{stage}: {fault}\n{graph}")))
}

/// The addresses of the roots of the constant objects that the graph names.
fn root_objects(built: &mut Built<'_>) -> Vec<usize> {
    let Built { graph, objects, assumptions, .. } = built;
    let mut is_used = vec![false; objects.len()];
    let args = graph.nodes.iter().flat_map(|node| node.args.iter().copied());
    for value in args.chain(graph.registers.iter().map(|&(_, value)| value)) {
        if let Op::Object(index) = graph[value].op {
            is_used[index as usize] = true;
        }
    }
    let mut root =
        |constant: &builder::Constant<'_>| constant.root.unwrap_or_else(|| assumptions.root(constant.object));
    objects
        .iter()
        .zip(is_used)
        .map(|(constant, is_used)| if is_used { heap().slot_address(root(constant)) as usize } else { 0 })
        .collect()
}

impl Worker {
    fn make_room(&mut self, thread: &mut JavaThread) -> bool {
        let mut cache = jit().cache.lock();
        let sweeps = cache.is_worth_sweeping()
            || (cache.room() < MIN_ROOM && self.last_sweep.elapsed() > SWEEP_INTERVAL);
        if sweeps {
            drop(cache);
            thread.mutator().stop_the_world(|pause| jit().cache.lock().sweep(pause));
            cache = jit().cache.lock();
        }
        if cache.look_for_cold_code() || sweeps {
            self.last_sweep = Instant::now();
        }
        cache.room() >= MIN_ROOM
    }

    fn compile(&mut self, thread: &mut JavaThread, task: Task) {
        let (started, history, unloadings) =
            (Instant::now(), jit().histories.lock().of(task), jit().unloadings.load(Relaxed));
        if std::mem::replace(&mut self.unloadings, unloadings) != unloadings {
            self.bodies = Bodies::default();
        }
        let mut built = match builder::build(thread, task, history.policy(), &mut self.bodies) {
            Ok(built) => built,
            Err(refusal) => return refuse(task, &refusal, started),
        };
        let roots = root_objects(&mut built);
        let Built { mut graph, parameters, symbols, assumptions, calls, .. } = built;
        let bindings = Bindings { symbols, roots, young_start: heap().fast_paths().young_start };
        let title = flags().print_ideal.then(|| task.to_string());
        let machine =
            thread.blocking(|| self.translate(&mut graph, &parameters, task, history, title));
        if jit().unloadings.load(Relaxed) != unloadings && !assumptions.domains.is_empty() {
            return;
        }
        match machine {
            Ok(mut machine) => {
                machine.bind(&bindings);
                install(task, machine, assumptions, history.limits(calls), (graph.nodes.len(), started))
            }
            Err(refusal) => refuse(task, &refusal, started),
        }
    }

    fn translate(
        &mut self,
        graph: &mut Graph,
        parameters: &[Ty],
        task: Task,
        history: History,
        title: Option<String>,
    ) -> Result<MachineCode, Refusal> {
        check(graph, "as built")?;
        let options = passes::Options {
            hoists_checks: history.hoists_checks(),
            keeps_pauses_short: matches!(
                heap().config().collector,
                Collector::ConcurrentMarkSweep | Collector::Regional
            ),
            splits_loops: history.is_hot(),
            removes_objects: flags().do_escape_analysis,
        };
        let flow = passes::optimise(graph, options);
        check(graph, "as optimised")?;
        title.inspect(|title| _ = writeln!(io::stdout(), "{title}\n{graph}"));
        self.backend.compile(&Function {
            graph,
            flow: &flow,
            parameters,
            checks_entry: task.osr_pc.is_none(),
        })
    }
}

fn install(
    task: Task,
    machine: MachineCode,
    assumptions: Assumptions,
    limits: Limits,
    (nodes, started): (usize, Instant),
) {
    let mut cache = jit().cache.lock();
    // A class that loads later finds the assumption in the cache, whose lock orders the two.
    if assumptions.not_overridden.iter().any(|method| method.overridden.load(SeqCst)) {
        return;
    }
    let size = machine.bytes.len();
    let Some(code) = cache.install(task, machine, assumptions, limits) else {
        drop(cache);
        // It may fit once cold code has gone.
        tenure_vm::code::Profile::of(&task.method).inspect(|profile| profile.reset_counters());
        return;
    };
    drop(cache);
    record(task, true, started);
    jit().perf_map.as_ref().inspect(|map| map.record(code));
    let kind = if code.is_provisional { "provisional" } else { "final" };
    log(task, format_args!("{kind} ({nodes} nodes, {size} bytes, {} us)", started.elapsed().as_micros()));
}

fn record(task: Task, succeeded: bool, started: Instant) {
    let (method, is_osr) = (&*task.method, task.osr_pc.is_some());
    record_compilation(Compilation { method, is_osr, succeeded, time: started.elapsed() });
}

fn refuse(task: Task, refusal: &Refusal, started: Instant) {
    record(task, false, started);
    let must_hold = cfg!(debug_assertions) || flags().verify_compiler;
    assert!(!(must_hold && matches!(refusal, Refusal::Internal(_))), "cannot compile {task}: {refusal}");
    log(task, format_args!("not compiled: {refusal}"));
    match task.osr_pc {
        Some(_) => jit().histories.lock().refuse(task),
        None => task.method.state.never_compile.store(true, Relaxed),
    }
}
