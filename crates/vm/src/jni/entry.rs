//! Calls from C into the VM: turns a safe function into one that takes a `JNIEnv`.

use std::ffi::{CStr, c_char};

use tenure_classfile::BasicType;

use super::references::{CReference, ThreadEnv};
use super::x86_64::ResultRegisters;
use crate::class::{Class, Field, Method};
use crate::metaspace::Meta;
use crate::natives::{Reference, Returned, for_each_arity, function_of_type};
use crate::object::{Handle, Obj, Value};
use crate::{JResult, JavaThread};

/// The address of a C function, as a cell of a function table holds it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CFunction(*const ());

// SAFETY: code is shared by all threads.
unsafe impl Sync for CFunction {}

impl CFunction {
    pub const NULL: Self = Self(std::ptr::null());

    pub const fn new(function: *const ()) -> Self {
        Self(function)
    }

    /// # Safety
    /// A function with the signature that its callers assume starts at `address`.
    pub(crate) unsafe fn at(address: usize) -> Self {
        Self(address as *const ())
    }

    pub(crate) fn address(self) -> usize {
        self.0 as usize
    }
}

/// Makes a C function of `fn(&mut JavaThread, arguments..) -> JResult<T>`. C passes a `JNIEnv` for the
/// thread. On `Err` the result is zero and the exception stays pending.
pub const fn entry<A, F: Callable<A>>(_function: F) -> CFunction {
    F::ENTRY
}

/// The bytes of a C string, valid during the call.
pub type CText = &'static [u8];

/// Where C wants a result; null if it does not.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn set(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: C passed it as a place for a `T`.
            unsafe { self.0.write(value) }
        }
    }
}

pub trait FromC: Sized {
    /// `u64`, or `f64` for what travels in a vector register.
    type Register;

    /// `None` for a null that the type cannot hold.
    ///
    /// # Safety
    /// C passed a valid value of this type.
    unsafe fn from_c(thread: &JavaThread, register: Self::Register) -> Option<Self>;
}

macro_rules! from_c {
    ($($(@$generic:ident)? $type:ty: |$thread:pat_param, $bits:ident| $value:expr;)*) => {$(
        impl$(<$generic>)? FromC for $type {
            type Register = u64;

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn from_c($thread: &JavaThread, $bits: u64) -> Option<Self> {
                // SAFETY: the caller's promise.
                unsafe { $value }
            }
        }
    )*};
}

from_c! {
    bool: |_, bits| Some(bits as u8 != 0);
    i32: |_, bits| Some(bits as i32);
    i64: |_, bits| Some(bits as i64);
    @T *const T: |_, bits| Some(bits as *const T);
    @T *mut T: |_, bits| Some(bits as *mut T);
    @T Out<T>: |_, bits| Some(Out(bits as *mut T));
    CText: |_, bits| (bits != 0).then(|| CStr::from_ptr(bits as *const c_char).to_bytes());
    CReference: |_, bits| Some(CReference::from_bits(bits));
    Handle: |thread, bits| CReference::from_bits(bits).handle(thread);
    Meta<Class>: |thread, bits| Meta::from_object(thread, CReference::from_bits(bits).get(thread)?);
    Meta<Method>: |_, bits| Meta::from_bits(bits as u32);
    Meta<Field>: |_, bits| Meta::from_bits(bits as u32);
}

impl FromC for f64 {
    type Register = f64;

    unsafe fn from_c(_: &JavaThread, register: f64) -> Option<Self> {
        Some(register)
    }
}

impl<T: FromC> FromC for Option<T> {
    type Register = T::Register;

    #[inline(always)]
    unsafe fn from_c(thread: &JavaThread, register: T::Register) -> Option<Self> {
        // SAFETY: the caller's promise.
        Some(unsafe { T::from_c(thread, register) })
    }
}

/// A result on its way out of the call's handle scope.
pub enum Outgoing {
    Bits(u64),
    /// An object or null, which becomes a local reference.
    Object(u32),
}

pub trait ToC {
    fn to_c(self, thread: &JavaThread) -> Outgoing;
}

impl<T: Returned> ToC for T {
    #[inline(always)]
    fn to_c(self, thread: &JavaThread) -> Outgoing {
        match (T::TYPE, self.to_bits(thread)) {
            (BasicType::Reference, bits) => Outgoing::Object(bits as u32),
            (_, bits) => Outgoing::Bits(bits),
        }
    }
}

macro_rules! to_c {
    ($($(@$generic:ident)? $type:ty: |$thread:pat_param, $value:ident| $outgoing:expr;)*) => {$(
        impl$(<$generic>)? ToC for $type {
            #[inline(always)]
            fn to_c(self, $thread: &JavaThread) -> Outgoing {
                let $value = self;
                $outgoing
            }
        }
    )*};
}

to_c! {
    @T *mut T: |_, pointer| Outgoing::Bits(pointer as u64);
    CReference: |_, reference| Outgoing::Bits(reference.bits());
    Meta<Method>: |_, method| Outgoing::Bits(method.bits().into());
    Meta<Field>: |_, field| Outgoing::Bits(field.bits().into());
    Outgoing: |_, outgoing| outgoing;
    Value: |thread, value| match value {
        Value::Primitive(bits) => Outgoing::Bits(bits),
        Value::Reference(handle) => handle.to_c(thread),
    };
}

/// Runs `work` in the VM on behalf of C code.
///
/// # Safety
/// `env` is the calling thread's, which is in native state.
#[inline(always)]
pub(crate) unsafe fn in_vm<R>(env: *mut ThreadEnv, work: impl FnOnce(&mut JavaThread) -> R) -> R {
    // SAFETY: the caller's promise; the environment is a field of its thread.
    unsafe {
        let thread = &mut *env.byte_sub(std::mem::offset_of!(JavaThread, jni)).cast::<JavaThread>();
        thread.mutator().leave_native();
        let result = work(thread);
        thread.mutator().enter_native();
        result
    }
}

/// Like [`in_vm`], and drops the handles that `work` made.
#[inline(always)]
unsafe fn in_scope<R: ToC>(
    env: *mut ThreadEnv,
    work: impl FnOnce(&mut JavaThread) -> JResult<R>,
) -> ResultRegisters {
    let scoped = |thread: &mut JavaThread| {
        let mark = thread.handles.mark();
        let outgoing = work(thread).map_or(Outgoing::Bits(0), |result| result.to_c(thread));
        // SAFETY: the result no longer holds a handle, and nothing collects before it is rooted again.
        unsafe {
            thread.handles.release(mark);
            match outgoing {
                Outgoing::Bits(bits) => bits,
                Outgoing::Object(bits) => CReference::new_local(thread, Obj::from_bits(bits)).bits(),
            }
        }
    };
    // SAFETY: the caller's promise.
    ResultRegisters::both(unsafe { in_vm(env, scoped) })
}

/// A function that C can call; `A` lists its arguments.
pub trait Callable<A>: Copy {
    const ENTRY: CFunction;
}

macro_rules! callables {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<F, R, $($type: FromC),*> Callable<($($type,)*)> for F
        where
            F: Fn(&mut JavaThread, $($type),*) -> JResult<R> + Copy,
            R: ToC,
        {
            const ENTRY: CFunction = {
                #[allow(non_snake_case)]
                unsafe extern "C" fn enter<F, R, $($type: FromC),*>(
                    env: *mut ThreadEnv,
                    $($type: $type::Register),*
                ) -> ResultRegisters
                where
                    F: Fn(&mut JavaThread, $($type),*) -> JResult<R> + Copy,
                    R: ToC,
                {
                    // SAFETY: C passes its own thread's environment, and arguments of the function's types.
                    unsafe {
                        in_scope(env, |thread| {
                            $(let $type = $type::from_c(thread, $type).ok_or_else(|| thread.throw_null_pointer())?;)*
                            function_of_type::<F>()(thread, $($type),*)
                        })
                    }
                }
                CFunction(enter::<F, R, $($type),*> as *const ())
            };
        }
    )*};
}

for_each_arity!(callables);
