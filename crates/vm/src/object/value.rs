//! Arguments and results of calls from the runtime into Java.

use tenure_classfile::BasicType;

use super::{Handle, Obj, Primitive};
use crate::JavaThread;

/// A Java value that survives collections. The method's descriptor gives a primitive its type.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    /// As a register holds it.
    Primitive(u64),
    Reference(Option<Handle>),
}

/// Makes a `&[Value]` from primitives and handles.
#[macro_export]
macro_rules! args {
    ($($value:expr),* $(,)?) => { &[$($crate::object::Value::from($value)),*] };
}

impl Value {
    pub const NULL: Self = Self::Reference(None);

    /// # Safety
    /// If `kind` is a reference, `bits` is a valid one or null.
    #[inline]
    pub unsafe fn from_register(thread: &JavaThread, kind: BasicType, bits: u64) -> Self {
        match kind {
            // SAFETY: the caller's promise.
            BasicType::Reference => Self::Reference(thread.root(unsafe { Obj::from_bits(bits as u32) })),
            _ => Self::Primitive(bits),
        }
    }

    /// A reference in the result is stale after the next safepoint.
    #[inline]
    pub fn to_register(self, thread: &JavaThread) -> u64 {
        match self {
            Self::Primitive(bits) => bits,
            Self::Reference(handle) => Obj::raw_or_null(thread.deref(handle)).0.into(),
        }
    }

    pub fn primitive<T: Primitive>(self) -> T {
        match self {
            Self::Primitive(bits) => T::from_register(bits),
            Self::Reference(_) => panic!("a reference where {} was expected", T::KIND.keyword()),
        }
    }

    /// `None` for null, and for a primitive.
    pub fn handle(self) -> Option<Handle> {
        if let Self::Reference(handle) = self { handle } else { None }
    }
}

impl<T: Primitive> From<T> for Value {
    fn from(value: T) -> Self {
        Self::Primitive(value.to_register())
    }
}

impl From<Handle> for Value {
    fn from(handle: Handle) -> Self {
        Self::Reference(Some(handle))
    }
}

impl From<Option<Handle>> for Value {
    fn from(handle: Option<Handle>) -> Self {
        Self::Reference(handle)
    }
}
