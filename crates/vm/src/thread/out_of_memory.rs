//! `OutOfMemoryError`, which must be thrown when nothing more can be allocated.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tenure_heap::AllocError;

use super::backtrace;
use crate::diagnostics::{Area, explain_shortage};
use crate::object::{Global, Handle, new_instance, new_string};
use crate::vm::fatal;
use crate::{JResult, JavaThread, Thrown, heap, jdk, vm};

/// Errors with room for a stack trace. Once they are used up, threads share one without.
const SPARES: usize = 16;
/// With this much of the heap free, making an error will not set off another full collection.
const AMPLE: usize = 256 << 10;

/// Never held across a safepoint.
static SPARE_ERRORS: Mutex<Vec<Global>> = Mutex::new(Vec::new());
static SHARED_ERRORS: OnceLock<[Global; 2]> = OnceLock::new();
static IS_REFILLING: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    Heap,
    GcOverhead,
    ArraySize,
    Metadata,
    Thread,
}

impl Shortage {
    pub fn message(self) -> &'static str {
        match self {
            Self::Heap => "Java heap space",
            Self::GcOverhead => "GC overhead limit exceeded",
            Self::ArraySize => "Requested array size exceeds VM limit",
            Self::Metadata => vm().launch.metadata_error_message(),
            Self::Thread => {
                "unable to create native thread: possibly out of memory or process/resource limits reached"
            }
        }
    }
}

/// Runs no constructor: that could need the very memory that is short.
fn new_error(thread: &mut JavaThread, shortage: Shortage) -> JResult<Handle> {
    let class = jdk::OUT_OF_MEMORY_ERROR.load(thread)?;
    let error = new_instance(thread, class)?;
    let message = new_string(thread, shortage.message())?;
    jdk::THROWABLE_MESSAGE.write(thread, error, message);
    Ok(error)
}

fn refill(thread: &mut JavaThread) -> JResult<()> {
    let missing = SPARES - SPARE_ERRORS.lock().len();
    for _ in 0..missing {
        let spare = thread.scope(|thread| {
            let error = new_error(thread, Shortage::Heap)?;
            jdk::THROWABLE_CAUSE.write(thread, error, error);
            backtrace::reserve_spare(thread, error).map(|()| Global::new(error.get(thread)))
        })?;
        SPARE_ERRORS.lock().push(spare);
    }
    Ok(())
}

/// Makes, at boot, the errors that cannot be made when they are needed.
pub(crate) fn prepare_errors(thread: &mut JavaThread) -> JResult<()> {
    jdk::STACK_OVERFLOW_ERROR.initialized(thread)?;
    jdk::OUT_OF_MEMORY_ERROR.initialized(thread)?;
    let mut shared = |shortage| new_error(thread, shortage).map(|error| Global::new(error.get(thread)));
    let errors = [shared(Shortage::Heap)?, shared(Shortage::GcOverhead)?];
    SHARED_ERRORS.get_or_init(|| errors);
    refill(thread)
}

fn heap_is_ample() -> bool {
    heap().max_capacity().saturating_sub(heap().usage().used()) >= AMPLE.max(heap().max_capacity() / 8)
}

impl JavaThread {
    #[cold]
    pub fn throw_allocation_failure(&mut self, error: AllocError) -> Thrown {
        self.throw_out_of_memory(match error {
            AllocError::HeapFull => Shortage::Heap,
            AllocError::OverheadLimit => Shortage::GcOverhead,
            AllocError::ArrayTooLong => Shortage::ArraySize,
            AllocError::TableFull => Shortage::Metadata,
        })
    }

    #[cold]
    pub fn throw_out_of_memory(&mut self, shortage: Shortage) -> Thrown {
        let Some(shared) = SHARED_ERRORS.get() else {
            let option = match shortage {
                Shortage::Metadata => "-XX:MaxMetaspaceSize",
                Shortage::Thread => "ulimit -v or ulimit -u",
                _ => "-Xmx",
            };
            fatal(format_args!("cannot start: out of memory ({}); raise {option}", shortage.message()))
        };
        self.exception.set(0);
        match shortage {
            Shortage::Heap | Shortage::GcOverhead => explain_shortage(self, Area::Heap),
            Shortage::Metadata => explain_shortage(self, Area::Metadata),
            Shortage::ArraySize | Shortage::Thread => {}
        }
        crate::diagnostics::out_of_memory(self, shortage.message());
        self.scope(|thread| {
            if !matches!(shortage, Shortage::Heap | Shortage::GcOverhead) {
                let error = new_error(thread, shortage)
                    .and_then(|error| backtrace::record(thread, error).map(|()| error));
                return error.map_or_else(
                    |thrown| thrown,
                    |error| {
                        jdk::THROWABLE_CAUSE.write(thread, error, error);
                        thread.throw_object(error)
                    },
                );
            }
            let shared = shared[usize::from(shortage == Shortage::GcOverhead)].local(thread);
            let spare = SPARE_ERRORS.lock().pop().map(|spare| spare.local(thread));
            if let Some(error) = spare {
                jdk::THROWABLE_MESSAGE.write(thread, error, jdk::THROWABLE_MESSAGE.read(thread, shared));
                backtrace::record_in_spare(thread, error.get(thread));
            }
            thread.refill_spare_errors();
            thread.throw_object(spare.unwrap_or(shared))
        })
    }

    /// Replaces the spare errors that were thrown, if the heap has room again.
    pub fn refill_spare_errors(&mut self) {
        let is_short = SPARE_ERRORS.lock().len() < SPARES;
        if is_short && heap_is_ample() && !IS_REFILLING.swap(true, Ordering::Acquire) {
            if refill(self).is_err() {
                self.exception.set(0);
            }
            IS_REFILLING.store(false, Ordering::Release);
        }
    }
}
