//! Walks compiled frames.
//!
//! A *record* is the saved frame pointer and the return address that a call leaves. The frame *above* a
//! record is the one that made the call. An activation ends at a return address outside the code cache.

use std::convert::Infallible;
use std::ops::ControlFlow;

use tenure_heap::raw::{RawRef, RootVisitor};
use tenure_vm::JavaThread;
use tenure_vm::compiler::CompiledFrame;

use super::{Exit, metadata, stubs};
use crate::backend::sites::{Location, Site, SiteKind};
use crate::cache::{CompiledCode, Task, code_at};
use crate::ir::OnThrow;

#[derive(Clone, Copy)]
pub struct Frame {
    pub code: &'static CompiledCode,
    pub site: &'static Site,
    /// Also the address of the frame's own record.
    pub pointer: usize,
}

impl Frame {
    /// # Safety
    /// `record` is on the stack of this thread or a stopped one, and stays there while the result is used.
    #[inline]
    pub unsafe fn above(record: usize) -> Option<Self> {
        // SAFETY: the caller's promise.
        let [pointer, return_address] = unsafe { *(record as *const [usize; 2]) };
        // SAFETY: a frame stands at the return address.
        let code = unsafe { code_at(return_address) }?;
        Some(Self {
            code,
            site: code.site_at(return_address).expect("every return address is a site"),
            pointer,
        })
    }

    /// The innermost method and position, for logs.
    pub fn position(&self) -> Task {
        let innermost = self.code.sites.frames(self.site).next().expect("a site has a frame");
        // SAFETY: the method of a frame.
        Task { method: unsafe { metadata(innermost.method) }, osr_pc: Some(innermost.pc) }
    }

    /// `None` for an object that was never allocated.
    pub fn read(&self, location: Location) -> Option<u64> {
        let slot = |offset| self.pointer.wrapping_add_signed(offset);
        // SAFETY: the site's own locations are initialised slots of this frame, or roots that its code keeps.
        unsafe {
            match location {
                Location::Narrow(offset) => Some(u64::from(*(slot(offset) as *const u32))),
                Location::Wide(offset) => Some(*(slot(offset) as *const u64)),
                Location::Constant(bits) => Some(bits),
                Location::Root(address) => Some(u64::from(*(address as *const u32))),
                Location::Removed(_) => None,
            }
        }
    }
}

/// Visits an activation's frames, innermost first, and gives the exit of the next older one.
///
/// # Safety
/// `exit` is a record, as for [`Frame::above`].
#[inline]
unsafe fn walk<B>(exit: usize, mut visit: impl FnMut(Frame) -> ControlFlow<B>) -> ControlFlow<B, usize> {
    let mut record = exit;
    // SAFETY: each frame's pointer is a record in turn.
    while let Some(frame) = unsafe { Frame::above(record) } {
        visit(frame)?;
        record = frame.pointer;
    }
    // SAFETY: the last record is that of the call in `enter`, and holds its frame pointer.
    let older = unsafe { *(*(record as *const *const usize)).byte_offset(stubs::SAVED_EXIT) };
    ControlFlow::Continue(older)
}

/// # Safety
/// As for [`walk`].
unsafe fn walk_all(exit: usize, mut visit: impl FnMut(Frame)) -> usize {
    let each = |frame| {
        visit(frame);
        ControlFlow::<Infallible>::Continue(())
    };
    // SAFETY: the caller's promise.
    let ControlFlow::Continue(older) = unsafe { walk(exit, each) };
    older
}

/// # Safety
/// The thread is stopped.
pub unsafe fn each_of_thread(thread: &JavaThread, mut visit: impl FnMut(Frame)) {
    let mut exit = thread.compiled_exit.get();
    while exit != 0 {
        // SAFETY: a stopped thread's exits are records.
        exit = unsafe { walk_all(exit, &mut visit) };
    }
}

/// Visits an activation's frames as Java sees them, inlined ones included.
///
/// # Safety
/// As for [`walk`].
pub unsafe fn each_java_frame(
    exit: usize,
    visit: &mut dyn FnMut(CompiledFrame) -> ControlFlow<()>,
) -> ControlFlow<(), usize> {
    let each = |frame: Frame| {
        let sites = &frame.code.sites;
        sites.frames(frame.site).try_for_each(|record| {
            // SAFETY: the method of a frame.
            let method = unsafe { metadata(record.method) };
            let lock =
                sites.lock(&record).and_then(|location| frame.read(location)).map(|bits| RawRef(bits as u32));
            visit(CompiledFrame { method, bci: record.bci, lock })
        })
    };
    // SAFETY: the caller's promise.
    unsafe { walk(exit, each) }
}

/// A frame also keeps every class that its code names.
///
/// # Safety
/// As for [`walk`], in a collection.
pub unsafe fn scan_roots(exit: usize, roots: &mut RootVisitor) -> usize {
    let each = |frame: Frame| {
        for offset in frame.code.sites.roots(frame.site) {
            // SAFETY: the slot holds a live reference, and its thread is stopped.
            unsafe { roots.visit(frame.pointer.wrapping_add_signed(offset) as *mut u32) };
        }
        frame.code.assumptions.domains.iter().for_each(|&domain| roots.keep_domain(domain));
    };
    // SAFETY: the caller's promise.
    unsafe { walk_all(exit, each) }
}

/// Finds the newest frame that cares about the pending exception, or else the end of the activation.
pub fn unwind(thread: &JavaThread) -> Exit {
    let mut record = thread.compiled_exit.get();
    // SAFETY: the thread is in a stub, and each frame's pointer is a record in turn.
    while let Some(frame) = unsafe { Frame::above(record) } {
        match frame.site.kind {
            SiteKind::Call { on_throw: OnThrow::Unwind, .. } => record = frame.pointer,
            SiteKind::Call { on_throw: OnThrow::Resume, .. } => break,
            _ => return Exit::deoptimize(record),
        }
    }
    Exit::through(record, 0)
}
