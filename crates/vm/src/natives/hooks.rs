//! The few Java methods of the class library in whose place the VM runs a function of its own.

use super::Native;
use super::callers::run_privileged;
use crate::class::Class;
use crate::metaspace::Meta;
use crate::object::Handle;
use crate::{JResult, JavaThread, jdk, native};

pub(super) const HOOKS: &[Native] = &[
    native!(
        "java/security/AccessController",
        "executePrivileged",
        "(Ljava/security/PrivilegedAction;Ljava/security/AccessControlContext;Ljava/lang/Class;)Ljava/lang/Object;",
        execute_privileged::<false>
    ),
    native!(
        "java/security/AccessController",
        "executePrivileged",
        "(Ljava/security/PrivilegedExceptionAction;Ljava/security/AccessControlContext;Ljava/lang/Class;)\
         Ljava/lang/Object;",
        execute_privileged::<true>
    ),
];

/// Whether a method of a boot class is to be treated as native.
#[inline]
pub(crate) fn is_hooked(class: &[u8], name: &[u8], descriptor: &[u8]) -> bool {
    HOOKS.iter().any(|hook| {
        hook.name.as_bytes() == name
            && hook.class.as_bytes() == class
            && hook.descriptor.as_bytes() == descriptor
    })
}

fn execute_privileged<const MAY_THROW: bool>(
    thread: &mut JavaThread,
    action: Handle,
    context: Option<Handle>,
    caller: Option<Meta<Class>>,
) -> JResult<Option<Handle>> {
    let run = if MAY_THROW { &jdk::PRIVILEGED_EXCEPTION_ACTION_RUN } else { &jdk::PRIVILEGED_ACTION_RUN };
    run_privileged(thread, run, action, context, caller)
}
