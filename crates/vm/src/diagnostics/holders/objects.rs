//! The stopped heap as the walk sees it: what each object holds strongly, and how much it weighs.

use rustc_hash::{FxHashMap, FxHashSet};
use tenure_classfile::BasicType;
use tenure_heap::raw::Domain;

use super::Area;
use crate::class::{Class, Field};
use crate::loader::{Unit, all_classes};
use crate::metaspace::Meta;
use crate::object::Obj;
use crate::{JavaThread, jdk};

/// How an object is reached.
#[derive(Clone, Copy)]
pub enum Link<'a> {
    PermanentClass,
    Thread(&'a JavaThread),
    Local(&'a JavaThread),
    Global,
    Field(Meta<Field>),
    Element(u32),
    /// An object keeps its class loaded.
    Class,
    /// A loader keeps its classes loaded.
    Defined,
    /// Through objects that were not recorded.
    Distant,
}

struct Kind {
    class: Meta<Class>,
    strong: Vec<Meta<Field>>,
    /// A `Finalizer`'s link in its queue. Once it is set, only the finalizer holds the referent.
    queued: Option<Meta<Field>>,
    /// A direct buffer's. A view has none, and owns no memory.
    cleaner: Option<Meta<Field>>,
    /// Set if the buffer is a mapped file.
    file: Option<Meta<Field>>,
    is_loader: bool,
    count: u64,
    weight: u64,
}

pub struct Objects<'a> {
    thread: &'a JavaThread,
    area: Area,
    kinds: FxHashMap<u32, Kind>,
    weighed: FxHashSet<Domain>,
    /// Each loader's classes, but for hidden ones, which unload alone.
    defined: FxHashMap<u32, Vec<Obj<'a>>>,
}

fn references(class: &Class, statics: bool) -> impl Iterator<Item = Meta<Field>> + use<> {
    class
        .fields
        .metas()
        .filter(move |field| field.is_static() == statics && field.kind == BasicType::Reference)
}

impl Kind {
    fn of(class: Meta<Class>) -> Kind {
        let fields = || class.ancestry().flat_map(|class| references(&class, false));
        let is_weak = |field: &Meta<Field>| {
            jdk::REFERENCE.is(field.class) && matches!(field.name.bytes(), b"referent" | b"discovered")
        };
        let named = |owner: &[u8], name: &[u8]| {
            fields().find(|field| field.class.name.bytes() == owner && field.name.bytes() == name)
        };
        Kind {
            class,
            strong: fields().filter(|field| !is_weak(field)).collect(),
            queued: named(b"java/lang/ref/Reference", b"next").filter(|_| jdk::FINALIZER.is(class)),
            cleaner: named(b"java/nio/DirectByteBuffer", b"cleaner"),
            file: named(b"java/nio/MappedByteBuffer", b"fd"),
            is_loader: class.ancestry().any(|class| jdk::CLASS_LOADER.is(class)),
            count: 0,
            weight: 0,
        }
    }
}

impl<'a> Objects<'a> {
    pub fn new(thread: &'a JavaThread, area: Area) -> Self {
        let mut defined = FxHashMap::<_, Vec<_>>::default();
        for class in
            all_classes().into_iter().filter(|class| class.domain != Domain::IMMORTAL && !class.is_hidden())
        {
            let mirror = class.mirror(thread);
            if let Some(loader) = jdk::CLASS_CLASS_LOADER.get(mirror) {
                defined.entry(loader.bits()).or_default().push(mirror);
            }
        }
        Objects { thread, area, kinds: FxHashMap::default(), weighed: FxHashSet::default(), defined }
    }

    fn kind(&mut self, object: Obj<'_>) -> &mut Kind {
        let class = object.class();
        self.kinds.entry(class.bits()).or_insert_with(|| Kind::of(class))
    }

    /// How much of the exhausted area an object accounts for. Asked once for each.
    pub fn weigh(&mut self, object: Obj<'a>) -> u64 {
        let (weight, charged) = match self.area {
            Area::Heap => (object.size(), object),
            Area::Direct => {
                let kind = self.kind(object);
                let [cleaner, file] = [kind.cleaner, kind.file].map(|field| object.reference_field(&*field?));
                (
                    if cleaner.is_some() && file.is_none() {
                        jdk::BUFFER_CAPACITY.get(object) as usize
                    } else {
                        0
                    },
                    object,
                )
            }
            // The classes that unload together are charged at the first of them, and counted under their loader.
            Area::Metadata => match object.as_class().filter(|class| self.weighed.insert(class.domain)) {
                Some(class) if class.domain == Domain::IMMORTAL => return 0,
                Some(class) => {
                    (Unit::of(&class).arena.used(), jdk::CLASS_CLASS_LOADER.get(object).unwrap_or(object))
                }
                None => return 0,
            },
        };
        if weight > 0 {
            let kind = self.kind(charged);
            (kind.count, kind.weight) = (kind.count + 1, kind.weight + weight as u64);
        }
        weight as u64
    }

    /// Lists what an object holds; of an array, `count` elements from `start`. Returns whether there are more.
    pub fn list_held(
        &mut self,
        object: Obj<'a>,
        start: u32,
        count: u32,
        held: &mut Vec<(Obj<'a>, Link<'a>)>,
    ) -> bool {
        let class = object.class();
        if start == 0 && class.domain != Domain::IMMORTAL {
            held.push((class.mirror(self.thread), Link::Class));
        }
        if class.is_array() {
            let length =
                if class.element_type() == Some(BasicType::Reference) { object.length() as u32 } else { 0 };
            let indexes = start..length.min(start + count);
            held.extend(
                indexes.filter_map(|index| Some((object.element(index as usize)?, Link::Element(index)))),
            );
            return start + count < length;
        }
        let kind = self.kind(object);
        let is_queued = kind.queued.is_some_and(|next| object.reference_field(&next).is_some());
        let referent = is_queued.then(|| jdk::REFERENCE_REFERENT.field());
        let statics = object.as_class().into_iter().flat_map(|class| references(&class, true));
        let fields = statics.chain(kind.strong.iter().copied()).chain(referent);
        held.extend(fields.filter_map(|field| Some((object.reference_field(&field)?, Link::Field(field)))));
        if kind.is_loader {
            let classes = self.defined.remove(&object.bits()).unwrap_or_default();
            held.extend(classes.into_iter().map(|class| (class, Link::Defined)));
        }
        false
    }

    /// The name, count and weight of each class that has a twentieth of the weight, heaviest first.
    pub fn largest_classes(&self) -> Vec<(String, u64, u64)> {
        let total: u64 = self.kinds.values().map(|kind| kind.weight).sum();
        let heavy = self.kinds.values().filter(|kind| kind.weight > total / 20);
        let mut classes: Vec<_> =
            heavy.map(|kind| (kind.class.source_name(), kind.count, kind.weight)).collect();
        classes.sort_by_key(|class| std::cmp::Reverse(class.2));
        classes
    }
}
