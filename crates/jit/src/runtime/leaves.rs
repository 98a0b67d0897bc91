//! Functions that compiled code calls directly. None reaches a safepoint or throws.

use tenure_heap::raw::Shape;
use tenure_vm::class::{Class, class_of_shape};
use tenure_vm::metaspace::Meta;
use tenure_vm::object::{self, Obj};
use tenure_vm::{JavaThread, sync};

use super::{Passed, vectors};

pub extern "C" fn float_remainder(a: f32, b: f32) -> f32 {
    a % b
}

pub extern "C" fn double_remainder(a: f64, b: f64) -> f64 {
    // Scripts keep integers in doubles, and the general algorithm takes a step for each bit.
    let (whole_a, whole_b) = (a as i64, b as i64);
    let are_whole =
        whole_a as f64 == a && whole_b as f64 == b && whole_a != i64::MAX && (1..i64::MAX).contains(&whole_b);
    if are_whole { ((whole_a % whole_b) as f64).copysign(a) } else { a % b }
}

pub extern "C" fn is_subtype(shape: Shape, class: Meta<Class>) -> u32 {
    // SAFETY: compiled code has just read the shape from an object.
    is_subclass(unsafe { class_of_shape(shape) }, class)
}

pub extern "C" fn is_subclass(class: Meta<Class>, target: Meta<Class>) -> u32 {
    class.is_subtype_of(target).into()
}

pub extern "C" fn is_instance(object: Option<Obj<'_>>, class: Meta<Class>) -> u32 {
    object.is_some_and(|object| object.is_instance_of(class)).into()
}

pub extern "C" fn is_array(class: Meta<Class>) -> u32 {
    class.is_array().into()
}

pub extern "C" fn is_primitive(class: Meta<Class>) -> u32 {
    class.is_primitive().into()
}

pub extern "C" fn is_interface(class: Meta<Class>) -> u32 {
    class.is_interface().into()
}

pub extern "C" fn can_store(array: Passed, value: Option<Obj<'_>>) -> u32 {
    array.get().accepts(value).into()
}

pub extern "C" fn identity_hash(object: Option<Obj<'_>>) -> i32 {
    object.map_or(0, Obj::identity_hash)
}

/// Gives `Object.hashCode`, which hash tables reach by dispatch, an entry that bypasses the interpreter.
pub fn install_hash_code(object_class: Meta<Class>) {
    extern "C" fn entry(_method: usize, object: Passed) -> i32 {
        object.get().identity_hash()
    }
    if let Some(method) = object_class.declared_method(b"hashCode", b"()I") {
        method.state.entry.store(entry as *const () as usize, std::sync::atomic::Ordering::Release);
    }
}

/// Zero if the thread does not hold the lock.
pub extern "C" fn unlock(thread: &JavaThread, object: Passed) -> u32 {
    (thread.locks.try_exit(object.get()) || sync::exit(thread, object.get())).into()
}

pub extern "C" fn copy_array(from: Passed, from_index: i32, to: Passed, to_index: i32, count: i32) -> i32 {
    if object::try_copy_array(from.get(), from_index, to.get(), to_index, count) {
        0
    } else {
        vectors::REFUSED
    }
}

pub extern "C" fn spin() {
    std::hint::spin_loop();
}

pub extern "C" fn nano_time() -> i64 {
    tenure_vm::natives::runtime::monotonic_nanos()
}
