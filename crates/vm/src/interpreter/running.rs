//! The top frame, as the interpreter's slow paths see it.

use tenure_classfile::register_code::Pc;

use crate::JavaThread;
use crate::class::Class;
use crate::code::MethodCode;
use crate::code::cell::{Cell, Site};
use crate::metaspace::Meta;
use crate::object::Obj;
use crate::stack::{Frame, FramePointer};

/// A thread whose top frame has saved its position. Register numbers must come from that frame's code.
pub(super) struct Running<'t> {
    pub thread: &'t mut JavaThread,
}

impl<'t> Running<'t> {
    /// # Safety
    /// The top frame is an interpreted one or an entry, and its `ip` is current.
    #[inline(always)]
    pub unsafe fn new(thread: &'t mut JavaThread) -> Self {
        Self { thread }
    }

    #[inline]
    pub fn top(&self) -> FramePointer {
        self.thread.stack.top()
    }

    #[inline]
    pub fn frame(&self) -> &Frame {
        // SAFETY: the top frame is complete, and the collector cannot write it while the thread is borrowed.
        unsafe { self.top().header() }
    }

    #[inline]
    pub fn frame_mut(&mut self) -> &mut Frame {
        // SAFETY: as in `frame`.
        unsafe { self.top().header() }
    }

    pub fn class(&self) -> Meta<Class> {
        self.frame().method.class
    }

    pub fn code(&self) -> &'static MethodCode {
        self.frame().code()
    }

    /// `None` on entry.
    pub fn pc(&self) -> Option<Pc> {
        self.code().pc_of(self.frame().ip)
    }

    #[inline]
    pub fn cell(&self) -> &'static Cell {
        // SAFETY: `ip` is at a cell of a method that is running, and so stays loaded.
        unsafe { &*self.frame().ip }
    }

    pub fn site(&self) -> &'static Site {
        assert!(self.cell().op().has_site());
        // SAFETY: just checked.
        unsafe { &*self.frame().ip.add(1) }.as_site()
    }

    /// Moves past an instruction of that many cells.
    #[inline]
    pub fn advance(&mut self, cells: usize) {
        self.frame_mut().ip = self.frame().ip.wrapping_add(cells);
    }

    #[inline]
    pub fn get(&self, register: u16) -> u64 {
        // SAFETY: the frame has every register that its code names.
        unsafe { self.top().register(register).read() }
    }

    #[inline]
    pub fn set(&mut self, register: u16, value: u64) {
        // SAFETY: as in `get`.
        unsafe { self.top().register(register).write(value) }
    }

    #[inline]
    pub fn object(&self, register: u16) -> Option<Obj<'_>> {
        // SAFETY: the instruction reads a reference there, so it is in the frame's reference map.
        unsafe { Obj::from_bits(self.get(register) as u32) }
    }

    /// What a synchronized method has locked.
    pub fn lock(&self) -> Option<Obj<'_>> {
        // SAFETY: a root.
        unsafe { Obj::from_bits(self.frame().lock.0) }
    }

    /// Puts a complete frame on top. Its caller must be the present top.
    #[inline]
    pub fn push(&mut self, frame: Frame) {
        // SAFETY: callers check for room, and have filled the registers that are roots at `frame.ip`.
        unsafe {
            let next = self.top().next();
            next.0.write(frame);
            self.thread.stack.set_top(next);
        }
    }

    #[inline]
    pub fn pop(&mut self) {
        // SAFETY: the caller's frame is as it left it. An entry frame is never popped here.
        unsafe { self.thread.stack.set_top(FramePointer(self.frame().caller)) }
    }

    /// Completes the call at which the top frame stands.
    #[inline]
    pub fn receive(&mut self, result: u64) {
        self.set(self.cell().a, result);
        self.advance(2);
    }
}
