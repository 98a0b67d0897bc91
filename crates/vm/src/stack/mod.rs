//! A thread's Java stack: interpreted frames, and markers for native methods and compiled code.
//!
//! It is a mapping of its own that grows upwards, so one interpreted method calls another
//! without using the machine's stack.

mod frame;
mod walk;

use std::cell::{Cell, OnceCell};

use memmap2::{MmapOptions, MmapRaw};

use crate::class::MethodTraits;
use crate::{JResult, JavaThread};
pub(crate) use frame::{Frame, FramePointer, Role};
pub use walk::{StackFrame, any_within, find, frames, is_running, scan_roots, walk};

/// Beyond the limit: for arguments on their way to a callee, deoptimised frames and reserved sections.
const OVERDRAFT: usize = 256 << 10;

/// What a reserved section may take beyond the limit of either stack.
const RESERVED_BYTES: usize = 32 << 10;
/// How many frames up a reserved section is looked for.
const RESERVED_DEPTH: usize = 32;

/// Throws `StackOverflowError` for a stack that is `excess` bytes past its limit, unless a method marked
/// `@ReservedStackAccess` is running: the library's locks would be left half updated. Initialising a class
/// gets the same reserve, since a class that fails once is unusable for good.
#[cold]
pub(crate) fn overdraw(thread: &mut JavaThread, excess: usize) -> JResult<()> {
    let is_reserved =
        any_within(thread, RESERVED_DEPTH, |method| method.has(MethodTraits::RESERVED_STACK_ACCESS));
    let has_reserve = is_reserved || thread.initializing > 0;
    if has_reserve && excess <= RESERVED_BYTES { Ok(()) } else { Err(thread.throw_stack_overflow()) }
}

pub struct JavaStack {
    /// The innermost frame, or null. The interpreter updates it only before something may look.
    top: Cell<*mut Frame>,
    /// No frame may end past this. Zero until the stack is mapped.
    limit: Cell<usize>,
    size: usize,
    memory: OnceCell<MmapRaw>,
}

impl JavaStack {
    /// Maps nothing until the thread runs Java code.
    pub fn new(size: usize) -> Self {
        Self { top: Cell::new(std::ptr::null_mut()), limit: Cell::new(0), size, memory: OnceCell::new() }
    }

    /// `None` until it is mapped.
    pub fn addresses(&self) -> Option<std::ops::Range<usize>> {
        self.memory.get().map(|memory| memory.as_ptr().addr()..memory.as_ptr().addr() + memory.len())
    }

    /// Whether no Java method is running.
    pub fn is_empty(&self) -> bool {
        self.top.get().is_null()
    }

    #[inline(always)]
    pub(crate) fn top(&self) -> FramePointer {
        FramePointer(self.top.get())
    }

    /// # Safety
    /// `frame` and its callers have complete headers, and fit their reference maps.
    #[inline(always)]
    pub(crate) unsafe fn set_top(&self, frame: FramePointer) {
        self.top.set(frame.0);
    }

    #[inline(always)]
    pub(crate) fn has_room(&self, frame: FramePointer, size: u32) -> bool {
        frame.0.addr() + size as usize <= self.limit.get()
    }

    /// By how many bytes such a frame would pass the limit.
    #[inline]
    pub(crate) fn excess(&self, frame: FramePointer, size: u32) -> usize {
        (frame.0.addr() + size as usize).saturating_sub(self.limit.get())
    }

    /// Like [`has_room`](Self::has_room), for frames that already exist in compiled form.
    pub(crate) fn can_overdraw(&self, frame: FramePointer, size: u32) -> bool {
        self.excess(frame, size) <= OVERDRAFT - 2 * Frame::size_for(u8::MAX.into()) as usize
    }

    /// Where the next frame goes; `None` if the OS has no memory for the stack.
    #[inline]
    pub(crate) fn next(&self) -> Option<FramePointer> {
        // SAFETY: the top frame is complete.
        if self.is_empty() { self.bottom() } else { Some(unsafe { self.top().next() }) }
    }

    #[cold]
    fn bottom(&self) -> Option<FramePointer> {
        if self.memory.get().is_none() {
            let memory = MmapOptions::new().len(self.size + OVERDRAFT).no_reserve_swap().map_anon().ok()?;
            self.limit.set(memory.as_ptr().addr() + self.size);
            self.memory.get_or_init(|| memory.into());
        }
        self.memory.get().map(|memory| FramePointer(memory.as_mut_ptr().cast()))
    }
}
