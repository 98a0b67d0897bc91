//! The start-up image: the library's first classes and its module graph, saved once and then mapped.
//!
//! A process of its own makes the image from a clean boot, so nothing of a program's run can get into it.
//! Classes are saved as they are before their first use, and every static initialiser runs in every
//! run. The only objects saved are those that the library itself offers to take from an archive.

pub(crate) mod application;
mod build_id;
mod cache;
mod classes;
mod file;
mod modules;
mod objects;

use std::sync::OnceLock;

use tenure_options::Launch;

use crate::class::Class;
use crate::metaspace::{self, Arena, Meta};
use crate::{JResult, JavaThread, logging, vm};

pub(crate) use file::build_in_background;

/// The root of an image.
#[derive(Clone, Copy)]
struct Contents {
    classes: classes::Table,
    objects: objects::Graph,
    modules: metaspace::MetaSlice<modules::SavedModule>,
}

struct Mapped {
    contents: Meta<Contents>,
    /// Whether this run has the module graph that was saved.
    objects_apply: bool,
}

static MAPPED: OnceLock<Mapped> = OnceLock::new();

fn has_plain_modules(launch: &Launch) -> bool {
    let changes_them = |key: &str| {
        ["jdk.module.", "jdk.system.module.", "java.system.class.loader"]
            .iter()
            .any(|prefix| key.starts_with(prefix))
    };
    launch.boot_class_path.is_empty() && !launch.properties.iter().any(|(key, _)| changes_them(key))
}

/// Maps the image if there is a good one. Without one, the VM only starts more slowly.
pub(crate) fn open(launch: &Launch) {
    let flags = &launch.flags;
    if !flags.use_shared_spaces
        || flags.dump_shared_spaces
        || flags.bytecode_verification_local
        || !launch.patched_modules.is_empty()
        || !launch.agents.is_empty()
    {
        return;
    }
    application::open(launch);
    match file::map(launch) {
        Ok(contents) => {
            MAPPED.get_or_init(|| Mapped { contents, objects_apply: has_plain_modules(launch) });
            logging::info(&["cds"], format_args!("Mapped the start-up image"));
        }
        Err(error) if flags.require_shared_spaces => vm::fatal(format_args!(
            "-Xshare:on, but there is no start-up image: {error}; make one with -Xshare:dump"
        )),
        Err(error) => logging::info(&["cds"], format_args!("No start-up image: {error}")),
    }
}

/// Loads a boot class from the image, if it is there.
pub(crate) fn load_class(thread: &mut JavaThread, name: &[u8]) -> JResult<Option<Meta<Class>>> {
    let saved = MAPPED.get().and_then(|image| image.contents.classes.find(name));
    saved.map(|class| thread.scope(|thread| classes::revive(thread, class))).transpose()
}

fn saved_objects() -> Option<&'static Contents> {
    MAPPED.get().filter(|image| image.objects_apply).map(|image| image.contents.get())
}

/// `CDS.initializeFromArchive`: gives a class that is being initialised its saved objects.
pub(crate) fn restore_statics(thread: &mut JavaThread, class: Meta<Class>) -> JResult<()> {
    saved_objects().map_or(Ok(()), |contents| contents.objects.restore_statics(thread, class))
}

/// `CDS.defineArchivedModules`, which the library calls once it has taken the saved boot layer.
pub(crate) fn define_modules(thread: &mut JavaThread) -> JResult<()> {
    let Some((contents, objects)) = saved_objects().zip(objects::take_restored(thread)) else {
        crate::throw!(thread, InternalError, "no modules were saved");
    };
    modules::define(thread, &contents.modules, objects)
}

/// `-Xshare:dump`: saves the VM that has just booted. It cannot load application classes afterwards.
pub(crate) fn dump(thread: &mut JavaThread) -> JResult<()> {
    if !has_plain_modules(&vm().launch) {
        vm::fatal(format_args!(
            "-Xshare:dump saves the JDK as it is: leave out module options and -Xbootclasspath"
        ));
    }
    let [read_only, written] = metaspace::IMAGE_SEGMENTS.map(Arena::over);
    let classes = classes::save(thread, &read_only, &written)?;
    let (objects, indexes) = objects::save(thread, &read_only)?;
    let modules = modules::save(thread, &read_only, &indexes);
    let contents = read_only.alloc(Contents { classes, objects, modules });
    if let Err(error) = file::write(&vm().launch, contents, [read_only.extent(), written.extent()]) {
        vm::fatal(format_args!("cannot write the start-up image: {error}"));
    }
    Ok(())
}
