//! Finds the function of a native method at its first call.

use std::sync::atomic::Ordering::Relaxed;

use super::TABLES;
use super::table::Entry;
use crate::class::Method;
use crate::jni::{self, CFunction};
use crate::loader::{Loader, LoaderId};
use crate::metaspace::Meta;
use crate::object::{Value, new_string};
use crate::{JResult, JavaThread, args, jdk, throw};

/// Set in [`Method::native`] for a C function; no address in user space has this bit.
const IS_C: usize = 1 << 63;

/// Runs a native method. `arguments` are rooted before anything can collect, and a reference in the result
/// is stale after the next safepoint.
#[inline]
pub fn call(thread: &mut JavaThread, method: Meta<Method>, arguments: &[u64]) -> JResult<u64> {
    thread.scope(|thread| match method.native.load(Relaxed) {
        0 => bind_and_call(thread, method, arguments),
        // SAFETY: only this module writes the word, with functions that take this method's arguments.
        bound => unsafe {
            match bound & IS_C {
                0 => std::mem::transmute::<usize, Entry>(bound)(thread, arguments),
                _ => jni::call_c(thread, CFunction::at(bound & !IS_C), method, arguments),
            }
        },
    })
}

#[cold]
fn bind_and_call(thread: &mut JavaThread, method: Meta<Method>, arguments: &[u64]) -> JResult<u64> {
    // SAFETY: the arguments have these types, and nothing has collected since the call began.
    let root = |(kind, &bits)| unsafe { Value::from_register(thread, kind, bits) };
    let rooted: Vec<Value> = method.argument_types().zip(arguments).map(root).collect();
    if !bind_to_table(&method) {
        let function = find_in_libraries(thread, method)?;
        method.native.store(function.address() | IS_C, Relaxed);
    }
    let arguments: Vec<u64> = rooted.iter().map(|value| value.to_register(thread)).collect();
    call(thread, method, &arguments)
}

fn bind_to_table(method: &Method) -> bool {
    let mut rows = TABLES.iter().copied().flatten();
    let Some(row) =
        (method.class.loader == LoaderId::BOOT).then(|| rows.find(|row| row.names(method))).flatten()
    else {
        return false;
    };
    assert!(row.suits(method), "the function for {method} has other types");
    method.native.store(row.entry as usize, Relaxed);
    true
}

/// `RegisterNatives`, or its undoing. What the VM implements itself stays as it is.
pub(crate) fn register(method: &Method, function: Option<CFunction>) {
    if !bind_to_table(method) {
        method.native.store(function.map_or(0, |function| function.address() | IS_C), Relaxed);
    }
}

fn find_in_libraries(thread: &mut JavaThread, method: Meta<Method>) -> JResult<CFunction> {
    let names = jni::symbol_names(&method.class.name, &method.name, &method.descriptor);
    if method.class.loader == LoaderId::BOOT
        && let Some(function) = names.iter().find_map(|name| jni::find_in_base_library(name))
    {
        return Ok(function);
    }
    let loader = thread.root(Loader::get(method.class.loader).object(thread));
    for name in &names {
        let name = new_string(thread, name)?;
        let address = jdk::FIND_NATIVE.call(thread, args![loader, name])?.primitive::<i64>();
        if address != 0 {
            // SAFETY: a library exports it under the name that JNI gives this method.
            return Ok(unsafe { CFunction::at(address as usize) });
        }
    }
    throw!(thread, UnsatisfiedLinkError, "'{method}'")
}

/// The address of the C function that a native method is bound to, if it is.
pub fn c_function(method: &Method) -> Option<usize> {
    Some(method.native.load(Relaxed)).filter(|bound| bound & IS_C != 0).map(|bound| bound & !IS_C)
}
