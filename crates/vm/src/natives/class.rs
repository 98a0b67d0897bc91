//! `java.lang.Class`: what a class is, and which classes it is related to.

use std::sync::atomic::Ordering::Relaxed;

use tenure_classfile::attributes::InnerClass;
use tenure_classfile::{AccessFlags, Attributes, BasicType};

use super::members::{bytes_or_null, text_or_null};
use super::{Native, nothing};
use crate::class::{Class, ClassTraits, primitive};
use crate::link::{are_nestmates, nest_host, resolve_class, try_resolve_class};
use crate::metaspace::Meta;
use crate::object::{Handle, intern_modified_utf8, new_object_array};
use crate::{JResult, JavaThread, jdk, native, throw};

pub(super) const CLASS: &str = "java/lang/Class";
const REFLECTION: &str = "jdk/internal/reflect/Reflection";

#[rustfmt::skip]
pub(super) const NATIVES: &[Native] = &[
    native!(CLASS, "getClassAccessFlagsRaw0", "()I", access_flags),
    native!(CLASS, "getClassFileVersion0", "()I", file_version),
    native!(CLASS, "registerNatives", "()V", nothing),
    native!(CLASS, "isInstance", "(Ljava/lang/Object;)Z", is_instance),
    native!(CLASS, "isAssignableFrom", "(Ljava/lang/Class;)Z", is_assignable_from),
    native!(CLASS, "isInterface", "()Z", |_: &mut JavaThread, class: Meta<Class>| Ok(class.is_interface())),
    native!(CLASS, "isArray", "()Z", |_: &mut JavaThread, class: Meta<Class>| Ok(class.is_array())),
    native!(CLASS, "isPrimitive", "()Z", |_: &mut JavaThread, class: Meta<Class>| Ok(class.is_primitive())),
    native!(CLASS, "isHidden", "()Z", |_: &mut JavaThread, class: Meta<Class>| Ok(class.is_hidden())),
    native!(CLASS, "isRecord0", "()Z", |_: &mut JavaThread, class: Meta<Class>| Ok(class.has(ClassTraits::RECORD))),
    native!(CLASS, "initClassName", "()Ljava/lang/String;", name),
    native!(CLASS, "getPrimitiveClass", "(Ljava/lang/String;)Ljava/lang/Class;", primitive_named),
    native!(CLASS, "getSuperclass", "()Ljava/lang/Class;", superclass),
    native!(CLASS, "getInterfaces0", "()[Ljava/lang/Class;", interfaces),
    native!(CLASS, "getModifiers", "()I", |_: &mut JavaThread, class: Meta<Class>| Ok(modifiers(&class))),
    native!(CLASS, "getSigners", "()[Ljava/lang/Object;", signers),
    native!(CLASS, "setSigners", "([Ljava/lang/Object;)V", set_signers),
    native!(CLASS, "getProtectionDomain0", "()Ljava/security/ProtectionDomain;", protection_domain),
    native!(CLASS, "getEnclosingMethod0", "()[Ljava/lang/Object;", enclosing_method),
    native!(CLASS, "getDeclaringClass0", "()Ljava/lang/Class;", declaring_class),
    native!(CLASS, "getDeclaredClasses0", "()[Ljava/lang/Class;", declared_classes),
    native!(CLASS, "getSimpleBinaryName0", "()Ljava/lang/String;", simple_name),
    native!(CLASS, "getGenericSignature0", "()Ljava/lang/String;", signature),
    native!(CLASS, "getRawAnnotations", "()[B", annotations),
    native!(CLASS, "getRawTypeAnnotations", "()[B", type_annotations),
    native!(CLASS, "getNestHost0", "()Ljava/lang/Class;", nest_host),
    native!(CLASS, "getNestMembers0", "()[Ljava/lang/Class;", nest_members),
    native!(CLASS, "getPermittedSubclasses0", "()[Ljava/lang/Class;", permitted_subclasses),
    native!(REFLECTION, "getClassAccessFlags", "(Ljava/lang/Class;)I", access_flags),
    native!(REFLECTION, "areNestMates", "(Ljava/lang/Class;Ljava/lang/Class;)Z", are_nestmates),
];

pub(super) fn class_array(thread: &mut JavaThread, classes: &[Meta<Class>]) -> JResult<Handle> {
    let element = jdk::CLASS.load(thread)?;
    new_object_array(thread, element, classes, |thread, class| Ok(class.mirror_handle(thread)))
}

fn is_instance(thread: &mut JavaThread, class: Meta<Class>, object: Option<Handle>) -> JResult<bool> {
    Ok(thread.deref(object).is_some_and(|object| object.is_instance_of(class)))
}

fn is_assignable_from(_: &mut JavaThread, class: Meta<Class>, other: Meta<Class>) -> JResult<bool> {
    Ok(other.is_subtype_of(class))
}

fn name(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Handle> {
    let name = intern_modified_utf8(thread, &class.external_name())?;
    jdk::CLASS_NAME.set(class.mirror(thread), name.get(thread));
    Ok(name)
}

fn primitive_named(thread: &mut JavaThread, name: Handle) -> JResult<Meta<Class>> {
    let name = name.get(thread).string_text();
    match BasicType::PRIMITIVES.into_iter().chain([BasicType::Void]).find(|kind| kind.keyword() == name) {
        Some(kind) => Ok(primitive(kind)),
        None => throw!(thread, ClassNotFoundException, "{name}"),
    }
}

pub(crate) fn superclass(_: &mut JavaThread, class: Meta<Class>) -> JResult<Option<Meta<Class>>> {
    Ok(class.superclass.filter(|_| !class.is_interface()))
}

fn interfaces(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Handle> {
    class_array(thread, &class.interfaces)
}

/// The row of `InnerClasses` that describes the class itself.
fn as_inner_class(class: &Class) -> Option<InnerClass> {
    let mut rows = class.attributes()?.inner_classes();
    let (pool, this) = (class.pool(), class.this_index);
    rows.find(|row| row.inner == this || (!class.is_hidden() && *pool.class_name(row.inner) == *class.name))
}

fn modifiers(class: &Class) -> i32 {
    /// No class has this modifier, so a cell that holds it has been filled.
    const KNOWN: u16 = AccessFlags::MODULE.bits();
    if class.modifiers.load(Relaxed) == 0 {
        class.modifiers.store(declared_modifiers(class) as u16 | KNOWN, Relaxed);
    }
    (class.modifiers.load(Relaxed) & !KNOWN).into()
}

fn declared_modifiers(class: &Class) -> i32 {
    let visibility = AccessFlags::PUBLIC | AccessFlags::PROTECTED | AccessFlags::PRIVATE;
    let sealed_off = i32::from((AccessFlags::ABSTRACT | AccessFlags::FINAL).bits());
    match class.component {
        Some(_) => modifiers(&class.innermost()) & i32::from(visibility.bits()) | sealed_off,
        None if class.is_primitive() => i32::from(AccessFlags::PUBLIC.bits()) | sealed_off,
        None => {
            (as_inner_class(class).map_or(class.flags, |row| row.flags) - AccessFlags::SUPER).bits().into()
        }
    }
}

fn access_flags(_: &mut JavaThread, class: Meta<Class>) -> JResult<i32> {
    Ok(if class.is_primitive() { modifiers(&class) } else { class.flags.bits().into() })
}

fn signers(thread: &mut JavaThread, mirror: Handle) -> JResult<Option<Handle>> {
    jdk::CLASS_SIGNERS
        .read(thread, mirror)
        .map(|signers| crate::object::clone_object(thread, signers))
        .transpose()
}

fn set_signers(thread: &mut JavaThread, class: Meta<Class>, signers: Option<Handle>) -> JResult<()> {
    if class.is_instance_class() {
        jdk::CLASS_SIGNERS.set(class.mirror(thread), thread.deref(signers));
    }
    Ok(())
}

pub(super) fn protection_domain(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Option<Handle>> {
    Ok(thread.root(jdk::CLASS_PROTECTION_DOMAIN.get(class.innermost().mirror(thread))))
}

/// The class, the method's name and its descriptor.
fn enclosing_method(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Option<Handle>> {
    let Some(enclosing) = class.attributes().and_then(Attributes::enclosing_method) else { return Ok(None) };
    let outer = resolve_class(thread, class, enclosing.class)?.mirror_handle(thread);
    let method = (enclosing.name_and_type != 0).then(|| class.pool().name_and_type(enclosing.name_and_type));
    let (name, descriptor) = method.unzip();
    let parts = [Some(outer), text_or_null(thread, name)?, text_or_null(thread, descriptor)?];
    let object = jdk::OBJECT.load(thread)?;
    new_object_array(thread, object, parts, |_, part| Ok(part)).map(Some)
}

/// Each of two classes could claim the other alone, so both must say so.
fn confirm_nesting(
    thread: &mut JavaThread,
    outer: Meta<Class>,
    inner: Meta<Class>,
    is_member: bool,
) -> JResult<()> {
    let pool = outer.pool();
    for row in outer.attributes().into_iter().flat_map(Attributes::inner_classes) {
        let is_placed = match is_member {
            true => row.outer != 0 && *pool.class_name(row.outer) == *outer.name,
            false => row.outer == 0,
        };
        if is_placed
            && *pool.class_name(row.inner) == *inner.name
            && resolve_class(thread, outer, row.inner)? == inner
        {
            return Ok(());
        }
    }
    throw!(thread, IncompatibleClassChangeError, "{outer} and {inner} disagree on InnerClasses attribute")
}

fn declaring_class(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Option<Meta<Class>>> {
    let Some(row) = as_inner_class(&class) else { return Ok(None) };
    let is_member = row.outer != 0;
    let enclosing = || Some(class.attributes()?.enclosing_method()?.class);
    let Some(index) = is_member.then_some(row.outer).or_else(enclosing) else { return Ok(None) };
    let outer = resolve_class(thread, class, index)?;
    confirm_nesting(thread, outer, class, is_member)?;
    Ok(is_member.then_some(outer))
}

fn declared_classes(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Handle> {
    let mut members = Vec::new();
    for row in class.attributes().into_iter().flat_map(Attributes::inner_classes) {
        if row.outer != 0 && *class.pool().class_name(row.outer) == *class.name {
            members.push(resolve_class(thread, class, row.inner)?);
        }
    }
    class_array(thread, &members)
}

fn simple_name(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Option<Handle>> {
    let row = as_inner_class(&class).filter(|row| row.simple_name != 0);
    row.map(|row| intern_modified_utf8(thread, class.pool().utf8(row.simple_name))).transpose()
}

fn signature(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Option<Handle>> {
    text_or_null(thread, class.attributes().and_then(Attributes::signature))
}

fn annotations(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Option<Handle>> {
    bytes_or_null(thread, class.attributes().and_then(Attributes::annotations))
}

fn type_annotations(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Option<Handle>> {
    bytes_or_null(thread, class.attributes().and_then(Attributes::type_annotations))
}

/// The classes at these constants, less those that fail to resolve.
fn resolvable(
    thread: &mut JavaThread,
    class: Meta<Class>,
    indexes: impl Iterator<Item = u16>,
) -> JResult<Vec<Meta<Class>>> {
    let mut classes = Vec::new();
    for index in indexes {
        classes.extend(try_resolve_class(thread, class, index)?.filter(|found| found.is_instance_class()));
    }
    Ok(classes)
}

fn nest_members(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Handle> {
    let host = nest_host(thread, class)?;
    let mut members = vec![host];
    for member in resolvable(thread, host, host.attributes().into_iter().flat_map(Attributes::nest_members))?
    {
        if nest_host(thread, member)? == host {
            members.push(member);
        }
    }
    class_array(thread, &members)
}

fn permitted_subclasses(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Option<Handle>> {
    let Some(indexes) = class.attributes().and_then(Attributes::permitted_subclasses) else {
        return Ok(None);
    };
    let classes = resolvable(thread, class, indexes)?;
    class_array(thread, &classes).map(Some)
}

fn file_version(_: &mut JavaThread, class: Meta<Class>) -> JResult<i32> {
    Ok(i32::from(class.version.minor) << 16 | i32::from(class.version.major))
}
