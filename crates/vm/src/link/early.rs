//! Resolving a constant before any instruction asks for it, where the program cannot tell: no class is loaded,
//! no loader is asked, and no failure is remembered.

use tenure_classfile::descriptor::class_name;
use tenure_classfile::{BasicType, Tag};

use super::{cached, fields, methods, peek_class, resolve_class, resolve_constant};
use crate::class::{Class, ClassState, primitive};
use crate::loader::{Loader, LoaderId};
use crate::metaspace::Meta;
use crate::{JResult, JavaThread, invoke, jdk};

/// Returns whether the constant is resolved now. `index` may be any number.
pub(crate) fn resolve_early(thread: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<bool> {
    if usize::from(index) >= class.resolved.len() {
        return Ok(false);
    } else if cached(&class, index) != 0 {
        return Ok(true);
    }
    match class.pool().tag(index) {
        Tag::Class => resolve_known_class(thread, class, index),
        Tag::FieldRef | Tag::MethodRef | Tag::InterfaceMethodRef => resolve_member(thread, class, index),
        Tag::String => resolve_constant(thread, class, index).map(|_| true),
        tag => Ok(matches!(tag, Tag::Integer | Tag::Float | Tag::Long | Tag::Double)),
    }
}

/// The innermost class of a name, if the loader has given it before.
fn known(loader: &Loader, name: &[u8]) -> Option<Meta<Class>> {
    let element = &name[tenure_classfile::descriptor::dimensions(name)..];
    if element.len() == name.len() {
        return loader.find(name);
    }
    match BasicType::of(element) {
        BasicType::Reference => loader.find(class_name(element)),
        kind => Some(primitive(kind)),
    }
}

fn resolve_known_class(thread: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<bool> {
    if peek_class(class, index).is_some() {
        return Ok(true);
    }
    // A module may yet be opened, and a security manager would be asked.
    let is_accessible = |target: Meta<Class>| class.denial_of(&target).is_none();
    if !known(&Loader::get(class.loader), class.pool().class_name(index)).is_some_and(is_accessible)
        || (class.loader != LoaderId::BOOT
            && jdk::SYSTEM_SECURITY.get(jdk::SYSTEM_SECURITY.statics(thread)).is_some())
    {
        return Ok(false);
    }
    resolve_class(thread, class, index).map(|_| true)
}

fn resolve_member(thread: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<bool> {
    let member = class.pool().member(index);
    if !resolve_known_class(thread, class, member.class)? {
        return Ok(false);
    }
    let named = resolve_class(thread, class, member.class)?;
    let is_field = class.pool().tag(index) == Tag::FieldRef;
    let private_holder = || match is_field {
        true => named
            .find_field(member.name, member.descriptor)
            .filter(|field| field.flags.is_private())
            .map(|field| field.class),
        false => named
            .find_class_method(member.name, member.descriptor)
            .filter(|method| method.flags.is_private())
            .map(|method| method.class),
    };
    if named != class
        && let Some(holder) = private_holder()
    {
        for mate in [class, holder].into_iter().filter(|mate| mate.nest_host.get().is_none()) {
            let host = mate.attributes().and_then(|attributes| attributes.nest_host());
            if !host.map_or(Ok(true), |host| resolve_known_class(thread, mate, host))? {
                return Ok(false);
            }
        }
    }
    if is_field {
        return fields::link_constant(thread, class, index).map(|_| true);
    }
    // `invokespecial` takes a resolved constant to mean that its class is linked.
    if named.state() < ClassState::Linked || invoke::needs_adapter(&named, member.name) {
        return Ok(false);
    }
    let method = thread.scope(|thread| methods::look_up_constant(thread, class, named, index))?;
    class.cache(index, method.bits());
    Ok(true)
}
