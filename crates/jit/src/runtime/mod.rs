//! What compiled code calls, and how its frames are entered, read and left.

pub mod base64;
pub mod big_integer;
mod deopt;
pub mod digests;
pub mod dispatch;
pub mod frames;
pub mod helpers;
pub mod leaves;
pub mod signals;
pub mod stubs;
pub mod transitions;
pub mod vectors;

use tenure_vm::metaspace::Meta;
use tenure_vm::object::Obj;
use tenure_vm::{JResult, JavaThread};

/// What a runtime function tells its stub.
#[repr(C)]
pub struct Exit {
    value: u64,
    /// Zero to resume a site or repeat a call. Otherwise the frame record to return through, which drops all
    /// newer frames; with [`Exit::DEOPTIMIZE`], the frame above the record is deoptimised instead of resumed.
    record: usize,
}

impl Exit {
    const DEOPTIMIZE: usize = 1;

    fn proceed(value: u64) -> Self {
        Self { value, record: 0 }
    }

    fn through(record: usize, value: u64) -> Self {
        Self { value, record }
    }

    fn deoptimize(record: usize) -> Self {
        Self { value: 0, record: record | Self::DEOPTIMIZE }
    }

    /// Returns to the caller of the stub, or unwinds.
    #[inline]
    fn of(thread: &JavaThread, result: JResult<u64>) -> Self {
        result
            .map_or_else(|_| frames::unwind(thread), |value| Self::through(thread.compiled_exit.get(), value))
    }
}

/// A non-null reference that compiled code passed. It is valid until the next safepoint.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Passed(u32);

impl Passed {
    #[inline]
    fn get<'t>(self) -> Obj<'t> {
        // SAFETY: only compiled code makes one, from a live reference that it has checked against null.
        unsafe { Obj::from_bits(self.0).unwrap_unchecked() }
    }
}

/// # Safety
/// `bits` come from a frame's state.
unsafe fn metadata<T>(bits: u32) -> Meta<T> {
    // SAFETY: a frame keeps what its code names loaded.
    unsafe { Meta::from_bits_unchecked(bits) }
}
