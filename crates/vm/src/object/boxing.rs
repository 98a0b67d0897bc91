//! Primitives in their wrapper classes.

use tenure_classfile::BasicType;

use super::{Handle, Obj, new_instance};
use crate::class::{Class, Field};
use crate::metaspace::Meta;
use crate::{JResult, JavaThread, jdk};

fn value_field(wrapper: &Class) -> Option<Meta<Field>> {
    wrapper.declared_fields().find(|field| !field.is_static())
}

/// A new wrapper of the primitive that a register holds as `bits`.
pub fn box_value(thread: &mut JavaThread, kind: BasicType, bits: u64) -> JResult<Handle> {
    let (_, wrapper) = jdk::WRAPPERS.iter().find(|(wrapped, _)| *wrapped == kind).expect("a primitive type");
    let class = wrapper.initialized(thread)?;
    let boxed = new_instance(thread, class)?;
    boxed.get(thread).set_primitive_field(&value_field(&class).expect("a wrapper has a value"), bits);
    Ok(boxed)
}

/// The type and the register value of a wrapper's primitive; `None` for any other object.
pub fn unbox(object: Obj<'_>) -> Option<(BasicType, u64)> {
    let class = object.class();
    let (kind, _) = jdk::WRAPPERS.iter().find(|(_, wrapper)| wrapper.is(class))?;
    Some((*kind, object.primitive_field(&*value_field(&class)?)))
}
