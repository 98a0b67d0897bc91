//! Roots for the runtime and for native code.

use std::cell::{Cell, UnsafeCell};
use std::ptr::NonNull;

use tenure_heap::raw::{Slot, SlotKind};

use super::Obj;
use crate::class::Class;
use crate::metaspace::Meta;
use crate::{JResult, JavaThread, heap};

const BLOCK: usize = 256;

/// An object that survives collections until the enclosing [`JavaThread::scope`] or native call ends.
/// It is never null: `Option<Handle>` is a nullable reference, and has the layout of a `jobject`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(NonNull<Cell<u32>>);

impl Handle {
    /// # Safety
    /// `root` is scanned by the collector and holds an object for as long as the handle is used.
    #[inline]
    pub unsafe fn from_root(root: NonNull<u32>) -> Self {
        Self(root.cast())
    }

    #[inline]
    pub fn as_root(self) -> NonNull<u32> {
        self.0.cast()
    }

    #[inline]
    pub fn get(self, _thread: &JavaThread) -> Obj<'_> {
        // SAFETY: the collector keeps the root current, and cannot run while the thread is borrowed.
        unsafe { Obj::from_bits(self.0.as_ref().get()) }.expect("a handle was used after its scope")
    }

    #[inline]
    pub fn class(self, thread: &JavaThread) -> Meta<Class> {
        self.get(thread).class()
    }
}

/// A height of the handle stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HandleMark(usize);

/// A thread's stack of handles. Blocks never move, so a handle is a plain pointer.
#[derive(Default)]
pub struct Handles {
    top: Cell<usize>,
    #[expect(clippy::vec_box, reason = "a block must stay in place when the list grows")]
    blocks: UnsafeCell<Vec<Box<[Cell<u32>; BLOCK]>>>,
}

impl Handles {
    #[inline]
    fn cell(&self, index: usize) -> Option<&Cell<u32>> {
        // SAFETY: only `grow` changes the list, on the owning thread, and it leaves each block in place.
        unsafe { &*self.blocks.get() }.get(index / BLOCK).map(|block| &block[index % BLOCK])
    }

    #[cold]
    fn grow(&self) -> &Cell<u32> {
        // SAFETY: no reference to the list itself outlives a call of `cell`.
        unsafe { &mut *self.blocks.get() }.push(Box::new([const { Cell::new(0) }; BLOCK]));
        self.cell(self.top.get()).expect("just added")
    }

    #[inline]
    pub(super) fn push(&self, object: Obj<'_>) -> Handle {
        let top = self.top.get();
        let cell = self.cell(top).unwrap_or_else(|| self.grow());
        cell.set(object.bits());
        self.top.set(top + 1);
        Handle(NonNull::from(cell))
    }

    #[inline]
    pub fn mark(&self) -> HandleMark {
        HandleMark(self.top.get())
    }

    /// Drops the handles made since `mark`.
    ///
    /// # Safety
    /// None of them is used again.
    #[inline]
    pub unsafe fn release(&self, mark: HandleMark) {
        if cfg!(debug_assertions) {
            (mark.0..self.top.get()).filter_map(|index| self.cell(index)).for_each(|cell| cell.set(0));
        }
        self.top.set(mark.0);
    }

    pub fn roots(&self) -> impl Iterator<Item = *mut u32> {
        (0..self.top.get()).filter_map(|index| self.cell(index)).map(Cell::as_ptr)
    }
}

/// A result that holds no [`Handle`], and so may leave a scope.
pub trait Unrooted {}

macro_rules! unrooted {
    ($($type:ty),*) => { $(impl Unrooted for $type {})* };
}

unrooted!((), bool, u8, u16, u32, u64, usize, i32, i64, String, Slot, Global, crate::Thrown);
impl<T> Unrooted for Meta<T> {}
impl<T: Unrooted> Unrooted for Vec<T> {}
impl<T: Unrooted> Unrooted for Option<T> {}
impl<A: Unrooted, B: Unrooted> Unrooted for (A, B) {}
impl<T: Unrooted, E: Unrooted> Unrooted for Result<T, E> {}

impl JavaThread {
    /// Runs `work`, and then drops the handles that it made.
    #[inline]
    pub fn scope<R: Unrooted>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let mark = self.handles.mark();
        let result = work(self);
        // SAFETY: the result holds no handle.
        unsafe { self.handles.release(mark) };
        result
    }

    /// A [`scope`](Self::scope) from which one object escapes.
    pub fn scope_for(&mut self, work: impl FnOnce(&mut Self) -> JResult<Handle>) -> JResult<Handle> {
        let bits = self.scope(|thread| work(thread).map(|handle| handle.get(thread).bits()))?;
        // SAFETY: there was no safepoint since the handle was read.
        Ok(unsafe { Obj::from_bits(bits) }.expect("a handle is never null").root(self))
    }

    /// Roots a nullable reference.
    #[inline]
    pub fn root(&self, object: Option<Obj<'_>>) -> Option<Handle> {
        object.map(|object| object.root(self))
    }

    /// Reads a nullable handle.
    #[inline]
    pub fn deref(&self, handle: Option<Handle>) -> Option<Obj<'_>> {
        handle.map(|handle| handle.get(self))
    }
}

/// An object that any thread may use, kept alive until this is dropped.
#[derive(Debug)]
pub struct Global(Slot);

impl Global {
    pub fn new(object: Obj<'_>) -> Self {
        Self(object.into_slot(SlotKind::Strong))
    }

    pub fn get<'t>(&self, thread: &'t JavaThread) -> Obj<'t> {
        Obj::in_slot(thread, self.0).expect("a strong slot is never cleared")
    }

    pub fn local(&self, thread: &JavaThread) -> Handle {
        self.get(thread).root(thread)
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        // SAFETY: the slot is this value's own.
        unsafe { heap().free_slot(self.0) }
    }
}

impl Obj<'_> {
    /// Makes a root slot that holds this object.
    pub fn into_slot(self, kind: SlotKind) -> Slot {
        Self::nullable_into_slot(Some(self), kind)
    }

    pub fn nullable_into_slot(object: Option<Self>, kind: SlotKind) -> Slot {
        // SAFETY: the reference is valid or null.
        let slot = unsafe { heap().new_slot(kind, Self::raw_or_null(object)) };
        slot.unwrap_or_else(|error| crate::vm::fatal(format_args!("cannot make a root: {error}")))
    }
}
