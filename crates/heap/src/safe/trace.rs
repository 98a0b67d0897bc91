//! What a value must offer to live on the heap.

use std::sync::atomic::{
    AtomicBool, AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize, AtomicU8, AtomicU16, AtomicU32,
    AtomicU64, AtomicUsize,
};

/// Is shown each reference in a value.
pub struct Visitor<'a>(pub(crate) &'a mut dyn FnMut(*mut u32));

/// What a type holds in the way of references.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// None.
    Nothing,
    /// The type is exactly one reference, and `Option` of it is one that may be null.
    Reference,
    /// The type is exactly one reference that may be null.
    NullableReference,
    /// Any number, among other data.
    Several,
}

impl Holds {
    /// What a type with these parts holds.
    pub const fn together(parts: &[Holds]) -> Holds {
        match parts {
            [] => Holds::Nothing,
            [Holds::Nothing, rest @ ..] => Holds::together(rest),
            _ => Holds::Several,
        }
    }
}

/// A type that can live on the heap. Use `#[derive(Trace)]`, on a struct or enum with at most one lifetime.
///
/// Any thread of the heap may read or drop a value, so it must be `Send` and `Sync`. A plain cell is refused:
///
/// ```compile_fail,E0277
/// #[derive(tenure_heap::Trace)]
/// struct Racy(std::cell::Cell<u32>);
/// ```
///
/// So is anything that could replace a reference without the barrier:
///
/// ```compile_fail,E0277
/// use tenure_heap::{Gc, Trace};
/// #[derive(Trace)]
/// struct Unseen<'gc>(std::sync::Mutex<Gc<'gc, u32>>);
/// ```
///
/// # Safety
/// Every reference lies within the value's own bytes and is reported, and none changes without the barrier.
/// The type has no lifetime but `'gc` and `'static`, and `Of<'x>` is the type with `'x` for `'gc`.
pub unsafe trait Trace<'gc>: Sized + Send + Sync + 'gc {
    /// This type in another session.
    type Of<'x>: Trace<'x>;

    /// What references the type holds.
    const HOLDS: Holds;

    /// The names and offsets of a struct's fields, for heap dumps.
    const FIELDS: &'static [(&'static str, usize)] = &[];

    /// Shows each reference to the visitor.
    fn trace(&mut self, visitor: &mut Visitor<'_>);

    /// Lists the references' offsets in a value that starts at `base`. Returns false if they depend on the
    /// value, as an enum's do; the collectors then call [`Trace::trace`], which is slower.
    fn offsets(base: usize, offsets: &mut Vec<usize>) -> bool {
        if matches!(Self::HOLDS, Holds::Reference | Holds::NullableReference) {
            offsets.push(base);
        }
        Self::HOLDS != Holds::Several
    }
}

/// Any `'static` value, such as a `HashMap` or a `Mutex`. It cannot hold a [`Gc`](crate::Gc):
///
/// ```compile_fail
/// use tenure_heap::{Gc, Trace, Untraced};
/// #[derive(Trace)]
/// struct Hidden<'gc>(Untraced<Vec<Gc<'gc, u32>>>);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Untraced<T>(pub T);

macro_rules! without_references {
    ($([$($generic:tt)*] $type:ty),* $(,)?) => {$(
        // SAFETY: the type is `'static`, so it holds no reference.
        unsafe impl<'gc, $($generic)*> Trace<'gc> for $type {
            type Of<'x> = Self;
            const HOLDS: Holds = Holds::Nothing;
            fn trace(&mut self, _: &mut Visitor<'_>) {}
        }
    )*};
}

without_references! {
    [] (), [] bool, [] char, [] f32, [] f64, [] String, [] &'static str,
    [] u8, [] u16, [] u32, [] u64, [] usize, [] i8, [] i16, [] i32, [] i64, [] isize,
    [] AtomicBool, [] AtomicU8, [] AtomicU32, [] AtomicU64, [] AtomicUsize, [] AtomicI32, [] AtomicI64,
    [] AtomicU16, [] AtomicI8, [] AtomicI16, [] AtomicIsize, [] Box<str>,
    [T: Send + Sync + 'static] Untraced<T>,
}

// SAFETY: it reports what it contains. `Holds::Reference` promises that `None` is null.
unsafe impl<'gc, T: Trace<'gc>> Trace<'gc> for Option<T> {
    type Of<'x> = Option<T::Of<'x>>;
    const HOLDS: Holds = match T::HOLDS {
        Holds::Reference => Holds::NullableReference,
        other => Holds::together(&[other]),
    };

    fn trace(&mut self, visitor: &mut Visitor<'_>) {
        self.iter_mut().for_each(|value| value.trace(visitor));
    }
}

// SAFETY: it reports each element.
unsafe impl<'gc, T: Trace<'gc>, const N: usize> Trace<'gc> for [T; N] {
    type Of<'x> = [T::Of<'x>; N];
    const HOLDS: Holds = Holds::together(&[T::HOLDS]);

    fn trace(&mut self, visitor: &mut Visitor<'_>) {
        self.iter_mut().for_each(|element| element.trace(visitor));
    }

    fn offsets(base: usize, offsets: &mut Vec<usize>) -> bool {
        (0..N).all(|index| T::offsets(base + index * size_of::<T>(), offsets))
    }
}

// SAFETY: it reports both parts.
unsafe impl<'gc, A: Trace<'gc>, B: Trace<'gc>> Trace<'gc> for (A, B) {
    type Of<'x> = (A::Of<'x>, B::Of<'x>);
    const HOLDS: Holds = Holds::together(&[A::HOLDS, B::HOLDS]);

    fn trace(&mut self, visitor: &mut Visitor<'_>) {
        self.0.trace(visitor);
        self.1.trace(visitor);
    }

    fn offsets(base: usize, offsets: &mut Vec<usize>) -> bool {
        A::offsets(base + std::mem::offset_of!(Self, 0), offsets)
            && B::offsets(base + std::mem::offset_of!(Self, 1), offsets)
    }
}
