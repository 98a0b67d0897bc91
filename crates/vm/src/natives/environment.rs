//! What the VM tells the class library about itself: properties, arguments, counters and features.

use super::{Native, nothing, string_array};
use crate::jni::new_direct_buffer;
use crate::object::{Handle, new_object_array, new_string};
use crate::thread::java_threads;
use crate::{JResult, JavaThread, args, jdk, jvm_export, native, throw, vm};

const CDS: &str = "jdk/internal/misc/CDS";
const PERF: &str = "jdk/internal/perf/Perf";
const VECTORS: &str = "jdk/internal/vm/vector/VectorSupport";

#[rustfmt::skip]
pub(super) const NATIVES: &[Native] = &[
    native!("jdk/internal/util/SystemProps$Raw", "vmProperties", "()[Ljava/lang/String;", properties),
    native!("java/util/concurrent/atomic/AtomicLong", "VMSupportsCS8", "()Z", answer::<true>),

    // The library asks these only about lambda classes, which the start-up image does not hold.
    native!(CDS, "isSharingEnabled0", "()Z", answer::<false>),
    native!(CDS, "isDumpingArchive0", "()Z", answer::<false>),
    native!(CDS, "isDumpingClassList0", "()Z", answer::<false>),
    native!(CDS, "getRandomSeedForDumping", "()J", |_: &mut JavaThread| Ok(0_i64)),
    native!(CDS, "initializeFromArchive", "(Ljava/lang/Class;)V", crate::image::restore_statics),
    native!(CDS, "logLambdaFormInvoker", "(Ljava/lang/String;)V", nothing),
    native!(CDS, "defineArchivedModules", "(Ljava/lang/ClassLoader;Ljava/lang/ClassLoader;)V", crate::image::define_modules),
    native!(CDS, "dumpClassList", "(Ljava/lang/String;)V", no_archive),
    native!(CDS, "dumpDynamicArchive", "(Ljava/lang/String;)V", no_archive),

    native!(PERF, "registerNatives", "()V", nothing),
    native!(PERF, "createLong", "(Ljava/lang/String;IIJ)Ljava/nio/ByteBuffer;", new_counter),
    native!(PERF, "createByteArray", "(Ljava/lang/String;II[BI)Ljava/nio/ByteBuffer;", new_text_counter),
    native!(PERF, "highResCounter", "()J", |_: &mut JavaThread| Ok(vm().started.elapsed().as_nanos() as i64)),
    native!(PERF, "highResFrequency", "()J", |_: &mut JavaThread| Ok(1_000_000_000_i64)),

    // The compiler has no vector instructions, so the library keeps to its plain Java.
    native!(VECTORS, "registerNatives", "()I", |_: &mut JavaThread| Ok(0_i32)),
    native!(VECTORS, "getMaxLaneCount", "(Ljava/lang/Class;)I", |_: &mut JavaThread| Ok(-1_i32)),
];

jvm_export! {
    JVM_GetVmArguments => |thread: &mut JavaThread| string_array(thread, &vm().launch.vm_arguments),
    JVM_GetTemporaryDirectory => |thread: &mut JavaThread| new_string(thread, "/tmp"),
    JVM_InitAgentProperties => agent_properties,
    JVM_GetAllThreads => all_threads,
}

fn answer<const ANSWER: bool>(_: &mut JavaThread) -> JResult<bool> {
    Ok(ANSWER)
}

fn no_archive(thread: &mut JavaThread) -> JResult<()> {
    throw!(thread, UnsupportedOperationException, "Tenure archives no application classes")
}

/// Keys and values in turn.
fn properties(thread: &mut JavaThread) -> JResult<Handle> {
    let texts = vm().launch.properties.iter().flat_map(|(key, value)| [key, value]);
    string_array(thread, texts.collect::<Vec<_>>())
}

fn agent_properties(thread: &mut JavaThread, properties: Handle) -> JResult<Handle> {
    let launch = &vm().launch;
    let command = launch.property("sun.java.command").unwrap_or_default();
    for (key, value) in [
        ("sun.java.command", command),
        ("sun.jvm.flags", ""),
        ("sun.jvm.args", &launch.vm_arguments.join(" ")),
    ] {
        let (key, value) = (new_string(thread, key)?, new_string(thread, value)?);
        jdk::PROPERTIES_SET.call(thread, args![properties, key, value])?;
    }
    Ok(properties)
}

fn all_threads(thread: &mut JavaThread) -> JResult<Handle> {
    let (class, threads) = (jdk::THREAD.load(thread)?, java_threads(thread));
    new_object_array(thread, class, threads, |_, object| Ok(object))
}

/// A counter lasts as long as the process.
fn counter_buffer(thread: &mut JavaThread, bytes: Vec<u8>) -> JResult<Handle> {
    let memory = bytes.leak();
    new_direct_buffer(thread, memory.as_mut_ptr() as i64, memory.len() as i64)
}

fn new_counter(
    thread: &mut JavaThread,
    _this: Handle,
    _name: Handle,
    _variability: i32,
    _units: i32,
    value: i64,
) -> JResult<Handle> {
    counter_buffer(thread, value.to_ne_bytes().into())
}

fn new_text_counter(
    thread: &mut JavaThread,
    _this: Handle,
    _name: Handle,
    _variability: i32,
    _units: i32,
    value: Handle,
    room: i32,
) -> JResult<Handle> {
    let mut bytes = value.get(thread).elements::<u8>().to_vec();
    bytes.resize(room.max(0) as usize, 0);
    bytes.push(0);
    counter_buffer(thread, bytes)
}
