//! The saved classes of `java.base`: parsed and laid out, but with no shape, mirror or resolved constant.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use tenure_classfile::ClassFile;
use tenure_heap::raw::Domain;

use crate::class::{Blueprint, Class, ClassTraits, activate, build};
use crate::compiler::INTERPRETER_ENTRY;
use crate::loader::{LoaderId, ModuleId, all_classes, find_boot_class, publish_saved};
use crate::metaspace::{Arena, Meta, MetaSlice, hash_name};
use crate::{JResult, JavaThread, vm};

/// Room that is left in each segment for a class, and for the objects after the last.
const SPARE_BYTES: [usize; 2] = [3 << 20, 512 << 10];

/// An open-addressed table, at most half full. It holds the hashes, so a miss touches no class.
#[derive(Clone, Copy)]
pub(super) struct Table(MetaSlice<Option<(u32, Meta<Class>)>>);

fn probes(hash: u32, len: usize) -> impl Iterator<Item = usize> {
    (0..len).map(move |step| (hash as usize + step) % len)
}

impl Table {
    fn new(arena: &Arena, classes: impl ExactSizeIterator<Item = Meta<Class>>) -> Self {
        let mut cells = vec![None; classes.len() * 2 + 1];
        for class in classes {
            let hash = hash_name(&class.name) as u32;
            let free =
                probes(hash, cells.len()).find(|&index| cells[index].is_none()).expect("half are free");
            cells[free] = Some((hash, class));
        }
        Self(arena.alloc_slice(&cells))
    }

    pub fn find(self, name: &[u8]) -> Option<Meta<Class>> {
        let hash = hash_name(name) as u32;
        let mut run = probes(hash, self.0.len()).map_while(|index| self.0[index]);
        run.find(|(found, class)| *found == hash && *class.name == *name).map(|(_, class)| class)
    }
}

/// Saves the classes that the boot used, in that order, and then those that the JDK lists as common.
pub(super) fn save(thread: &mut JavaThread, read_only: &Arena, written: &Arena) -> JResult<Table> {
    let common = std::fs::read_to_string(vm().launch.jdk.lib_dir().join("classlist")).unwrap_or_default();
    // Lambdas are linked without most of the classes of `java.lang.invoke`, so those come last.
    let (rare, usual): (Vec<&str>, Vec<&str>) =
        common.lines().partition(|name| name.contains("/invoke/") || name.contains("/asm/"));
    for name in usual.into_iter().chain(rare) {
        find_boot_class(thread, name.as_bytes())?;
    }
    let mut saved: FxHashMap<Meta<Class>, Meta<Class>> = FxHashMap::default();
    let belongs = |class: &Meta<Class>| {
        class.is_instance_class() && !class.is_hidden() && class.module == ModuleId::JAVA_BASE
    };
    let mut methods = Vec::new();
    // Supertypes come before their subtypes.
    for class in all_classes().into_iter().filter(belongs) {
        if read_only.room() < SPARE_BYTES[0] || written.room() < SPARE_BYTES[1] {
            break;
        }
        let plan = Blueprint {
            file: &ClassFile::parse(class.file.get(), true).expect("it has been parsed before"),
            hidden_name: None,
            key: class.key,
            superclass: class.superclass.map(|superclass| saved[&superclass]),
            interfaces: &class.interfaces.iter().map(|interface| saved[interface]).collect::<Vec<_>>(),
            loader: LoaderId::BOOT,
            module: ModuleId::JAVA_BASE,
            domain: Domain::IMMORTAL,
            arena: written,
            file_arena: read_only,
            traits: class.traits & ClassTraits::MAGIC_ACCESSOR,
            privileged: true,
        };
        let copy = build(thread, &plan)?;
        copy.methods.iter().for_each(|method| method.state.entry.store(0, Relaxed));
        methods.extend(class.methods.metas().zip(copy.methods.metas()));
        saved.insert(class, copy);
    }
    crate::code::save(read_only, SPARE_BYTES[0], methods);
    Ok(Table::new(read_only, saved.into_values()))
}

/// Loads a saved class. Threads may race here: every step takes effect only once.
pub(super) fn revive(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Meta<Class>> {
    thread.check_stack()?;
    for supertype in class.interfaces.iter().chain(&class.superclass) {
        find_boot_class(thread, &supertype.name)?;
    }
    let entry = INTERPRETER_ENTRY.load(Relaxed);
    for method in class.methods.get() {
        let _ = method.state.entry.compare_exchange(0, entry, Relaxed, Relaxed);
    }
    activate(thread, class)?;
    publish_saved(thread, class)
}
