//! A frame of the Java stack: a header, followed by its registers.

use tenure_heap::raw::RawRef;

use crate::class::Method;
use crate::code::MethodCode;
use crate::code::cell::Cell;
use crate::metaspace::Meta;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Role {
    Interpreted,
    /// A native method. Its registers hold the arguments, but are not roots.
    Native,
    /// Stands for a run of compiled frames on the machine's stack.
    Compiled,
    /// Where Rust called the interpreter. Its register receives the result.
    Entry,
}

#[repr(C)]
pub struct Frame {
    /// The instruction in progress. The running frame saves it before anything may look.
    pub ip: *const Cell,
    pub caller: *mut Frame,
    pub method: Meta<Method>,
    /// What a synchronized method holds, or is waiting for.
    pub lock: RawRef,
    /// In bytes, with the header.
    pub size: u32,
    pub role: Role,
}

impl Frame {
    pub const fn size_for(registers: usize) -> u32 {
        (size_of::<Self>() + registers * size_of::<u64>()) as u32
    }

    pub fn register_count(&self) -> usize {
        (self.size - Self::size_for(0)) as usize / size_of::<u64>()
    }

    /// Only for an interpreted frame.
    #[inline(always)]
    pub fn code(&self) -> &'static MethodCode {
        self.method.state.code().expect("an interpreted method has code")
    }
}

/// A frame that is on its thread's stack, or about to be.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct FramePointer(pub *mut Frame);

impl FramePointer {
    /// # Safety
    /// The header has been written, and no other reference to it is in use.
    #[inline(always)]
    pub unsafe fn header<'a>(self) -> &'a mut Frame {
        // SAFETY: the caller's promise.
        unsafe { &mut *self.0 }
    }

    #[inline(always)]
    pub fn register(self, index: impl Into<usize>) -> *mut u64 {
        self.0.wrapping_add(1).cast::<u64>().wrapping_add(index.into())
    }

    /// # Safety
    /// The frame has that many registers, and nothing writes them while the slice is in use.
    #[inline(always)]
    pub unsafe fn registers<'a>(self, count: usize) -> &'a [u64] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.register(0usize), count) }
    }

    /// Where a callee's frame goes.
    ///
    /// # Safety
    /// The header has been written.
    #[inline(always)]
    pub unsafe fn next(self) -> Self {
        // SAFETY: the caller's promise; the stack has room beyond its limit.
        unsafe { Self(self.0.byte_add((*self.0).size as usize)) }
    }
}
