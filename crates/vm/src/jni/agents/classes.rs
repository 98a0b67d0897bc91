//! The JVMTI functions that concern classes, loaders and objects.

use std::ffi::{CStr, c_char};

use super::environment::{Environment, Status, give};
use crate::class::Class;
use crate::jni::{CReference, Out, in_vm};
use crate::loader::{Loader, LoaderId, all_classes, module_object, modules};
use crate::metaspace::Meta;
use crate::object::new_string;
use crate::{JResult, JavaThread, args, jdk, vm};

/// Handles that `work` makes are local references of the native method that called.
fn with_thread(work: impl FnOnce(&mut JavaThread) -> Status) -> Status {
    // SAFETY: C calls on its own thread, in native state.
    JavaThread::current()
        .map_or(Status::WrongPhase, |thread| unsafe { in_vm(thread.as_ref().jni.as_c(), work) })
}

pub(super) extern "C" fn is_modifiable_class(_: &Environment, _: CReference, result: Out<bool>) -> Status {
    give(result, false)
}

pub(super) extern "C" fn get_object_size(_: &Environment, object: CReference, size: Out<i64>) -> Status {
    with_thread(|thread| {
        object.get(thread).map_or(Status::InvalidObject, |object| give(size, object.size() as i64))
    })
}

pub(super) unsafe extern "C" fn get_named_module(
    _: &Environment,
    loader: CReference,
    package: *const c_char,
    result: Out<CReference>,
) -> Status {
    // SAFETY: C passes a string.
    let package = unsafe { CStr::from_ptr(package) }.to_bytes();
    with_thread(|thread| {
        let id = LoaderId::of(loader.get(thread)).map(|loader| modules().read().of_package(loader, package));
        let module = id.filter(|id| id.is_named()).and_then(|id| module_object(thread, id));
        give(result, CReference::new_local(thread, module))
    })
}

pub(super) extern "C" fn get_loaded_classes(
    _: &Environment,
    count: Out<i32>,
    list: Out<*mut CReference>,
) -> Status {
    with_thread(|thread| give_classes(thread, all_classes(), count, list))
}

pub(super) extern "C" fn get_class_loader_classes(
    _: &Environment,
    loader: CReference,
    count: Out<i32>,
    list: Out<*mut CReference>,
) -> Status {
    with_thread(|thread| {
        let known =
            LoaderId::of(loader.get(thread)).map(|id| Loader::get(id).initiated()).unwrap_or_default();
        let with_arrays =
            |class| std::iter::successors(Some(class), |class: &Meta<Class>| class.array_if_created());
        give_classes(thread, known.into_iter().flat_map(with_arrays).collect(), count, list)
    })
}

fn give_classes(
    thread: &JavaThread,
    mut classes: Vec<Meta<Class>>,
    count: Out<i32>,
    list: Out<*mut CReference>,
) -> Status {
    classes.retain(|class| !class.is_primitive());
    // SAFETY: any size may be asked for. The agent frees it with `Deallocate`.
    let memory = unsafe { libc::calloc(classes.len().max(1), size_of::<CReference>()) }.cast::<CReference>();
    if memory.is_null() {
        return Status::OutOfMemory;
    }
    for (index, class) in classes.iter().enumerate() {
        // SAFETY: there is room for each class.
        unsafe { memory.add(index).write(CReference::new_local(thread, Some(class.mirror(thread)))) };
    }
    count.set(classes.len() as i32);
    give(list, memory)
}

pub(super) unsafe extern "C" fn add_to_bootstrap_class_loader_search(
    _: &Environment,
    path: *const c_char,
) -> Status {
    // SAFETY: C passes a string.
    let Ok(path) = unsafe { CStr::from_ptr(path) }.to_str() else { return Status::IllegalArgument };
    vm().boot_path.append(path);
    Status::Ok
}

pub(super) unsafe extern "C" fn add_to_system_class_loader_search(
    _: &Environment,
    path: *const c_char,
) -> Status {
    // SAFETY: C passes a string.
    let path = unsafe { CStr::from_ptr(path) }.to_string_lossy();
    with_thread(|thread| {
        append_to_class_path(thread, &path).unwrap_or_else(|thrown| {
            thread.catch(thrown);
            Status::Internal
        })
    })
}

/// A system loader that takes agents has this method, of any access.
fn append_to_class_path(thread: &mut JavaThread, path: &str) -> JResult<Status> {
    let loader = jdk::SYSTEM_CLASS_LOADER.call(thread, &[])?.handle();
    let append = loader.and_then(|loader| {
        loader
            .class(thread)
            .find_class_method(b"appendToClassPathForInstrumentation", b"(Ljava/lang/String;)V")
    });
    let Some(append) = append.filter(|method| !method.is_static()) else {
        return Ok(Status::LoaderUnsupported);
    };
    let path = new_string(thread, path)?;
    thread.call(append, args![loader, path]).map(|_| Status::Ok)
}
