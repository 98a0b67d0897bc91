//! JNI's functions on the pending exception.

use tenure_classfile::names::display;

use super::CText;
use super::classes::status;
use crate::class::{Class, ensure_initialized};
use crate::logging::print_error;
use crate::metaspace::Meta;
use crate::object::{Handle, Value, string_from_modified_utf8};
use crate::thread::backtrace::{self, Capture};
use crate::{JResult, JavaThread, args, jdk, throw};

pub(super) fn throw(thread: &mut JavaThread, throwable: Handle) -> JResult<i32> {
    if !jdk::THROWABLE.has_instance(throwable.get(thread)) {
        let class = throwable.class(thread);
        return status(Err(
            thread.throw("java/lang/ClassCastException", format_args!("{class} is not a Throwable"))
        ));
    }
    let _ = thread.throw_object(throwable);
    status(Ok(()))
}

pub(super) fn throw_new(thread: &mut JavaThread, class: Meta<Class>, message: Option<CText>) -> JResult<i32> {
    thread.exception.set(0);
    match construct(thread, class, message) {
        Ok(throwable) => throw(thread, throwable),
        Err(thrown) => status(Err(thrown)),
    }
}

fn construct(thread: &mut JavaThread, class: Meta<Class>, message: Option<CText>) -> JResult<Handle> {
    ensure_initialized(thread, class)?;
    let descriptor = if message.is_some() { "(Ljava/lang/String;)V" } else { "()V" };
    let Some(constructor) = class.declared_method(b"<init>", descriptor.as_bytes()) else {
        throw!(thread, NoSuchMethodError, "{class}.<init>{descriptor}");
    };
    let message = message.map(|text| string_from_modified_utf8(thread, text).map(Value::from)).transpose()?;
    thread.construct(constructor, message.as_slice())
}

pub(super) fn pending(thread: &mut JavaThread) -> JResult<Option<Handle>> {
    Ok(thread.root(thread.pending_exception()))
}

pub(super) fn is_pending(thread: &mut JavaThread) -> JResult<bool> {
    Ok(thread.check().is_err())
}

pub(super) fn clear(thread: &mut JavaThread) -> JResult<()> {
    thread.exception.set(0);
    Ok(())
}

pub(super) fn describe(thread: &mut JavaThread) -> JResult<()> {
    if let Err(thrown) = thread.check() {
        let exception = thread.catch(thrown);
        print_error(&format!("Exception in thread \"{}\" ", thread.name()));
        let _ = jdk::THROWABLE_PRINT_STACK_TRACE.call(thread, args![exception]);
    }
    clear(thread)
}

pub(super) fn fatal_error(thread: &mut JavaThread, message: Option<CText>) -> JResult<()> {
    let frames = backtrace::lines(Capture::of(thread, None, usize::MAX).positions());
    print_error(&format!("FATAL ERROR in native method: {}\n{frames}", display(message.unwrap_or_default())));
    std::process::abort()
}
