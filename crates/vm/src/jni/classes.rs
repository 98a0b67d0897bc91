//! JNI's functions on classes and whole objects.

use jni_sys::{JNI_ERR, JNI_OK};
use tenure_classfile::names::display;

use super::CText;
use crate::class::{Class, ensure_initialized};
use crate::loader::{LoaderId, load_class};
use crate::metaspace::Meta;
use crate::natives::class_loader::define_from_c;
use crate::object::Handle;
use crate::{JResult, JavaThread, jdk, stack, sync, throw};

pub(super) fn define(
    thread: &mut JavaThread,
    name: Option<CText>,
    loader: Option<Handle>,
    bytes: *const u8,
    length: i32,
) -> JResult<Meta<Class>> {
    define_from_c(thread, name, loader, bytes, length, None, None)
}

pub(super) fn find(thread: &mut JavaThread, name: Option<CText>) -> JResult<Meta<Class>> {
    let Some(name) = name else { throw!(thread, NoClassDefFoundError, "No class name given") };
    if name.contains(&b'.') {
        throw!(thread, NoClassDefFoundError, "{}", display(name));
    }
    let loader = loader_of_caller(thread)?;
    // Old code names classes by their descriptors.
    let name = name.strip_prefix(b"L").and_then(|rest| rest.strip_suffix(b";")).unwrap_or(name);
    let class = load_class(thread, loader, name)?;
    ensure_initialized(thread, class).map(|()| class)
}

/// That of the running native method, of the class that is loading a library, or else the system's.
fn loader_of_caller(thread: &mut JavaThread) -> JResult<LoaderId> {
    match stack::find(thread, |frame| Some(frame.method.class)) {
        Some(class) if jdk::NATIVE_LIBRARIES.is(class) => {
            let requester = jdk::LIBRARY_REQUESTER.call(thread, &[])?.handle();
            let requester = thread.deref(requester).and_then(|mirror| mirror.as_class());
            Ok(requester.map_or(LoaderId::BOOT, |class| class.loader))
        }
        Some(class) => Ok(class.loader),
        None => {
            let loader = jdk::SYSTEM_CLASS_LOADER.call(thread, &[])?.handle();
            LoaderId::register(thread, loader)
        }
    }
}

pub(super) fn is_assignable(_: &mut JavaThread, from: Meta<Class>, to: Meta<Class>) -> JResult<bool> {
    Ok(from.is_subtype_of(to))
}

pub(super) fn class_of(thread: &mut JavaThread, object: Handle) -> JResult<Meta<Class>> {
    Ok(object.class(thread))
}

pub(super) fn is_instance(
    thread: &mut JavaThread,
    object: Option<Handle>,
    class: Meta<Class>,
) -> JResult<bool> {
    Ok(thread.deref(object).is_none_or(|object| object.is_instance_of(class)))
}

pub(super) fn module_of(thread: &mut JavaThread, mirror: Handle) -> JResult<Option<Handle>> {
    if mirror.get(thread).as_class().is_none() {
        throw!(thread, IllegalArgumentException, "Invalid class");
    }
    Ok(jdk::CLASS_MODULE.read(thread, mirror))
}

/// For the functions that report a pending exception in their result too.
pub(super) fn status(outcome: JResult<()>) -> JResult<i32> {
    Ok(outcome.map_or(JNI_ERR, |()| JNI_OK))
}

pub(super) fn enter_monitor(thread: &mut JavaThread, object: Option<Handle>) -> JResult<i32> {
    status(object.ok_or_else(|| thread.throw_null_pointer()).map(|object| sync::enter(thread, object)))
}

pub(super) fn exit_monitor(thread: &mut JavaThread, object: Option<Handle>) -> JResult<i32> {
    status(match object {
        Some(object) if sync::exit(thread, object.get(thread)) => Ok(()),
        Some(_) => Err(sync::throw_not_owner(thread)),
        None => Err(thread.throw_null_pointer()),
    })
}
