//! Resolving fields.

use tenure_classfile::names::display;

use super::access::constrain_types;
use super::errors::throw_member_denied;
use super::{cached, may_use_member, resolve_class};
use crate::class::{Class, ClassTraits, Field, Method};
use crate::metaspace::Meta;
use crate::{JResult, JavaThread, throw};

/// Which of the four field instructions asks.
#[derive(Clone, Copy, Debug)]
pub struct FieldUse {
    pub is_static: bool,
    pub is_write: bool,
}

/// From this version on, only an initialiser may write a final field.
const STRICT_FINALS_VERSION: u16 = 53;

fn cached_field(class: &Class, index: u16) -> Option<Meta<Field>> {
    // SAFETY: a field constant resolves to a field, whose class this one's loader keeps loaded.
    unsafe { Meta::from_bits(cached(class, index)) }
}

/// Why `caller` may not write a final field, as the end of a message.
fn refuse_write(caller: &Method, field: &Field) -> Option<String> {
    let initializer = if field.is_static() { "<clinit>" } else { "<init>" };
    if !field.flags.is_final() || caller.class.has(ClassTraits::MAGIC_ACCESSOR) {
        None
    } else if caller.class != field.class {
        Some(format!("class ({}) than the field's declaring class", caller.class))
    } else {
        (caller.name != initializer && caller.class.version.major >= STRICT_FINALS_VERSION)
            .then(|| format!("method ({}) than the initializer method {initializer} ", caller.name))
    }
}

/// The field, if it is resolved and `caller` may use it so.
pub fn peek_field(caller: Meta<Method>, index: u16, usage: FieldUse) -> Option<Meta<Field>> {
    let fits = |field: &Meta<Field>| {
        field.is_static() == usage.is_static && !(usage.is_write && refuse_write(&caller, field).is_some())
    };
    cached_field(&caller.class, index).filter(fits)
}

/// Does not initialise the class of a static field.
pub fn resolve_field(
    thread: &mut JavaThread,
    caller: Meta<Method>,
    index: u16,
    usage: FieldUse,
) -> JResult<Meta<Field>> {
    let class = caller.class;
    let field = cached_field(&class, index).map_or_else(|| link_constant(thread, class, index), Ok)?;
    let kind = if usage.is_static { "static" } else { "non-static" };
    if field.is_static() != usage.is_static {
        throw!(thread, IncompatibleClassChangeError, "Expected {kind} field {field}");
    }
    if let Some(place) = usage.is_write.then(|| refuse_write(&caller, &field)).flatten() {
        throw!(
            thread,
            IllegalAccessError,
            "Update to {kind} final field {field} attempted from a different {place}"
        );
    }
    Ok(field)
}

pub(super) fn link_constant(thread: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<Meta<Field>> {
    let member = class.pool().member(index);
    let named = resolve_class(thread, class, member.class)?;
    let field =
        thread.scope(|thread| link_field(thread, Some(class), named, member.name, member.descriptor))?;
    class.cache(index, field.bits());
    Ok(field)
}

/// Looks a field up in `named`. With an `accessor`, checks access and imposes loading constraints.
pub fn link_field(
    thread: &mut JavaThread,
    accessor: Option<Meta<Class>>,
    named: Meta<Class>,
    name: &[u8],
    descriptor: &[u8],
) -> JResult<Meta<Field>> {
    let Some(field) = named.find_field(name, descriptor) else {
        throw!(thread, NoSuchFieldError, "{}", display(name))
    };
    if let Some(accessor) = accessor {
        if !may_use_member(thread, accessor, named, field.class, field.flags)? {
            return Err(throw_member_denied(
                thread,
                &accessor,
                &field.class,
                field.flags,
                format!("field {field}"),
            ));
        }
        constrain_types(thread, [&accessor, &field.class], std::iter::once(descriptor), || {
            format!("resolving field {field}")
        })?;
    }
    Ok(field)
}
