//! Natives that the VM implements: safe functions, called without a JNI transition.

use tenure_classfile::BasicType;
use tenure_heap::raw::Domain;

use crate::class::{Class, Method};
use crate::metaspace::Meta;
use crate::object::{Handle, Obj, Primitive};
use crate::{JResult, JavaThread};

/// Takes arguments and gives a result as registers hold them. It leaves handles in the caller's scope.
pub type Entry = unsafe fn(&mut JavaThread, &[u64]) -> JResult<u64>;

/// A row of a table, made by [`native!`](crate::native).
#[derive(Clone, Copy)]
pub struct Native {
    pub class: &'static str,
    pub name: &'static str,
    pub descriptor: &'static str,
    pub(super) entry: Entry,
    /// The result's type, and then each argument's.
    types: &'static [BasicType],
}

/// Binds a method to `fn(&mut JavaThread, arguments..) -> JResult<T>`. The receiver is the first
/// argument, and trailing ones may be left out.
#[macro_export]
macro_rules! native {
    ($class:expr, $name:expr, $descriptor:expr, $function:expr $(,)?) => {
        $crate::natives::Native::new($class, $name, $descriptor, $function)
    };
}

impl Native {
    pub const fn new<A, F: Function<A>>(
        class: &'static str,
        name: &'static str,
        descriptor: &'static str,
        _function: F,
    ) -> Self {
        Self { class, name, descriptor, entry: F::ENTRY, types: F::TYPES }
    }

    pub(super) fn names(&self, method: &Method) -> bool {
        method.name == self.name && method.class.name == self.class && method.descriptor == self.descriptor
    }

    /// Whether the function's types are the method's, on which the safety of calling it rests.
    pub(super) fn suits(&self, method: &Method) -> bool {
        let declared = std::iter::once(method.return_type).chain(method.argument_types());
        declared.take(self.types.len()).eq(self.types.iter().copied())
    }
}

pub trait Argument: Sized {
    const TYPE: BasicType;

    /// `None` for a null that the type cannot hold.
    ///
    /// # Safety
    /// `bits` holds a value of `TYPE`; a reference is valid or null.
    unsafe fn from_bits(thread: &JavaThread, bits: u64) -> Option<Self>;
}

impl<T: Primitive> Argument for T {
    const TYPE: BasicType = T::KIND;

    #[inline(always)]
    unsafe fn from_bits(_: &JavaThread, bits: u64) -> Option<Self> {
        Some(T::from_register(bits))
    }
}

/// What a reference becomes when it is passed to a function, and is made from when it is returned.
pub trait Reference: Copy {
    fn from_object(thread: &JavaThread, object: Obj<'_>) -> Option<Self>;
    fn to_object(self, thread: &JavaThread) -> Obj<'_>;
}

impl Reference for Handle {
    #[inline(always)]
    fn from_object(thread: &JavaThread, object: Obj<'_>) -> Option<Self> {
        Some(object.root(thread))
    }

    #[inline(always)]
    fn to_object(self, thread: &JavaThread) -> Obj<'_> {
        self.get(thread)
    }
}

impl Reference for Meta<Class> {
    /// Keeps the class loaded for the rest of the scope.
    #[inline(always)]
    fn from_object(thread: &JavaThread, mirror: Obj<'_>) -> Option<Self> {
        let class = mirror.as_class()?;
        if class.domain != Domain::IMMORTAL {
            mirror.root(thread);
        }
        Some(class)
    }

    #[inline(always)]
    fn to_object(self, thread: &JavaThread) -> Obj<'_> {
        self.mirror(thread)
    }
}

pub trait Returned {
    const TYPE: BasicType;

    fn to_bits(self, thread: &JavaThread) -> u64;
}

impl Returned for () {
    const TYPE: BasicType = BasicType::Void;

    #[inline(always)]
    fn to_bits(self, _: &JavaThread) -> u64 {
        0
    }
}

impl<T: Primitive> Returned for T {
    const TYPE: BasicType = T::KIND;

    #[inline(always)]
    fn to_bits(self, _: &JavaThread) -> u64 {
        self.to_register()
    }
}

macro_rules! references {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            const TYPE: BasicType = BasicType::Reference;

            #[inline(always)]
            unsafe fn from_bits(thread: &JavaThread, bits: u64) -> Option<Self> {
                // SAFETY: the caller's promise.
                Self::from_object(thread, unsafe { Obj::from_bits(bits as u32) }?)
            }
        }

        impl Argument for Option<$type> {
            const TYPE: BasicType = BasicType::Reference;

            #[inline(always)]
            unsafe fn from_bits(thread: &JavaThread, bits: u64) -> Option<Self> {
                // SAFETY: the caller's promise.
                Some(unsafe { <$type as Argument>::from_bits(thread, bits) })
            }
        }

        impl Returned for $type {
            const TYPE: BasicType = BasicType::Reference;

            #[inline(always)]
            fn to_bits(self, thread: &JavaThread) -> u64 {
                self.to_object(thread).bits().into()
            }
        }

        impl Returned for Option<$type> {
            const TYPE: BasicType = BasicType::Reference;

            #[inline(always)]
            fn to_bits(self, thread: &JavaThread) -> u64 {
                self.map_or(0, |value| value.to_bits(thread))
            }
        }
    )*};
}

references!(Handle, Meta<Class>);

/// A function that can be a native; `A` lists its arguments.
pub trait Function<A>: Copy {
    const ENTRY: Entry;
    const TYPES: &'static [BasicType];
}

/// The one value of a function's own type, which lets a generic entry point call it directly.
#[inline(always)]
pub(crate) fn function_of_type<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "a function, or a closure that captures nothing") };
    // SAFETY: the type has no bytes, is `Copy`, and a value of it was given to make the entry point.
    unsafe { std::mem::zeroed() }
}

macro_rules! functions {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<F, R, $($type: Argument),*> Function<($($type,)*)> for F
        where
            F: Fn(&mut JavaThread, $($type),*) -> JResult<R> + Copy,
            R: Returned,
        {
            const TYPES: &'static [BasicType] = &[R::TYPE, $($type::TYPE),*];
            const ENTRY: Entry = |thread, _registers| {
                let arguments = ($(
                    // SAFETY: binding checked the types, and nothing has collected since the call began.
                    unsafe { $type::from_bits(thread, _registers[$index]) }
                        .ok_or_else(|| thread.throw_null_pointer())?,
                )*);
                let _ = &arguments;
                function_of_type::<F>()(thread, $(arguments.$index),*).map(|result| result.to_bits(thread))
            };
        }
    )*};
}

/// Calls a macro with one list of type names and positions for each arity.
macro_rules! for_each_arity {
    ($implement:ident) => {
        $implement! {
            () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
            (A 0, B 1, C 2, D 3, E 4, G 5) (A 0, B 1, C 2, D 3, E 4, G 5, H 6)
            (A 0, B 1, C 2, D 3, E 4, G 5, H 6, I 7) (A 0, B 1, C 2, D 3, E 4, G 5, H 6, I 7, J 8)
        }
    };
}
pub(crate) use for_each_arity;

for_each_arity!(functions);
