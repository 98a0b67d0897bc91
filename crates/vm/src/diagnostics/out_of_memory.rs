//! What the options ask for at the first `OutOfMemoryError`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use tenure_options::Flags;

use super::{crash, dump_file, dump_heap};
use crate::logging::{expand_file_name, print, warn};
use crate::{JavaThread, management, vm};

static HAS_HAPPENED: AtomicBool = AtomicBool::new(false);

/// Called before the VM throws an `OutOfMemoryError` with this message. May stop the world.
#[cold]
pub fn out_of_memory(thread: &mut JavaThread, message: &str) {
    if HAS_HAPPENED.swap(true, Ordering::Relaxed) {
        return;
    }
    let flags = management::current_flags();
    let error = format!("java.lang.OutOfMemoryError: {message}");
    if flags.heap_dump_on_out_of_memory_error {
        print(&format!("{error}\n"));
        dump(thread, &dump_path(&flags));
    }
    if !flags.on_out_of_memory_error.is_empty() {
        let command = flags.on_out_of_memory_error.replace("%p", &std::process::id().to_string());
        print(&format!("#\n# {error}\n#   Executing /bin/sh -c \"{command}\"...\n"));
        if let Err(failure) = thread.blocking(|| Command::new("/bin/sh").args(["-c", &command]).status()) {
            warn(format_args!("cannot run the OnOutOfMemoryError command: {failure}"));
        }
    }
    if flags.crash_on_out_of_memory_error {
        print(&format!("Aborting due to {error}\n"));
        crash::report_and_abort(format_args!("{error}, under -XX:+CrashOnOutOfMemoryError"));
    }
    if flags.exit_on_out_of_memory_error {
        print(&format!("Terminating due to {error}\n"));
        crate::vm::exit(3);
    }
}

fn dump_path(flags: &Flags) -> PathBuf {
    let path = PathBuf::from(expand_file_name(&flags.heap_dump_path));
    let is_folder = flags.heap_dump_path.is_empty() || flags.heap_dump_path.ends_with('/') || path.is_dir();
    if is_folder { path.join(expand_file_name("java_pid%p.hprof")) } else { path }
}

fn dump(thread: &mut JavaThread, wanted: &Path) {
    let start = Instant::now();
    let written = dump_file::free_name(wanted).and_then(|path| {
        print(&format!("Dumping heap to {} ...\n", path.display()));
        dump_heap(thread, &path, false)
    });
    print(&match written {
        Ok(bytes) => {
            format!("Heap dump file created [{bytes} bytes in {:.3} secs]\n", start.elapsed().as_secs_f64())
        }
        Err(why) => format!("Unable to create {}: {why}\n", wanted.display()),
    });
}

/// Warns at start, while it can still be mended, if a dump would have nowhere to go.
pub fn check_dump_folder() {
    let flags = &vm().launch.flags;
    if flags.heap_dump_on_out_of_memory_error
        && let Some(folder) = dump_path(flags).parent().filter(|folder| !Path::new(".").join(folder).is_dir())
    {
        warn(format_args!("no heap dump can be written: the folder {} does not exist", folder.display()));
    }
}
