//! Deriving a class from the bytes of a class file (JVMS 5.3.5).

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tenure_classfile::names::{display, dotted, package_of};
use tenure_classfile::{ClassFile, ParseError};

use super::constraints::{self, Conflict};
use super::supertypes::{check_supertype, load_supertypes};
use super::{Loader, LoaderId, Unit, describe_origin, limit, modules};
use crate::class::{Blueprint, Class, ClassTraits, MirrorFields, activate, build, create_mirror};
use crate::image::application::Candidate;
use crate::link::{Accessor, nest_host};
use crate::metaspace::{Meta, hash_name};
use crate::object::Handle;
use crate::{JResult, JavaThread, Thrown, jdk, throw, vm};

static NEXT_HIDDEN_SUFFIX: AtomicU64 = AtomicU64::new(1);

/// Everything about a class to be defined, except its bytes.
#[derive(Clone, Copy, Default)]
pub struct Definition<'a> {
    /// The internal name that the file must have, or the name to give a hidden class.
    pub name: Option<&'a [u8]>,
    /// `None` is the boot loader.
    pub loader: Option<Handle>,
    pub protection_domain: Option<Handle>,
    /// Where the bytes came from, for errors.
    pub source: Option<&'a str>,
    /// Whether the boot loader found it by name, rather than being told to define it.
    pub is_searched: bool,
    /// If the VM wrote it, a key for the call site.
    pub spun_for: Option<u64>,
    pub hidden: Option<Hidden>,
}

impl Definition<'_> {
    fn is_from_image(&self) -> bool {
        self.is_searched && self.source.is_none()
    }
}

#[derive(Clone, Copy)]
pub struct Hidden {
    /// The class whose nest it joins.
    pub nestmate_of: Option<Meta<Class>>,
    /// Whether it stays loaded for as long as its loader does.
    pub is_strong: bool,
    pub heeds_vm_annotations: bool,
    pub class_data: Option<Handle>,
}

/// Leaves a handle in the caller's scope that keeps the class loaded.
pub fn define_class(
    thread: &mut JavaThread,
    bytes: &[u8],
    definition: &Definition<'_>,
) -> JResult<Meta<Class>> {
    thread.check_stack()?;
    let _timer = crate::serviceability::time_class_definition();
    let loader = Loader::get(LoaderId::register(thread, definition.loader)?);
    let flags = &vm().launch.flags;
    let is_verified = match loader.id {
        _ if definition.spun_for.is_some() => false,
        LoaderId::BOOT => flags.bytecode_verification_local,
        _ => flags.bytecode_verification_remote,
    };
    let transformed = crate::jni::agents::transform(thread, bytes, loader.id, definition)?;
    let bytes = transformed.as_deref().unwrap_or(bytes);
    let is_library = (definition.is_from_image() && transformed.is_none())
        || definition.spun_for.is_some()
        || (loader.id == LoaderId::BOOT && definition.hidden.is_some());
    // What has no source is generated, and rarely the same twice.
    let may_return = is_verified && definition.source.is_some() && definition.hidden.is_none();
    let candidate = may_return.then(|| Candidate::of(bytes)).flatten();
    let is_checked = candidate.as_ref().is_some_and(|candidate| candidate.has_passed_format_checks);
    let file =
        ClassFile::parse_for(vm().launch.jdk.release, bytes, is_checked || (is_library && !is_verified))
            .map_err(|error| throw_parse_error(thread, &error, definition))?;
    check_identity(thread, &file, &loader, definition)?;

    let name = definition.name.unwrap_or(file.name());
    let (superclass, interfaces) = load_supertypes(thread, &file, loader.id, definition)?;
    let is_accessor = superclass.is_some_and(|class| class.has(ClassTraits::MAGIC_ACCESSOR))
        && definition.loader.is_none_or(|object| jdk::REFLECTION_LOADER.is(object.class(thread)));
    let mut traits = ClassTraits::empty();
    traits.set(
        ClassTraits::MAGIC_ACCESSOR,
        is_accessor || (loader.id == LoaderId::BOOT && name == jdk::MAGIC_ACCESSOR.name().as_bytes()),
    );
    traits.set(ClassTraits::UNTRUSTED, is_verified && !is_accessor);
    traits.set(ClassTraits::SPUN, definition.spun_for.is_some());
    traits.set(ClassTraits::HIDDEN, definition.hidden.is_some());

    let module = modules().read().of_package(loader.id, package_of(name));
    if !is_library && !is_accessor {
        let accessor = Accessor { loader: loader.id, module, package: package_of(name) };
        for &supertype in superclass.iter().chain(&interfaces) {
            check_supertype(thread, &file, accessor, supertype)?;
        }
    }
    limit::admit(thread, bytes.len() + file.constant_offsets.len() * 8 + file.methods.len() * 80)?;

    let hidden_name = definition.hidden.map(|_| {
        [name, format!("+0x{:016x}", NEXT_HIDDEN_SUFFIX.fetch_add(1, Ordering::Relaxed)).as_bytes()].concat()
    });
    let create = |thread: &mut JavaThread, unit: Arc<Unit>| {
        let privileged =
            loader.is_privileged || definition.hidden.is_some_and(|hidden| hidden.heeds_vm_annotations);
        let hidden_name = hidden_name.as_deref();
        let plan = Blueprint {
            file: &file,
            hidden_name,
            key: definition
                .spun_for
                .unwrap_or_else(|| hash_name(if hidden_name.is_some() { bytes } else { name })),
            superclass,
            interfaces: &interfaces,
            loader: loader.id,
            module,
            domain: unit.domain,
            arena: &unit.arena,
            file_arena: &unit.arena,
            traits,
            privileged,
        };
        let class = build(thread, &plan)?;
        candidate.inspect(|candidate| candidate.admit(&class));
        activate(thread, class)?;
        publish(thread, class, &loader, &unit, definition)
    };
    match definition.hidden {
        Some(Hidden { is_strong: false, .. }) => Unit::create(thread, create),
        _ => create(thread, loader.unit.clone()),
    }
}

fn throw_parse_error(thread: &mut JavaThread, error: &ParseError, definition: &Definition<'_>) -> Thrown {
    let name = definition.name.map_or("<Unknown>".into(), display);
    let source = definition.source.map_or(String::new(), |source| format!(" (from {source})"));
    thread.throw(error.java_class(), format_args!("{name}{source} {error}"))
}

fn check_identity(
    thread: &mut JavaThread,
    file: &ClassFile<'_>,
    loader: &Loader,
    definition: &Definition<'_>,
) -> JResult<()> {
    let name = definition.name.unwrap_or(file.name());
    if file.version.uses_preview() && !vm().launch.enable_preview {
        throw!(
            thread,
            UnsupportedClassVersionError,
            "Preview features are not enabled for {} (class file version {}.{}). Try running with '--enable-preview'",
            display(name),
            file.version.major,
            file.version.minor
        );
    }
    if definition.hidden.is_some() && name.len() > usize::from(u16::MAX) - 32 {
        throw!(thread, NoClassDefFoundError, "the name of a hidden class is too long");
    }
    if definition.hidden.is_none() && name != file.name() {
        throw!(thread, NoClassDefFoundError, "{} (wrong name: {})", display(name), display(file.name()));
    }
    if name.starts_with(b"java/") && !loader.is_privileged {
        throw!(thread, SecurityException, "Prohibited package name: {}", dotted(package_of(name)));
    }
    Ok(())
}

fn publish(
    thread: &mut JavaThread,
    class: Meta<Class>,
    loader: &Loader,
    unit: &Unit,
    definition: &Definition<'_>,
) -> JResult<Meta<Class>> {
    if MirrorFields::are_located() {
        let mirror = create_mirror(thread, class)?;
        jdk::CLASS_PROTECTION_DOMAIN.write(thread, mirror, definition.protection_domain);
        jdk::CLASS_DATA.write(thread, mirror, definition.hidden.and_then(|hidden| hidden.class_data));
    }
    if let Some(hidden) = definition.hidden {
        let host = hidden.nestmate_of.map_or(Ok(class), |mate| nest_host(thread, mate))?;
        unit.keep(thread, &host);
        class.nest_host.set(host);
    } else {
        match constraints::record(loader, class) {
            Ok(true) => {}
            Ok(false) => return Ok(class),
            // Threads race for a boot class without a lock; the loser's copy is never seen.
            Err(Conflict::Duplicate(winner)) if definition.is_searched => return Ok(winner),
            Err(conflict) => return Err(throw_conflict(thread, loader, class, &conflict)),
        }
    }
    unit.add(class);
    let source = std::fmt::from_fn(|f| match (definition.source, modules().read().get(class.module)) {
        (Some(source), _) => f.write_str(source),
        (None, Some(module)) if definition.hidden.is_none() => write!(f, "jrt:/{}", module.name),
        // The first classes are loaded before their module is defined.
        (None, None) if definition.is_from_image() => f.write_str("jrt:/java.base"),
        (None, _) => f.write_str("__JVM_DefineClass__"),
    });
    crate::logging::info(&["class", "load"], format_args!("{class} source: {source}"));
    Ok(class)
}

/// Makes a class of the start-up image known to the boot loader.
pub(crate) fn publish_saved(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Meta<Class>> {
    let definition = Definition { source: Some("shared objects file"), ..Definition::default() };
    publish(thread, class, Loader::boot(), &Loader::boot().unit, &definition)
}

/// Records `loader` as an initiating loader of `class`.
pub(super) fn enter(thread: &mut JavaThread, loader: &Loader, class: Meta<Class>) -> JResult<Meta<Class>> {
    constraints::record(loader, class)
        .map(|_| class)
        .map_err(|conflict| throw_conflict(thread, loader, class, &conflict))
}

fn throw_conflict(
    thread: &mut JavaThread,
    loader: &Loader,
    class: Meta<Class>,
    conflict: &Conflict,
) -> Thrown {
    let (loader, kind) = (loader.describe(thread), crate::link::kind_of(&class));
    let message = match conflict {
        Conflict::Duplicate(known) => {
            format!(
                "loader {loader} attempted duplicate {kind} definition for {class}. ({})",
                describe_origin(thread, known)
            )
        }
        Conflict::Constrained(known) => format!(
            "loader constraint violation: loader {loader} wants to load {kind} {class}. \
             A different {kind} with the same name was previously loaded by {}. ({})",
            Loader::get(known.loader).describe(thread),
            describe_origin(thread, known)
        ),
    };
    thread.throw("java/lang/LinkageError", message)
}
