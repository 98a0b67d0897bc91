//! The classes that have no class file: arrays and primitives.

use std::sync::atomic::Ordering;

use tenure_classfile::descriptor::{MAX_ARRAY_DIMENSIONS, dimensions};
use tenure_classfile::{AccessFlags, BasicType};
use tenure_heap::raw::{Domain, Layout};

use super::{Class, ClassKind, ClassState, ClassTraits, Implemented, create_mirror, shapes};
use crate::loader::{LoaderId, ModuleId, Unit};
use crate::metaspace::{AtomicMeta, Meta, Symbol, hash_name};
use crate::{JResult, JavaThread, jdk, throw};

static PRIMITIVES: [AtomicMeta<Class>; BasicType::Void as usize + 1] = [const { AtomicMeta::none() }; _];

const UNEXTENDABLE: AccessFlags = AccessFlags::ABSTRACT.union(AccessFlags::FINAL);

/// The class of a primitive type or of `void`.
#[inline]
pub fn primitive(kind: BasicType) -> Meta<Class> {
    PRIMITIVES[kind as usize].get().expect("a primitive type")
}

#[inline]
pub fn primitive_array(kind: BasicType) -> Meta<Class> {
    primitive(kind).array.get().expect("primitive arrays are made at boot")
}

pub fn create_primitives(thread: &mut JavaThread) -> JResult<()> {
    let unit = Unit::permanent();
    for kind in BasicType::PRIMITIVES.into_iter().chain([BasicType::Void]) {
        let name = Symbol::new(&unit.arena, kind.keyword().as_bytes());
        let class = unit.arena.alloc(Class {
            kind: ClassKind::Primitive(kind),
            flags: UNEXTENDABLE | AccessFlags::PUBLIC,
            state: (ClassState::Initialized as u8).into(),
            ..Class::blank(name, hash_name(&name), LoaderId::BOOT, ModuleId::JAVA_BASE, Domain::IMMORTAL)
        });
        create_mirror(thread, class)?;
        unit.add(class);
        PRIMITIVES[kind as usize].set(class);
        if kind != BasicType::Void {
            array_of(thread, class)?;
        }
    }
    Ok(())
}

/// The class of arrays of `component`.
#[inline]
pub fn array_of(thread: &mut JavaThread, component: Meta<Class>) -> JResult<Meta<Class>> {
    match component.array.get() {
        Some(class) => Ok(class),
        None => thread.scope(|thread| create_array_class(thread, component)),
    }
}

#[cold]
fn create_array_class(thread: &mut JavaThread, component: Meta<Class>) -> JResult<Meta<Class>> {
    let name = [b"[", &component.descriptor()[..]].concat();
    if component.basic_type() == BasicType::Void
        || dimensions(&name) > MAX_ARRAY_DIMENSIONS
        || name.len() > usize::from(u16::MAX)
    {
        throw!(thread, IllegalArgumentException, "there is no array type of {component}");
    }
    let _loaded = component.mirror_handle(thread);
    let object = jdk::OBJECT.load(thread)?;
    let interfaces = [jdk::CLONEABLE.load(thread)?, jdk::SERIALIZABLE.load(thread)?];
    let element = component.basic_type();
    let object_array = match element == BasicType::Reference && component != object {
        true => Some(array_of(thread, object)?),
        false => None,
    };

    let unit = Unit::of(&component);
    let arena = &unit.arena;
    let key = hash_name(&component.key.to_le_bytes());
    let blank =
        Class::blank(Symbol::new(arena, &name), key, component.loader, component.module, component.domain);
    let class = arena.alloc(Class {
        depth: if component == object { 1 } else { blank.depth },
        kind: ClassKind::Array(element),
        flags: UNEXTENDABLE | (component.flags & AccessFlags::PUBLIC),
        traits: ClassTraits::CLONEABLE,
        state: (ClassState::Initialized as u8).into(),
        superclass: Some(object),
        component: Some(component),
        vtable: object.vtable,
        all_interfaces: arena.alloc_with(2, |index| Implemented::new(interfaces[index])),
        interfaces: arena.alloc_slice(&interfaces),
        ..blank
    });
    class.display[0].set(object);
    let layout = if element == BasicType::Reference {
        class.display[1].set(object_array.unwrap_or(class));
        Layout::ReferenceArray
    } else {
        Layout::PrimitiveArray { element_shift: element.size().ilog2() as u8 }
    };
    class.shape.store(shapes::register(thread, class.domain, class, layout)?.0, Ordering::Relaxed);
    create_mirror(thread, class)?;

    let winner = component.array.set_once(class);
    if winner == class {
        unit.add(class);
    }
    Ok(winner)
}
