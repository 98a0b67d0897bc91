//! The two events that agents get: the VM has started, and a class is about to be defined.

use std::ffi::{CString, c_char};

use tenure_classfile::names::package_of;

use super::environment::{ENVIRONMENTS, Environment};
use crate::jni::{CReference, ThreadEnv};
use crate::loader::{Definition, LoaderId, module_object, modules};
use crate::{JResult, JavaThread, args, jdk, vm};

type OnStart = unsafe extern "C" fn(&Environment, *mut ThreadEnv, CReference);
type OnClassLoad = unsafe extern "C" fn(
    &Environment,
    *mut ThreadEnv,
    redefined: CReference,
    loader: CReference,
    name: *const c_char,
    protection_domain: CReference,
    length: i32,
    bytes: *const u8,
    new_length: &mut i32,
    new_bytes: &mut *mut u8,
);

/// Runs C code as a native method runs: in native state, with local references of its own.
fn call_agent(thread: &mut JavaThread, callback: impl FnOnce(*mut ThreadEnv)) -> JResult<()> {
    thread.scope(|thread| {
        let outer = thread.jni.enter_method();
        // SAFETY: the agent reaches the heap only through functions that leave native state.
        unsafe {
            thread.mutator().enter_native();
            callback(thread.jni.as_c());
            thread.mutator().leave_native();
        }
        thread.jni.leave_method(outer);
        thread.check()
    })
}

/// libinstrument answers by calling `premain`.
pub(crate) fn announce_start(thread: &mut JavaThread) -> JResult<()> {
    let environments = ENVIRONMENTS.lock().clone();
    let current = CReference::of(thread.root(thread.object()));
    for environment in environments {
        if let Some(address) = environment.start.listener() {
            // SAFETY: the agent gave this function for this event.
            call_agent(thread, |env| unsafe {
                std::mem::transmute::<usize, OnStart>(address)(environment, env, current)
            })?;
        }
    }
    Ok(())
}

/// Offers a class file to each agent in turn. `None` if none of them changes it.
pub(crate) fn transform(
    thread: &mut JavaThread,
    original: &[u8],
    loader: LoaderId,
    definition: &Definition<'_>,
) -> JResult<Option<Vec<u8>>> {
    if vm().launch.agents.is_empty() || definition.hidden.is_some() {
        return Ok(None);
    }
    let mut environments = ENVIRONMENTS.lock().clone();
    environments.sort_by_key(|environment| environment.can_retransform());
    let name = definition.name.and_then(|name| CString::new(name).ok());
    let name_in_c = name.as_deref().map_or(std::ptr::null(), |name| name.as_ptr());
    let [none, loader_object, domain] =
        [None, definition.loader, definition.protection_domain].map(CReference::of);
    let mut changed: Option<Vec<u8>> = None;
    for environment in environments {
        let Some(address) = environment.class_load.listener() else { continue };
        let bytes = changed.as_deref().unwrap_or(original);
        let (length, mut new_length, mut new_bytes) = (bytes.len() as i32, 0, std::ptr::null_mut());
        // SAFETY: the agent gave this function for this event.
        let outcome = call_agent(thread, |env| unsafe {
            let callback = std::mem::transmute::<usize, OnClassLoad>(address);
            let bytes = bytes.as_ptr();
            callback(
                environment,
                env,
                none,
                loader_object,
                name_in_c,
                domain,
                length,
                bytes,
                &mut new_length,
                &mut new_bytes,
            )
        });
        if !new_bytes.is_null() {
            // SAFETY: the agent filled this many bytes from `Allocate`, and gives them up.
            unsafe {
                changed = Some(std::slice::from_raw_parts(new_bytes, new_length as usize).to_vec());
                libc::free(new_bytes.cast());
            }
        }
        outcome?;
    }
    if let Some(name) = definition.name.filter(|_| changed.is_some()) {
        let_read_agents(thread, loader, name)?;
    }
    Ok(changed)
}

/// A changed class may call an agent's classes, which are in no named module.
fn let_read_agents(thread: &mut JavaThread, loader: LoaderId, name: &[u8]) -> JResult<()> {
    let id = modules().read().of_package(loader, package_of(name));
    match thread.root(module_object(thread, id).filter(|_| id.is_named())) {
        Some(module) if !modules().write().note_transformed(id) => {
            jdk::MODULES_TRANSFORMED.call(thread, args![module]).map(drop)
        }
        _ => Ok(()),
    }
}
