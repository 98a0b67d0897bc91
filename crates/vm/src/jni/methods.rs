//! JNI's functions on methods. A `jmethodID` is the method's place in the metaspace.

use std::ffi::CStr;

use jni_sys::JNINativeMethod;
use smallvec::SmallVec;
use tenure_classfile::BasicType;
use tenure_classfile::names::display;

use super::call_out::from_c_bits;
use super::classes::status;
use super::entry::FromC;
use super::references::CReference;
use super::x86_64::{VariadicList, variadic};
use super::{CFunction, CText, entry};
use crate::class::{Class, Method, ensure_initialized, method_text};
use crate::metaspace::Meta;
use crate::natives::{self, members};
use crate::object::{Handle, Value, new_unconstructed};
use crate::{JResult, JavaThread, throw};

pub(super) fn find<const IS_STATIC: bool>(
    thread: &mut JavaThread,
    class: Meta<Class>,
    name: CText,
    descriptor: CText,
) -> JResult<Meta<Method>> {
    ensure_initialized(thread, class)?;
    let found = match name {
        b"<init>" | b"<clinit>" => class.declared_method(name, descriptor),
        _ => class.find_method(name, descriptor),
    };
    let Some(method) = found.filter(|method| method.is_static() == IS_STATIC) else {
        throw!(thread, NoSuchMethodError, "{}", display(name));
    };
    Ok(method)
}

pub(super) fn from_reflected(thread: &mut JavaThread, reflected: Handle) -> JResult<Meta<Method>> {
    let method = members::method_of(thread, reflected)?;
    ensure_initialized(thread, method.class).map(|()| method)
}

pub(super) fn to_reflected(
    thread: &mut JavaThread,
    _class: CReference,
    method: Meta<Method>,
) -> JResult<Handle> {
    members::reflect_method(thread, method)
}

/// The arguments of one call, as C passed them.
pub(super) trait Passed: FromC {
    /// # Safety
    /// The next argument has this type.
    unsafe fn next(&mut self, kind: BasicType) -> u64;
}

/// A `va_list`.
pub(super) struct List(VariadicList);
/// An array of `jvalue`.
pub(super) struct Array(*const u64);

impl FromC for List {
    type Register = u64;

    unsafe fn from_c(_: &JavaThread, register: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { (register as *const VariadicList).as_ref() }.copied().map(Self)
    }
}

impl FromC for Array {
    type Register = u64;

    unsafe fn from_c(_: &JavaThread, register: u64) -> Option<Self> {
        Some(Self(register as *const u64))
    }
}

impl Passed for List {
    unsafe fn next(&mut self, kind: BasicType) -> u64 {
        // SAFETY: the caller's promise.
        let bits = unsafe { self.0.next(matches!(kind, BasicType::Float | BasicType::Double)) };
        if kind == BasicType::Float { (f64::from_bits(bits) as f32).to_bits().into() } else { bits }
    }
}

impl Passed for Array {
    unsafe fn next(&mut self, _: BasicType) -> u64 {
        self.0 = self.0.wrapping_add(1);
        // SAFETY: the caller's promise.
        unsafe { self.0.sub(1).read() }
    }
}

fn gather(
    thread: &mut JavaThread,
    receiver: Option<Handle>,
    method: &Method,
    mut passed: impl Passed,
) -> JResult<SmallVec<[Value; 8]>> {
    if receiver.map_or(!method.is_static(), |receiver| !receiver.get(thread).is_instance_of(method.class)) {
        throw!(thread, IncompatibleClassChangeError, "native code called '{method}' on the wrong receiver");
    }
    let mut values: SmallVec<_> =
        receiver.filter(|_| !method.is_static()).map(Value::from).into_iter().collect();
    // SAFETY: C passes the arguments that the method declares.
    values.extend(method.signature().parameter_types().map(|kind| unsafe {
        match (kind, passed.next(kind)) {
            (BasicType::Reference, bits) => Value::Reference(CReference::from_bits(bits).handle(thread)),
            (_, bits) => Value::Primitive(from_c_bits(kind, bits)),
        }
    }));
    Ok(values)
}

pub(super) fn call_virtual<P: Passed>(
    thread: &mut JavaThread,
    receiver: Handle,
    method: Meta<Method>,
    passed: P,
) -> JResult<Value> {
    let values = gather(thread, Some(receiver), &method, passed)?;
    thread.call_virtual(method, &values)
}

pub(super) fn call_exact<P: Passed>(
    thread: &mut JavaThread,
    receiver: Handle,
    _class: CReference,
    method: Meta<Method>,
    passed: P,
) -> JResult<Value> {
    let values = gather(thread, Some(receiver), &method, passed)?;
    thread.call(method, &values)
}

pub(super) fn call_static<P: Passed>(
    thread: &mut JavaThread,
    _class: CReference,
    method: Meta<Method>,
    passed: P,
) -> JResult<Value> {
    ensure_initialized(thread, method.class)?;
    let values = gather(thread, None, &method, passed)?;
    thread.call(method, &values)
}

pub(super) fn construct<P: Passed>(
    thread: &mut JavaThread,
    class: Meta<Class>,
    constructor: Meta<Method>,
    passed: P,
) -> JResult<Handle> {
    let object = new_unconstructed(thread, class)?;
    let values = gather(thread, Some(object), &constructor, passed)?;
    thread.call(constructor, &values).map(|_| object)
}

variadic!(call_virtual_variadic, 3, entry(call_virtual::<List>));
variadic!(call_exact_variadic, 4, entry(call_exact::<List>));
variadic!(call_static_variadic, 3, entry(call_static::<List>));
variadic!(construct_variadic, 3, entry(construct::<List>));

pub(super) fn register_natives(
    thread: &mut JavaThread,
    class: Meta<Class>,
    rows: *const JNINativeMethod,
    count: i32,
) -> JResult<i32> {
    status((0..count.max(0) as usize).try_for_each(|index| {
        // SAFETY: C passes `count` rows, each with two strings and a function for the method that they name.
        let (name, descriptor, function) = unsafe {
            let row = rows.add(index).read();
            let function = (!row.fnPtr.is_null()).then(|| CFunction::at(row.fnPtr as usize));
            (CStr::from_ptr(row.name).to_bytes(), CStr::from_ptr(row.signature).to_bytes(), function)
        };
        let problem = match class.find_class_method(name, descriptor) {
            Some(method) if method.flags.is_native() => {
                natives::register(&method, function);
                return Ok(());
            }
            Some(_) => "is not declared as native",
            None => "name or signature does not match",
        };
        throw!(thread, NoSuchMethodError, "Method '{}' {problem}", method_text(class, name, descriptor))
    }))
}

pub(super) fn unregister_natives(_: &mut JavaThread, class: Meta<Class>) -> JResult<i32> {
    let methods = class.methods.iter().filter(|method| method.flags.is_native());
    methods.for_each(|method| natives::register(method, None));
    status(Ok(()))
}
