//! A dump's classes, under the names that Java source gives them.

use std::ops::Index;

use rustc_hash::FxHashMap;
use tenure_formats::hprof::reader::{self, number};
use tenure_formats::hprof::{Id, Type, Value};

use super::layout::FieldBytes;

pub type ClassIndex = u32;

/// Stands for any class that the dump does not describe.
pub const UNKNOWN: ClassIndex = 0;
/// Only a damaged dump has a deeper hierarchy, or a circular one.
const MAX_ANCESTORS: usize = 500;

#[derive(Default)]
pub struct Class {
    /// 0 if the dump has no `Class` object for it.
    pub id: Id,
    pub name: String,
    pub loader: Id,
    superclass: Option<ClassIndex>,
    /// With pseudo-fields, named in angle brackets, for the loader and the like.
    pub statics: Vec<(String, Value)>,
    own_fields: Vec<(String, Type)>,
    /// Its own fields and those that it inherits.
    pub field_bytes: FieldBytes,
    pub is_direct_buffer: bool,
}

/// An instance field, and where its value lies in an instance's record.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub name: &'a str,
    pub kind: Type,
    /// The `referent` of a soft, weak, final or phantom reference.
    pub is_weak: bool,
    offset: usize,
    size: usize,
}

impl Field<'_> {
    /// 0 if a damaged record is too short.
    #[inline]
    pub fn read(&self, values: &[u8]) -> u64 {
        values.get(self.offset..self.offset + self.size).map_or(0, number)
    }
}

pub struct Classes {
    list: Vec<Class>,
    by_id: FxHashMap<Id, ClassIndex>,
    by_loader: FxHashMap<Id, Vec<Id>>,
    /// By `Type`'s code.
    primitive_arrays: [ClassIndex; 12],
    /// `java.lang.Class`.
    pub of_classes: ClassIndex,
    id_size: usize,
}

impl Index<ClassIndex> for Classes {
    type Output = Class;

    fn index(&self, index: ClassIndex) -> &Class {
        &self.list[index as usize]
    }
}

impl Classes {
    /// `class_name` takes a class's identifier, and `text` a name's.
    pub fn new(
        records: &[reader::Class],
        id_size: usize,
        class_name: impl Fn(Id) -> String,
        text: impl Fn(Id) -> String,
    ) -> Classes {
        let by_id: FxHashMap<_, _> = records.iter().map(|record| record.id).zip(1..).collect();
        let described = records.iter().map(|record| {
            let mut statics: Vec<_> =
                record.statics.iter().map(|(name, value)| (text(*name), *value)).collect();
            let held = [
                ("<loader>", record.loader),
                ("<superclass>", record.superclass),
                ("<signers>", record.signers),
                ("<protection domain>", record.protection_domain),
            ];
            statics.extend(
                held.iter()
                    .filter(|held| held.1 != 0)
                    .map(|(name, id)| (name.to_string(), (Type::Object, *id))),
            );
            Class {
                id: record.id,
                name: class_name(record.id),
                loader: record.loader,
                superclass: by_id.get(&record.superclass).copied(),
                statics,
                own_fields: record.fields.iter().map(|(name, kind)| (text(*name), *kind)).collect(),
                ..Class::default()
            }
        });
        let list = std::iter::once(Class { name: "<unknown class>".to_owned(), ..Class::default() })
            .chain(described)
            .collect();
        let mut by_loader = FxHashMap::<_, Vec<_>>::default();
        records.iter().for_each(|record| by_loader.entry(record.loader).or_default().push(record.id));
        let mut classes =
            Classes { list, by_id, by_loader, primitive_arrays: [UNKNOWN; 12], of_classes: UNKNOWN, id_size };
        for (kind, _, name) in Type::PRIMITIVES {
            classes.primitive_arrays[kind as usize] = classes.find_or_add(format!("{name}[]"));
        }
        classes.of_classes = classes.find_or_add("java.lang.Class".to_owned());
        let own: Vec<_> = classes
            .list
            .iter()
            .map(|class| FieldBytes::of(class.own_fields.iter().map(|field| field.1)))
            .collect();
        for index in classes.indexes() {
            let bytes = classes
                .ancestry(index)
                .fold(FieldBytes::default(), |sum, class| sum.plus(own[class as usize]));
            let is_direct_buffer = classes.extends(index, "java.nio.DirectByteBuffer");
            let class = &mut classes.list[index as usize];
            (class.field_bytes, class.is_direct_buffer) = (bytes, is_direct_buffer);
        }
        classes
    }

    fn find_or_add(&mut self, name: String) -> ClassIndex {
        self.list.iter().position(|class| class.name == name).unwrap_or_else(|| {
            self.list.push(Class { name, ..Class::default() });
            self.list.len() - 1
        }) as ClassIndex
    }

    pub fn indexes(&self) -> std::ops::Range<ClassIndex> {
        0..self.list.len() as ClassIndex
    }

    /// A value for each class, to be indexed by `ClassIndex`.
    pub fn table<T>(&self, value: impl FnMut(ClassIndex) -> T) -> Vec<T> {
        self.indexes().map(value).collect()
    }

    #[inline]
    pub fn with_id(&self, id: Id) -> ClassIndex {
        self.by_id.get(&id).copied().unwrap_or(UNKNOWN)
    }

    #[inline]
    pub fn of_array(&self, id: Id, element: Type) -> ClassIndex {
        if element == Type::Object { self.with_id(id) } else { self.primitive_arrays[element as usize] }
    }

    /// A loader keeps these `Class` objects alive, though no field need say so.
    pub fn defined_by(&self, loader: Id) -> &[Id] {
        self.by_loader.get(&loader).map_or(&[], Vec::as_slice)
    }

    /// The class, then its superclass, and so on.
    pub fn ancestry(&self, class: ClassIndex) -> impl Iterator<Item = ClassIndex> {
        std::iter::successors(Some(class), |class| self[*class].superclass).take(MAX_ANCESTORS)
    }

    pub fn extends(&self, class: ClassIndex, name: &str) -> bool {
        self.ancestry(class).any(|class| self[class].name == name)
    }

    pub fn fields(&self, class: ClassIndex) -> impl Iterator<Item = Field<'_>> {
        let declared = self
            .ancestry(class)
            .flat_map(|class| self[class].own_fields.iter().map(move |field| (class, field)));
        declared.scan(0, |end, (owner, (name, kind))| {
            let (offset, size) = (*end, kind.size_with(self.id_size));
            *end += size;
            let is_weak = name == "referent" && self[owner].name == "java.lang.ref.Reference";
            Some(Field { name, kind: *kind, is_weak, offset, size })
        })
    }

    pub fn field(&self, class: ClassIndex, name: &str) -> Option<Field<'_>> {
        self.fields(class).find(|field| field.name == name)
    }
}

/// `java/util/Map$Entry` and `[[I` become `java.util.Map$Entry` and `int[][]`.
pub fn source_name(internal: &str) -> String {
    let element = internal.trim_start_matches('[');
    let dimensions = internal.len() - element.len();
    let primitive = Type::PRIMITIVES.iter().find(|(_, letter, _)| element.chars().eq([*letter]));
    let element = match (dimensions, primitive) {
        (0, _) => element,
        (_, Some((_, _, name))) => name,
        _ => element.strip_prefix('L').and_then(|name| name.strip_suffix(';')).unwrap_or(element),
    };
    element.replace('/', ".") + &"[]".repeat(dimensions)
}
