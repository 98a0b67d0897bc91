//! Java threads: each is an OS thread with its roots, its stack and its pending exception.

pub mod backtrace;
mod call;
pub mod contention;
mod exception;
mod lifecycle;
mod out_of_memory;
mod registry;
mod roots;
mod suspension;

use std::cell::Cell;
use std::marker::PhantomPinned;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use tenure_heap::raw::{Mutator, MutatorLocal, Pause};

pub use exception::{JResult, Thrown, summarize};
pub(crate) use lifecycle::spawn_os_thread;
pub use lifecycle::{Attached, spawn_daemon, spawn_internal, start};
pub use out_of_memory::Shortage;
pub(crate) use out_of_memory::prepare_errors;
pub use registry::{
    ThreadCounts, await_last_user_thread, await_starting_threads, java_threads, reset_peak, thread_counts,
};
pub(crate) use roots::Runtime;

use crate::jdk;
use crate::loader::LoaderId;
use crate::object::{Handles, Obj};
use crate::sync::{LockStack, Signal};

/// `Thread.threadStatus`, whose bits are those of JVMTI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Status {
    Runnable = 0x5,
    Sleeping = 0xe1,
    Waiting = 0x191,
    TimedWaiting = 0x1a1,
    Parked = 0x291,
    TimedParked = 0x2a1,
    Blocked = 0x401,
    Terminated = 0x2,
}

/// Other threads read one only in a pause, except for its atomics.
#[repr(C)]
pub struct JavaThread {
    /// First, so that the heap's pointer to it is a pointer to the thread.
    pub local: MutatorLocal,
    /// The exception being thrown, or zero. A root.
    pub exception: Cell<u32>,
    /// The `java.lang.Thread`; zero for the VM's own threads. A root.
    pub object: AtomicU32,
    /// Where compiled code last called out.
    pub compiled_exit: Cell<usize>,
    pub locks: LockStack,
    pub stack: crate::stack::JavaStack,
    pub handles: Handles,
    pub jni: crate::jni::ThreadEnv,
    /// Arguments of compiled calls that do not fit in registers. Not a root.
    pub compiled_args: [Cell<u64>; 256],
    /// Outlives the thread and is reused, so waking one that has just ended is harmless.
    pub signal: &'static Signal,
    /// The object whose monitor it is entering or waiting on, or zero. A root.
    pub(crate) monitor: Cell<u32>,
    /// What `Thread.stop` wants it to throw, or zero. A root.
    pub(crate) async_exception: AtomicU32,
    suspension: Cell<suspension::Suspension>,
    pub times_blocked: AtomicU64,
    pub times_waited: AtomicU64,
    pub contention: contention::Contention,
    /// The kernel's id.
    pub os_id: i32,

    pub native_stack: std::ops::Range<usize>,
    /// The classes whose supertypes it is loading.
    pub(crate) defining: Vec<(LoaderId, Box<[u8]>)>,
    /// How many classes it is initialising.
    pub(crate) initializing: u32,
    id: u32,
    mutator: Option<Mutator>,
    /// The collector writes the roots above while a `&mut JavaThread` waits at a safepoint.
    _aliased: PhantomPinned,
}

impl JavaThread {
    /// Unique, and never zero.
    #[inline]
    pub fn id(&self) -> u32 {
        self.id
    }

    /// For whatever may collect.
    #[inline(always)]
    pub fn mutator(&mut self) -> &mut Mutator {
        // SAFETY: it is `None` only inside `Attached`'s constructor and destructor.
        unsafe { self.mutator.as_mut().unwrap_unchecked() }
    }

    /// For what cannot collect.
    #[inline(always)]
    pub fn mutator_ref(&self) -> &Mutator {
        // SAFETY: as in `mutator`.
        unsafe { self.mutator.as_ref().unwrap_unchecked() }
    }

    /// Runs `work`, which may block but cannot touch objects, while pauses go ahead.
    #[inline]
    pub fn blocking<R>(&mut self, work: impl FnOnce() -> R) -> R {
        self.mutator().blocking(work)
    }

    /// Throws `StackOverflowError` if the native stack is too deep for more calls.
    #[inline(always)]
    pub fn check_stack(&mut self) -> JResult<()> {
        let here = 0_u8;
        match self.local.stack_limit().saturating_sub(&raw const here as usize) {
            0 => Ok(()),
            excess => crate::stack::overdraw(self, excess),
        }
    }

    /// The `java.lang.Thread`.
    #[inline]
    pub fn object(&self) -> Option<Obj<'_>> {
        // SAFETY: a root, and no collection runs while a thread can be borrowed.
        unsafe { Obj::from_bits(self.object.load(Ordering::Relaxed)) }
    }

    /// The object whose monitor it is entering or waiting on.
    pub fn awaited_monitor(&self) -> Option<Obj<'_>> {
        // SAFETY: as in `object`.
        unsafe { Obj::from_bits(self.monitor.get()) }
    }

    pub fn name(&self) -> String {
        self.object()
            .and_then(|object| jdk::THREAD_NAME.get(object))
            .map(Obj::string_text)
            .unwrap_or_default()
    }

    pub fn set_status(&self, status: Status) {
        self.contention.enter(status);
        if let Some(object) = self.object() {
            jdk::THREAD_STATUS.set(object, status as i32);
        }
    }

    /// The calling OS thread's `JavaThread`, if it is attached.
    pub fn current() -> Option<std::ptr::NonNull<Self>> {
        lifecycle::CURRENT.get()
    }

    /// Stops every other thread. `operation` also gets this one, to make handles with.
    pub fn stop_the_world<R>(&mut self, operation: impl FnOnce(&Pause<'_>, &JavaThread) -> R) -> R {
        let id = self.id;
        self.mutator().stop_the_world(|pause| {
            operation(pause, Self::stopped(pause).find(|thread| thread.id == id).expect("it is attached"))
        })
    }

    /// The threads that a pause has stopped, the caller and the VM's own included.
    pub fn stopped<'p>(pause: &'p Pause<'_>) -> impl Iterator<Item = &'p JavaThread> {
        // SAFETY: every attached `MutatorLocal` starts a `JavaThread`, which cannot detach in a pause.
        pause.threads().iter().map(|local| unsafe { local.cast::<JavaThread>().as_ref() })
    }
}
