//! Each class's `java.lang.Class` object, which also holds its static fields.

use std::sync::atomic::{AtomicU32, Ordering};

use tenure_heap::raw::{Domain, Layout, RefRange, Shape, Slot, SlotKind, header};

use super::activate::reference_ranges;
use super::build::width;
use super::layout::Space;
use super::{Class, shapes};
use crate::loader::{Loader, module_object};
use crate::metaspace::Meta;
use crate::object::{Handle, Obj};
use crate::{JResult, JavaThread, jdk};

/// `java.lang.Class`, and where its instances keep their metadata, in a form that is quick to read.
static MIRROR_CLASS: AtomicU32 = AtomicU32::new(0);
static METADATA_OFFSET: AtomicU32 = AtomicU32::new(0);

pub(crate) struct MirrorFields;

impl MirrorFields {
    /// Called once `java.lang.Class` is loaded. Classes loaded until then have no mirror yet.
    pub fn locate() {
        let field = jdk::CLASS_METADATA.field();
        METADATA_OFFSET.store(field.offset(), Ordering::Relaxed);
        MIRROR_CLASS.store(field.class.bits(), Ordering::Relaxed);
    }

    pub fn are_located() -> bool {
        MIRROR_CLASS.load(Ordering::Relaxed) != 0
    }

    #[inline]
    pub fn class_of(object: Obj<'_>) -> Option<Meta<Class>> {
        if object.class().bits() != MIRROR_CLASS.load(Ordering::Relaxed) {
            return None;
        }
        // SAFETY: a mirror's hidden field names its class, which the mirror keeps loaded.
        unsafe {
            Meta::from_bits(object.load::<i32>(METADATA_OFFSET.load(Ordering::Relaxed) as usize) as u32)
        }
    }
}

impl Class {
    /// Where compiled code finds [`Class::mirror_slot`].
    pub const MIRROR_OFFSET: usize = std::mem::offset_of!(Self, mirror);

    /// The root that holds the mirror for as long as the class is loaded.
    #[inline]
    pub fn mirror_slot(&self) -> Slot {
        Slot(self.mirror.load(Ordering::Relaxed))
    }

    #[inline]
    pub fn mirror<'t>(&self, thread: &'t JavaThread) -> Obj<'t> {
        Obj::in_slot(thread, self.mirror_slot()).expect("a loaded class has a mirror")
    }

    /// The mirror as a handle, which keeps the class loaded.
    #[inline]
    pub fn mirror_handle(&self, thread: &JavaThread) -> Handle {
        self.mirror(thread).root(thread)
    }
}

fn allocate(thread: &mut JavaThread, shape: Shape) -> JResult<Handle> {
    // SAFETY: both callers pass an instance shape of a domain that they hold.
    unsafe {
        let result = thread.mutator().allocate(shape);
        thread.allocated(result)
    }
}

/// A plain `Object` that keeps `domain` alive.
pub(crate) fn new_anchor(thread: &mut JavaThread, domain: Domain) -> JResult<Handle> {
    let object = jdk::OBJECT.load(thread)?;
    let layout = Layout::Instance { size: header::FIELDS_OFFSET as u32, references: &[], reference: None };
    let shape = shapes::register(thread, domain, object, layout)?;
    allocate(thread, shape)
}

/// Places the statics and makes the mirror. The handle that it returns keeps the class loaded.
pub(crate) fn create_mirror(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Handle> {
    let mirror_class = jdk::CLASS.load(thread)?;
    let statics = || class.fields.iter().filter(|field| field.is_static());
    let widths: Vec<_> = statics().map(|field| width(field.kind)).collect();
    let shape = if widths.is_empty() && class.domain == Domain::IMMORTAL {
        mirror_class.shape().expect("java.lang.Class is concrete")
    } else {
        let placed = Space::full(mirror_class.instance_end).place(&widths, true);
        statics()
            .zip(&placed.offsets)
            .for_each(|(field, &offset)| field.offset.store(offset, Ordering::Relaxed));
        let mut references = reference_ranges(&mirror_class);
        references.extend((!placed.references.is_empty()).then(|| RefRange {
            offset: placed.references.start,
            count: placed.references.len() as u32 / 4,
        }));
        let layout = Layout::Instance { size: placed.end, references: &references, reference: None };
        shapes::register(thread, class.domain, mirror_class, layout)?
    };
    let handle = allocate(thread, shape)?;

    let mirror = handle.get(thread);
    jdk::CLASS_METADATA.set(mirror, class.bits() as i32);
    jdk::CLASS_CLASS_LOADER.set(mirror, Loader::get(class.loader).object(thread));
    jdk::CLASS_MODULE.set(mirror, module_object(thread, class.module));
    jdk::CLASS_COMPONENT_TYPE.set(mirror, class.component.map(|component| component.mirror(thread)));
    // Threads may race to load a saved class.
    let slot = mirror.into_slot(SlotKind::Owned(class.domain));
    let _ = class.mirror.compare_exchange(0, slot.0, Ordering::AcqRel, Ordering::Acquire);
    Ok(class.mirror_handle(thread))
}
