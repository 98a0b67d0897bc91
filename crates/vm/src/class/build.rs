//! Turns a parsed class file, whose supertypes are loaded, into a [`Class`].

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};

use smallvec::SmallVec;
use tenure_classfile::{
    AccessFlags, Attributes, BasicType, ClassFile, ConstantPool, MethodDescriptor, Version,
};
use tenure_heap::raw::{Domain, header};

use super::layout::{Space, Width};
use super::member::signature_hash;
use super::overrides::Overrides;
use super::{
    Class, ClassKind, ClassTraits, DISPLAY, Dispatch, Field, FieldTraits, Implemented, Method, MethodTraits,
};
use crate::code::MethodState;
use crate::loader::{LoaderId, ModuleId};
use crate::metaspace::{Arena, AtomicMeta, Meta, MetaSlice, Symbol};
use crate::{JResult, JavaThread, jdk};

/// Enough to keep the fields of neighbouring objects off one cache line.
const CONTENDED_PADDING: u32 = 64;

/// What the loader has settled about a class.
pub(crate) struct Blueprint<'a> {
    pub file: &'a ClassFile<'a>,
    /// The name of a hidden class, which its file does not hold.
    pub hidden_name: Option<&'a [u8]>,
    pub key: u64,
    pub superclass: Option<Meta<Class>>,
    pub interfaces: &'a [Meta<Class>],
    pub loader: LoaderId,
    pub module: ModuleId,
    pub domain: Domain,
    pub arena: &'a Arena,
    /// For the parts that are never written: the class file and its index.
    pub file_arena: &'a Arena,
    pub traits: ClassTraits,
    /// Whether the VM heeds the JDK's internal annotations in it.
    pub privileged: bool,
}

impl Class {
    pub(super) fn blank(name: Symbol, key: u64, loader: LoaderId, module: ModuleId, domain: Domain) -> Self {
        Self {
            display: Default::default(),
            depth: DISPLAY as u8,
            state: 0.into(),
            kind: ClassKind::Instance,
            flags: AccessFlags::empty(),
            traits: ClassTraits::empty(),
            shape: 0.into(),
            instance_end: header::FIELDS_OFFSET as u32,
            mirror: 0.into(),
            initializer: 0.into(),
            superclass: None,
            component: None,
            array: AtomicMeta::none(),
            vtable: MetaSlice::EMPTY,
            all_interfaces: MetaSlice::EMPTY,
            interfaces: MetaSlice::EMPTY,
            name,
            key,
            loader,
            module,
            domain,
            fields: MetaSlice::EMPTY,
            methods: MetaSlice::EMPTY,
            nest_host: AtomicMeta::none(),
            file: MetaSlice::EMPTY,
            version: Version::of_java(crate::vm().launch.jdk.release),
            this_index: 0,
            modifiers: 0.into(),
            remembered_as: 0.into(),
            constant_offsets: MetaSlice::EMPTY,
            resolved: MetaSlice::EMPTY,
            attributes: 0,
        }
    }
}

pub(super) fn width(kind: BasicType) -> Width {
    if kind == BasicType::Reference { Width::Reference } else { Width::Bytes(kind.size() as u8) }
}

/// Makes only metadata, which holds nothing of this run. The class has no shape or mirror yet.
pub(crate) fn build(thread: &mut JavaThread, plan: &Blueprint<'_>) -> JResult<Meta<Class>> {
    let overrides = Overrides::find(thread, plan)?;
    let Blueprint { arena, file_arena, .. } = *plan;
    let file = file_arena.alloc_bytes(plan.file.bytes.len(), |bytes| bytes.copy_from_slice(plan.file.bytes));
    let constant_offsets = file_arena.alloc_slice(&plan.file.constant_offsets);
    let pool = ConstantPool::new(file.get(), constant_offsets.get());
    let builder = Builder { plan, arena, pool };
    let class =
        arena.alloc_cyclic(|this| Class { file, constant_offsets, ..builder.class(this, &overrides) });
    class.resolved[usize::from(class.this_index)].store(class.bits(), Ordering::Relaxed);
    Ok(class)
}

struct Builder<'a> {
    plan: &'a Blueprint<'a>,
    arena: &'a Arena,
    /// Over the arena's copy of the file.
    pool: ConstantPool<'static>,
}

impl Builder<'_> {
    fn symbol(&self, index: u16) -> Symbol {
        // SAFETY: the whole text of a constant, in the arena's copy of the file.
        unsafe { Symbol::in_class_file(self.pool.utf8(index)) }
    }

    /// The descriptors of the annotations that the VM heeds.
    fn annotations(&self, attributes: u32) -> impl Iterator<Item = &'static [u8]> {
        self.plan
            .privileged
            .then(|| Attributes::new(self.pool, attributes).annotation_types())
            .into_iter()
            .flatten()
    }

    fn class(&self, this: Meta<Class>, overrides: &Overrides) -> Class {
        let Blueprint { file, superclass, loader, .. } = *self.plan;
        let name = match self.plan.hidden_name {
            Some(name) => Symbol::new(self.arena, name),
            None => self.symbol(self.pool.operands(file.this_class).0),
        };
        let methods = self.methods(this, name, overrides);
        let all_interfaces = self.all_interfaces();
        let traits = self.traits(name, &methods, &all_interfaces);
        let (fields, instance_end) = self.fields(this, name, traits);

        let depth = superclass.map_or(0, |class| usize::from(class.depth) + 1).min(DISPLAY);
        let depth = if file.flags.is_interface() { DISPLAY } else { depth };
        let ancestor =
            |level: usize| if level == depth { Some(this) } else { superclass?.display[level].get() };
        Class {
            display: std::array::from_fn(|level| AtomicMeta::new(ancestor(level))),
            depth: depth as u8,
            flags: file.flags,
            traits,
            instance_end,
            superclass,
            vtable: self.vtable(methods, overrides),
            all_interfaces: self
                .arena
                .alloc_with(all_interfaces.len(), |index| Implemented::new(all_interfaces[index])),
            interfaces: self.arena.alloc_slice(self.plan.interfaces),
            fields,
            methods,
            version: file.version,
            this_index: file.this_class,
            resolved: self.arena.alloc_with(file.constant_offsets.len(), |_| AtomicU32::new(0)),
            attributes: file.attributes,
            ..Class::blank(name, self.plan.key, loader, self.plan.module, self.plan.domain)
        }
    }

    fn all_interfaces(&self) -> Vec<Meta<Class>> {
        let supertypes = self.plan.interfaces.iter().chain(&self.plan.superclass);
        let inherited = supertypes.flat_map(|class| class.all_interfaces.get()).map(|row| row.interface);
        let mut all = self.plan.interfaces.to_vec();
        for interface in inherited {
            if !all.contains(&interface) {
                all.push(interface);
            }
        }
        all
    }

    fn traits(&self, name: Symbol, methods: &[Method], interfaces: &[Meta<Class>]) -> ClassTraits {
        let Blueprint { file, superclass, loader, mut traits, .. } = *self.plan;
        let heritable = ClassTraits::FINALIZABLE | ClassTraits::REFERENCE;
        traits |= superclass.map_or(ClassTraits::empty(), |class| class.traits & heritable);
        if loader == LoaderId::BOOT && name == "java/lang/ref/Reference" {
            traits |= ClassTraits::REFERENCE;
        }
        if let Some(finalizer) = methods
            .iter()
            .find(|method| method.name == "finalize" && method.descriptor == "()V" && !method.is_static())
            .filter(|method| !method.flags.is_private())
        {
            let is_empty = Attributes::new(self.pool, finalizer.attributes)
                .code()
                .is_some_and(|code| code.bytecode.len() == 1);
            traits.set(ClassTraits::FINALIZABLE, !is_empty);
        }
        traits.set(
            ClassTraits::CLONEABLE,
            interfaces.iter().any(|interface| interface.name == jdk::CLONEABLE.name()),
        );
        let has_body =
            |method: &Method| !method.flags.intersects(AccessFlags::ABSTRACT | AccessFlags::STATIC);
        traits.set(ClassTraits::DEFAULT_METHODS, file.flags.is_interface() && methods.iter().any(has_body));
        let extends_record = superclass.is_some_and(|class| class.name == "java/lang/Record");
        traits.set(
            ClassTraits::RECORD,
            extends_record && file.flags.is_final() && file.class_attributes().record_components().is_some(),
        );
        traits
    }

    fn methods(&self, class: Meta<Class>, class_name: Symbol, overrides: &Overrides) -> MetaSlice<Method> {
        let members = &self.plan.file.methods;
        let is_handle = self.plan.loader == LoaderId::BOOT
            && (class_name == "java/lang/invoke/MethodHandle" || class_name == "java/lang/invoke/VarHandle");
        self.arena.alloc_with(members.len(), |index| {
            let member = &members[index];
            let (name, descriptor) = (self.symbol(member.name), self.symbol(member.descriptor));
            let mut parameters = MethodDescriptor(descriptor.bytes()).parameters();
            let argument_count = parameters.by_ref().count() + usize::from(!member.flags.is_static());
            let mut traits: MethodTraits =
                self.annotations(member.attributes).map(jdk::annotation_traits).collect();
            if self.plan.hidden_name.is_some() {
                traits |= MethodTraits::HIDDEN;
            }
            if is_handle && member.flags.is_native() && member.flags.is_varargs() {
                traits |= MethodTraits::SIGNATURE_POLYMORPHIC;
            }
            let is_hooked = self.plan.loader == LoaderId::BOOT
                && crate::natives::is_hooked(&class_name, &name, &descriptor);
            let dispatch = overrides.dispatch[index];
            Method {
                state: MethodState::default(),
                native: AtomicUsize::new(0),
                class,
                name,
                descriptor,
                signature_hash: signature_hash(&name, &descriptor),
                attributes: member.attributes,
                flags: if is_hooked { member.flags | AccessFlags::NATIVE } else { member.flags },
                traits,
                dispatch,
                index: index as u16,
                argument_count: argument_count as u8,
                return_type: BasicType::of(parameters.return_descriptor()),
                intrinsic: None,
                // Interface tables are filled lazily, so nothing would notice an override.
                overridden: AtomicBool::new(dispatch == Dispatch::Interface),
            }
        })
    }

    fn vtable(&self, methods: MetaSlice<Method>, overrides: &Overrides) -> MetaSlice<Meta<Method>> {
        let inherited = self.plan.superclass.map_or(MetaSlice::EMPTY, |class| class.vtable);
        if overrides.replaced.is_empty() && overrides.appended.is_empty() {
            return inherited;
        }
        let own = |index: u16| Meta::of(&methods[usize::from(index)]);
        let mut table = inherited.to_vec();
        overrides.replaced.iter().for_each(|&(position, index)| table[usize::from(position)] = own(index));
        table.extend(overrides.appended.iter().copied().map(own));
        self.arena.alloc_slice(&table)
    }

    fn fields(
        &self,
        class: Meta<Class>,
        class_name: Symbol,
        class_traits: ClassTraits,
    ) -> (MetaSlice<Field>, u32) {
        let members = &self.plan.file.fields;
        let is_boot = self.plan.loader == LoaderId::BOOT;
        let injected = if is_boot { jdk::injected_fields(&class_name) } else { &[] };
        let trusted = class_traits.intersects(ClassTraits::HIDDEN | ClassTraits::RECORD)
            || (is_boot && jdk::trusts_final_fields(&class_name));
        let fields = self.arena.alloc_with(members.len() + injected.len(), |index| {
            let (name, descriptor, flags, attributes, traits);
            if let Some(member) = members.get(index) {
                (name, descriptor) = (self.symbol(member.name), self.symbol(member.descriptor));
                (flags, attributes) = (member.flags, member.attributes);
                let mut found = FieldTraits::empty();
                found.set(
                    FieldTraits::STABLE,
                    self.annotations(attributes).any(|name| name == b"Ljdk/internal/vm/annotation/Stable;"),
                );
                // `System.setOut` and its like write final statics.
                let is_settable =
                    is_boot && class_name == "java/lang/System" && descriptor.starts_with(b"Ljava/io/");
                found.set(
                    FieldTraits::TRUSTED_FINAL,
                    flags.is_final() && (trusted || flags.is_static()) && !is_settable,
                );
                traits = found;
            } else {
                let texts = injected[index - members.len()];
                [name, descriptor] = [texts.0, texts.1].map(|text| Symbol::new(self.arena, text.as_bytes()));
                (flags, attributes, traits) = (AccessFlags::PRIVATE, 0, FieldTraits::INJECTED);
            }
            Field {
                class,
                name,
                descriptor,
                flags,
                traits,
                kind: BasicType::of(&descriptor),
                attributes,
                offset: 0.into(),
            }
        });
        (fields, self.place_instance_fields(&fields))
    }

    /// Returns where an instance ends.
    fn place_instance_fields(&self, fields: &[Field]) -> u32 {
        let superclass = self.plan.superclass;
        let start = superclass.map_or(header::FIELDS_OFFSET as u32, |class| class.instance_end);
        let own = || fields.iter().filter(|field| !field.is_static());
        let widths: SmallVec<[Width; 16]> = own().map(|field| width(field.kind)).collect();
        if widths.is_empty() {
            return start;
        }
        let extent = |field: &Field| field.offset()..field.offset() + field.kind.size() as u32;
        let inherited = || superclass.into_iter().flat_map(|class| class.instance_fields());
        let taken: Vec<Range<u32>> =
            inherited().map(extent).chain(std::iter::once(0..header::FIELDS_OFFSET as u32)).collect();
        let join_references =
            inherited().any(|field| field.kind == BasicType::Reference && extent(field).end == start);
        let placed = Space::around(taken, start).place(&widths, join_references);
        own().zip(placed.offsets).for_each(|(field, offset)| field.offset.store(offset, Ordering::Relaxed));

        let contended = self
            .annotations(self.plan.file.attributes)
            .any(|name| name == b"Ljdk/internal/vm/annotation/Contended;");
        placed.end + if contended { CONTENDED_PADDING } else { 0 }
    }
}
