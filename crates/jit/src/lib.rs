//! Tenure's just-in-time compiler. `docs/jit.md` describes it.
//!
//! ```text
//! queue → builder → passes → backend → cache        runtime
//!         register code      Cranelift              stubs, frames, deoptimisation
//!         to SSA (ir)        or reuse
//! ```

mod backend;
mod builder;
mod cache;
mod history;
mod ir;
mod job;
mod passes;
mod queue;
mod reuse;
mod runtime;
mod worker;

use std::fmt;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use tenure_classfile::register_code::Pc;
use tenure_heap::raw::{Domain, RawRef, RootVisitor};
use tenure_options::Flags;
use tenure_vm::class::Method;
use tenure_vm::code::Profile;
use tenure_vm::compiler::{CompiledFrame, Compiler, INTERPRETER_ENTRY, LoopExit, OsrEntry};
use tenure_vm::metaspace::Meta;
use tenure_vm::{JResult, JavaThread, heap, vm};

use cache::{CodeCache, PerfMap, Task};
use history::Histories;
use ir::Reason;
use queue::Queue;
use reuse::Reuse;
use runtime::dispatch::DispatchTables;
use runtime::frames::{self, Frame};
use runtime::{signals, stubs, transitions};

/// Why a method stays in the interpreter.
#[derive(Debug)]
enum Refusal {
    TooLarge,
    Unsupported(&'static str),
    /// Something in Cranelift's output could not be told from other bytes.
    Ambiguous,
    /// A fault of the compiler's own.
    Internal(String),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge => f.write_str("too large"),
            Self::Unsupported(what) => f.write_str(what),
            Self::Ambiguous => f.write_str("ambiguous machine code"),
            Self::Internal(fault) => f.write_str(fault),
        }
    }
}

/// What the compiler's threads and the program's share. No lock is held across a safepoint.
struct Jit {
    cache: Mutex<CodeCache>,
    queue: Queue,
    histories: Mutex<Histories>,
    reuse: Mutex<Reuse>,
    dispatch_tables: Mutex<DispatchTables>,
    perf_map: Option<PerfMap>,
    /// Whether any thread could be started. They start at the first request.
    has_workers: OnceLock<bool>,
    /// How often classes have been unloaded.
    unloadings: AtomicU32,
    /// Counts resumed sites, under `-XX:+DeoptimizeALot`.
    resumptions: AtomicU32,
}

/// What a wish for better code counts in the queue, where a request from the interpreter counts one.
const UPGRADE_HEAT: f32 = 1.5;
/// Saved code is quickly ready, so it goes first.
const REUSE_HEAT: f32 = 100.0;

static JIT: OnceLock<Jit> = OnceLock::new();

fn jit() -> &'static Jit {
    JIT.get().expect("the compiler has started")
}

fn flags() -> &'static Flags {
    &vm().launch.flags
}

/// Prints a line of `-XX:+PrintCompilation`.
fn log(task: Task, event: fmt::Arguments<'_>) {
    if flags().print_compilation {
        let _ = writeln!(io::stdout(), "{:>7} {task} {event}", vm().started.elapsed().as_millis());
    }
}

/// Makes the process's compiler, unless the flags turn it off. Without executable memory the program is
/// interpreted.
pub fn start(flags: &Flags) -> Option<Box<dyn Compiler>> {
    if !flags.use_compiler {
        return None;
    }
    let warn = |what: &str, error: io::Error| drop(writeln!(io::stderr(), "Warning: {what}: {error}"));
    let cache =
        CodeCache::new(flags.reserved_code_cache_size).and_then(|cache| signals::install().map(|()| cache));
    let cache =
        cache.map_err(|error| warn("the compiler is off, because it has no code cache", error)).ok()?;
    let perf_map = flags.dump_perf_map_at_exit.then(PerfMap::create);
    JIT.get_or_init(|| Jit {
        cache: Mutex::new(cache),
        queue: Queue::default(),
        histories: Mutex::default(),
        reuse: Mutex::default(),
        dispatch_tables: Mutex::default(),
        perf_map: perf_map.and_then(|map| map.map_err(|error| warn("cannot write the perf map", error)).ok()),
        has_workers: OnceLock::new(),
        unloadings: AtomicU32::new(0),
        resumptions: AtomicU32::new(0),
    });
    stubs::configure_barrier(&heap().fast_paths());
    INTERPRETER_ENTRY.store(stubs::interpreter_entry as *const () as usize, Relaxed);
    Some(Box::new(jit()))
}

impl Jit {
    fn dispatch_table(&self, method: Meta<Method>) -> usize {
        self.dispatch_tables.lock().address_for(method)
    }

    fn forces_deoptimization(&self) -> bool {
        const INTERVAL: u32 = 5;
        flags().deoptimize_a_lot && self.resumptions.fetch_add(1, Relaxed).is_multiple_of(INTERVAL)
    }

    /// Returns whether the compiler is done with the task already.
    fn submit(&self, thread: &mut JavaThread, task: Task, heat: f32) -> bool {
        if !*self.has_workers.get_or_init(worker::start_all) {
            return true;
        }
        self.queue.push(task, heat);
        let waits = !flags().background_compilation || !flags().use_interpreter;
        if waits {
            thread.blocking(|| self.queue.await_finish(task));
        }
        waits
    }

    /// A method's provisional code may have been called often enough to deserve better.
    fn note_hot(&self, method: Meta<Method>) {
        if self.cache.lock().stop_counting(method) {
            method.state.countdown.store(i32::MAX, Relaxed);
            method.state.has_proved_hot.store(true, Relaxed);
            self.queue.push(Task { method, osr_pc: None }, UPGRADE_HEAT);
        }
    }

    /// Code that keeps guessing wrong is replaced, once the interpreter has seen what really happens.
    fn note_trap(&self, frame: &Frame, reason: Reason) {
        let task = frame.code.task;
        if reason != Reason::Expected && frame.code.count_trap() && self.cache.lock().retire(frame.code) {
            log(task, format_args!("made not entrant: {reason:?} in {}", frame.position()));
            self.histories.lock().note_failure(task, reason);
            Profile::of(&task.method).inspect(|profile| profile.reset_counters());
        }
    }
}

impl Compiler for &'static Jit {
    fn request(&self, thread: &mut JavaThread, method: Meta<Method>, osr_pc: Option<Pc>) -> JResult<()> {
        let task = Task { method, osr_pc };
        if osr_pc.is_some() && (!flags().use_on_stack_replacement || self.histories.lock().is_refused(task)) {
            return Ok(());
        }
        if !self.cache.lock().revive(task) {
            self.submit(thread, task, 1.0);
        }
        Ok(())
    }

    fn recall(
        &self,
        thread: &mut JavaThread,
        method: Meta<Method>,
        osr_pc: Option<Pc>,
        heat: u32,
    ) -> JResult<bool> {
        let task = Task { method, osr_pc };
        if (osr_pc.is_some() && !flags().use_on_stack_replacement) || !reuse::choose(thread, task, heat)? {
            return Ok(false);
        }
        Ok(!self.submit(thread, task, REUSE_HEAT) || self.cache.lock().current(task).is_some())
    }

    fn call(&self, thread: &mut JavaThread, method: Meta<Method>, arguments: &[u64]) -> JResult<u64> {
        transitions::call(thread, method, arguments)
    }

    fn osr_entry(&self, method: Meta<Method>, pc: Pc) -> Option<OsrEntry> {
        self.cache.lock().current(Task { method, osr_pc: Some(pc) }).map(|code| OsrEntry(code.entry))
    }

    fn enter_loop(
        &self,
        thread: &mut JavaThread,
        entry: OsrEntry,
        registers: &[u64],
        lock: RawRef,
    ) -> LoopExit {
        transitions::enter_loop(thread, entry.0, registers, lock)
    }

    unsafe fn frames(
        &self,
        exit: usize,
        visit: &mut dyn FnMut(CompiledFrame) -> ControlFlow<()>,
    ) -> ControlFlow<(), usize> {
        // SAFETY: the caller's promise.
        unsafe { frames::each_java_frame(exit, visit) }
    }

    unsafe fn scan_roots(&self, exit: usize, roots: &mut RootVisitor) -> usize {
        // SAFETY: the caller's promise.
        unsafe { frames::scan_roots(exit, roots) }
    }

    fn method_overridden(&self, thread: &mut JavaThread, method: Meta<Method>) {
        if self.cache.lock().assumes_final(method) {
            // SAFETY: in a pause.
            thread.mutator().stop_the_world(|_| unsafe { self.cache.lock().method_overridden(method) });
        }
    }

    fn domains_died(&self, domains: &[Domain]) {
        let dead: FxHashSet<Domain> = domains.iter().copied().collect();
        self.unloadings.fetch_add(1, Relaxed);
        self.queue.domains_died(&dead);
        self.histories.lock().domains_died(&dead);
        self.reuse.lock().domains_died(&dead);
        self.dispatch_tables.lock().domains_died(&dead);
        // SAFETY: the VM calls this in the pause, before it frees the metadata.
        unsafe { self.cache.lock().domains_died(&dead) };
    }

    fn code_cache_usage(&self) -> usize {
        self.cache.lock().used()
    }
}
