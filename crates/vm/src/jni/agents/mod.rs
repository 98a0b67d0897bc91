//! `-javaagent`: the JDK's libinstrument, and the part of JVMTI that it needs.
//!
//! An agent can change a class as it loads, and never afterwards.

mod classes;
mod environment;
mod events;

use std::ffi::{CString, c_char, c_void};

pub(super) use environment::{create as create_environment, is_jvmti_version};
pub(crate) use events::{announce_start, transform};

use super::invocation::{JAVA_VM, JavaVm};
use super::libraries;
use crate::natives::Native;
use crate::{JResult, JavaThread, native, throw, vm};

const INSTRUMENTATION: &str = "sun/instrument/InstrumentationImpl";

/// libinstrument would report these with an error that names no cause.
pub(crate) const NATIVES: &[Native] = &[
    native!(INSTRUMENTATION, "retransformClasses0", "(J[Ljava/lang/Class;)V", refuse_redefinition),
    native!(INSTRUMENTATION, "loadAgent0", "(Ljava/lang/String;)V", refuse_late_agent),
];

fn refuse_redefinition(thread: &mut JavaThread) -> JResult<()> {
    throw!(thread, UnsupportedOperationException, "Tenure cannot redefine or retransform a loaded class")
}

fn refuse_late_agent(thread: &mut JavaThread) -> JResult<()> {
    throw!(thread, UnsupportedOperationException, "Tenure cannot run a Launcher-Agent-Class; use -javaagent")
}

/// Lets each agent read its jar and ask for events, before any class is loaded.
pub(crate) fn load() -> Result<(), String> {
    type OnLoad = unsafe extern "C" fn(&'static JavaVm, *const c_char, *mut c_void) -> i32;
    for agent in &vm().launch.agents {
        let library = libraries::open_in_jdk("libinstrument.so")?;
        let options = CString::new(agent.as_str()).map_err(|error| error.to_string())?;
        // SAFETY: JVMTI gives the function this name and signature. It copies what it keeps of the options.
        let status = unsafe {
            let address = libc::dlsym(library, c"Agent_OnLoad".as_ptr());
            std::mem::transmute::<*mut c_void, Option<OnLoad>>(address)
                .map(|on_load| on_load(&JAVA_VM, options.as_ptr(), std::ptr::null_mut()))
        };
        if status != Some(jni_sys::JNI_OK) {
            return Err(format!("cannot load -javaagent:{agent}"));
        }
    }
    Ok(())
}
