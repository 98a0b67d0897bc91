//! Local, global and weak references. Each is the address of a root, with its kind in the low bits.

use std::cell::RefCell;
use std::ptr::NonNull;

use jni_sys::{JNI_ERR, JNI_OK, jobjectRefType};
use tenure_heap::raw::{Slot, SlotKind};

use super::entry::in_vm;
use super::{CFunction, table};
use crate::object::{Handle, HandleMark, Obj};
use crate::{JResult, JavaThread, heap};

const LOCAL: u64 = 0;
const GLOBAL: u64 = 1;
const WEAK: u64 = 2;
const KIND: u64 = 3;

/// What a `JNIEnv *` points to.
#[repr(C)]
pub struct ThreadEnv {
    functions: *const CFunction,
    locals: RefCell<Locals>,
}

impl Default for ThreadEnv {
    fn default() -> Self {
        Self { functions: table::FUNCTIONS.as_ptr(), locals: RefCell::default() }
    }
}

/// Local references are handles. This keeps a loop that deletes them in any order from piling them up.
#[derive(Default)]
struct Locals {
    deleted: Vec<NonNull<u32>>,
    /// Where the innermost frame's part of `deleted` starts.
    floor: usize,
    /// Frames of `PushLocalFrame`, each with the frame around it.
    pushed: Vec<(HandleMark, OuterFrame)>,
    /// How many of those belong to outer native methods.
    pushed_outside: usize,
}

#[derive(Clone, Copy)]
pub(super) struct OuterFrame {
    floor: usize,
    pushed: usize,
    pushed_outside: usize,
}

impl Locals {
    #[inline]
    fn open(&mut self) -> OuterFrame {
        let floor = std::mem::replace(&mut self.floor, self.deleted.len());
        OuterFrame { floor, pushed: self.pushed.len(), pushed_outside: self.pushed_outside }
    }

    #[inline]
    fn close(&mut self, outer: OuterFrame) {
        let floor = self.pushed.get(outer.pushed).map_or(self.floor, |(_, around)| around.floor);
        self.deleted.truncate(floor.min(self.floor));
        self.pushed.truncate(outer.pushed);
        (self.floor, self.pushed_outside) = (outer.floor, outer.pushed_outside);
    }
}

impl ThreadEnv {
    pub(super) fn as_c(&self) -> *mut Self {
        std::ptr::from_ref(self).cast_mut()
    }

    #[inline]
    pub(super) fn enter_method(&mut self) -> OuterFrame {
        let locals = self.locals.get_mut();
        let outer = locals.open();
        locals.pushed_outside = locals.pushed.len();
        outer
    }

    /// Closes the frames that the method left open too.
    #[inline]
    pub(super) fn leave_method(&mut self, outer: OuterFrame) {
        self.locals.get_mut().close(outer);
    }
}

/// A `jobject`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CReference(u64);

impl CReference {
    const NULL: Self = Self(0);

    /// # Safety
    /// `bits` is null, or a reference that the calling thread may use.
    #[inline]
    pub(super) unsafe fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub(crate) fn bits(self) -> u64 {
        self.0
    }

    #[inline]
    pub(super) fn of(handle: Option<Handle>) -> Self {
        Self(handle.map_or(0, |handle| handle.as_root().as_ptr() as u64))
    }

    #[inline]
    fn root(self) -> Option<NonNull<u32>> {
        NonNull::new((self.0 & !KIND) as *mut u32)
    }

    #[inline]
    pub(crate) fn get(self, _thread: &JavaThread) -> Option<Obj<'_>> {
        // SAFETY: the collector keeps the root current, and cannot run while the thread is borrowed.
        unsafe { Obj::from_bits(self.root()?.read()) }
    }

    #[inline]
    pub(crate) fn handle(self, thread: &JavaThread) -> Option<Handle> {
        let object = self.get(thread)?;
        match self.0 & KIND {
            // SAFETY: it is a handle, which C cannot delete during its own call.
            LOCAL => Some(unsafe { Handle::from_root(self.root()?) }),
            _ => Some(object.root(thread)),
        }
    }

    #[inline]
    pub(super) fn new_local(thread: &JavaThread, object: Option<Obj<'_>>) -> Self {
        let Some(object) = object else { return Self::NULL };
        let mut locals = thread.jni.locals.borrow_mut();
        let floor = locals.floor;
        match (locals.deleted.len() > floor).then(|| locals.deleted.pop()).flatten() {
            Some(root) => {
                // SAFETY: an emptied handle of a frame that is still open.
                unsafe { root.write(object.bits()) };
                Self(root.as_ptr() as u64)
            }
            None => Self::of(Some(object.root(thread))),
        }
    }

    fn in_slot(object: Option<Obj<'_>>, kind: SlotKind, tag: u64) -> Self {
        object.map_or(Self::NULL, |object| Self(heap().slot_address(object.into_slot(kind)) as u64 | tag))
    }

    fn slot(self) -> Option<Slot> {
        let offset = (self.root()?.as_ptr() as usize).wrapping_sub(heap().slot_address(Slot(0)) as usize);
        (self.0 & KIND != LOCAL).then_some(Slot((offset / size_of::<u32>()) as u32))
    }
}

pub(super) fn new_local(_: &mut JavaThread, object: Option<Handle>) -> JResult<Option<Handle>> {
    Ok(object)
}

pub(super) fn delete_local(thread: &mut JavaThread, reference: CReference) -> JResult<()> {
    if reference.0 & KIND == LOCAL && reference.get(thread).is_some() {
        let root = reference.root().expect("it holds an object");
        // SAFETY: a handle of this thread.
        unsafe { root.write(0) };
        thread.jni.locals.get_mut().deleted.push(root);
    }
    Ok(())
}

pub(super) fn new_global(thread: &mut JavaThread, object: CReference) -> JResult<CReference> {
    Ok(CReference::in_slot(object.get(thread), SlotKind::Strong, GLOBAL))
}

pub(super) fn new_weak(thread: &mut JavaThread, object: CReference) -> JResult<CReference> {
    Ok(CReference::in_slot(object.get(thread), SlotKind::Weak, WEAK))
}

pub(super) fn delete_global(_: &mut JavaThread, reference: CReference) -> JResult<()> {
    if let Some(slot) = reference.slot() {
        // SAFETY: the slot was made for this reference, which C gives up.
        unsafe { heap().free_slot(slot) };
    }
    Ok(())
}

pub(super) fn is_same(thread: &mut JavaThread, first: CReference, second: CReference) -> JResult<bool> {
    Ok(first.get(thread) == second.get(thread))
}

pub(super) fn kind_of(_: &mut JavaThread, reference: CReference) -> JResult<i32> {
    Ok(match reference.0 & KIND {
        LOCAL if reference.0 != 0 => jobjectRefType::JNILocalRefType,
        GLOBAL => jobjectRefType::JNIGlobalRefType,
        WEAK => jobjectRefType::JNIWeakGlobalRefType,
        _ => jobjectRefType::JNIInvalidRefType,
    } as i32)
}

/// A frame grows as needed, so any capacity is there.
pub(super) fn ensure_capacity(_: &mut JavaThread, capacity: i32) -> JResult<i32> {
    Ok(if capacity < 0 { JNI_ERR } else { JNI_OK })
}

pub(super) fn push_frame(thread: &mut JavaThread, capacity: i32) -> JResult<i32> {
    if capacity >= 0 {
        let (mark, locals) = (thread.handles.mark(), thread.jni.locals.get_mut());
        let outer = locals.open();
        locals.pushed.push((mark, outer));
    }
    ensure_capacity(thread, capacity)
}

/// Not an [`entry`](super::entry), whose own scope would lie inside the frame.
pub(super) unsafe extern "C" fn pop_frame(env: *mut ThreadEnv, result: CReference) -> CReference {
    let pop = |thread: &mut JavaThread| {
        let result = result.get(thread);
        let mut locals = thread.jni.locals.borrow_mut();
        if locals.pushed.len() > locals.pushed_outside
            && let Some((mark, outer)) = locals.pushed.pop()
        {
            locals.close(outer);
            // SAFETY: C gives up the frame's references.
            unsafe { thread.handles.release(mark) };
        }
        drop(locals);
        CReference::new_local(thread, result)
    };
    // SAFETY: C passes its own thread's environment.
    unsafe { in_vm(env, pop) }
}
