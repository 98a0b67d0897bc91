//! `Method.invoke` and `Constructor.newInstance`, until the library generates an accessor.

use smallvec::SmallVec;
use tenure_classfile::BasicType;

use super::Native;
use super::members::method_of;
use crate::class::ensure_initialized;
use crate::object::{Handle, Obj, Primitive, Value, box_value, new_instance, unbox};
use crate::{JResult, JavaThread, Thrown, args, jdk, native, throw};

pub(super) const NATIVES: &[Native] = &[
    native!(
        "jdk/internal/reflect/NativeMethodAccessorImpl",
        "invoke0",
        "(Ljava/lang/reflect/Method;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;",
        invoke
    ),
    native!(
        "jdk/internal/reflect/NativeConstructorAccessorImpl",
        "newInstance0",
        "(Ljava/lang/reflect/Constructor;[Ljava/lang/Object;)Ljava/lang/Object;",
        construct
    ),
    native!(
        "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor",
        "invoke0",
        "(Ljava/lang/reflect/Method;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;",
        invoke
    ),
    native!(
        "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor",
        "newInstance0",
        "(Ljava/lang/reflect/Constructor;[Ljava/lang/Object;)Ljava/lang/Object;",
        construct
    ),
];

/// A widening primitive conversion (JLS 5.1.2) of a register, or none at all.
pub(super) fn widen(from: BasicType, bits: u64, to: BasicType) -> Option<u64> {
    use BasicType::*;
    let integer = if from == Long { bits as i64 } else { (bits as i32).into() };
    match (from, to) {
        _ if from == to => Some(bits),
        (Byte, Short) | (Byte | Short | Char, Int) | (Byte | Short | Char | Int, Long) => {
            Some(integer.to_register())
        }
        (Byte | Short | Char | Int | Long, Float) => Some((integer as f32).to_register()),
        (Byte | Short | Char | Int | Long, Double) => Some((integer as f64).to_register()),
        (Float, Double) => Some(f64::from(f32::from_register(bits)).to_register()),
        _ => None,
    }
}

/// The primitive in a wrapper, widened to `kind`.
pub(super) fn unbox_as(thread: &mut JavaThread, boxed: Option<Handle>, kind: BasicType) -> JResult<u64> {
    let Some(boxed) = thread.deref(boxed) else { throw!(thread, IllegalArgumentException) };
    match unbox(boxed).and_then(|(from, bits)| widen(from, bits, kind)) {
        Some(bits) => Ok(bits),
        None => throw!(thread, IllegalArgumentException, "argument type mismatch"),
    }
}

fn unpack(
    thread: &mut JavaThread,
    receiver: Option<Handle>,
    types: Option<Handle>,
    arguments: Option<Handle>,
) -> JResult<SmallVec<[Value; 8]>> {
    let [count, given] = [types, arguments].map(|array| thread.deref(array).map_or(0, Obj::length));
    if count != given {
        throw!(thread, IllegalArgumentException, "wrong number of arguments");
    }
    let mut values: SmallVec<_> = receiver.into_iter().map(Value::from).collect();
    for index in 0..count {
        let [kind, argument] = [types, arguments].map(|array| thread.deref(array)?.element(index));
        let class = kind.and_then(Obj::as_class).expect("a parameter has a type");
        let fits = argument.is_none_or(|argument| argument.is_instance_of(class));
        let argument = thread.root(argument);
        values.push(match class.basic_type() {
            BasicType::Reference if fits => argument.into(),
            BasicType::Reference => throw!(thread, IllegalArgumentException, "argument type mismatch"),
            kind => Value::Primitive(unbox_as(thread, argument, kind)?),
        });
    }
    Ok(values)
}

fn wrap(thread: &mut JavaThread, thrown: Thrown) -> Thrown {
    let target = thread.catch(thrown);
    let wrapper = jdk::INVOCATION_TARGET_NEW.construct(thread, args![target]);
    wrapper.map_or_else(|thrown| thrown, |wrapper| thread.throw_object(wrapper))
}

fn invoke(
    thread: &mut JavaThread,
    reflected: Handle,
    receiver: Option<Handle>,
    arguments: Option<Handle>,
) -> JResult<Option<Handle>> {
    let method = method_of(thread, reflected)?;
    ensure_initialized(thread, method.class)?;
    let receiver = match receiver {
        _ if method.is_static() => None,
        None => return Err(thread.throw_null_pointer()),
        Some(object) if object.get(thread).is_instance_of(method.class) => receiver,
        Some(_) => throw!(thread, IllegalArgumentException, "object is not an instance of declaring class"),
    };
    let types = jdk::REFLECT_METHOD_PARAMETERS.read(thread, reflected);
    let values = unpack(thread, receiver, types, arguments)?;
    match thread.call_virtual(method, &values).map_err(|thrown| wrap(thread, thrown))? {
        _ if method.return_type == BasicType::Void => Ok(None),
        Value::Primitive(bits) => box_value(thread, method.return_type, bits).map(Some),
        Value::Reference(result) => Ok(result),
    }
}

fn construct(thread: &mut JavaThread, reflected: Handle, arguments: Option<Handle>) -> JResult<Handle> {
    let constructor = method_of(thread, reflected)?;
    ensure_initialized(thread, constructor.class)?;
    let object = new_instance(thread, constructor.class)?;
    let types = jdk::REFLECT_CONSTRUCTOR_PARAMETERS.read(thread, reflected);
    let values = unpack(thread, Some(object), types, arguments)?;
    thread.call(constructor, &values).map(|_| object).map_err(|thrown| wrap(thread, thrown))
}
