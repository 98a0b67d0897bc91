//! From a command line to a running program, and to its end.

mod library;
mod program;

use std::time::Instant;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tenure_heap::raw::Heap;
use tenure_options::{Flags, Launch};

pub(crate) use program::explain_halt;

use crate::compiler::{self, Compiler};
use crate::loader::BootPath;
use crate::thread::{self, Attached, Runtime};
use crate::vm::{Vm, fatal};
use crate::{class, code, diagnostics, jni, logging, metaspace, natives, serviceability, vm};

/// Makes the compiler, on the main thread, before any class is loaded.
pub type CompilerFactory = fn(&Flags) -> Option<Box<dyn Compiler>>;

/// Address space for class metadata, where no option asks for more.
const METASPACE_RESERVATION: usize = 1 << 30;

/// Runs the program and ends the process with its status.
pub fn run(launch: Launch, make_compiler: CompilerFactory) -> ! {
    diagnostics::crash::install_panic_hook();
    with_booted_vm(launch, make_compiler, |thread| program::run(thread));
    unreachable!("the main thread ends the process")
}

/// Starts the process's VM, and runs `work` on its main thread.
pub fn with_booted_vm<R: Send + 'static>(
    launch: Launch,
    make_compiler: CompilerFactory,
    work: impl FnOnce(Attached) -> R + Send + 'static,
) -> R {
    create_vm(launch);
    // On a new thread, so that `-Xss` holds for it too.
    let main = thread::spawn_os_thread("main", vm().launch.stack_size(), move || {
        let mut thread = Attached::attach();
        if let Some(compiler) = make_compiler(&vm().launch.flags) {
            compiler::install(compiler);
        }
        library::initialize(&mut thread);
        work(thread)
    });
    let main = main.unwrap_or_else(|error| fatal(format_args!("cannot start the main thread: {error}")));
    serviceability::keep_watch(|| main.is_finished());
    main.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn create_vm(launch: Launch) {
    let started = Instant::now();
    let flags = &launch.flags;
    if flags.max_fd_limit {
        raise_descriptor_limit();
    }
    if launch.address_space_limit.is_some() {
        // glibc would give each thread an arena of 64 MiB of addresses, until none were left for stacks.
        // SAFETY: it only sets a parameter of the allocator.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
    let boot_path = BootPath::open(&launch).unwrap_or_else(|error| {
        fatal(format_args!("cannot read {}: {error}", launch.jdk.modules_image().display()))
    });
    let heap = Heap::new(flags.heap_config(), std::sync::Arc::new(Runtime))
        .unwrap_or_else(|error| fatal(format_args!("{error}")));
    let asked = Some(flags.max_metaspace_size).filter(|&limit| limit != usize::MAX).unwrap_or(0);
    let wanted = METASPACE_RESERVATION
        .max(asked)
        .min(launch.address_space_limit.map_or(usize::MAX, |limit| limit / 16));
    if let Err(error) = metaspace::reserve(wanted).and_then(|()| class::reserve_shape_table()) {
        fatal(format_args!("cannot reserve address space for class metadata: {error}; raise ulimit -v"));
    }
    code::tiering::configure(flags);
    Vm::install(launch, heap, boot_path, started);
    logging::open(&vm().launch.log).unwrap_or_else(|error| fatal(format_args!("{error}")));
    logging::log_start();
    crate::image::open(&vm().launch);
    diagnostics::check_dump_folder();
    diagnostics::crash::install_signal_handlers();
    natives::install_signal_handlers();
    if !vm().launch.flags.reduce_signal_usage {
        natives::signals::handle(libc::SIGQUIT, serviceability::on_quit_signal);
    }
    if let Err(error) = jni::load_base_library().and_then(|()| jni::agents::load()) {
        fatal(format_args!("{error}"));
    }
}

/// If this fails, the limit stays as it was.
fn raise_descriptor_limit() {
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}
