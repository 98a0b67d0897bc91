//! The one virtual machine of a process.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Instant, SystemTime};

use tenure_heap::raw::Heap;
use tenure_options::Launch;

use crate::loader::BootPath;
use crate::object::Global;

/// JNI and the JDK's native libraries allow for no second one.
static VM: OnceLock<Vm> = OnceLock::new();

pub struct Vm {
    heap: Heap,
    pub launch: Launch,
    pub boot_path: BootPath,
    pub started: Instant,
    pub started_at: SystemTime,
    groups: OnceLock<ThreadGroups>,
    phase: AtomicU8,
}

pub struct ThreadGroups {
    pub system: Global,
    pub main: Global,
}

#[derive(Clone, Copy)]
pub(crate) enum Phase {
    /// Loading the classes that exceptions are made of.
    Primordial,
    Booting,
    Running,
}

#[inline(always)]
pub fn vm() -> &'static Vm {
    VM.get().expect("the VM has started")
}

/// `None` until the heap exists.
pub fn try_vm() -> Option<&'static Vm> {
    VM.get()
}

#[inline(always)]
pub fn heap() -> &'static Heap {
    &vm().heap
}

impl Vm {
    pub(crate) fn install(launch: Launch, heap: Heap, boot_path: BootPath, started: Instant) {
        let started_at = SystemTime::now() - started.elapsed();
        let phase = AtomicU8::new(Phase::Primordial as u8);
        let vm = Self { heap, launch, boot_path, started, started_at, groups: OnceLock::new(), phase };
        assert!(VM.set(vm).is_ok(), "a process has one VM");
    }

    pub(crate) fn enter_phase(&self, phase: Phase) {
        self.phase.store(phase as u8, Ordering::Release);
    }

    pub(crate) fn can_throw(&self) -> bool {
        self.phase.load(Ordering::Acquire) >= Phase::Booting as u8
    }

    /// Whether the class library is ready for programs.
    pub fn is_booted(&self) -> bool {
        self.phase.load(Ordering::Acquire) == Phase::Running as u8
    }

    pub fn groups(&self) -> &ThreadGroups {
        self.groups.get().expect("made early in the boot")
    }

    pub(crate) fn set_groups(&self, groups: ThreadGroups) {
        self.groups.get_or_init(|| groups);
    }
}

/// Ends the process. Other threads may be anywhere, so no destructor runs.
pub fn exit(status: i32) -> ! {
    crate::logging::log_exit();
    if let Some(vm) = try_vm().filter(|vm| vm.is_booted()) {
        crate::image::application::save();
        crate::image::build_in_background(&vm.launch);
    }
    crate::serviceability::shut_down();
    // SAFETY: flushing C's streams is safe on any thread, and `_exit` does not return.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status)
    }
}

/// Reports a condition that the VM cannot go on from, and that is no bug of its own.
pub fn fatal(message: fmt::Arguments<'_>) -> ! {
    crate::logging::print_error(&format!("Error: {message}\n"));
    exit(1)
}
