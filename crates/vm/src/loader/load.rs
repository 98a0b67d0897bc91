//! Finding a class by name (JVMS 5.3).

use tenure_classfile::descriptor::{class_name, is_field_descriptor};
use tenure_classfile::{BasicType, names};

use super::define::{Definition, define_class, enter};
use super::{Loader, LoaderId};
use crate::class::{Class, array_of, primitive};
use crate::metaspace::Meta;
use crate::object::{Handle, string_from_modified_utf8};
use crate::{JResult, JavaThread, args, jdk, sync, throw, vm};

/// The class that `loader` gives for an internal name or an array descriptor. If there is none, the
/// error is a `NoClassDefFoundError`. The caller keeps `loader` alive, and so the class.
pub fn load_class(thread: &mut JavaThread, loader: LoaderId, name: &[u8]) -> JResult<Meta<Class>> {
    thread.scope(|thread| {
        let cause = match find_class(thread, loader, name) {
            Ok(Some(class)) => return Ok(class),
            Ok(None) if vm().is_booted() => {
                Some(thread.new_throwable("java/lang/ClassNotFoundException", Some(&names::dotted(name)))?)
            }
            Ok(None) => None,
            Err(thrown) => Some(thread.catch_only(thrown, &jdk::CLASS_NOT_FOUND)?),
        };
        Err(thread.throw_caused("java/lang/NoClassDefFoundError", Some(&names::display(name)), cause))
    })
}

/// The class of a field or return descriptor.
pub fn load_type(thread: &mut JavaThread, loader: LoaderId, descriptor: &[u8]) -> JResult<Meta<Class>> {
    match BasicType::of(descriptor) {
        BasicType::Reference => load_class(thread, loader, class_name(descriptor)),
        kind => Ok(primitive(kind)),
    }
}

/// Like [`load_class`], but a loader's `ClassNotFoundException` passes unchanged. `None` means that the
/// name is malformed, that the boot loader has no such class, or that a loader gave null or another class.
pub fn find_class(thread: &mut JavaThread, loader: LoaderId, name: &[u8]) -> JResult<Option<Meta<Class>>> {
    if let Some(element) = name.strip_prefix(b"[") {
        if !is_field_descriptor(name) {
            return Ok(None);
        }
        let component = match BasicType::of(element) {
            BasicType::Reference => find_class(thread, loader, class_name(element))?,
            kind => Some(primitive(kind)),
        };
        return component.map(|component| array_of(thread, component)).transpose();
    }
    if loader == LoaderId::BOOT {
        return find_boot_class(thread, name);
    }
    let loader = Loader::get(loader);
    match loader.find(name) {
        None => thread.scope(|thread| ask_loader(thread, &loader, name)),
        found => Ok(found),
    }
}

pub fn find_boot_class(thread: &mut JavaThread, name: &[u8]) -> JResult<Option<Meta<Class>>> {
    if let found @ Some(_) = Loader::boot().find(name) {
        return Ok(found);
    }
    if let found @ Some(_) = crate::image::load_class(thread, name)? {
        return Ok(found);
    }
    let found = match vm().boot_path.read_class(name) {
        Ok(Some(found)) => found,
        Ok(None) => return Ok(None),
        Err(error) => throw!(thread, ClassFormatError, "cannot read {}: {error}", names::display(name)),
    };
    let definition =
        Definition { name: Some(name), source: found.source, is_searched: true, ..Definition::default() };
    thread.scope(|thread| define_class(thread, &found.bytes, &definition)).map(Some)
}

fn ask_loader(thread: &mut JavaThread, loader: &Loader, name: &[u8]) -> JResult<Option<Meta<Class>>> {
    let object = loader.object(thread).expect("the caller keeps it alive").root(thread);
    // Reflection's accessors resolve names as the class that they access does.
    if jdk::REFLECTION_LOADER.is(object.class(thread)) {
        let parent = jdk::LOADER_PARENT.read(thread, object);
        let parent = LoaderId::register(thread, parent)?;
        return find_class(thread, parent, name);
    }
    if jdk::LOADER_LOCK_MAP.get(object.get(thread)).is_some() {
        return call_load_class(thread, loader, object, name);
    }
    sync::with_lock(thread, object, |thread| match loader.find(name) {
        None => call_load_class(thread, loader, object, name),
        found => Ok(found),
    })
}

fn call_load_class(
    thread: &mut JavaThread,
    loader: &Loader,
    object: Handle,
    name: &[u8],
) -> JResult<Option<Meta<Class>>> {
    let dotted: Vec<u8> = name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
    let dotted = string_from_modified_utf8(thread, &dotted)?;
    let mirror = jdk::LOADER_LOAD_CLASS.call(thread, args![object, dotted])?.handle();
    let class = mirror.and_then(|mirror| mirror.get(thread).as_class());
    let Some(class) =
        class.filter(|class| *class.name == *name && class.is_instance_class() && !class.is_hidden())
    else {
        return Ok(None);
    };
    loader.unit.keep(thread, &class);
    enter(thread, loader, class).map(Some)
}
