//! `jdk.internal.perf.Perf`: the library's own counters, and its view of any JVM's table.

use std::fs::{self, File};
use std::path::PathBuf;

use memmap2::{MmapOptions, MmapRaw};
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use tenure_formats::perfdata::{FOLDER_PREFIX, Units, Variability};

use super::table::{self, Place};
use crate::jni::new_direct_buffer;
use crate::natives::{Native, nothing};
use crate::object::Handle;
use crate::serviceability::listener::TEMP_FOLDER;
use crate::{JResult, JavaThread, jdk, native, throw, vm};

const PERF: &str = "jdk/internal/perf/Perf";

#[rustfmt::skip]
pub const NATIVES: &[Native] = &[
    native!(PERF, "registerNatives", "()V", nothing),
    native!(PERF, "createLong", "(Ljava/lang/String;IIJ)Ljava/nio/ByteBuffer;", new_number),
    native!(PERF, "createByteArray", "(Ljava/lang/String;II[BI)Ljava/nio/ByteBuffer;", new_text),
    native!(PERF, "attach", "(Ljava/lang/String;II)Ljava/nio/ByteBuffer;", attach),
    native!(PERF, "attach0", "(I)Ljava/nio/ByteBuffer;", |thread: &mut JavaThread, this: Handle, pid: i32| attach(thread, this, None, pid)),
    native!(PERF, "detach", "(Ljava/nio/ByteBuffer;)V", detach),
    native!(PERF, "highResCounter", "()J", |_: &mut JavaThread| Ok(vm().started.elapsed().as_nanos() as i64)),
    native!(PERF, "highResFrequency", "()J", |_: &mut JavaThread| Ok(1_000_000_000_i64)),
];

/// Other JVMs' tables.
static MAPPED: Mutex<Vec<MmapRaw>> = Mutex::new(Vec::new());

fn new_place(
    thread: &mut JavaThread,
    name: Handle,
    variability: i32,
    units: i32,
    text_size: Option<usize>,
) -> JResult<Place> {
    let (Some(variability), Some(units)) = (Variability::from_code(variability), Units::from_code(units))
    else {
        throw!(thread, IllegalArgumentException, "there is no variability {variability}, or no unit {units}");
    };
    Ok(Place::new(&name.get(thread).string_text(), units, variability, text_size))
}

fn new_number(
    thread: &mut JavaThread,
    _this: Handle,
    name: Handle,
    variability: i32,
    units: i32,
    value: i64,
) -> JResult<Handle> {
    let place = new_place(thread, name, variability, units, None)?;
    place.set(&value.to_ne_bytes());
    new_direct_buffer(thread, place.address(), size_of_val(&value) as i64)
}

fn new_text(
    thread: &mut JavaThread,
    _this: Handle,
    name: Handle,
    variability: i32,
    units: i32,
    value: Handle,
    room: i32,
) -> JResult<Handle> {
    let room = room.max(0) as usize;
    let place = new_place(thread, name, variability, units, Some(room + 1))?;
    let bytes = value.get(thread).elements::<u8>();
    place.set(&bytes[..bytes.len().min(room)]);
    new_direct_buffer(thread, place.address(), room as i64 + 1)
}

/// The process id finds the file whoever its user is. It is mapped for reading only.
fn attach(thread: &mut JavaThread, _this: Handle, _user: Option<Handle>, pid: i32) -> JResult<Handle> {
    if pid == 0 || pid as u32 == std::process::id() {
        thread.blocking(super::publish);
        return new_direct_buffer(thread, table::address(), table::SIZE as i64);
    }
    let Some(mapping) = thread.blocking(|| map_table_of(pid)) else {
        throw!(thread, IllegalArgumentException, "no JVM with the id {pid} shares counters");
    };
    let (address, length) = (mapping.as_ptr() as i64, mapping.len() as i64);
    MAPPED.lock().push(mapping);
    new_direct_buffer(thread, address, length)
}

fn map_table_of(pid: i32) -> Option<MmapRaw> {
    let folders = fs::read_dir(TEMP_FOLDER).ok()?.flatten().filter(|entry| {
        entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
    });
    let open = |path: PathBuf| {
        rustix::fs::open(path, OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
    };
    let files = folders.filter_map(|folder| open(folder.path().join(pid.to_string())).ok().map(File::from));
    // A killed JVM of another user may have had the same id.
    let newest = files.max_by_key(|file| file.metadata().and_then(|file| file.modified()).ok())?;
    rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid.max(0))?).ok()?;
    MmapOptions::new().map_raw_read_only(&newest).ok()
}

fn detach(thread: &mut JavaThread, _this: Handle, buffer: Handle) -> JResult<()> {
    let address = jdk::BUFFER_ADDRESS.get(buffer.get(thread));
    MAPPED.lock().retain(|mapping| mapping.as_ptr() as i64 != address);
    Ok(())
}
