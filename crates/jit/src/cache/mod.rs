//! The code cache: compiled methods, what they assume, and when they go.
//!
//! Code passes through three stages. *Current* code is what calls reach. *Retired* code gets no new calls,
//! but frames in it run on. *Invalid* code has lost an assumption: each return address in it is overwritten
//! with a trap, so its frames deoptimise as control comes back to them. A sweep frees code that is not
//! current once no stack holds it.

mod code;
mod memory;
mod perf_map;

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::{fmt, io, ptr};

use rustc_hash::{FxHashMap, FxHashSet};
use tenure_classfile::register_code::Pc;
use tenure_heap::raw::{Domain, Pause};
use tenure_vm::JavaThread;
use tenure_vm::class::Method;
use tenure_vm::code::Profile;
use tenure_vm::compiler::INTERPRETER_ENTRY;
use tenure_vm::metaspace::Meta;

use crate::backend::{COUNT_PROLOGUE_SIZE, MachineCode};
use crate::runtime::frames;
pub use code::{Assumptions, CompiledCode, Limits};
use memory::CodeMemory;
pub use memory::code_at;
pub use perf_map::PerfMap;

/// A method, or one of its loops as an entry point.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Task {
    pub method: Meta<Method>,
    pub osr_pc: Option<Pc>,
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.method.class, self.method.name)?;
        self.osr_pc.map_or(Ok(()), |pc| write!(f, " @ {pc}"))
    }
}

/// Below this, retired code is not worth a pause.
const SWEEP_THRESHOLD: usize = 2 << 20;

/// Its lock is never held across a safepoint.
pub struct CodeCache {
    memory: CodeMemory,
    /// Oldest first.
    all: Vec<&'static CompiledCode>,
    current: FxHashMap<Task, &'static CompiledCode>,
    /// Code that was taken out of use only to learn whether it is still wanted.
    parked: FxHashMap<Task, &'static CompiledCode>,
    /// The methods that some valid code may assume are not overridden.
    assumed_final: FxHashSet<Meta<Method>>,
    capacity: usize,
    used: usize,
    retired: usize,
}

impl CodeCache {
    pub fn new(capacity: usize) -> io::Result<Self> {
        Ok(Self {
            memory: CodeMemory::reserve(capacity)?,
            all: Vec::new(),
            current: FxHashMap::default(),
            parked: FxHashMap::default(),
            assumed_final: FxHashSet::default(),
            capacity,
            used: 0,
            retired: 0,
        })
    }

    /// The bytes of code and of its tables.
    pub fn used(&self) -> usize {
        self.used
    }

    pub fn current(&self, task: Task) -> Option<&'static CompiledCode> {
        self.current.get(&task).copied()
    }

    /// The interpreter's decoded code shares the limit, but may not crowd out more than half of it.
    pub fn room(&self) -> usize {
        (self.capacity - tenure_vm::code::usage().min(self.capacity / 2)).saturating_sub(self.used)
    }

    /// Makes `machine` the task's code, unless there is no room.
    pub fn install(
        &mut self,
        task: Task,
        machine: MachineCode,
        assumptions: Assumptions,
        limits: Limits,
    ) -> Option<&'static CompiledCode> {
        let tables = size_of::<CompiledCode>() + machine.sites.size_in_bytes();
        let span = self.memory.place(&machine, self.room().checked_sub(tables)?)?;
        self.assumed_final.extend(&assumptions.not_overridden);
        let code = Box::leak(Box::new(CompiledCode::new(task, span, tables, machine, assumptions, limits)));
        self.memory.publish(code);
        self.used += code.footprint;
        if let Some(old) = self.current(task).or(self.parked.get(&task).copied()) {
            self.retire(old);
        }
        self.make_current(code);
        if let Some(calls) = limits.calls.filter(|_| code.is_provisional) {
            task.method.state.countdown.store(calls, Relaxed);
            task.method.state.entry.store(code.entry - COUNT_PROLOGUE_SIZE, Release);
        }
        Some(code)
    }

    fn make_current(&mut self, code: &'static CompiledCode) {
        self.all.push(code);
        self.current.insert(code.task, code);
        if code.task.osr_pc.is_none() {
            code.task.method.state.entry.store(code.entry, Release);
        }
    }

    /// Returns whether the method's code was counting its calls.
    pub fn stop_counting(&mut self, method: Meta<Method>) -> bool {
        let counting = self
            .current(Task { method, osr_pc: None })
            .filter(|code| method.state.entry.load(Relaxed) != code.entry);
        counting.inspect(|code| method.state.entry.store(code.entry, Release)).is_some()
    }

    /// Puts parked code back in use. Returns whether the task has code now.
    pub fn revive(&mut self, task: Task) -> bool {
        if let Some(code) = self.parked.remove(&task) {
            self.retired -= code.footprint;
            self.all.retain(|&other| !ptr::eq(other, code));
            self.make_current(code);
        }
        self.current.contains_key(&task)
    }

    /// Sends new calls to the interpreter. Returns whether the code was current.
    pub fn retire(&mut self, code: &CompiledCode) -> bool {
        let is_this = |other: &&CompiledCode| ptr::eq(*other, code);
        if self.parked.get(&code.task).is_some_and(is_this) {
            self.parked.remove(&code.task);
        }
        if !self.current.get(&code.task).is_some_and(is_this) {
            return false;
        }
        self.current.remove(&code.task);
        tenure_vm::serviceability::record_invalidation();
        self.retired += code.footprint;
        if code.task.osr_pc.is_none() {
            code.task.method.state.entry.store(INTERPRETER_ENTRY.load(Relaxed), Release);
        }
        true
    }

    pub fn assumes_final(&self, method: Meta<Method>) -> bool {
        self.assumed_final.contains(&method)
    }

    /// # Safety
    /// The world is stopped.
    pub unsafe fn method_overridden(&mut self, method: Meta<Method>) {
        self.assumed_final.remove(&method);
        // SAFETY: the caller's promise.
        unsafe { self.invalidate(|assumed| assumed.not_overridden.contains(&method)) };
    }

    /// # Safety
    /// The world is stopped, and the domains' metadata is still there.
    pub unsafe fn domains_died(&mut self, dead: &FxHashSet<Domain>) {
        self.assumed_final.retain(|method| !dead.contains(&method.class.domain));
        // SAFETY: the caller's promise.
        unsafe { self.invalidate(|assumed| assumed.domains.iter().any(|domain| dead.contains(domain))) };
    }

    unsafe fn invalidate(&mut self, broken: impl Fn(&Assumptions) -> bool) {
        for index in 0..self.all.len() {
            let code = self.all[index];
            if !code.is_invalid() && broken(&code.assumptions) {
                self.retire(code);
                // SAFETY: the world is stopped, so every frame in the code stands at a site.
                unsafe { code.invalidate() };
            }
        }
    }

    /// When the cache is nearly full, parks the older half. What is not revived goes at the next sweep.
    /// Returns whether it parked any.
    pub fn look_for_cold_code(&mut self) -> bool {
        if self.room() > self.capacity / 8 || !self.parked.is_empty() {
            return false;
        }
        for index in 0..self.all.len() / 2 {
            let code = self.all[index];
            if self.retire(code) {
                Profile::of(&code.task.method).inspect(|profile| profile.reset_counters());
                self.parked.insert(code.task, code);
            }
        }
        !self.parked.is_empty()
    }

    pub fn is_worth_sweeping(&self) -> bool {
        self.parked.is_empty() && self.retired > SWEEP_THRESHOLD.max(self.used / 4)
    }

    pub fn sweep(&mut self, pause: &Pause<'_>) {
        let mut running = FxHashSet::default();
        for thread in JavaThread::stopped(pause) {
            // SAFETY: the thread is stopped.
            unsafe { frames::each_of_thread(thread, |frame| running.extend([ptr::from_ref(frame.code)])) };
        }
        self.parked.clear();
        self.all.retain(|&code| {
            let is_current = self.current.get(&code.task).is_some_and(|&current| ptr::eq(current, code));
            if is_current || running.contains(&ptr::from_ref(code)) {
                return true;
            }
            self.memory.release(&code.span);
            self.used -= code.footprint;
            self.retired -= code.footprint;
            // SAFETY: `install` leaked this box. No table and no frame names the code any more, and other
            // threads hold code only between safepoints or through a frame.
            drop(unsafe { Box::from_raw(ptr::from_ref(code).cast_mut()) });
            false
        });
    }
}
