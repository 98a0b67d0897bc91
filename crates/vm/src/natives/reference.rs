//! `java.lang.ref`.

use super::Native;
use crate::object::{Handle, Obj};
use crate::{JResult, JavaThread, heap, jdk, native, sync};

const REFERENCE: &str = "java/lang/ref/Reference";

pub(super) const NATIVES: &[Native] = &[
    native!(REFERENCE, "getAndClearReferencePendingList", "()Ljava/lang/ref/Reference;", take_pending),
    native!(REFERENCE, "hasReferencePendingList", "()Z", has_pending),
    native!(REFERENCE, "waitForReferencePendingList", "()V", await_pending),
    native!(REFERENCE, "refersTo0", "(Ljava/lang/Object;)Z", refers_to),
    native!(REFERENCE, "clear0", "()V", clear),
    native!("java/lang/ref/PhantomReference", "refersTo0", "(Ljava/lang/Object;)Z", refers_to),
];

fn take_pending(thread: &mut JavaThread) -> JResult<Option<Handle>> {
    // SAFETY: the thread is running, and roots the list at once.
    Ok(thread.root(unsafe { Obj::from_bits(heap().take_pending_references().0) }))
}

fn has_pending(_thread: &mut JavaThread) -> JResult<bool> {
    Ok(heap().has_pending_references())
}

fn await_pending(thread: &mut JavaThread) -> JResult<()> {
    sync::await_pending_references(thread);
    Ok(())
}

fn refers_to(thread: &mut JavaThread, reference: Handle, object: Option<Handle>) -> JResult<bool> {
    Ok(jdk::REFERENCE_REFERENT.get(reference.get(thread)) == thread.deref(object))
}

fn clear(thread: &mut JavaThread, reference: Handle) -> JResult<()> {
    jdk::REFERENCE_REFERENT.write(thread, reference, None);
    Ok(())
}
