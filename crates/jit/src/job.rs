//! One compilation, from its graph to installed code.
//!
//! It reads metadata and objects only while it builds the graph and while it installs the code.
//! In between its thread counts as blocked, so it never holds up a collection for long.

use std::io::{self, Write};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Instant;

use tenure_heap::Collector;
use tenure_vm::serviceability::{Compilation, record_compilation};
use tenure_vm::{JavaThread, heap};

use crate::backend::{Backend, Bindings, Function, MachineCode};
use crate::builder::{self, Bodies, Built, Tape};
use crate::cache::{Assumptions, Limits, Task};
use crate::history::History;
use crate::ir::{Graph, Op, Ty, verify};
use crate::reuse::{self, Fingerprint};
use crate::{Refusal, flags, jit, log, passes};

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
pub struct Job {
    task: Task,
    source: Source,
    bindings: Bindings,
    assumptions: Assumptions,
    limits: Limits,
    started: Instant,
    /// The count of unloadings when it was built.
    unloadings: u32,
}

impl Job {
    /// Reaches no safepoint.
    pub fn build(
        thread: &JavaThread,
        task: Task,
        history: History,
        tape: &Tape<'_>,
        bodies: &mut Bodies,
    ) -> Result<Self, Refusal> {
        let (started, unloadings) = (Instant::now(), jit().unloadings.load(Relaxed));
        bodies.forget_unless_as_of(unloadings);
        let mut built = builder::build(thread, task, history.policy(), tape, bodies)?;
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
        Ok(Self {
            task,
            source: Source { graph, parameters, options, checks_entry: task.osr_pc.is_none() },
            bindings: Bindings { symbols, roots, young_start: heap().fast_paths().young_start },
            assumptions,
            limits: jit().histories.lock().of(task).with_tier_of(history).limits(calls),
            started,
            unloadings,
        })
    }

    pub fn fingerprint(&self, backend: &Backend) -> Fingerprint {
        reuse::fingerprint(&(&self.source, backend.settings()))
    }

    /// `None` if it is refused, or if its classes may have been unloaded meanwhile.
    pub fn translate(&mut self, thread: &mut JavaThread, backend: &mut Backend) -> Option<MachineCode> {
        let title = flags().print_ideal.then(|| self.task.to_string());
        let machine = thread.blocking(|| self.source.translate(backend, title));
        if jit().unloadings.load(Relaxed) != self.unloadings && !self.assumptions.domains.is_empty() {
            return None;
        }
        machine.inspect_err(|refusal| refuse(self.task, refusal, self.started)).ok()
    }

    /// `origin` is for the log.
    pub fn install(self, mut machine: MachineCode, origin: &str) {
        let Self { task, source, bindings, assumptions, limits, started, .. } = self;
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

pub fn refuse(task: Task, refusal: &Refusal, started: Instant) {
    record(task, false, started);
    let must_hold = cfg!(debug_assertions) || flags().verify_compiler;
    assert!(!(must_hold && matches!(refusal, Refusal::Internal(_))), "cannot compile {task}: {refusal}");
    log(task, format_args!("not compiled: {refusal}"));
    match task.osr_pc {
        Some(_) => jit().histories.lock().refuse(task),
        None => task.method.state.never_compile.store(true, Relaxed),
    }
}
