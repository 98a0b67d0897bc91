//! The class library tells the VM of modules, and asks for the boot loader's packages.

use std::collections::BTreeSet;

use super::class_loader::internal_name;
use super::{Native, string_array};
use crate::class::Class;
use crate::loader::{Export, LoaderId, Module, ModuleId, ModuleRefusal, all_classes, modules};
use crate::metaspace::Meta;
use crate::object::{Handle, Obj, new_string};
use crate::{JResult, JavaThread, jdk, native, throw, vm};

const MODULE: &str = "java/lang/Module";
const BOOT_LOADER: &str = "jdk/internal/loader/BootLoader";

#[rustfmt::skip]
pub(super) const NATIVES: &[Native] = &[
    native!(MODULE, "defineModule0",
        "(Ljava/lang/Module;ZLjava/lang/String;Ljava/lang/String;[Ljava/lang/Object;)V", define),
    native!(MODULE, "addReads0", "(Ljava/lang/Module;Ljava/lang/Module;)V", add_read),
    native!(MODULE, "addExports0", "(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V", export_to),
    native!(MODULE, "addExportsToAll0", "(Ljava/lang/Module;Ljava/lang/String;)V", export_to_all),
    native!(MODULE, "addExportsToAllUnnamed0", "(Ljava/lang/Module;Ljava/lang/String;)V", export_to_unnamed),
    native!(BOOT_LOADER, "setBootLoaderUnnamedModule0", "(Ljava/lang/Module;)V", set_boot_unnamed),
    native!(BOOT_LOADER, "getSystemPackageNames", "()[Ljava/lang/String;", boot_packages),
    native!(BOOT_LOADER, "getSystemPackageLocation", "(Ljava/lang/String;)Ljava/lang/String;", boot_package_location),
];

fn obeyed(thread: &mut JavaThread, outcome: Result<(), ModuleRefusal>) -> JResult<()> {
    outcome.map_err(|(class, message)| thread.throw(class, message))
}

fn loader_of(thread: &mut JavaThread, module: Handle) -> JResult<LoaderId> {
    let loader = jdk::MODULE_LOADER.read(thread, module);
    LoaderId::register(thread, loader)
}

fn id_of(thread: &mut JavaThread, module: Handle) -> JResult<ModuleId> {
    if let Some(id) = ModuleId::of(module.get(thread)) {
        return Ok(id);
    }
    loader_of(thread, module)?;
    ModuleId::of(module.get(thread))
        .ok_or_else(|| thread.throw("java/lang/IllegalArgumentException", "module is not valid"))
}

fn define(
    thread: &mut JavaThread,
    object: Handle,
    is_open: bool,
    version: Option<Handle>,
    location: Option<Handle>,
    packages: Option<Handle>,
) -> JResult<()> {
    let loader = loader_of(thread, object)?;
    let Some(name) = jdk::MODULE_NAME.get(object.get(thread)) else {
        throw!(thread, IllegalArgumentException, "Module name cannot be null");
    };
    let mut module = Module::new(&name.string_text(), loader);
    module.is_open = is_open;
    [module.version, module.location] =
        [version, location].map(|text| thread.deref(text).map(Obj::string_text));
    let packages = thread
        .deref(packages)
        .into_iter()
        .flat_map(|array| (0..array.length()).map(move |index| array.element(index)));
    let names =
        packages.map(|name| Some(internal_name(name.filter(|&name| jdk::STRING.has_instance(name))?).into()));
    let Some(names) = names.collect() else { throw!(thread, IllegalArgumentException, "Bad package name") };
    let outcome = modules().write().define(thread, object.get(thread), module, names);
    obeyed(thread, outcome)
}

fn add_read(thread: &mut JavaThread, from: Handle, to: Option<Handle>) -> JResult<()> {
    let (from, to) = (id_of(thread, from)?, to.map(|to| id_of(thread, to)).transpose()?);
    modules().write().add_read(from, to);
    Ok(())
}

fn export(thread: &mut JavaThread, from: Handle, package: Handle, export: Export) -> JResult<()> {
    let from = id_of(thread, from)?;
    let outcome = modules().write().add_export(from, &internal_name(package.get(thread)), export);
    obeyed(thread, outcome)
}

fn export_to(thread: &mut JavaThread, from: Handle, package: Handle, to: Handle) -> JResult<()> {
    let to = id_of(thread, to)?;
    export(thread, from, package, Export::To(to))
}

fn export_to_all(thread: &mut JavaThread, from: Handle, package: Handle) -> JResult<()> {
    export(thread, from, package, Export::All)
}

fn export_to_unnamed(thread: &mut JavaThread, from: Handle, package: Handle) -> JResult<()> {
    export(thread, from, package, Export::AllUnnamed)
}

fn set_boot_unnamed(thread: &mut JavaThread, module: Handle) -> JResult<()> {
    modules().write().set_boot_unnamed(module.get(thread));
    Ok(())
}

/// The boot loader has a package once it has loaded a class of it.
fn boot_classes() -> impl Iterator<Item = Meta<Class>> {
    let is_found = |class: &Meta<Class>| {
        class.loader == LoaderId::BOOT && class.is_instance_class() && !class.is_hidden()
    };
    all_classes().into_iter().filter(is_found)
}

/// `None` for a class that was generated, such as a proxy. Its package alone is not a `Package`.
fn location_of(class: &Class) -> Option<String> {
    let named = modules().read().get(class.module).and_then(|module| module.location.clone());
    named.or_else(|| vm().boot_path.appended_source(&class.name).map(str::to_owned))
}

fn boot_packages(thread: &mut JavaThread) -> JResult<Handle> {
    let mut names = BTreeSet::new();
    for class in boot_classes() {
        if !class.package().is_empty() && !names.contains(class.package()) && location_of(&class).is_some() {
            names.insert(class.package());
        }
    }
    string_array(thread, names)
}

fn boot_package_location(thread: &mut JavaThread, name: Handle) -> JResult<Option<Handle>> {
    let name = name.get(thread).string_modified_utf8();
    let location =
        boot_classes().filter(|class| class.package() == name).find_map(|class| location_of(&class));
    location.map(|location| new_string(thread, &location)).transpose()
}
