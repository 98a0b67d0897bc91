//! The compiler's threads.
//!
//! A worker reads metadata and objects only while it builds the graph and while it installs the code.
//! In between it counts as blocked, so it never holds up a collection for long.

use std::io::{self, Write};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use tenure_heap::Collector;
use tenure_vm::compiler::SavedCode;
use tenure_vm::serviceability::{Compilation, record_compilation};
use tenure_vm::{JavaThread, heap, thread};

use crate::backend::{Backend, Bindings, Function, MachineCode, Target};
use crate::builder::{self, Bodies, Built, Miss, Tape};
use crate::cache::{Assumptions, Limits, Task};
use crate::history::History;
use crate::ir::{Graph, Op, Ty, verify};
use crate::reuse::{self, Candidate, Fingerprint};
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
    let backend = Backend::new(target, flags().verify_compiler, flags().use_avx)
        .expect("Cranelift supports this processor");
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
            worker.serve(thread, task, has_room);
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
    let mut root = |constant: &builder::Constant<'_>| {
        constant.root.unwrap_or_else(|| assumptions.root(constant.object, constant.owner))
    };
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

    fn serve(&mut self, thread: &mut JavaThread, task: Task, has_room: bool) {
        let is_wanted = has_room && is_wanted(task);
        if let Some(candidate) = Candidate::chosen(task) {
            return if is_wanted {
                _ = self.reuse(thread, task, &candidate)
            } else {
                candidate.settle(Err(Miss::Early))
            };
        }
        if is_wanted && !Candidate::best(task).is_some_and(|candidate| self.reuse(thread, task, &candidate)) {
            self.compile(thread, task);
        }
    }

    fn compile(&mut self, thread: &mut JavaThread, task: Task) {
        let history = jit().histories.lock().of(task);
        let tape = SavedCode::get().map_or(Tape::Off, |_| Tape::Recording(Default::default()));
        let started = Instant::now();
        let mut job = match self.build(thread, task, history, &tape) {
            Ok(job) => job,
            Err(refusal) => return refuse(task, &refusal, started),
        };
        let recording = tape.into_recording().map(|recording| (recording, self.fingerprint(&job)));
        if let Some(machine) = self.translate(thread, &mut job) {
            if let Some((recording, fingerprint)) = recording {
                reuse::save(task, history, recording, fingerprint, &machine);
            }
            job.install(machine, "");
        }
    }

    /// Returns false if the version does not fit this run. No safepoint has been reached then.
    fn reuse(&mut self, thread: &mut JavaThread, task: Task, candidate: &Candidate) -> bool {
        let reject = |miss| {
            log(task, format_args!("saved code not used: {miss:?}"));
            candidate.settle(Err(miss));
            false
        };
        let Some(saved) = candidate.contents() else { return reject(Miss::Astray) };
        let tape = Tape::playing(saved.tape);
        let Ok(mut job) = self.build(thread, task, saved.history, &tape) else { return reject(Miss::Astray) };
        let fingerprint = self.fingerprint(&job);
        let machine = saved.machine_code(fingerprint);
        if let Some(miss) = tape.miss(machine.is_some()) {
            return reject(miss);
        }
        candidate.settle(Ok(()));
        task.method.state.has_proved_hot.fetch_or(task.osr_pc.is_none() && saved.history.is_hot(), Relaxed);
        if let Some(machine) = machine {
            job.install(machine, ", reused");
        } else if let Some(machine) = self.translate(thread, &mut job) {
            candidate.replace(&saved, fingerprint, &machine);
            job.install(machine, ", as guessed before");
        }
        true
    }

    fn build(
        &mut self,
        thread: &JavaThread,
        task: Task,
        history: History,
        tape: &Tape<'_>,
    ) -> Result<Job, Refusal> {
        let (started, unloadings) = (Instant::now(), jit().unloadings.load(Relaxed));
        if std::mem::replace(&mut self.unloadings, unloadings) != unloadings {
            self.bodies = Bodies::default();
        }
        let mut built = builder::build(thread, task, history.policy(), tape, &mut self.bodies)?;
        let roots = if tape.has_failed() { Vec::new() } else { root_objects(&mut built) };
        let Built { graph, parameters, symbols, assumptions, calls, .. } = built;
        let options = passes::Options {
            hoists_checks: history.hoists_checks(),
            keeps_pauses_short: matches!(
                heap().config().collector,
                Collector::ConcurrentMarkSweep | Collector::Regional
            ),
            splits_loops: history.is_hot(),
            removes_objects: flags().do_escape_analysis,
        };
        Ok(Job {
            task,
            source: Source { graph, parameters, options, checks_entry: task.osr_pc.is_none() },
            bindings: Bindings { symbols, roots, young_start: heap().fast_paths().young_start },
            assumptions,
            limits: jit().histories.lock().of(task).with_tier_of(history).limits(calls),
            started,
        })
    }

    fn fingerprint(&self, job: &Job) -> Fingerprint {
        reuse::fingerprint(&(&job.source, self.backend.settings()))
    }

    /// `None` if it is refused, or if its classes may have been unloaded meanwhile.
    fn translate(&mut self, thread: &mut JavaThread, job: &mut Job) -> Option<MachineCode> {
        let title = flags().print_ideal.then(|| job.task.to_string());
        let machine = thread.blocking(|| job.source.translate(&mut self.backend, title));
        if jit().unloadings.load(Relaxed) != self.unloadings && !job.assumptions.domains.is_empty() {
            return None;
        }
        machine.inspect_err(|refusal| refuse(job.task, refusal, job.started)).ok()
    }
}

/// All that decides a task's machine code, besides the back end's settings.
#[derive(Hash)]
struct Source {
    graph: Graph,
    parameters: Vec<Ty>,
    options: passes::Options,
    checks_entry: bool,
}

impl Source {
    fn translate(&mut self, backend: &mut Backend, title: Option<String>) -> Result<MachineCode, Refusal> {
        let Self { graph, parameters, options, checks_entry } = self;
        check(graph, "as built")?;
        let flow = passes::optimise(graph, *options);
        check(graph, "as optimised")?;
        title.inspect(|title| _ = writeln!(io::stdout(), "{title}\n{graph}"));
        backend.compile(&Function { graph, flow: &flow, parameters, checks_entry: *checks_entry })
    }
}

/// A task whose graph has been built.
struct Job {
    task: Task,
    source: Source,
    bindings: Bindings,
    assumptions: Assumptions,
    limits: Limits,
    started: Instant,
}

impl Job {
    fn install(self, mut machine: MachineCode, origin: &str) {
        let Self { task, source, bindings, assumptions, limits, started } = self;
        machine.bind(&bindings);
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
        let (nodes, time) = (source.graph.nodes.len(), started.elapsed().as_micros());
        log(task, format_args!("{kind}{origin} ({nodes} nodes, {size} bytes, {time} us)"));
    }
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
