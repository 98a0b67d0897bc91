//! Loadable constants (JVMS 5.1), which `ldc` and bootstrap methods use.

use tenure_classfile::constant_pool::DynamicRef;
use tenure_classfile::{BasicType, Constant, MethodDescriptor, Tag};
use tenure_heap::raw::{Slot, SlotKind};

use super::member_name::kind;
use crate::class::{Class, method_text};
use crate::link::{cached, peek_class, resolve_class, resolve_once};
use crate::loader::{FailureSite, Unit, load_type};
use crate::metaspace::Meta;
use crate::object::{Handle, Obj, Unrooted, Value, box_value, intern_modified_utf8, new_object_array, unbox};
use crate::{JResult, JavaThread, args, jdk, throw};

#[derive(Clone, Copy, Debug)]
pub enum Resolved {
    /// A root that lives as long as the class. A dynamic constant's may hold null.
    Object(Slot),
    /// As a register holds it.
    Primitive(u64),
}

impl Unrooted for Resolved {}

fn type_of(constant: &Constant<'_>) -> BasicType {
    match constant {
        Constant::Integer(_) => BasicType::Int,
        Constant::Float(_) => BasicType::Float,
        Constant::Long(_) => BasicType::Long,
        Constant::Double(_) => BasicType::Double,
        Constant::Dynamic(dynamic) => BasicType::of(dynamic.descriptor),
        _ => BasicType::Reference,
    }
}

pub fn peek_constant(class: Meta<Class>, index: u16) -> Option<Resolved> {
    let pool = class.pool();
    let bits = cached(&class, index);
    Some(match pool.tag(index) {
        Tag::Integer => Resolved::Primitive(pool.bits32(index) as i32 as u64),
        Tag::Float => Resolved::Primitive(pool.bits32(index).into()),
        Tag::Long | Tag::Double => Resolved::Primitive(pool.bits64(index)),
        Tag::Class => Resolved::Object(peek_class(class, index)?.mirror_slot()),
        Tag::Dynamic if BasicType::of(pool.dynamic(index).descriptor) != BasicType::Reference => {
            // SAFETY: a primitive dynamic constant resolves to a word in the class's arena.
            Resolved::Primitive(*unsafe { Meta::<u64>::from_bits(bits) }?)
        }
        Tag::String | Tag::MethodType | Tag::MethodHandle | Tag::Dynamic if bits != 0 => {
            Resolved::Object(Slot(bits))
        }
        _ => return None,
    })
}

pub fn resolve_constant(thread: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<Resolved> {
    if let Some(resolved) = peek_constant(class, index) {
        return Ok(resolved);
    }
    let into_slot = |thread: &JavaThread, value: Option<Handle>| {
        Obj::nullable_into_slot(thread.deref(value), SlotKind::Owned(class.domain)).0
    };
    let bits = match class.pool().constant(index) {
        Some(Constant::Class(_)) => resolve_class(thread, class, index)?.bits(),
        Some(Constant::String(text)) => thread.scope(|thread| {
            intern_modified_utf8(thread, text).map(|string| into_slot(thread, Some(string)))
        })?,
        Some(constant) => {
            let resolve = |thread: &mut JavaThread| {
                // Dynamic constants may depend on each other in a cycle.
                thread.check_stack()?;
                let value = match constant {
                    Constant::MethodType(descriptor) => Some(method_type(thread, class, descriptor)?),
                    Constant::MethodHandle { kind, member } => method_handle(thread, class, kind, member)?,
                    Constant::Dynamic(dynamic) => dynamic_constant(thread, class, index, dynamic)?,
                    _ => unreachable!("numbers need no resolution"),
                };
                match (type_of(&constant), thread.deref(value).and_then(unbox)) {
                    (BasicType::Reference, _) => Ok(into_slot(thread, value)),
                    (_, Some((_, bits))) => Ok(Unit::of(&class).arena.alloc(bits).bits()),
                    (_, None) => throw!(thread, InternalError, "a primitive constant is not boxed"),
                }
            };
            let (site, publish) = (FailureSite::Constant(class, index), |bits| _ = class.cache(index, bits));
            return resolve_once(thread, &class, site, resolve, publish, || peek_constant(class, index));
        }
        None => throw!(thread, VerifyError, "constant {index} of {class} cannot be loaded"),
    };
    class.cache(index, bits);
    Ok(peek_constant(class, index).expect("just resolved"))
}

/// A constant as an object.
fn boxed_constant(thread: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<Option<Handle>> {
    match resolve_constant(thread, class, index)? {
        Resolved::Object(slot) => Ok(thread.root(Obj::in_slot(thread, slot))),
        Resolved::Primitive(bits) => {
            box_value(thread, type_of(&class.pool().constant(index).expect("it resolved")), bits).map(Some)
        }
    }
}

fn accessible_type(thread: &mut JavaThread, class: Meta<Class>, descriptor: &[u8]) -> JResult<Handle> {
    let loaded = load_type(thread, class.loader, descriptor)?;
    class.check_access_to(thread, &loaded)?;
    Ok(loaded.mirror_handle(thread))
}

/// The `MethodType` of a descriptor, as `class` sees it.
pub(super) fn method_type(thread: &mut JavaThread, class: Meta<Class>, descriptor: &[u8]) -> JResult<Handle> {
    let signature = MethodDescriptor(descriptor);
    let mirror_class = jdk::CLASS.load(thread)?;
    let parameters: Vec<&[u8]> = signature.parameters().collect();
    let parameters = new_object_array(thread, mirror_class, parameters, |thread, name| {
        accessible_type(thread, class, name)
    })?;
    let result = accessible_type(thread, class, signature.return_descriptor())?;
    Ok(jdk::FIND_METHOD_TYPE
        .call(thread, args![result, parameters])?
        .handle()
        .expect("it never returns null"))
}

pub(super) fn method_type_descriptor(method_type: Obj<'_>) -> Vec<u8> {
    let descriptor =
        |mirror: Option<Obj<'_>>| mirror.and_then(Obj::as_class).expect("a type is a class").descriptor();
    let parameters = jdk::TYPE_PARAMETERS.get(method_type).expect("a type has parameters");
    let mut text = vec![b'('];
    text.extend((0..parameters.length()).flat_map(|index| descriptor(parameters.element(index))));
    text.push(b')');
    text.extend(descriptor(jdk::TYPE_RETURN.get(method_type)));
    text
}

fn method_handle(
    thread: &mut JavaThread,
    class: Meta<Class>,
    kind: u8,
    member_index: u16,
) -> JResult<Option<Handle>> {
    let member = class.pool().member(member_index);
    let named = resolve_class(thread, class, member.class)?;
    let member_type = if kind <= kind::PUT_STATIC {
        load_type(thread, class.loader, member.descriptor)?.mirror_handle(thread)
    } else {
        if named.is_interface() != (class.pool().tag(member_index) == Tag::InterfaceMethodRef) {
            let method = method_text(named, member.name, member.descriptor);
            throw!(
                thread,
                IncompatibleClassChangeError,
                "Inconsistent constant pool data in class {class}: '{method}' has the wrong kind of constant"
            );
        }
        method_type(thread, class, member.descriptor)?
    };
    let name = intern_modified_utf8(thread, member.name)?;
    let arguments =
        args![class.mirror_handle(thread), i32::from(kind), named.mirror_handle(thread), name, member_type];
    jdk::LINK_HANDLE_CONSTANT.call(thread, arguments).map(Value::handle)
}

/// The leading arguments of the library's two linkers: the caller, the bootstrap
/// method, a name, a type, and the static arguments.
pub(super) fn bootstrap_arguments(
    thread: &mut JavaThread,
    class: Meta<Class>,
    index: u16,
    dynamic: DynamicRef<'_>,
) -> JResult<Vec<Value>> {
    let mut specifiers = class.attributes().expect("it has constants").bootstrap_methods();
    let specifier = specifiers.nth(dynamic.bootstrap.into()).expect("the parser checked the index");
    let bootstrap = boxed_constant(thread, class, specifier.method_handle)?;
    let name = intern_modified_utf8(thread, dynamic.name)?;
    let kind = match dynamic.descriptor {
        [b'(', ..] => method_type(thread, class, dynamic.descriptor)?,
        descriptor => accessible_type(thread, class, descriptor)?,
    };
    let object = jdk::OBJECT.load(thread)?;
    let statics = match specifier.arguments.len() {
        0 => None,
        _ => Some(new_object_array(thread, object, specifier.arguments, |thread, index| {
            boxed_constant(thread, class, index)
        })?),
    };
    // The library passes a lone argument by itself, unless that could be mistaken for none or for several.
    let lone = thread.deref(statics).filter(|array| array.length() == 1).and_then(|array| array.element(0));
    let statics = thread.root(lone.filter(|argument| !argument.class().is_array())).or(statics);
    Ok([&jdk::linker_caller(class.mirror_handle(thread), index), &args![bootstrap, name, kind, statics][..]]
        .concat())
}

fn dynamic_constant(
    thread: &mut JavaThread,
    class: Meta<Class>,
    index: u16,
    dynamic: DynamicRef<'_>,
) -> JResult<Option<Handle>> {
    let arguments = bootstrap_arguments(thread, class, index, dynamic)?;
    jdk::constant_linker().call(thread, &arguments).map(Value::handle)
}
