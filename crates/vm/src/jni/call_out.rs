//! Calls the C function of a native method.

use tenure_classfile::BasicType;

use super::CFunction;
use super::references::CReference;
use super::x86_64::Arguments;
use crate::class::Method;
use crate::metaspace::Meta;
use crate::object::{Obj, Primitive};
use crate::{JResult, JavaThread};

/// Leaves handles in the caller's scope.
///
/// # Safety
/// `function` implements `method`, and `registers` holds its arguments.
pub(crate) unsafe fn call_c(
    thread: &mut JavaThread,
    function: CFunction,
    method: Meta<Method>,
    registers: &[u64],
) -> JResult<u64> {
    let mut arguments = Arguments::default();
    arguments.push_integer(thread.jni.as_c() as u64);
    if method.is_static() {
        arguments.push_integer(CReference::of(Some(method.class.mirror_handle(thread))).bits());
    }
    for (kind, &bits) in method.argument_types().zip(registers) {
        match kind {
            BasicType::Float | BasicType::Double => arguments.push_float(bits),
            BasicType::Reference => {
                // SAFETY: the caller's promise.
                let object = unsafe { Obj::from_bits(bits as u32) };
                arguments.push_integer(CReference::of(thread.root(object)).bits());
            }
            _ => arguments.push_integer(bits),
        }
    }
    let outer = thread.jni.enter_method();
    // SAFETY: the caller's promise. C reaches the heap only through functions that leave native state.
    let result = unsafe {
        thread.mutator().enter_native();
        let result = arguments.call(function.address());
        thread.mutator().leave_native();
        result
    };
    thread.jni.leave_method(outer);
    thread.check()?;
    thread.check_async()?;
    Ok(match method.return_type {
        BasicType::Float | BasicType::Double => from_c_bits(method.return_type, result.float.to_bits()),
        BasicType::Reference => {
            // SAFETY: the function returned a `jobject`.
            Obj::raw_or_null(unsafe { CReference::from_bits(result.integer) }.get(thread)).0.into()
        }
        kind => from_c_bits(kind, result.integer),
    })
}

/// C leaves the bits beyond a primitive's width unspecified.
#[inline]
pub(super) fn from_c_bits(kind: BasicType, bits: u64) -> u64 {
    match kind {
        BasicType::Boolean => bool::from_register(bits).to_register(),
        BasicType::Byte => (bits as i8).to_register(),
        BasicType::Char => (bits as u16).to_register(),
        BasicType::Short => (bits as i16).to_register(),
        BasicType::Int => (bits as i32).to_register(),
        BasicType::Float => (bits as u32).into(),
        _ => bits,
    }
}
