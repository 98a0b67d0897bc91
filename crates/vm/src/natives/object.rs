//! `Object`, and the natives of strings and numbers that are too small for a JNI call.

use std::time::Duration;

use super::Native;
use crate::class::Class;
use crate::metaspace::Meta;
use crate::object::{Handle, Primitive, clone_object};
use crate::sync::{self, Notify};
use crate::{JResult, JavaThread, native, throw};

const OBJECT: &str = "java/lang/Object";

pub(super) const NATIVES: &[Native] = &[
    native!(OBJECT, "getClass", "()Ljava/lang/Class;", get_class),
    native!(OBJECT, "hashCode", "()I", identity_hash),
    native!(OBJECT, "clone", "()Ljava/lang/Object;", clone_object),
    native!(OBJECT, "wait", "(J)V", wait),
    native!(OBJECT, "wait0", "(J)V", wait),
    native!(OBJECT, "notify", "()V", notify_one),
    native!(OBJECT, "notifyAll", "()V", notify_all),
    native!("java/lang/System", "identityHashCode", "(Ljava/lang/Object;)I", identity_hash),
    native!("java/lang/String", "intern", "()Ljava/lang/String;", intern),
    native!("java/lang/Float", "floatToRawIntBits", "(F)I", reinterpret::<f32, i32>),
    native!("java/lang/Float", "intBitsToFloat", "(I)F", reinterpret::<i32, f32>),
    native!("java/lang/Double", "doubleToRawLongBits", "(D)J", reinterpret::<f64, i64>),
    native!("java/lang/Double", "longBitsToDouble", "(J)D", reinterpret::<i64, f64>),
    native!("java/lang/StrictMath", "sqrt", "(D)D", square_root),
];

fn get_class(thread: &mut JavaThread, object: Handle) -> JResult<Meta<Class>> {
    Ok(object.class(thread))
}

fn identity_hash(thread: &mut JavaThread, object: Option<Handle>) -> JResult<i32> {
    Ok(thread.deref(object).map_or(0, |object| object.identity_hash()))
}

pub(super) fn milliseconds(thread: &mut JavaThread, timeout: i64) -> JResult<Duration> {
    match u64::try_from(timeout) {
        Ok(timeout) => Ok(Duration::from_millis(timeout)),
        Err(_) => throw!(thread, IllegalArgumentException, "timeout value is negative"),
    }
}

fn wait(thread: &mut JavaThread, object: Handle, timeout: i64) -> JResult<()> {
    let timeout = milliseconds(thread, timeout)?;
    sync::wait(thread, object, Some(timeout).filter(|timeout| !timeout.is_zero()))
}

fn notify_one(thread: &mut JavaThread, object: Handle) -> JResult<()> {
    sync::notify(thread, object, Notify::One)
}

fn notify_all(thread: &mut JavaThread, object: Handle) -> JResult<()> {
    sync::notify(thread, object, Notify::All)
}

fn intern(thread: &mut JavaThread, string: Handle) -> JResult<Handle> {
    Ok(crate::object::intern(thread, string.get(thread)).root(thread))
}

fn reinterpret<From: Primitive, To: Primitive>(_thread: &mut JavaThread, value: From) -> JResult<To> {
    Ok(To::from_register(value.to_register()))
}

fn square_root(_thread: &mut JavaThread, value: f64) -> JResult<f64> {
    Ok(value.sqrt())
}
