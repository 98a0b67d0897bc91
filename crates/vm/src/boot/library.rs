//! Brings up the class library, in the order that it depends on.

use crate::class::{MirrorFields, create_mirror, create_primitives};
use crate::loader::all_classes;
use crate::logging::print_error;
use crate::object::{Global, Value, new_string};
use crate::thread::{Attached, backtrace, prepare_errors, summarize};
use crate::vm::{Phase, ThreadGroups, exit};
use crate::{JResult, JavaThread, args, jdk, vm};

pub(super) fn initialize(thread: &mut Attached) {
    let mark = thread.handles.mark();
    if let Err(thrown) = run_phases(thread) {
        let error = thread.catch(thrown);
        let mut text = "Error occurred during initialization of VM\n".to_owned();
        let causes = std::iter::successors(Some(error.get(thread)), |&error| {
            jdk::THROWABLE_CAUSE.get(error).filter(|&cause| cause != error)
        });
        for (depth, error) in causes.take(8).enumerate() {
            let (prefix, frames) = (if depth == 0 { "" } else { "Caused by: " }, backtrace::positions(error));
            text += &format!("{prefix}{}\n{}", summarize(error), backtrace::lines(frames));
        }
        print_error(&text);
        exit(1);
    }
    // SAFETY: what outlives the boot is in root slots.
    unsafe { thread.handles.release(mark) };
}

fn run_phases(thread: &mut Attached) -> JResult<()> {
    load_first_classes(thread)?;
    jdk::STRING.initialized(thread)?;
    jdk::STRING_COMPACT.set(jdk::STRING_COMPACT.statics(thread), true);
    jdk::SYSTEM.initialized(thread)?;
    jdk::CLASS.initialized(thread)?;
    vm().enter_phase(Phase::Booting);
    start_main_thread(thread)?;
    jdk::MODULE.initialized(thread)?;
    set_unsafe_constants(thread)?;
    jdk::REFLECT_METHOD.initialized(thread)?;
    jdk::FINALIZER.initialized(thread)?;
    jdk::SYSTEM_INIT_PHASE_1.call(thread, &[])?;
    prepare_errors(thread)?;
    // Its first use may be to wrap a `StackOverflowError`, with no stack left to initialise it on.
    jdk::INVOCATION_TARGET.initialized(thread)?;
    if jdk::is_21() {
        // Its reflection works through method handles, once this says that they may be used.
        jdk::HANDLE_NATIVES.initialized(thread)?;
    }
    // It prints its own errors, on standard error and without a stack trace.
    if jdk::SYSTEM_INIT_PHASE_2.call(thread, args![true, false])?.primitive::<i32>() != 0 {
        exit(1);
    }
    vm().enter_phase(Phase::Running);
    jdk::SYSTEM_INIT_PHASE_3.call(thread, &[])?;
    crate::jni::agents::announce_start(thread)
}

/// A mirror is a `Class`, so those of its own supertypes have to wait for it.
fn load_first_classes(thread: &mut JavaThread) -> JResult<()> {
    jdk::CLASS.load(thread)?;
    MirrorFields::locate();
    for class in all_classes() {
        create_mirror(thread, class)?;
    }
    create_primitives(thread)
}

fn start_main_thread(thread: &mut Attached) -> JResult<()> {
    let system = jdk::GROUP_NEW_SYSTEM.construct(thread, &[])?;
    let name = new_string(thread, "main")?;
    let main = jdk::GROUP_NEW_CHILD.construct(thread, args![Value::NULL, system, name])?;
    vm().set_groups(ThreadGroups {
        system: Global::new(system.get(thread)),
        main: Global::new(main.get(thread)),
    });
    thread.adopt(Some("main"), Some(main), false)
}

fn set_unsafe_constants(thread: &mut JavaThread) -> JResult<()> {
    let statics = jdk::UNSAFE_CONSTANTS.initialized(thread)?.mirror(thread);
    jdk::UNSAFE_ADDRESS_SIZE.set(statics, size_of::<usize>() as i32);
    jdk::UNSAFE_PAGE_SIZE.set(statics, rustix::param::page_size() as i32);
    jdk::UNSAFE_UNALIGNED_ACCESS.set(statics, true);
    Ok(())
}
