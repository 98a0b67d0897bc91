//! JNI's functions on fields. A `jfieldID` is the field's place in the metaspace.

use tenure_classfile::BasicType;
use tenure_classfile::names::display;

use super::CText;
use super::entry::Outgoing;
use super::references::CReference;
use crate::class::{Class, Field, ensure_initialized};
use crate::metaspace::Meta;
use crate::natives::members;
use crate::object::{Handle, Obj};
use crate::{JResult, JavaThread, throw};

pub(super) fn find<const IS_STATIC: bool>(
    thread: &mut JavaThread,
    class: Meta<Class>,
    name: CText,
    descriptor: CText,
) -> JResult<Meta<Field>> {
    ensure_initialized(thread, class)?;
    match class.find_field(name, descriptor).filter(|field| field.is_static() == IS_STATIC) {
        Some(field) => Ok(field),
        None if IS_STATIC => throw!(thread, NoSuchFieldError, "{}", display(name)),
        None => throw!(thread, NoSuchFieldError, "{class}.{} {}", display(name), display(descriptor)),
    }
}

pub(super) fn from_reflected(thread: &mut JavaThread, reflected: Handle) -> JResult<Meta<Field>> {
    let field = members::field_of(thread, reflected)?;
    ensure_initialized(thread, field.class).map(|()| field)
}

pub(super) fn to_reflected(
    thread: &mut JavaThread,
    _class: CReference,
    field: Meta<Field>,
) -> JResult<Handle> {
    members::reflect_field(thread, field)
}

/// The object in which the field lies, if `object` has it.
#[inline]
fn holder<'t>(thread: &'t JavaThread, object: CReference, field: &Field) -> Option<Obj<'t>> {
    match field.is_static() {
        true => Some(field.class.mirror(thread)),
        false => object.get(thread).filter(|object| object.holds(field)),
    }
}

#[cold]
fn refuse<T>(thread: &mut JavaThread, object: CReference, field: &Field) -> JResult<T> {
    let Some(class) = object.get(thread).map(Obj::class) else { return Err(thread.throw_null_pointer()) };
    throw!(thread, IllegalArgumentException, "native code used the field {field} of a {class}")
}

pub(super) fn get(thread: &mut JavaThread, object: CReference, field: Meta<Field>) -> JResult<Outgoing> {
    let Some(holder) = holder(thread, object, &field) else { return refuse(thread, object, &field) };
    Ok(match field.kind {
        BasicType::Reference => Outgoing::Object(Obj::raw_or_null(holder.reference_field(&field)).0),
        _ => Outgoing::Bits(holder.primitive_field(&field)),
    })
}

/// C passes the value in the register for its type, so the other one holds nothing.
pub(super) fn set(
    thread: &mut JavaThread,
    object: CReference,
    field: Meta<Field>,
    integer: CReference,
    float: f64,
) -> JResult<()> {
    let Some(holder) = holder(thread, object, &field) else { return refuse(thread, object, &field) };
    match field.kind {
        BasicType::Reference => holder.set_reference_field(&field, integer.get(thread)),
        BasicType::Float | BasicType::Double => holder.set_primitive_field(&field, float.to_bits()),
        _ => holder.set_primitive_field(&field, integer.bits()),
    }
    Ok(())
}
