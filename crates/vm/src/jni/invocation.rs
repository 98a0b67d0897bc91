//! The `JavaVM` table, with which native threads attach themselves.

use std::ffi::CStr;

use jni_sys::{JNI_EDETACHED, JNI_EEXIST, JNI_ERR, JNI_EVERSION, JNI_OK, JavaVMAttachArgs, JavaVMInitArgs};
use tenure_classfile::names::display;

use super::references::CReference;
use super::{CFunction, Out, ThreadEnv, agents};
use crate::thread::Attached;
use crate::{JResult, JavaThread};

pub(super) type JavaVm = &'static [CFunction; 8];

pub(super) static JAVA_VM: JavaVm = &[
    CFunction::NULL,
    CFunction::NULL,
    CFunction::NULL,
    CFunction::new(destroy as *const ()),
    CFunction::new(attach::<false> as *const ()),
    CFunction::new(detach as *const ()),
    CFunction::new(environment as *const ()),
    CFunction::new(attach::<true> as *const ()),
];

pub(super) fn java_vm(_: &mut JavaThread, result: Out<&'static JavaVm>) -> JResult<i32> {
    result.set(&JAVA_VM);
    Ok(JNI_OK)
}

#[unsafe(export_name = "JVM_IsSupportedJNIVersion")]
extern "C" fn is_supported(version: i32) -> bool {
    use jni_sys::*;
    [
        JNI_VERSION_1_1,
        JNI_VERSION_1_2,
        JNI_VERSION_1_4,
        JNI_VERSION_1_6,
        JNI_VERSION_1_8,
        JNI_VERSION_9,
        JNI_VERSION_10,
    ]
    .contains(&version)
        || crate::jdk::is_21() && [JNI_VERSION_19, JNI_VERSION_20, JNI_VERSION_21].contains(&version)
}

#[unsafe(export_name = "JNI_GetCreatedJavaVMs")]
extern "C" fn created_vms(first: Out<&'static JavaVm>, room: i32, count: Out<i32>) -> i32 {
    if room > 0 {
        first.set(&JAVA_VM);
    }
    count.set(1);
    JNI_OK
}

/// Only a library that this VM has loaded can call it, and a process has one VM.
#[unsafe(export_name = "JNI_CreateJavaVM")]
extern "C" fn create() -> i32 {
    JNI_EEXIST
}

#[unsafe(export_name = "JNI_GetDefaultJavaVMInitArgs")]
extern "C" fn default_arguments(arguments: &JavaVMInitArgs) -> i32 {
    if is_supported(arguments.version) { JNI_OK } else { JNI_ERR }
}

/// The launcher's thread ends the VM.
extern "C" fn destroy(_: &JavaVm) -> i32 {
    JNI_ERR
}

fn current_environment() -> Option<*mut ThreadEnv> {
    // SAFETY: it is the calling thread's own.
    JavaThread::current().map(|thread| unsafe { thread.as_ref() }.jni.as_c())
}

extern "C" fn environment(_: &JavaVm, result: Out<*mut ThreadEnv>, version: i32) -> i32 {
    let (env, status) = match current_environment() {
        _ if agents::is_jvmti_version(version) => (Some(agents::create_environment().cast()), JNI_OK),
        None => (None, JNI_EDETACHED),
        Some(_) if !is_supported(version) => (None, JNI_EVERSION),
        env => (env, JNI_OK),
    };
    result.set(env.unwrap_or_default());
    status
}

unsafe extern "C" fn attach<const IS_DAEMON: bool>(
    _: &JavaVm,
    result: Out<*mut ThreadEnv>,
    arguments: Option<&JavaVMAttachArgs>,
) -> i32 {
    if JavaThread::current().is_none() {
        let mut thread = Attached::attach();
        let arguments = arguments.filter(|arguments| is_supported(arguments.version));
        // SAFETY: C passes a string or null, and a global reference or null.
        let (name, group) = arguments.map_or((None, None), |arguments| unsafe {
            let name =
                (!arguments.name.is_null()).then(|| display(CStr::from_ptr(arguments.name).to_bytes()));
            (name, CReference::from_bits(arguments.group as u64).handle(&thread))
        });
        if thread.adopt(name.as_deref(), group, IS_DAEMON).is_err() {
            thread.exception.set(0);
            return JNI_ERR;
        }
        // SAFETY: the thread goes back to C, which reaches the heap only through JNI.
        unsafe { thread.leak().as_mut().mutator().enter_native() };
    }
    result.set(current_environment().unwrap_or_default());
    JNI_OK
}

unsafe extern "C" fn detach(_: &JavaVm) -> i32 {
    let Some(mut thread) = JavaThread::current() else { return JNI_OK };
    // SAFETY: C calls from native state. With no Java frame, the thread is one that `attach` leaked.
    unsafe {
        if !thread.as_ref().stack.is_empty() {
            return JNI_ERR;
        }
        thread.as_mut().mutator().leave_native();
        drop(Attached::reclaim(thread));
    }
    JNI_OK
}
