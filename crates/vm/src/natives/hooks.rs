//! The few Java methods of the class library in whose place the VM runs a function of its own.

use super::Native;
use super::callers::run_privileged;
use crate::class::Class;
use crate::metaspace::Meta;
use crate::object::{Handle, Obj};
use crate::{JResult, JavaThread, args, jdk, native, throw};

pub(super) const HOOKS: &[Native] = &[
    native!(
        "java/security/AccessController",
        "executePrivileged",
        "(Ljava/security/PrivilegedAction;Ljava/security/AccessControlContext;Ljava/lang/Class;)Ljava/lang/Object;",
        execute_privileged::<false>
    ),
    native!(
        "java/security/AccessController",
        "executePrivileged",
        "(Ljava/security/PrivilegedExceptionAction;Ljava/security/AccessControlContext;Ljava/lang/Class;)\
         Ljava/lang/Object;",
        execute_privileged::<true>
    ),
    native!("jdk/internal/loader/URLClassPath$JarLoader$2", "getBytes", "()[B", read_class_from_jar),
];

/// Whether a method of a boot class is to be treated as native.
#[inline]
pub(crate) fn is_hooked(class: &[u8], name: &[u8], descriptor: &[u8]) -> bool {
    HOOKS.iter().any(|hook| {
        hook.name.as_bytes() == name
            && hook.class.as_bytes() == class
            && hook.descriptor.as_bytes() == descriptor
    })
}

fn execute_privileged<const MAY_THROW: bool>(
    thread: &mut JavaThread,
    action: Handle,
    context: Option<Handle>,
    caller: Option<Meta<Class>>,
) -> JResult<Option<Handle>> {
    let run = if MAY_THROW { &jdk::PRIVILEGED_EXCEPTION_ACTION_RUN } else { &jdk::PRIVILEGED_ACTION_RUN };
    run_privileged(thread, run, action, context, caller)
}

/// The library computes the checksum too, but defines the class whatever it is.
fn read_class_from_jar(thread: &mut JavaThread, resource: Handle) -> JResult<Option<Handle>> {
    let read = jdk::RESOURCE_BYTES.resolve(thread)?;
    let bytes = thread.call(read, args![resource])?.handle();
    let checksum = crc32fast::hash(thread.deref(bytes).map_or(&[], Obj::elements));
    let resource = resource.get(thread);
    if jdk::JAR_RESOURCE_ENTRY
        .get(resource)
        .is_some_and(|entry| jdk::ZIP_ENTRY_CRC.get(entry) != checksum.into())
    {
        let place =
            jdk::JAR_RESOURCE_URL.get(resource).and_then(|url| jdk::URL_FILE.get(url)).map(Obj::string_text);
        throw!(
            thread,
            ClassFormatError,
            "{} fails its CRC check: the jar is damaged",
            place.unwrap_or_default()
        );
    }
    Ok(bytes)
}
