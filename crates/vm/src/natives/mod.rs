//! Native methods: how they are bound and called, and those that the VM implements.
//! `docs/native-code.md` explains the design.

pub(crate) mod array;
mod binding;
mod bus_error;
mod callers;
mod checksum;
pub(crate) mod class;
pub(crate) mod class_loader;
mod constant_pool;
mod environment;
mod hooks;
mod invocation;
pub(crate) mod members;
mod method_handle;
mod module;
mod object;
mod reference;
pub mod runtime;
pub mod signals;
mod stack_walker;
mod table;
mod thread;
pub mod throwable;
mod unsafe_layout;
mod unsafe_memory;

pub(crate) use binding::register;
pub use binding::{c_function, call};
pub use callers::is_intermediary;
pub(crate) use hooks::is_hooked;
pub use signals::install_signal_handlers;
pub use table::Native;
pub(crate) use table::{Reference, Returned, for_each_arity, function_of_type};

use crate::object::{Handle, new_object_array, string_from_modified_utf8};
use crate::{JResult, JavaThread, jdk};

static TABLES: &[&[Native]] = &[
    object::NATIVES,
    class::NATIVES,
    thread::NATIVES,
    runtime::NATIVES,
    class_loader::NATIVES,
    callers::NATIVES,
    hooks::HOOKS,
    throwable::NATIVES,
    reference::NATIVES,
    module::NATIVES,
    environment::NATIVES,
    crate::serviceability::NATIVES,
    crate::jni::agents::NATIVES,
    members::NATIVES,
    invocation::NATIVES,
    array::NATIVES,
    unsafe_layout::NATIVES,
    unsafe_memory::NATIVES,
    method_handle::NATIVES,
    checksum::NATIVES,
    stack_walker::NATIVES,
    constant_pool::NATIVES,
];

/// For a native that has nothing to do in this VM, such as `registerNatives`.
pub(crate) fn nothing(_: &mut JavaThread) -> JResult<()> {
    Ok(())
}

/// A `String[]` of texts in modified or standard UTF-8.
pub(crate) fn string_array(
    thread: &mut JavaThread,
    texts: impl IntoIterator<Item: AsRef<[u8]>, IntoIter: ExactSizeIterator>,
) -> JResult<Handle> {
    let string = jdk::STRING.load(thread)?;
    new_object_array(thread, string, texts, |thread, text| string_from_modified_utf8(thread, text.as_ref()))
}
