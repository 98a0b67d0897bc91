//! Readies a built class for instances. Unlike building, this is done in every run.

use std::sync::atomic::Ordering;

use smallvec::SmallVec;
use tenure_classfile::{AccessFlags, BasicType};
use tenure_heap::raw::{Layout, RefRange, ReferenceFields};

use super::{Class, ClassTraits, Field, shapes};
use crate::loader::LoaderId;
use crate::metaspace::Meta;
use crate::{JResult, JavaThread, compiler, jdk};

/// Registers the class's shape, and tells the compiler what it overrides.
pub(crate) fn activate(thread: &mut JavaThread, class: Meta<Class>) -> JResult<()> {
    if !class.flags.intersects(AccessFlags::ABSTRACT | AccessFlags::INTERFACE) {
        let references = reference_ranges(&class);
        let layout = Layout::Instance {
            size: class.instance_end,
            references: &references,
            reference: weak_fields(&class),
        };
        let shape = shapes::register(thread, class.domain, class, layout)?;
        let _ = class.shape.compare_exchange(0, shape.0, Ordering::AcqRel, Ordering::Acquire);
    }
    let inherited = class.superclass.map_or(&[][..], |superclass| superclass.vtable.get());
    for (&method, _) in inherited.iter().zip(class.vtable.get()).filter(|(old, new)| old != new) {
        if !method.overridden.swap(true, Ordering::SeqCst)
            && let Some(compiler) = compiler::get()
        {
            compiler.method_overridden(thread, method);
        }
    }
    Ok(())
}

fn weak_fields(class: &Class) -> Option<ReferenceFields> {
    if !class.has(ClassTraits::REFERENCE) {
        return None;
    }
    let library = || {
        class.ancestry().filter(|class| class.loader == LoaderId::BOOT && class.package() == b"java/lang/ref")
    };
    let strength = library().find_map(|class| jdk::reference_strength(&class.name))?;
    // A subclass's field of the same name comes earlier.
    let offset = |name: &str| {
        library()
            .flat_map(|class| class.fields.get())
            .filter(|field| field.name == name)
            .last()
            .map_or(0, Field::offset)
    };
    let [referent, discovered, next, timestamp] = ["referent", "discovered", "next", "timestamp"].map(offset);
    Some(ReferenceFields { strength, referent, discovered, next, timestamp })
}

pub(super) fn reference_ranges(class: &Class) -> Vec<RefRange> {
    let references = class.instance_fields().filter(|field| field.kind == BasicType::Reference);
    let mut offsets: SmallVec<[u32; 32]> = references.map(Field::offset).collect();
    offsets.sort_unstable();
    let runs = offsets.chunk_by(|previous, next| previous + 4 == *next);
    runs.map(|run| RefRange { offset: run[0], count: run.len() as u32 }).collect()
}
