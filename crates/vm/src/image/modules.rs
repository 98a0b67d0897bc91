//! The VM's side of the saved boot layer.

use super::objects::Indexes;
use crate::loader::{Export, LoaderId, Module, ModuleId, module_object, modules};
use crate::metaspace::{Arena, MetaSlice, Symbol};
use crate::object::Handle;
use crate::{JResult, JavaThread, jdk};

/// Modules name each other by their place among the saved objects.
#[derive(Clone, Copy)]
pub(super) struct SavedModule {
    object: u32,
    name: Symbol,
    version: Option<Symbol>,
    location: Option<Symbol>,
    is_open: bool,
    reads: MetaSlice<u32>,
    packages: MetaSlice<SavedPackage>,
}

#[derive(Clone, Copy)]
struct SavedPackage {
    name: Symbol,
    is_exported_to_all: bool,
    exported_to: MetaSlice<u32>,
}

/// The JDK's own modules neither read nor export to unnamed ones until a program asks.
pub(super) fn save(thread: &JavaThread, arena: &Arena, indexes: &Indexes) -> MetaSlice<SavedModule> {
    let graph = modules().read();
    let place = |id: ModuleId| indexes.of(module_object(thread, id).expect("it is defined"));
    let places =
        |ids: &mut dyn Iterator<Item = ModuleId>| arena.alloc_slice(&ids.map(place).collect::<Vec<_>>());
    let symbol = |text: &str| Symbol::new(arena, text.as_bytes());
    let save_package = |(name, exports): (&[u8], &[Export])| SavedPackage {
        name: Symbol::new(arena, name),
        is_exported_to_all: exports.contains(&Export::All),
        exported_to: places(
            &mut exports
                .iter()
                .filter_map(|export| if let Export::To(id) = export { Some(*id) } else { None }),
        ),
    };
    let saved = graph.named().map(|(id, module)| SavedModule {
        object: place(id),
        name: symbol(&module.name),
        version: module.version.as_deref().map(symbol),
        location: module.location.as_deref().map(symbol),
        is_open: module.is_open,
        reads: places(&mut module.reads()),
        packages: arena.alloc_slice(&graph.packages_of(id).map(save_package).collect::<Vec<_>>()),
    });
    arena.alloc_slice(&saved.collect::<Vec<_>>())
}

/// `objects` is the array of restored objects.
pub(super) fn define(thread: &mut JavaThread, saved: &[SavedModule], objects: Handle) -> JResult<()> {
    let text = |symbol: Symbol| symbol.to_string();
    for module in saved {
        let object =
            objects.get(thread).element(module.object as usize).expect("it was restored").root(thread);
        let loader = jdk::MODULE_LOADER.read(thread, object);
        let mut definition = Module::new(&module.name.text(), LoaderId::register(thread, loader)?);
        (definition.version, definition.location) = (module.version.map(text), module.location.map(text));
        definition.is_open = module.is_open;
        let packages = module.packages.iter().map(|package| package.name.bytes().into()).collect();
        let defined = modules().write().define(thread, object.get(thread), definition, packages);
        if let Err((class, message)) = defined {
            return Err(thread.throw(class, message));
        }
    }
    let id = |&place: &u32| {
        objects.get(thread).element(place as usize).and_then(ModuleId::of).expect("just defined")
    };
    let mut graph = modules().write();
    for module in saved {
        let from = id(&module.object);
        module.reads.iter().for_each(|to| graph.add_read(from, Some(id(to))));
        for package in module.packages.get() {
            let qualified = package.exported_to.iter().map(id).map(Export::To);
            for export in package.is_exported_to_all.then_some(Export::All).into_iter().chain(qualified) {
                graph.add_export(from, &package.name, export).expect("the package was just defined");
            }
        }
    }
    Ok(())
}
