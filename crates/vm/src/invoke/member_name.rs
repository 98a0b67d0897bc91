//! `java.lang.invoke.MemberName`: the library's name for a field or method, resolved by the VM.
//!
//! A resolved one keeps its member in a hidden field, and `clazz` keeps the member's class loaded.

use super::constants::method_type_descriptor;
use crate::class::{Class, Dispatch, Field, Method, MethodTraits, ensure_linked};
use crate::link::{InvokeKind, link_field, link_method};
use crate::loader::load_type;
use crate::metaspace::Meta;
use crate::object::{Handle, Obj, intern_modified_utf8};
use crate::{JResult, JavaThread, jdk, throw};

const IS_METHOD: i32 = 1 << 16;
const IS_CONSTRUCTOR: i32 = 1 << 17;
const IS_FIELD: i32 = 1 << 18;
const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
const KIND_SHIFT: i32 = 24;

/// The reference kinds of JVMS 5.4.3.5.
pub(super) mod kind {
    pub const GET_FIELD: u8 = 1;
    pub const GET_STATIC: u8 = 2;
    pub const PUT_FIELD: u8 = 3;
    pub const PUT_STATIC: u8 = 4;
    pub const INVOKE_VIRTUAL: u8 = 5;
    pub const INVOKE_STATIC: u8 = 6;
    pub const INVOKE_SPECIAL: u8 = 7;
    pub const NEW_INVOKE_SPECIAL: u8 = 8;
    pub const INVOKE_INTERFACE: u8 = 9;
}

/// The method or constructor of a resolved member.
#[inline]
pub fn method(member: Obj<'_>) -> Option<Meta<Method>> {
    let is_method = jdk::MEMBER_FLAGS.get(member) & IS_FIELD == 0;
    // SAFETY: only `set_method` and `set_field` write the target, each with its flag.
    is_method.then(|| unsafe { Meta::from_bits(jdk::MEMBER_TARGET.get(member) as u32) })?
}

/// The field of a resolved member.
pub fn field(member: Obj<'_>) -> Option<Meta<Field>> {
    let is_field = jdk::MEMBER_FLAGS.get(member) & IS_FIELD != 0;
    // SAFETY: as in `method`.
    is_field.then(|| unsafe { Meta::from_bits(jdk::MEMBER_TARGET.get(member) as u32) })?
}

/// Whether the member is called by its receiver's class.
pub fn dispatches(member: Obj<'_>) -> bool {
    matches!(reference_kind(member), kind::INVOKE_VIRTUAL | kind::INVOKE_INTERFACE)
}

fn reference_kind(member: Obj<'_>) -> u8 {
    (jdk::MEMBER_FLAGS.get(member) >> KIND_SHIFT) as u8 & 0xf
}

/// Points `member` at `method`, to be called as a reference to the method's own class would call it.
pub fn set_method(thread: &JavaThread, member: Obj<'_>, method: Meta<Method>) {
    set_call(thread, member, method, method.class, method.dispatch != Dispatch::Direct);
}

fn set_call(
    thread: &JavaThread,
    member: Obj<'_>,
    method: Meta<Method>,
    named: Meta<Class>,
    dispatches: bool,
) {
    // A class that inherits an interface's method stands for it, so that the call stays virtual.
    let (kind, holder) = match method.dispatch {
        _ if method.is_static() => (kind::INVOKE_STATIC, method.class),
        Dispatch::Interface if dispatches && named.is_interface() => (kind::INVOKE_INTERFACE, method.class),
        Dispatch::Interface if dispatches => (kind::INVOKE_VIRTUAL, named),
        Dispatch::Virtual(_) if dispatches => (kind::INVOKE_VIRTUAL, method.class),
        _ => (kind::INVOKE_SPECIAL, method.class),
    };
    let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    let sensitive = if method.has(MethodTraits::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 };
    jdk::MEMBER_FLAGS
        .set(member, i32::from(method.flags.bits()) | sort | sensitive | i32::from(kind) << KIND_SHIFT);
    jdk::MEMBER_CLASS.set(member, holder.mirror(thread));
    jdk::MEMBER_TARGET.set(member, method.bits() as i32);
}

fn set_field(thread: &JavaThread, member: Obj<'_>, field: Meta<Field>, is_setter: bool) {
    let kind = match (field.is_static(), is_setter) {
        (false, false) => kind::GET_FIELD,
        (true, false) => kind::GET_STATIC,
        (false, true) => kind::PUT_FIELD,
        (true, true) => kind::PUT_STATIC,
    };
    let trusted = if field.is_immutable_to_reflection() { TRUSTED_FINAL } else { 0 };
    jdk::MEMBER_FLAGS
        .set(member, i32::from(field.flags.bits()) | IS_FIELD | trusted | i32::from(kind) << KIND_SHIFT);
    jdk::MEMBER_CLASS.set(member, field.class.mirror(thread));
    jdk::MEMBER_TARGET.set(member, field.bits() as i32);
}

/// `MethodHandleNatives.init`: from a reflected method, constructor or field.
pub fn init(thread: &mut JavaThread, member: Handle, reflected: Handle) -> JResult<()> {
    let object = reflected.get(thread);
    // Without a call site's signature, a polymorphic method stays unresolved.
    let method = object.reflected_method().filter(|method| !method.has(MethodTraits::SIGNATURE_POLYMORPHIC));
    if let Some(method) = method {
        ensure_linked(thread, method.class)?;
        set_method(thread, member.get(thread), method);
    } else if let Some(field) = object.reflected_field() {
        set_field(thread, member.get(thread), field, false);
    }
    Ok(())
}

/// `MethodHandleNatives.expand`: fills in the name and the type of a resolved member.
pub fn expand(thread: &mut JavaThread, member: Handle) -> JResult<()> {
    let (name, descriptor, field) = match (method(member.get(thread)), field(member.get(thread))) {
        (Some(method), _) => (method.name, method.descriptor, None),
        (_, Some(field)) => (field.name, field.descriptor, Some(field)),
        _ => throw!(thread, InternalError, "nothing to expand"),
    };
    if jdk::MEMBER_SIMPLE_NAME.get(member.get(thread)).is_none() {
        let name = intern_modified_utf8(thread, &name)?;
        jdk::MEMBER_SIMPLE_NAME.write(thread, member, name);
    }
    if jdk::MEMBER_TYPE.get(member.get(thread)).is_none() {
        let kind = match field {
            Some(field) => load_type(thread, field.class.loader, &descriptor)?.mirror_handle(thread),
            None => intern_modified_utf8(thread, &descriptor)?,
        };
        jdk::MEMBER_TYPE.write(thread, member, kind);
    }
    Ok(())
}

/// `MethodHandleNatives.resolve`. With a `caller`, access is checked as it is for bytecode.
pub fn resolve(thread: &mut JavaThread, member: Handle, caller: Option<Meta<Class>>) -> JResult<()> {
    let object = member.get(thread);
    if jdk::MEMBER_TARGET.get(object) != 0 {
        return Ok(());
    }
    let parts = (
        jdk::MEMBER_CLASS.get(object).and_then(Obj::as_class),
        jdk::MEMBER_SIMPLE_NAME.get(object),
        jdk::MEMBER_TYPE.get(object),
    );
    let (Some(named), Some(name), Some(kind)) = parts else {
        throw!(thread, IllegalArgumentException, "nothing to resolve")
    };
    let name = name.string_modified_utf8();
    let descriptor = match kind.as_class() {
        Some(class) => class.descriptor(),
        None if jdk::STRING.has_instance(kind) => kind.string_modified_utf8(),
        None => method_type_descriptor(kind),
    };
    let (flags, reference_kind) = (jdk::MEMBER_FLAGS.get(object), reference_kind(object));
    if let Some(caller) = caller {
        caller.check_access_to(thread, &named)?;
    }
    ensure_linked(thread, named)?;

    if flags & IS_FIELD != 0 {
        let field = link_field(thread, None, named, &name, &descriptor)?;
        set_field(
            thread,
            member.get(thread),
            field,
            matches!(reference_kind, kind::PUT_FIELD | kind::PUT_STATIC),
        );
        return Ok(());
    }
    let invoke = match reference_kind {
        _ if name == b"<clinit>" || (name == b"<init>") != (flags & IS_CONSTRUCTOR != 0) => {
            throw!(thread, NoSuchMethodError, "method resolution failed")
        }
        kind::INVOKE_STATIC => InvokeKind::Static,
        kind::INVOKE_SPECIAL | kind::NEW_INVOKE_SPECIAL => InvokeKind::Special,
        kind::INVOKE_VIRTUAL => InvokeKind::Virtual,
        kind::INVOKE_INTERFACE => InvokeKind::Interface,
        _ => throw!(thread, InternalError, "obsolete MemberName format"),
    };
    let method = link_method(thread, caller, named, invoke, &name, &descriptor)?;
    if method.has(MethodTraits::SIGNATURE_POLYMORPHIC) {
        throw!(thread, NoSuchMethodError, "method resolution failed");
    }
    set_call(thread, member.get(thread), method, named, invoke != InvokeKind::Special);
    Ok(())
}
