//! `jdk.internal.reflect.ConstantPool`, through which the library parses annotations.

use tenure_classfile::Tag;
use tenure_classfile::names::display;

use super::class::CLASS;
use super::members::{reflect_field, reflect_method};
use super::{Native, string_array};
use crate::class::Class;
use crate::link::{peek_class, resolve_class};
use crate::loader::Loader;
use crate::metaspace::Meta;
use crate::object::{Handle, Primitive, intern_modified_utf8, new_instance, string_from_modified_utf8};
use crate::{JResult, JavaThread, jdk, native, throw};

const POOL: &str = "jdk/internal/reflect/ConstantPool";
const METHODS: &[Tag] = &[Tag::MethodRef, Tag::InterfaceMethodRef];
const MEMBERS: &[Tag] = &[Tag::FieldRef, Tag::MethodRef, Tag::InterfaceMethodRef];

/// Every method takes the pool, which is not needed, and then its class.
macro_rules! at_index {
    ($name:literal, $result:literal, $tags:expr, $function:expr) => {
        native!(
            POOL,
            $name,
            concat!("(Ljava/lang/Object;I)", $result),
            |thread: &mut JavaThread, _: Handle, class: Meta<Class>, index: i32| {
                let index = checked(thread, &class, index, $tags)?;
                $function(thread, class, index)
            }
        )
    };
}

#[rustfmt::skip]
pub(super) const NATIVES: &[Native] = &[
    native!(CLASS, "getConstantPool", "()Ljdk/internal/reflect/ConstantPool;", new_pool),
    native!(POOL, "getSize0", "(Ljava/lang/Object;)I", size),
    at_index!("getTagAt0", "B", &[], tag),
    at_index!("getIntAt0", "I", &[Tag::Integer], number::<i32>),
    at_index!("getLongAt0", "J", &[Tag::Long], number::<i64>),
    at_index!("getFloatAt0", "F", &[Tag::Float], number::<f32>),
    at_index!("getDoubleAt0", "D", &[Tag::Double], number::<f64>),
    at_index!("getStringAt0", "Ljava/lang/String;", &[Tag::String], string),
    at_index!("getUTF8At0", "Ljava/lang/String;", &[Tag::Utf8], utf8),
    at_index!("getClassAt0", "Ljava/lang/Class;", &[Tag::Class], class_at::<true>),
    at_index!("getClassAtIfLoaded0", "Ljava/lang/Class;", &[Tag::Class], class_at::<false>),
    at_index!("getMethodAt0", "Ljava/lang/reflect/Member;", METHODS, member::<true>),
    at_index!("getMethodAtIfLoaded0", "Ljava/lang/reflect/Member;", METHODS, member::<false>),
    at_index!("getFieldAt0", "Ljava/lang/reflect/Field;", &[Tag::FieldRef], member::<true>),
    at_index!("getFieldAtIfLoaded0", "Ljava/lang/reflect/Field;", &[Tag::FieldRef], member::<false>),
    at_index!("getMemberRefInfoAt0", "[Ljava/lang/String;", MEMBERS, member_texts),
    at_index!("getNameAndTypeRefInfoAt0", "[Ljava/lang/String;", &[Tag::NameAndType], name_and_type),
    at_index!("getClassRefIndexAt0", "I", MEMBERS, operand::<0>),
    at_index!("getNameAndTypeRefIndexAt0", "I",
        &[Tag::FieldRef, Tag::MethodRef, Tag::InterfaceMethodRef, Tag::InvokeDynamic], operand::<1>),
];

/// An empty `tags` allows any.
fn checked(thread: &mut JavaThread, class: &Class, index: i32, tags: &[Tag]) -> JResult<u16> {
    let Some(index) = u16::try_from(index).ok().filter(|index| (1..class.pool().count()).contains(index))
    else {
        throw!(thread, IllegalArgumentException, "Constant pool index out of bounds");
    };
    if !tags.is_empty() && !tags.contains(&class.pool().tag(index)) {
        throw!(thread, IllegalArgumentException, "Wrong type at constant pool index");
    }
    Ok(index)
}

fn new_pool(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Option<Handle>> {
    if !class.is_instance_class() {
        return Ok(None);
    }
    let pool_class = jdk::CONSTANT_POOL.initialized(thread)?;
    let pool = new_instance(thread, pool_class)?;
    jdk::CONSTANT_POOL_CLASS.set(pool.get(thread), class.mirror(thread));
    Ok(Some(pool))
}

fn size(_: &mut JavaThread, _pool: Handle, class: Meta<Class>) -> JResult<i32> {
    Ok(class.pool().count().into())
}

fn tag(_: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<u8> {
    Ok(class.pool().tag(index) as u8)
}

fn number<T: Primitive>(_: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<T> {
    let pool = class.pool();
    Ok(T::from_register(if size_of::<T>() == 8 { pool.bits64(index) } else { pool.bits32(index).into() }))
}

fn string(thread: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<Handle> {
    intern_modified_utf8(thread, class.pool().text(index))
}

fn utf8(thread: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<Handle> {
    string_from_modified_utf8(thread, class.pool().utf8(index))
}

fn class_at<const LOADS: bool>(
    thread: &mut JavaThread,
    class: Meta<Class>,
    index: u16,
) -> JResult<Option<Meta<Class>>> {
    match LOADS {
        true => resolve_class(thread, class, index).map(Some),
        false => Ok(peek_class(class, index)
            .or_else(|| Loader::get(class.loader).find(class.pool().class_name(index)))),
    }
}

fn member<const LOADS: bool>(
    thread: &mut JavaThread,
    class: Meta<Class>,
    index: u16,
) -> JResult<Option<Handle>> {
    let member = class.pool().member(index);
    let Some(holder) = class_at::<LOADS>(thread, class, member.class)? else { return Ok(None) };
    if let Some(field) = holder.find_field(member.name, member.descriptor) {
        reflect_field(thread, field).map(Some)
    } else if let Some(method) = holder.find_method(member.name, member.descriptor) {
        reflect_method(thread, method).map(Some)
    } else {
        throw!(thread, RuntimeException, "Unable to look up {} in {holder}", display(member.name))
    }
}

fn member_texts(thread: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<Handle> {
    let member = class.pool().member(index);
    string_array(thread, [class.pool().class_name(member.class), member.name, member.descriptor])
}

fn name_and_type(thread: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<Handle> {
    string_array(thread, <[&[u8]; 2]>::from(class.pool().name_and_type(index)))
}

fn operand<const WHICH: usize>(_: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<i32> {
    Ok(<[u16; 2]>::from(class.pool().operands(index))[WHICH].into())
}
