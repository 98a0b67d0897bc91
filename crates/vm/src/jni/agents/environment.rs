//! A JVMTI environment, its function table, and the functions that need no heap.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::classes;
use crate::jni::{CFunction, CReference, Out};
use crate::vm;

#[derive(Clone, Copy)]
#[repr(i32)]
pub(super) enum Status {
    Ok = 0,
    InvalidObject = 20,
    NotAvailable = 98,
    IllegalArgument = 103,
    LoaderUnsupported = 106,
    OutOfMemory = 110,
    WrongPhase = 112,
    Internal = 113,
}

/// `can_retransform_classes`. An agent that has it may add its transformers, though no class is modifiable.
const RETRANSFORM: u64 = 1 << 37;
const FIRST_EVENT: usize = 50;
const VM_INIT: usize = 50;
const CLASS_FILE_LOAD_HOOK: usize = 54;

/// In the order of their creation.
pub(super) static ENVIRONMENTS: Mutex<Vec<&'static Environment>> = Mutex::new(Vec::new());

thread_local! {
    static THREAD_STORAGE: RefCell<FxHashMap<*const Environment, *mut c_void>> = RefCell::default();
}

/// What a `jvmtiEnv *` points to. It is never freed.
#[repr(C)]
pub(super) struct Environment {
    functions: &'static [CFunction; LENGTH],
    storage: AtomicPtr<c_void>,
    capabilities: AtomicU64,
    pub start: Event,
    pub class_load: Event,
}

#[derive(Default)]
pub(super) struct Event {
    callback: AtomicUsize,
    is_enabled: AtomicBool,
}

impl Event {
    /// The address of the function to call, if the agent wants the event.
    pub fn listener(&self) -> Option<usize> {
        Some(self.callback.load(Relaxed)).filter(|address| *address != 0 && self.is_enabled.load(Relaxed))
    }
}

impl Environment {
    pub fn can_retransform(&self) -> bool {
        self.capabilities.load(Relaxed) & RETRANSFORM != 0
    }

    fn events(&self) -> [(usize, &Event); 2] {
        [(VM_INIT, &self.start), (CLASS_FILE_LOAD_HOOK, &self.class_load)]
    }
}

/// Only libinstrument is served, so without `-javaagent` there is no JVMTI.
pub(in crate::jni) fn is_jvmti_version(version: i32) -> bool {
    version & 0x7000_0000 == 0x3000_0000 && !vm().launch.agents.is_empty()
}

pub(in crate::jni) fn create() -> *mut c_void {
    let environment: &Environment = Box::leak(Box::new(Environment {
        functions: &FUNCTIONS,
        storage: AtomicPtr::default(),
        capabilities: AtomicU64::default(),
        start: Event::default(),
        class_load: Event::default(),
    }));
    ENVIRONMENTS.lock().push(environment);
    std::ptr::from_ref(environment).cast_mut().cast()
}

const LENGTH: usize = 156;

/// Each row gives a function's position in the specification, which counts from 1.
macro_rules! table {
    ($($position:literal => $function:path,)*) => {{
        let mut table = [CFunction::new(not_available as *const ()); LENGTH];
        $(table[$position - 1] = CFunction::new($function as *const ());)*
        table
    }};
}

static FUNCTIONS: [CFunction; LENGTH] = table! {
    2 => set_event_notification_mode,
    40 => classes::get_named_module,
    45 => classes::is_modifiable_class,
    46 => allocate,
    47 => deallocate,
    78 => classes::get_loaded_classes,
    79 => classes::get_class_loader_classes,
    89 => get_capabilities,
    102 => get_thread_local_storage,
    103 => set_thread_local_storage,
    122 => set_event_callbacks,
    127 => dispose_environment,
    133 => get_phase,
    140 => get_potential_capabilities,
    142 => add_capabilities,
    147 => get_environment_local_storage,
    148 => set_environment_local_storage,
    149 => classes::add_to_bootstrap_class_loader_search,
    151 => classes::add_to_system_class_loader_search,
    154 => classes::get_object_size,
};

extern "C" fn not_available() -> Status {
    Status::NotAvailable
}

pub(super) fn give<T>(place: Out<T>, value: T) -> Status {
    place.set(value);
    Status::Ok
}

extern "C" fn dispose_environment(environment: &Environment) -> Status {
    ENVIRONMENTS.lock().retain(|other| !std::ptr::eq(*other, environment));
    Status::Ok
}

extern "C" fn get_phase(_: &Environment, phase: Out<i32>) -> Status {
    const ON_LOAD: i32 = 1;
    const LIVE: i32 = 4;
    give(phase, if vm().is_booted() { LIVE } else { ON_LOAD })
}

extern "C" fn allocate(_: &Environment, size: i64, memory: Out<*mut c_void>) -> Status {
    // SAFETY: any size may be asked for.
    match unsafe { libc::malloc(size as usize) } {
        block if block.is_null() && size != 0 => Status::OutOfMemory,
        block => give(memory, block),
    }
}

unsafe extern "C" fn deallocate(_: &Environment, memory: *mut c_void) -> Status {
    // SAFETY: C passes null, or what this interface took from `malloc`.
    unsafe { libc::free(memory) };
    Status::Ok
}

/// A `jvmtiCapabilities`, which is aligned as an `int` is.
type Capabilities = [u8; 16];

extern "C" fn get_potential_capabilities(_: &Environment, result: Out<Capabilities>) -> Status {
    give(result, u128::from(RETRANSFORM).to_le_bytes())
}

extern "C" fn get_capabilities(environment: &Environment, result: Out<Capabilities>) -> Status {
    give(result, u128::from(environment.capabilities.load(Relaxed)).to_le_bytes())
}

extern "C" fn add_capabilities(environment: &Environment, wanted: &Capabilities) -> Status {
    let wanted = u128::from_le_bytes(*wanted);
    if wanted & !u128::from(RETRANSFORM) != 0 {
        return Status::NotAvailable;
    }
    environment.capabilities.fetch_or(wanted as u64, Relaxed);
    Status::Ok
}

extern "C" fn get_environment_local_storage(environment: &Environment, result: Out<*mut c_void>) -> Status {
    give(result, environment.storage.load(Relaxed))
}

extern "C" fn set_environment_local_storage(environment: &Environment, data: *mut c_void) -> Status {
    environment.storage.store(data, Relaxed);
    Status::Ok
}

/// Null stands for the current thread, or for all threads. No other choice is served.
fn unless_named(thread: CReference, work: impl FnOnce() -> Status) -> Status {
    if thread.bits() == 0 { work() } else { Status::NotAvailable }
}

extern "C" fn get_thread_local_storage(
    environment: *const Environment,
    thread: CReference,
    result: Out<*mut c_void>,
) -> Status {
    let data = THREAD_STORAGE.with_borrow(|storage| storage.get(&environment).copied());
    unless_named(thread, || give(result, data.unwrap_or_default()))
}

extern "C" fn set_thread_local_storage(
    environment: *const Environment,
    thread: CReference,
    data: *mut c_void,
) -> Status {
    unless_named(thread, || {
        THREAD_STORAGE.with_borrow_mut(|storage| storage.insert(environment, data));
        Status::Ok
    })
}

unsafe extern "C" fn set_event_callbacks(
    environment: &Environment,
    table: *const usize,
    bytes: i32,
) -> Status {
    for (number, event) in environment.events() {
        let index = number - FIRST_EVENT;
        let is_given = !table.is_null() && index < bytes as usize / size_of::<usize>();
        // SAFETY: C passes a table of this many bytes, with a function or null for each event in turn.
        event.callback.store(if is_given { unsafe { table.add(index).read() } } else { 0 }, Relaxed);
    }
    Status::Ok
}

/// C declares it variadic, and passes nothing more.
extern "C" fn set_event_notification_mode(
    environment: &Environment,
    mode: i32,
    number: i32,
    thread: CReference,
) -> Status {
    let Some((_, event)) = environment.events().into_iter().find(|(known, _)| *known == number as usize)
    else {
        return Status::NotAvailable;
    };
    unless_named(thread, || {
        event.is_enabled.store(mode != 0, Relaxed);
        Status::Ok
    })
}
