//! Functions that compiled code calls through the runtime stub. They may collect, block and throw.

use smallvec::SmallVec;
use tenure_vm::class::{self, Class};
use tenure_vm::metaspace::Meta;
use tenure_vm::object::{self, Handle};
use tenure_vm::{JResult, JavaThread, sync};

use super::{Exit, Passed, frames};
use crate::backend::REGISTER_ARGUMENTS;
use crate::ir::Reason;

#[inline(never)]
fn make(thread: &mut JavaThread, work: impl FnOnce(&mut JavaThread) -> JResult<Handle>) -> Exit {
    let made = thread.scope(|thread| work(thread).map(|made| u64::from(made.get(thread).bits())));
    Exit::of(thread, made)
}

#[inline(never)]
fn run(thread: &mut JavaThread, work: impl FnOnce(&mut JavaThread) -> JResult<()>) -> Exit {
    let result = thread.scope(work);
    Exit::of(thread, result.map(|()| 0))
}

pub extern "C" fn new_instance(thread: &mut JavaThread, class: Meta<Class>) -> Exit {
    make(thread, |thread| object::new_instance(thread, class))
}

pub extern "C" fn new_array(thread: &mut JavaThread, class: Meta<Class>, length: i32) -> Exit {
    if let (Some(shape), Ok(length)) = (class.shape(), u32::try_from(length))
        // SAFETY: the shape of an array class that the caller's code keeps loaded.
        && let Some(array) = unsafe { thread.mutator_ref().try_allocate(shape, length) }
    {
        return Exit::of(thread, Ok(array.0.into()));
    }
    make(thread, move |thread| object::new_array(thread, class, length))
}

/// Gives null unless the array class exists.
pub extern "C" fn new_array_of(thread: &mut JavaThread, component: Meta<Class>, length: i32) -> Exit {
    match component.array_if_created() {
        Some(class) => new_array(thread, class, length),
        None => Exit::of(thread, Ok(0)),
    }
}

pub extern "C" fn new_multi_array(
    thread: &mut JavaThread,
    class: Meta<Class>,
    count: u32,
    a: i32,
    b: i32,
    c: i32,
) -> Exit {
    let more = thread.compiled_args[REGISTER_ARGUMENTS..].iter().map(|word| word.get() as i32);
    let lengths: SmallVec<[i32; 4]> = [a, b, c].into_iter().chain(more).take(count as usize).collect();
    make(thread, |thread| object::new_multi_array(thread, class, &lengths))
}

pub extern "C" fn clone(thread: &mut JavaThread, original: Passed) -> Exit {
    if let Some(copy) = object::try_clone(thread, original.get()).map(|copy| copy.bits()) {
        return Exit::of(thread, Ok(copy.into()));
    }
    make(thread, |thread| {
        let original = original.get().root(thread);
        object::clone_object(thread, original)
    })
}

pub extern "C" fn initialize(thread: &mut JavaThread, class: Meta<Class>) -> Exit {
    if class.is_initialized() {
        // SAFETY: the stub has just made this record.
        unsafe { frames::Frame::above(thread.compiled_exit.get()) }
            .inspect(|frame| crate::jit().note_trap(frame, Reason::Unseen));
    }
    run(thread, |thread| class::ensure_initialized(thread, class))
}

pub extern "C" fn lock(thread: &mut JavaThread, object: Passed) -> Exit {
    if thread.locks.try_enter(object.get()) {
        return Exit::of(thread, Ok(0));
    }
    run(thread, move |thread| {
        let object = object.get().root(thread);
        sync::enter(thread, object);
        Ok(())
    })
}

pub extern "C" fn throw(thread: &mut JavaThread, exception: Passed) -> Exit {
    thread.exception.set(exception.0);
    frames::unwind(thread)
}
