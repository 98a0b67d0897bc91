//! The JNI function table. A method or field knows its own type, so one function serves all ten variants.

use jni_sys::{JNI_VERSION_10, JNI_VERSION_21, JNINativeInterface_};

use super::{
    CFunction, arrays, buffers, classes, entry, exceptions, fields, invocation, methods, references, strings,
};
use crate::object::Handle;
use crate::{JResult, JavaThread, jdk};

/// `IsVirtualThread` is the last function of JNI 21.
const LENGTH: usize =
    std::mem::offset_of!(JNINativeInterface_, v19.IsVirtualThread) / size_of::<CFunction>() + 1;

/// Each row gives the first function's name, what fills the cells from there on, and how often it repeats.
macro_rules! table {
    ($($first:ident: [$($function:expr),+] $(* $times:literal)?,)*) => {{
        let mut table = [CFunction::NULL; LENGTH];
        let mut next = 4;
        $(
            assert!(std::mem::offset_of!(JNINativeInterface_, v19.$first) == next * size_of::<CFunction>());
            let functions = [$($function),+];
            let start = next;
            while next < start + functions.len() $(* $times)? {
                table[next] = functions[(next - start) % functions.len()];
                next += 1;
            }
        )*
        assert!(next == LENGTH);
        table
    }};
}

pub(super) static FUNCTIONS: [CFunction; LENGTH] = table! {
    GetVersion: [entry(version)],
    DefineClass: [entry(classes::define)],
    FindClass: [entry(classes::find)],
    FromReflectedMethod: [entry(methods::from_reflected)],
    FromReflectedField: [entry(fields::from_reflected)],
    ToReflectedMethod: [entry(methods::to_reflected)],
    GetSuperclass: [entry(crate::natives::class::superclass)],
    IsAssignableFrom: [entry(classes::is_assignable)],
    ToReflectedField: [entry(fields::to_reflected)],
    Throw: [entry(exceptions::throw)],
    ThrowNew: [entry(exceptions::throw_new)],
    ExceptionOccurred: [entry(exceptions::pending)],
    ExceptionDescribe: [entry(exceptions::describe)],
    ExceptionClear: [entry(exceptions::clear)],
    FatalError: [entry(exceptions::fatal_error)],
    PushLocalFrame: [entry(references::push_frame)],
    PopLocalFrame: [CFunction::new(references::pop_frame as *const ())],
    NewGlobalRef: [entry(references::new_global)],
    DeleteGlobalRef: [entry(references::delete_global)],
    DeleteLocalRef: [entry(references::delete_local)],
    IsSameObject: [entry(references::is_same)],
    NewLocalRef: [entry(references::new_local)],
    EnsureLocalCapacity: [entry(references::ensure_capacity)],
    AllocObject: [entry(crate::object::new_unconstructed)],
    NewObject: [
        CFunction::new(methods::construct_variadic as *const ()),
        entry(methods::construct::<methods::List>),
        entry(methods::construct::<methods::Array>)
    ],
    GetObjectClass: [entry(classes::class_of)],
    IsInstanceOf: [entry(classes::is_instance)],
    GetMethodID: [entry(methods::find::<false>)],
    CallObjectMethod: [
        CFunction::new(methods::call_virtual_variadic as *const ()),
        entry(methods::call_virtual::<methods::List>),
        entry(methods::call_virtual::<methods::Array>)
    ] * 10,
    CallNonvirtualObjectMethod: [
        CFunction::new(methods::call_exact_variadic as *const ()),
        entry(methods::call_exact::<methods::List>),
        entry(methods::call_exact::<methods::Array>)
    ] * 10,
    GetFieldID: [entry(fields::find::<false>)],
    GetObjectField: [entry(fields::get)] * 9,
    SetObjectField: [entry(fields::set)] * 9,
    GetStaticMethodID: [entry(methods::find::<true>)],
    CallStaticObjectMethod: [
        CFunction::new(methods::call_static_variadic as *const ()),
        entry(methods::call_static::<methods::List>),
        entry(methods::call_static::<methods::Array>)
    ] * 10,
    GetStaticFieldID: [entry(fields::find::<true>)],
    GetStaticObjectField: [entry(fields::get)] * 9,
    SetStaticObjectField: [entry(fields::set)] * 9,
    NewString: [entry(strings::from_units)],
    GetStringLength: [entry(strings::length)],
    GetStringChars: [entry(strings::copy_units)],
    ReleaseStringChars: [entry(strings::release)],
    NewStringUTF: [entry(strings::from_utf8)],
    GetStringUTFLength: [entry(strings::utf8_length)],
    GetStringUTFChars: [entry(strings::copy_utf8)],
    ReleaseStringUTFChars: [entry(strings::release)],
    GetArrayLength: [entry(crate::natives::array::length)],
    NewObjectArray: [entry(arrays::new_of_objects)],
    GetObjectArrayElement: [entry(arrays::element)],
    SetObjectArrayElement: [entry(arrays::set_element)],
    NewBooleanArray: [
        entry(arrays::new::<bool>), entry(arrays::new::<i8>), entry(arrays::new::<u16>),
        entry(arrays::new::<i16>), entry(arrays::new::<i32>), entry(arrays::new::<i64>),
        entry(arrays::new::<f32>), entry(arrays::new::<f64>)
    ],
    GetBooleanArrayElements: [entry(arrays::copy_elements)] * 8,
    ReleaseBooleanArrayElements: [entry(arrays::release_elements)] * 8,
    GetBooleanArrayRegion: [entry(arrays::read_region)] * 8,
    SetBooleanArrayRegion: [entry(arrays::write_region)] * 8,
    RegisterNatives: [entry(methods::register_natives)],
    UnregisterNatives: [entry(methods::unregister_natives)],
    MonitorEnter: [entry(classes::enter_monitor)],
    MonitorExit: [entry(classes::exit_monitor)],
    GetJavaVM: [entry(invocation::java_vm)],
    GetStringRegion: [entry(strings::read_units)],
    GetStringUTFRegion: [entry(strings::read_utf8)],
    GetPrimitiveArrayCritical: [entry(arrays::enter_critical)],
    ReleasePrimitiveArrayCritical: [entry(arrays::leave_critical)],
    GetStringCritical: [entry(strings::copy_units)],
    ReleaseStringCritical: [entry(strings::release)],
    NewWeakGlobalRef: [entry(references::new_weak)],
    DeleteWeakGlobalRef: [entry(references::delete_global)],
    ExceptionCheck: [entry(exceptions::is_pending)],
    NewDirectByteBuffer: [entry(buffers::new_direct_buffer)],
    GetDirectBufferAddress: [entry(buffers::address)],
    GetDirectBufferCapacity: [entry(buffers::capacity)],
    GetObjectRefType: [entry(references::kind_of)],
    GetModule: [entry(classes::module_of)],
    IsVirtualThread: [entry(is_virtual_thread)],
};

fn version(_: &mut JavaThread) -> JResult<i32> {
    Ok(if jdk::is_21() { JNI_VERSION_21 } else { JNI_VERSION_10 })
}

fn is_virtual_thread(thread: &mut JavaThread, object: Option<Handle>) -> JResult<bool> {
    Ok(thread.deref(object).is_some_and(|object| jdk::VIRTUAL_THREAD.has_instance(object)))
}
