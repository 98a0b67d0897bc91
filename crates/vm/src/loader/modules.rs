//! The module graph, as far as access checks need it. The class library builds it and tells the VM.

use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};
use tenure_classfile::names::dotted;
use tenure_heap::raw::{Slot, SlotKind};

use super::{Loader, LoaderId, for_each_class};
use crate::class::Class;
use crate::object::Obj;
use crate::{JavaThread, jdk};

const UNNAMED: u32 = 1 << 31;

/// Never held across a safepoint.
pub fn modules() -> &'static RwLock<Modules> {
    static MODULES: LazyLock<RwLock<Modules>> = LazyLock::new(|| RwLock::new(Modules::new()));
    &MODULES
}

/// Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModuleId(u32);

impl ModuleId {
    pub const JAVA_BASE: Self = Self(1);

    pub fn unnamed(loader: LoaderId) -> Self {
        Self(UNNAMED | loader.0)
    }

    pub fn is_named(self) -> bool {
        self.0 & UNNAMED == 0
    }

    /// The id of a `Module`. `None` for a named one that is not defined, or an unnamed one whose loader
    /// is not [registered](LoaderId::register).
    pub fn of(module: Obj<'_>) -> Option<Self> {
        match jdk::MODULE_NAME.get(module) {
            Some(_) => Some(Self(jdk::MODULE_ID.get(module) as u32)).filter(|id| id.0 != 0),
            None => LoaderId::of(jdk::MODULE_LOADER.get(module)).map(Self::unnamed),
        }
    }
}

/// A named module.
pub struct Module {
    pub name: Arc<str>,
    pub version: Option<String>,
    pub location: Option<String>,
    pub loader: LoaderId,
    pub is_open: bool,
    object: Option<Slot>,
    reads: FxHashSet<ModuleId>,
    reads_all_unnamed: bool,
    is_transformed: bool,
}

impl Module {
    pub fn new(name: &str, loader: LoaderId) -> Self {
        let reads = FxHashSet::default();
        Self {
            name: name.into(),
            version: None,
            location: None,
            loader,
            is_open: false,
            object: None,
            reads,
            reads_all_unnamed: false,
            is_transformed: false,
        }
    }

    /// The modules that it reads by name.
    pub fn reads(&self) -> impl Iterator<Item = ModuleId> {
        self.reads.iter().copied()
    }
}

/// Whom a package is exported to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Export {
    All,
    AllUnnamed,
    To(ModuleId),
}

struct Package {
    module: ModuleId,
    exports: Vec<Export>,
}

/// Why a change to the graph is refused: the class and the message of the exception to throw.
pub type ModuleRefusal = (&'static str, String);

const BAD_ARGUMENT: &str = "java/lang/IllegalArgumentException";
const BAD_STATE: &str = "java/lang/IllegalStateException";

pub struct Modules {
    named: FxHashMap<ModuleId, Module>,
    /// Of named modules only, in internal form.
    packages: FxHashMap<LoaderId, FxHashMap<Box<[u8]>, Package>>,
    boot_unnamed: Option<Slot>,
    next_id: u32,
}

impl Modules {
    fn new() -> Self {
        let named = FxHashMap::from_iter([(ModuleId::JAVA_BASE, Module::new("java.base", LoaderId::BOOT))]);
        Self { named, packages: FxHashMap::default(), boot_unnamed: None, next_id: ModuleId::JAVA_BASE.0 + 1 }
    }

    /// `None` for an unnamed module.
    pub fn get(&self, id: ModuleId) -> Option<&Module> {
        self.named.get(&id)
    }

    pub fn named(&self) -> impl Iterator<Item = (ModuleId, &Module)> {
        self.named.iter().map(|(id, module)| (*id, module))
    }

    /// A named module's packages, each with its exports.
    pub fn packages_of(&self, id: ModuleId) -> impl Iterator<Item = (&[u8], &[Export])> {
        let all = self.get(id).and_then(|module| self.packages.get(&module.loader)).into_iter().flatten();
        all.filter(move |(_, package)| package.module == id)
            .map(|(name, package)| (&name[..], &package.exports[..]))
    }

    fn package(&self, loader: LoaderId, name: &[u8]) -> Option<&Package> {
        self.packages.get(&loader)?.get(name)
    }

    /// Until `java.base` is defined, the boot loader has nothing else.
    pub fn of_package(&self, loader: LoaderId, name: &[u8]) -> ModuleId {
        match self.package(loader, name) {
            Some(package) => package.module,
            None if loader == LoaderId::BOOT && self.named[&ModuleId::JAVA_BASE].object.is_none() => {
                ModuleId::JAVA_BASE
            }
            None => ModuleId::unnamed(loader),
        }
    }

    /// Defines `module`, for which `object` stands, with packages named in internal form.
    pub fn define(
        &mut self,
        thread: &JavaThread,
        object: Obj<'_>,
        mut module: Module,
        packages: Vec<Box<[u8]>>,
    ) -> Result<(), ModuleRefusal> {
        let is_base = *module.name == *"java.base";
        let loader = Loader::get(module.loader);
        if is_base && module.loader != LoaderId::BOOT {
            return Err((BAD_ARGUMENT, "Class loader must be the boot class loader".into()));
        }
        let is_twin = |other: &Module| {
            other.loader == module.loader && other.name == module.name && other.object.is_some()
        };
        if self.named.values().any(is_twin) {
            return Err((BAD_STATE, format!("Module {} is already defined", module.name)));
        }
        for name in &packages {
            if !loader.is_privileged && (name.starts_with(b"java/") || **name == *b"java") {
                let loader = loader.describe(thread);
                return Err((
                    BAD_ARGUMENT,
                    format!(
                        "Class loader {loader} tried to define prohibited package name: {}",
                        dotted(name)
                    ),
                ));
            }
            if let Some(taken) = self.package(module.loader, name) {
                let (package, owner) = (dotted(name), &self.named[&taken.module].name);
                return Err((
                    BAD_STATE,
                    format!(
                        "Package {package} for module {} is already in another module, {owner}, defined to the class loader",
                        module.name
                    ),
                ));
            }
        }
        let id = if is_base { ModuleId::JAVA_BASE } else { ModuleId(self.next_id) };
        self.next_id += 1;
        let packages = packages.into_iter().map(|name| (name, Package { module: id, exports: Vec::new() }));
        self.packages.entry(module.loader).or_default().extend(packages);
        module.object = Some(object.into_slot(SlotKind::Owned(loader.unit.domain)));
        self.named.insert(id, module);
        jdk::MODULE_ID.set(object, id.0 as i32);
        if is_base {
            for_each_class(|class| jdk::CLASS_MODULE.set(class.mirror(thread), object));
        }
        Ok(())
    }

    pub fn set_boot_unnamed(&mut self, object: Obj<'_>) {
        self.boot_unnamed = Some(object.into_slot(SlotKind::Strong));
    }

    /// `None` stands for every unnamed module.
    pub fn add_read(&mut self, from: ModuleId, to: Option<ModuleId>) {
        let Some(module) = self.named.get_mut(&from) else { return };
        match to {
            Some(to) => drop(module.reads.insert(to)),
            None => module.reads_all_unnamed = true,
        }
    }

    /// Records that an agent has changed a class of the module. Returns whether that was known.
    pub fn note_transformed(&mut self, id: ModuleId) -> bool {
        self.named.get_mut(&id).is_none_or(|module| std::mem::replace(&mut module.is_transformed, true))
    }

    pub fn add_export(&mut self, from: ModuleId, name: &[u8], export: Export) -> Result<(), ModuleRefusal> {
        let Some(module) = self.named.get(&from).filter(|module| !module.is_open) else { return Ok(()) };
        let package = self.packages.get_mut(&module.loader).and_then(|packages| packages.get_mut(name));
        let Some(package) = package.filter(|package| package.module == from) else {
            return Err((
                BAD_ARGUMENT,
                format!("Package {} not found in from_module {}", dotted(name), module.name),
            ));
        };
        if !package.exports.contains(&export) {
            package.exports.push(export);
        }
        Ok(())
    }

    pub fn reads(&self, from: ModuleId, to: ModuleId) -> bool {
        let reads =
            |module: &Module| module.reads.contains(&to) || (module.reads_all_unnamed && !to.is_named());
        from == to || to == ModuleId::JAVA_BASE || self.get(from).is_none_or(reads)
    }

    /// Whether the package of `class` is exported to a module.
    pub fn exports(&self, class: &Class, to: ModuleId) -> bool {
        let Some(module) = self.get(class.module).filter(|module| !module.is_open) else { return true };
        let reaches = |export: &Export| match *export {
            Export::All => true,
            Export::AllUnnamed => !to.is_named(),
            Export::To(module) => module == to,
        };
        self.package(module.loader, class.package())
            .is_some_and(|package| package.exports.iter().any(reaches))
    }

    pub(super) fn remove_dead(&mut self, loaders: &FxHashSet<LoaderId>) {
        if loaders.is_empty() {
            return;
        }
        self.packages.retain(|loader, _| !loaders.contains(loader));
        let named = self.named.extract_if(|_, module| loaders.contains(&module.loader)).map(|(id, _)| id);
        let dead: FxHashSet<ModuleId> = named.chain(loaders.iter().copied().map(ModuleId::unnamed)).collect();
        self.named.values_mut().for_each(|module| module.reads.retain(|read| !dead.contains(read)));
        for package in self.packages.values_mut().flat_map(FxHashMap::values_mut) {
            package.exports.retain(|export| !matches!(export, Export::To(module) if dead.contains(module)));
        }
    }
}

/// The `Module`; `None` while the module system starts.
pub fn module_object(thread: &JavaThread, id: ModuleId) -> Option<Obj<'_>> {
    let slot = match LoaderId(id.0 & !UNNAMED) {
        _ if id.is_named() => modules().read().get(id)?.object,
        LoaderId::BOOT => modules().read().boot_unnamed,
        loader => return jdk::LOADER_UNNAMED_MODULE.get(Loader::get(loader).object(thread)?),
    };
    Obj::in_slot(thread, slot?)
}

/// "a.B is in module m of loader 'app'", for messages.
pub fn describe_origin(thread: &JavaThread, class: &Class) -> String {
    format!("{class} is in {}", class.describe_place(thread))
}

impl Class {
    /// "module m of loader 'app'".
    pub fn describe_place(&self, thread: &JavaThread) -> String {
        let module = modules()
            .read()
            .get(self.module)
            .map_or("unnamed module".into(), |module| format!("module {}", module.name));
        format!("{module} of loader {}", Loader::get(self.loader).describe(thread))
    }

    /// Where two classes come from, as the end of a message about both.
    pub fn describe_places(&self, thread: &JavaThread, other: &Class) -> String {
        if self.module == other.module {
            format!("{self} and {other} are in {}", self.describe_place(thread))
        } else {
            format!("{}; {}", describe_origin(thread, self), describe_origin(thread, other))
        }
    }
}
