//! What the VM tells the class library about itself: properties, arguments, counters and features.

use super::{Native, nothing, string_array};
use crate::object::{Handle, new_string};
use crate::{JResult, JavaThread, args, jdk, jvm_export, native, throw, vm};

const CDS: &str = "jdk/internal/misc/CDS";
const VECTORS: &str = "jdk/internal/vm/vector/VectorSupport";

#[rustfmt::skip]
pub(super) const NATIVES: &[Native] = &[
    native!("jdk/internal/util/SystemProps$Raw", "vmProperties", "()[Ljava/lang/String;", properties),
    native!("java/util/concurrent/atomic/AtomicLong", "VMSupportsCS8", "()Z", answer::<true>),

    native!("jdk/internal/misc/PreviewFeatures", "isPreviewEnabled", "()Z", |_: &mut JavaThread| Ok(vm().launch.enable_preview)),
    native!("java/lang/ref/Finalizer", "isFinalizationEnabled", "()Z", answer::<true>),
    // Only Flight Recorder would listen.
    native!("java/lang/ref/Finalizer", "reportComplete", "(Ljava/lang/Object;)V", nothing),
    native!("jdk/internal/vm/ContinuationSupport", "isSupported0", "()Z", answer::<false>),
    native!("jdk/internal/vm/ForeignLinkerSupport", "isSupported0", "()Z", answer::<false>),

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

    // The compiler has no vector instructions, so the library keeps to its plain Java.
    native!(VECTORS, "registerNatives", "()I", |_: &mut JavaThread| Ok(0_i32)),
    native!(VECTORS, "getMaxLaneCount", "(Ljava/lang/Class;)I", |_: &mut JavaThread| Ok(-1_i32)),
];

jvm_export! {
    JVM_GetVmArguments => |thread: &mut JavaThread| string_array(thread, &vm().launch.vm_arguments),
    JVM_GetTemporaryDirectory => |thread: &mut JavaThread| new_string(thread, "/tmp"),
    JVM_InitAgentProperties => agent_properties,
    JVM_GetAllThreads => super::thread::all_threads,
}

fn answer<const ANSWER: bool>(_: &mut JavaThread) -> JResult<bool> {
    Ok(ANSWER)
}

fn no_archive(thread: &mut JavaThread) -> JResult<()> {
    throw!(thread, UnsupportedOperationException, "Tenure archives no application classes")
}

/// Keys and values in turn.
fn properties(thread: &mut JavaThread) -> JResult<Handle> {
    let appended = Some(("jdk.boot.class.path.append".to_owned(), vm().boot_path.appended()));
    let pairs = vm().launch.properties.iter().chain(appended.iter().filter(|(_, path)| !path.is_empty()));
    let texts = pairs.flat_map(|(key, value)| [key, value]);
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
