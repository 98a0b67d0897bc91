//! JNI's functions on direct buffers.

use crate::object::{Handle, Obj};
use crate::{JResult, JavaThread, jdk, throw};

pub(crate) fn new_direct_buffer(thread: &mut JavaThread, address: i64, capacity: i64) -> JResult<Handle> {
    let Ok(capacity) = i32::try_from(capacity) else {
        throw!(thread, IllegalArgumentException, "a buffer cannot have a capacity of {capacity}");
    };
    jdk::wrap_memory(thread, address, capacity)
}

fn direct(thread: &JavaThread, buffer: Option<Handle>) -> Option<Obj<'_>> {
    thread.deref(buffer).filter(|&buffer| jdk::DIRECT_BUFFER.has_instance(buffer))
}

pub(super) fn address(thread: &mut JavaThread, buffer: Option<Handle>) -> JResult<i64> {
    Ok(direct(thread, buffer).map_or(0, |buffer| jdk::BUFFER_ADDRESS.get(buffer)))
}

pub(super) fn capacity(thread: &mut JavaThread, buffer: Option<Handle>) -> JResult<i64> {
    Ok(direct(thread, buffer).map_or(-1, |buffer| jdk::BUFFER_CAPACITY.get(buffer).into()))
}
