//! The saved objects: whatever the library's archive fields reach.
//!
//! They keep their identity hashes, since hash tables hold them. An object that a static final field
//! elsewhere also holds, such as an enum constant, is not copied: the graph links to this run's own.

use std::collections::VecDeque;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use tenure_classfile::BasicType;
use tenure_heap::raw::header::{ELEMENTS_OFFSET, FIELDS_OFFSET};

use crate::class::{Class, ClassTraits, Field, array_of, ensure_initialized};
use crate::loader::{LoaderId, all_classes, load_class};
use crate::metaspace::{Arena, Meta, MetaSlice, Symbol};
use crate::object::{
    Global, Handle, Obj, find_interned, intern_modified_utf8, new_array, new_hashed_instance, new_instance,
};
use crate::{JResult, JavaThread, args, jdk, logging, throw};

#[derive(Clone, Copy)]
pub(super) struct Graph {
    /// Objects name their class by its place here.
    classes: MetaSlice<Symbol>,
    objects: MetaSlice<SavedObject>,
    /// Each object's bytes after its header, with zero for references. An interned string's text instead.
    contents: MetaSlice<u8>,
    /// Each object's references that are not null, as an offset and the place of their target.
    edges: MetaSlice<(u32, u32)>,
    roots: MetaSlice<Root>,
}

#[derive(Clone, Copy)]
struct SavedObject {
    class: u16,
    is_interned: bool,
    /// Zero if nobody has asked for it.
    hash: u32,
    /// How many of the graph's bytes and edges are this object's.
    size: u32,
    edges: u32,
}

#[derive(Clone, Copy)]
struct StaticField {
    class: Symbol,
    name: Symbol,
}

#[derive(Clone, Copy)]
struct Root {
    field: StaticField,
    object: u32,
    /// The classes of the objects that it reaches.
    classes: MetaSlice<u16>,
    /// The references to this run's own objects that it reaches: a holder, an offset, and where to look.
    links: MetaSlice<(u32, u32, StaticField)>,
}

/// Each saved object's place. Valid only while nothing collects.
pub(super) struct Indexes(FxHashMap<u32, u32>);

impl Indexes {
    pub fn of(&self, object: Obj<'_>) -> u32 {
        self.0[&object.bits()]
    }
}

/// The offsets and targets of an object's references, without the VM's hidden ones.
fn references(object: Obj<'_>) -> Vec<(u32, Option<Obj<'_>>)> {
    match object.class().element_type() {
        Some(BasicType::Reference) => (0..object.length())
            .map(|index| ((ELEMENTS_OFFSET + 4 * index) as u32, object.element(index)))
            .collect(),
        Some(_) => Vec::new(),
        None => (object.class().instance_fields())
            .filter(|field| field.kind == BasicType::Reference && !field.is_injected())
            .map(|field| (field.offset(), object.reference_field(field)))
            .collect(),
    }
}

/// The bytes after the header, with only the library's own primitives filled in.
fn primitive_contents(object: Obj<'_>) -> Vec<u8> {
    let class = object.class();
    if let Some(kind) = class.element_type() {
        let size = if kind == BasicType::Reference { 0 } else { object.length() * kind.size() };
        // SAFETY: an array's length is followed by its elements.
        return unsafe { std::slice::from_raw_parts(object.address().add(FIELDS_OFFSET), 4 + size) }.to_vec();
    }
    let mut bytes = Vec::new();
    for field in
        class.instance_fields().filter(|field| field.kind != BasicType::Reference && !field.is_injected())
    {
        let place = field.offset() as usize - FIELDS_OFFSET
            ..field.offset() as usize - FIELDS_OFFSET + field.kind.size();
        bytes.resize(bytes.len().max(place.end), 0);
        bytes[place].copy_from_slice(&object.primitive_field(field).to_le_bytes()[..field.kind.size()]);
    }
    bytes
}

/// Objects that static final fields hold, in classes that make their own in every run.
fn per_run_constants(thread: &JavaThread) -> FxHashMap<u32, Meta<Field>> {
    let initialized = all_classes().into_iter().filter(|class| class.is_initialized());
    let constants = initialized
        .flat_map(|class| class.declared_fields())
        .filter(|field| field.is_static() && field.flags.is_final() && field.kind == BasicType::Reference);
    let held =
        constants.filter_map(|field| Some((field.class.mirror(thread).reference_field(&field)?, field)));
    let (saved, mut own): (FxHashMap<_, _>, FxHashMap<_, _>) = held
        .filter(|&(object, _)| !jdk::STRING.has_instance(object))
        .map(|(object, field)| (object.bits(), field))
        .partition(|(_, field)| jdk::ARCHIVE_READERS.iter().any(|&name| field.class.name == name));
    // A constant that is merely `Set.of()` gets its object from the image, rather than the other way round.
    own.retain(|object, _| !saved.contains_key(object));
    own
}

/// Makes the loaders forget this process's class path and packages.
fn reset_loaders(thread: &mut JavaThread) -> JResult<()> {
    let [boot, values] = jdk::BOOT_LOADER_VALUES;
    values.set(boot.get(boot.statics(thread)).expect("the VM has booted"), None);
    for field in jdk::BUILT_IN_LOADERS {
        let loader = field.get(field.statics(thread)).expect("the VM has booted").root(thread);
        let ancestry = loader.class(thread).ancestry();
        for reset in
            ancestry.filter_map(|class| class.declared_method(jdk::RESET_FOR_ARCHIVE.as_bytes(), b"()V"))
        {
            thread.call(reset, args![loader])?;
        }
    }
    Ok(())
}

pub(super) fn save(thread: &mut JavaThread, arena: &Arena) -> JResult<(Graph, Indexes)> {
    reset_loaders(thread)?;
    let mut saver = Saver {
        thread,
        arena,
        constants: per_run_constants(thread),
        objects: Vec::new(),
        places: FxHashMap::default(),
        classes: Vec::new(),
    };
    let roots: Result<Vec<Root>, String> =
        jdk::ARCHIVE_FIELDS.iter().map(|field| saver.add_root(field.field())).collect();
    match roots {
        Ok(roots) => Ok(saver.finish(&roots)),
        Err(reason) => throw!(thread, InternalError, "this JDK's module graph cannot be saved: {reason}"),
    }
}

struct Saver<'t> {
    thread: &'t JavaThread,
    arena: &'t Arena,
    constants: FxHashMap<u32, Meta<Field>>,
    objects: Vec<Obj<'t>>,
    places: FxHashMap<u32, u32>,
    classes: Vec<Meta<Class>>,
}

impl<'t> Saver<'t> {
    fn name_of(&self, field: &Field) -> StaticField {
        StaticField {
            class: Symbol::new(self.arena, &field.class.name),
            name: Symbol::new(self.arena, &field.name),
        }
    }

    fn is_interned(&self, object: Obj<'t>) -> bool {
        jdk::STRING.has_instance(object) && find_interned(self.thread, object) == Some(object)
    }

    fn class_place(&mut self, class: Meta<Class>) -> u16 {
        let known = self.classes.iter().position(|&known| known == class);
        known.unwrap_or_else(|| {
            self.classes.push(class);
            self.classes.len() - 1
        }) as u16
    }

    fn add_root(&mut self, field: Meta<Field>) -> Result<Root, String> {
        let root = field
            .class
            .mirror(self.thread)
            .reference_field(&field)
            .ok_or_else(|| format!("{field} is null"))?;
        let (mut classes, mut links) = (Vec::new(), Vec::new());
        let (mut queue, mut seen) = (VecDeque::from([root]), FxHashSet::from_iter([root.bits()]));
        while let Some(object) = queue.pop_front() {
            let class = object.class();
            let is_hashed_array = class.is_array() && object.has_identity_hash();
            if jdk::CLASS.is(class)
                || class.has(ClassTraits::REFERENCE | ClassTraits::HIDDEN | ClassTraits::FINALIZABLE)
                || is_hashed_array
            {
                return Err(format!("{field} reaches a {class}"));
            }
            let place = *self.places.entry(object.bits()).or_insert_with(|| {
                self.objects.push(object);
                self.objects.len() as u32 - 1
            });
            let class = self.class_place(class);
            if !classes.contains(&class) {
                classes.push(class);
            }
            for (offset, target) in references(object).into_iter().filter(|_| !self.is_interned(object)) {
                let Some(target) = target else { continue };
                if let Some(constant) = self.constants.get(&target.bits()) {
                    if target.has_identity_hash() {
                        return Err(format!("it may depend on the hash of {constant}"));
                    }
                    links.push((place, offset, *constant));
                } else if seen.insert(target.bits()) {
                    queue.push_back(target);
                }
            }
        }
        links.sort_by_key(|link| link.2.bits());
        let mut saved_links = Vec::new();
        for run in links.chunk_by(|one, next| one.2 == next.2) {
            logging::info(&["cds"], format_args!("{field} has {} links to {}", run.len(), run[0].2));
            let name = self.name_of(&run[0].2);
            saved_links.extend(run.iter().map(|&(holder, offset, _)| (holder, offset, name)));
        }
        let (classes, links) = (self.arena.alloc_slice(&classes), self.arena.alloc_slice(&saved_links));
        Ok(Root { field: self.name_of(&field), object: self.places[&root.bits()], classes, links })
    }

    fn finish(mut self, roots: &[Root]) -> (Graph, Indexes) {
        let (mut objects, mut contents, mut edges) = (Vec::new(), Vec::new(), Vec::new());
        for object in self.objects.clone() {
            let is_interned = self.is_interned(object);
            let bytes = if is_interned { object.string_modified_utf8() } else { primitive_contents(object) };
            let targets = references(object).into_iter().filter(|_| !is_interned);
            let own: Vec<_> = targets
                .filter_map(|(offset, target)| Some((offset, *self.places.get(&target?.bits())?)))
                .collect();
            let hash = if object.has_identity_hash() { object.identity_hash() as u32 } else { 0 };
            let class = self.class_place(object.class());
            objects.push(SavedObject {
                class,
                is_interned,
                hash,
                size: bytes.len() as u32,
                edges: own.len() as u32,
            });
            contents.extend(bytes);
            edges.extend(own);
        }
        logging::info(&["cds"], format_args!("Saved {} objects", objects.len()));
        let arena = self.arena;
        let names: Vec<Symbol> = self.classes.iter().map(|class| Symbol::new(arena, &class.name)).collect();
        let graph = Graph {
            classes: arena.alloc_slice(&names),
            objects: arena.alloc_slice(&objects),
            contents: arena.alloc_slice(&contents),
            edges: arena.alloc_slice(&edges),
            roots: arena.alloc_slice(roots),
        };
        (graph, Indexes(self.places))
    }
}

/// Only the main thread comes here, while it boots.
struct Restored {
    objects: Option<Global>,
    /// Classes that have instances, and so must be initialised; `None` unless that is under way.
    to_initialize: Option<VecDeque<u16>>,
}

static RESTORED: Mutex<Restored> = Mutex::new(Restored { objects: None, to_initialize: None });

/// The array of all restored objects. It is needed no more once the modules are defined.
pub(super) fn take_restored(thread: &JavaThread) -> Option<Handle> {
    RESTORED.lock().objects.take().map(|objects| objects.local(thread))
}

impl StaticField {
    fn resolve(self, thread: &mut JavaThread) -> JResult<Meta<Field>> {
        let class = load_class(thread, LoaderId::BOOT, &self.class)?;
        ensure_initialized(thread, class)?;
        Ok(class
            .declared_fields()
            .find(|field| field.name == self.name)
            .expect("it was saved from this class"))
    }
}

impl Graph {
    pub fn restore_statics(&self, thread: &mut JavaThread, class: Meta<Class>) -> JResult<()> {
        let Some(root) = self.roots.iter().find(|root| root.field.class == class.name) else { return Ok(()) };
        let restored = RESTORED.lock().objects.as_ref().map(|objects| objects.local(thread));
        let objects = restored.map_or_else(|| self.materialize(thread), Ok)?;
        for run in root.links.chunk_by(|one, next| std::ptr::eq(one.2.name.bytes(), next.2.name.bytes())) {
            let field = run[0].2.resolve(thread)?;
            let (objects, constant) =
                (objects.get(thread), field.class.mirror(thread).reference_field(&field));
            for &(holder, offset, _) in run {
                // SAFETY: the same reference of the same kind of object held this field's value when it was saved.
                unsafe {
                    objects.element(holder as usize).expect("restored").store_ref(offset as usize, constant)
                };
            }
        }
        let field = root.field.resolve(thread)?;
        class.mirror(thread).set_reference_field(&field, objects.get(thread).element(root.object as usize));
        self.initialize_classes(thread, &root.classes)
    }

    /// An initialiser may ask for further objects, whose classes then wait until it has finished.
    fn initialize_classes(&self, thread: &mut JavaThread, classes: &[u16]) -> JResult<()> {
        let mut restored = RESTORED.lock();
        let is_nested = restored.to_initialize.is_some();
        restored.to_initialize.get_or_insert_default().extend(classes);
        drop(restored);
        if !is_nested {
            let next = || RESTORED.lock().to_initialize.as_mut()?.pop_front();
            while let Some(place) = next() {
                let class = load_class(thread, LoaderId::BOOT, &self.classes[usize::from(place)])?;
                ensure_initialized(thread, class)?;
            }
            RESTORED.lock().to_initialize = None;
        }
        Ok(())
    }

    fn materialize(&self, thread: &mut JavaThread) -> JResult<Handle> {
        let classes = self
            .classes
            .iter()
            .map(|name| load_class(thread, LoaderId::BOOT, name))
            .collect::<JResult<Vec<_>>>()?;
        let element = jdk::OBJECT.load(thread)?;
        let array_class = array_of(thread, element)?;
        let all = new_array(thread, array_class, self.objects.len() as i32)?;
        let mut contents = self.contents.get();
        for (place, saved) in self.objects.iter().enumerate() {
            let bytes = contents.split_off(..saved.size as usize).expect("the sizes add up");
            thread.scope(|thread| {
                let object = saved.allocate(thread, classes[usize::from(saved.class)], bytes)?;
                all.get(thread).set_element(place, Some(object.get(thread)));
                JResult::Ok(())
            })?;
        }
        let (objects, mut edges) = (all.get(thread), self.edges.get());
        for (place, saved) in self.objects.iter().enumerate() {
            for &(offset, target) in edges.split_off(..saved.edges as usize).expect("the counts add up") {
                // SAFETY: the same reference of the same kind of object held that target when it was saved.
                unsafe {
                    objects
                        .element(place)
                        .expect("just made")
                        .store_ref(offset as usize, objects.element(target as usize))
                };
            }
        }
        RESTORED.lock().objects = Some(Global::new(objects));
        Ok(all)
    }
}

impl SavedObject {
    fn allocate(&self, thread: &mut JavaThread, class: Meta<Class>, bytes: &[u8]) -> JResult<Handle> {
        let object = match bytes.first_chunk() {
            _ if self.is_interned => return intern_modified_utf8(thread, bytes),
            Some(&length) if class.is_array() => new_array(thread, class, i32::from_ne_bytes(length))?,
            _ if self.hash != 0 => new_hashed_instance(thread, class, self.hash)?,
            _ => new_instance(thread, class)?,
        };
        // SAFETY: the bytes were taken from an object of this class and length, and hold no reference.
        unsafe {
            object
                .get(thread)
                .address()
                .add(FIELDS_OFFSET)
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        Ok(object)
    }
}
