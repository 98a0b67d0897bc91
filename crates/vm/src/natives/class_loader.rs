//! Finding and defining classes for the class library, and their assertion status.

use tenure_classfile::names::display;

use super::class::CLASS;
use super::{Native, nothing, string_array};
use crate::class::{Class, ensure_initialized, ensure_linked};
use crate::jni::CText;
use crate::link::check_package_access;
use crate::loader::{Definition, Hidden, Loader, LoaderId, define_class, find_boot_class, find_class};
use crate::metaspace::Meta;
use crate::object::{Handle, Obj, new_array_of, new_instance};
use crate::{JResult, JavaThread, jdk, jvm_export, native, throw, vm};

const LOADER: &str = "java/lang/ClassLoader";

pub(super) const NATIVES: &[Native] = &[
    native!(LOADER, "registerNatives", "()V", nothing),
    native!(LOADER, "findLoadedClass0", "(Ljava/lang/String;)Ljava/lang/Class;", find_loaded),
    native!(LOADER, "retrieveDirectives", "()Ljava/lang/AssertionStatusDirectives;", assertion_directives),
    native!(CLASS, "desiredAssertionStatus0", "(Ljava/lang/Class;)Z", wants_assertions),
    native!(
        "jdk/internal/misc/Unsafe",
        "defineClass0",
        "(Ljava/lang/String;[BIILjava/lang/ClassLoader;Ljava/security/ProtectionDomain;)Ljava/lang/Class;",
        define_unsafely
    ),
];

jvm_export! {
    JVM_FindClassFromBootLoader => |thread: &mut JavaThread, name: CText| find_boot_class(thread, name),
    JVM_FindClassFromCaller => for_name,
    JVM_DefineClassWithSource => define_from_c,
    JVM_LookupDefineClass => define_for_lookup,
}

/// A dotted name in a `String`, with slashes instead.
pub(super) fn internal_name(name: Obj<'_>) -> Vec<u8> {
    Obj::encode_modified_utf8(
        name.string_units().map(|unit| if unit == b'.'.into() { b'/'.into() } else { unit }),
    )
}

fn find_loaded(
    thread: &mut JavaThread,
    loader: Handle,
    name: Option<Handle>,
) -> JResult<Option<Meta<Class>>> {
    let known = LoaderId::of(Some(loader.get(thread))).zip(thread.deref(name));
    Ok(known.and_then(|(loader, name)| Loader::get(loader).find(&internal_name(name))))
}

fn for_name(
    thread: &mut JavaThread,
    name: CText,
    initializes: bool,
    loader: Option<Handle>,
    caller: Option<Meta<Class>>,
) -> JResult<Meta<Class>> {
    let loader = LoaderId::register(thread, loader)?;
    let Some(class) = find_class(thread, loader, name)? else {
        throw!(thread, ClassNotFoundException, "{}", display(name));
    };
    if let Some(caller) = caller.filter(|_| loader != LoaderId::BOOT) {
        check_package_access(thread, &caller, &class)?;
    }
    if initializes {
        ensure_initialized(thread, class)?;
    }
    Ok(class)
}

fn define_at(
    thread: &mut JavaThread,
    bytes: *const u8,
    length: i32,
    definition: &Definition<'_>,
) -> JResult<Meta<Class>> {
    // SAFETY: C passes this many bytes, outside the heap. They may be a shared buffer's, hence the copy.
    let bytes = if length > 0 { unsafe { std::slice::from_raw_parts(bytes, length as usize) } } else { &[] };
    let copy = bytes.to_vec();
    define_class(thread, &copy, definition)
}

pub(crate) fn define_from_c(
    thread: &mut JavaThread,
    name: Option<CText>,
    loader: Option<Handle>,
    bytes: *const u8,
    length: i32,
    protection_domain: Option<Handle>,
    source: Option<CText>,
) -> JResult<Meta<Class>> {
    let source = source.map(display);
    let definition =
        Definition { name, loader, protection_domain, source: source.as_deref(), ..Definition::default() };
    define_at(thread, bytes, length, &definition)
}

bitflags::bitflags! {
    struct LookupOptions: i32 {
        const NESTMATE = 1;
        const HIDDEN = 2;
        const STRONG = 4;
        const VM_ANNOTATIONS = 8;
    }
}

#[expect(clippy::too_many_arguments, reason = "libjava's signature")]
fn define_for_lookup(
    thread: &mut JavaThread,
    lookup: Meta<Class>,
    name: Option<CText>,
    bytes: *const u8,
    length: i32,
    protection_domain: Option<Handle>,
    initializes: bool,
    options: i32,
    class_data: Option<Handle>,
) -> JResult<Meta<Class>> {
    let options = LookupOptions::from_bits_retain(options);
    let hidden = options.contains(LookupOptions::HIDDEN).then(|| Hidden {
        nestmate_of: options.contains(LookupOptions::NESTMATE).then_some(lookup),
        is_strong: options.contains(LookupOptions::STRONG),
        heeds_vm_annotations: options.contains(LookupOptions::VM_ANNOTATIONS),
        class_data,
    });
    let loader = thread.root(Loader::get(lookup.loader).object(thread));
    let definition = Definition { name, loader, protection_domain, hidden, ..Definition::default() };
    let class = define_at(thread, bytes, length, &definition)?;
    if (hidden.is_none() || options.contains(LookupOptions::NESTMATE)) && !class.same_package(&lookup) {
        throw!(thread, IllegalArgumentException, "Lookup class and defined class are in different packages");
    }
    if initializes { ensure_initialized(thread, class) } else { ensure_linked(thread, class) }.map(|()| class)
}

#[expect(clippy::too_many_arguments, reason = "the Java method's signature")]
fn define_unsafely(
    thread: &mut JavaThread,
    _this: Handle,
    name: Option<Handle>,
    array: Handle,
    start: i32,
    length: i32,
    loader: Option<Handle>,
    protection_domain: Option<Handle>,
) -> JResult<Meta<Class>> {
    let bytes =
        array.get(thread).elements::<u8>().get(start as usize..).and_then(|rest| rest.get(..length as usize));
    let Some(bytes) = bytes.map(<[u8]>::to_vec) else { throw!(thread, ArrayIndexOutOfBoundsException) };
    let name = thread.deref(name).map(internal_name);
    define_class(
        thread,
        &bytes,
        &Definition { name: name.as_deref(), loader, protection_domain, ..Definition::default() },
    )
}

fn wants_assertions(_: &mut JavaThread, class: Meta<Class>) -> JResult<bool> {
    Ok(class.is_instance_class()
        && vm().launch.assertions.enabled(&class.name.text(), class.loader == LoaderId::BOOT))
}

fn assertion_directives(thread: &mut JavaThread) -> JResult<Handle> {
    let assertions = &vm().launch.assertions;
    let class = jdk::ASSERTION_DIRECTIVES.initialized(thread)?;
    let directives = new_instance(thread, class)?;
    jdk::DIRECTIVES_DEFAULT.set(directives.get(thread), assertions.user_default);
    for (rules, names_field, states_field) in [
        (&assertions.classes, &jdk::DIRECTIVES_CLASSES, &jdk::DIRECTIVES_CLASS_ENABLED),
        (&assertions.packages, &jdk::DIRECTIVES_PACKAGES, &jdk::DIRECTIVES_PACKAGE_ENABLED),
    ] {
        let (names, states): (Vec<String>, Vec<bool>) = rules.iter().cloned().unzip();
        let (names, states) = (string_array(thread, names)?, new_array_of(thread, &states)?);
        names_field.write(thread, directives, names);
        states_field.write(thread, directives, states);
    }
    Ok(directives)
}
