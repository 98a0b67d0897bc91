//! Locks, formatting and facts about the machine, which the JDK's libraries get from the VM.
//! None of these touches the heap.

use std::ffi::{c_char, c_int};

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;

use super::CFunction;
use super::x86_64::{VariadicList, variadic};
use crate::vm;

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, list: *mut VariadicList) -> c_int;
    fn vfprintf(file: *mut libc::FILE, format: *const c_char, list: *mut VariadicList) -> c_int;
}

/// Unlike `vsnprintf`, gives -1 if the text was cut.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: usize,
    format: *const c_char,
    list: *mut VariadicList,
) -> c_int {
    if size.cast_signed() <= 0 {
        return -1;
    }
    // SAFETY: the caller's arguments are those of `vsnprintf`.
    let length = unsafe { vsnprintf(buffer, size, format, list) };
    if length as usize >= size { -1 } else { length }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(
    file: *mut libc::FILE,
    format: *const c_char,
    list: *mut VariadicList,
) -> c_int {
    // SAFETY: the caller's arguments are those of `vfprintf`.
    unsafe { vfprintf(file, format, list) }
}

variadic!(
    #[unsafe(no_mangle)]
    jio_snprintf,
    3,
    CFunction::new(jio_vsnprintf as *const ())
);
variadic!(
    #[unsafe(no_mangle)]
    jio_fprintf,
    2,
    CFunction::new(jio_vfprintf as *const ())
);

#[unsafe(export_name = "JVM_RawMonitorCreate")]
extern "C" fn new_lock() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(export_name = "JVM_RawMonitorDestroy")]
extern "C" fn drop_lock(_: Option<Box<RawMutex>>) {}

#[unsafe(export_name = "JVM_RawMonitorEnter")]
extern "C" fn lock(mutex: &RawMutex) -> c_int {
    mutex.lock();
    0
}

#[unsafe(export_name = "JVM_RawMonitorExit")]
unsafe extern "C" fn unlock(mutex: &RawMutex) {
    // SAFETY: the caller holds it.
    unsafe { mutex.unlock() }
}

#[unsafe(export_name = "JVM_NativePath")]
extern "C" fn native_path(path: *mut c_char) -> *mut c_char {
    path
}

#[unsafe(export_name = "JVM_NanoTime")]
extern "C" fn monotonic_nanoseconds() -> i64 {
    crate::natives::runtime::monotonic_nanos()
}

#[unsafe(export_name = "JVM_ActiveProcessorCount")]
extern "C" fn processor_count() -> c_int {
    vm().launch.flags.active_processor_count as c_int
}

#[unsafe(export_name = "JVM_IsUseContainerSupport")]
extern "C" fn heeds_container() -> bool {
    vm().launch.flags.use_container_support
}

/// The library then reads the limits of the process's cgroups, and finds none outside a container.
#[unsafe(export_name = "JVM_IsContainerized")]
extern "C" fn may_be_in_container() -> bool {
    heeds_container()
}

#[unsafe(export_name = "JVM_PrintWarningAtDynamicAgentLoad")]
extern "C" fn warns_of_late_agents() -> bool {
    true
}

/// RMI collects if this many milliseconds pass without a full collection.
#[unsafe(export_name = "JVM_MaxObjectInspectionAge")]
extern "C" fn time_since_full_collection() -> i64 {
    crate::heap().statistics().last_full.unwrap_or(vm().started).elapsed().as_millis() as i64
}
