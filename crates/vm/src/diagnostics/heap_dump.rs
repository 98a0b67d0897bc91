//! Describes the stopped heap to the HPROF writer. An object's id is its address.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;
use std::time::SystemTime;

use rustc_hash::FxHashMap;
use tenure_classfile::BasicType;
use tenure_formats::gzip;
use tenure_formats::hprof::{self, Id, Root, Type, Value};
use tenure_heap::raw::{Domain, Pause, SlotKind};
use tenure_heap::{Cause, GcKind};

use super::dump_file;
use crate::class::{Class, Field};
use crate::object::{Obj, Primitive};
use crate::thread::backtrace::{Capture, line_number};
use crate::{JavaThread, jdk, loader};

#[derive(Clone, Copy, Default)]
pub struct DumpOptions {
    pub only_live: bool,
    pub overwrite: bool,
    /// A level from 1 to 9.
    pub gzip: Option<u32>,
}

/// Writes a dump to a new file, and returns its length. The error says why not.
pub fn dump_heap(thread: &mut JavaThread, path: &Path, only_live: bool) -> Result<u64, String> {
    dump_heap_with(thread, path, DumpOptions { only_live, ..DumpOptions::default() })
}

pub fn dump_heap_with(thread: &mut JavaThread, path: &Path, options: DumpOptions) -> Result<u64, String> {
    dump_file::create(path, options.overwrite, |file| {
        if options.only_live {
            thread.mutator().collect(GcKind::Full, Cause::HeapDump);
        }
        let Some(level) = options.gzip else { return write_in_pause(thread, file) };
        let plain = tempfile::tempfile_in(dump_file::folder_of(path))?;
        write_in_pause(thread, &plain)?;
        thread.blocking(move || gzip::compress(&plain, file, level))
    })
}

fn write_in_pause(thread: &mut JavaThread, file: &File) -> io::Result<()> {
    thread.stop_the_world(|pause, thread| {
        Dump { out: hprof::Writer::new(BufWriter::new(file), SystemTime::now())?, pause, thread }.write()
    })
}

struct Dump<'a> {
    out: hprof::Writer<BufWriter<&'a File>>,
    pause: &'a Pause<'a>,
    thread: &'a JavaThread,
}

impl Dump<'_> {
    fn write(mut self) -> io::Result<()> {
        let mut classes = loader::all_classes();
        classes.retain(|class| !class.is_primitive());
        for class in &classes {
            self.out.declare_class(self.class_id(class), &class.name)?;
        }
        self.threads()?;
        let mut constants = self.slots()?;
        for class in &classes {
            self.class(class, constants.remove(&class.domain).unwrap_or_default())?;
        }
        let mut fields = FxHashMap::default();
        let mut result = Ok(());
        self.pause.for_each_object(|object| {
            if let (Ok(()), Some(object)) = (&result, Obj::in_pause(self.pause, object)) {
                result = self.object(object, &mut fields);
            }
        });
        result?;
        self.out.finish().map(drop)
    }

    fn class_id(&self, class: &Class) -> Id {
        id(class.mirror(self.thread))
    }

    fn threads(&mut self) -> io::Result<()> {
        let mut roots = Vec::new();
        for thread in JavaThread::stopped(self.pause) {
            let Some(object) = thread.object() else { continue };
            let mut frames = Vec::new();
            for position @ (method, _) in Capture::of(thread, None, usize::MAX).positions() {
                let file = method.class.attributes().and_then(|attributes| attributes.source_file());
                frames.push(hprof::Frame {
                    class: self.class_id(&method.class),
                    method: self.out.name(&method.name)?,
                    descriptor: self.out.name(&method.descriptor)?,
                    source_file: self.out.name(file.unwrap_or(b"Unknown Source"))?,
                    line: if method.flags.is_native() { -3 } else { line_number(position) },
                });
            }
            let serial = self.out.thread(&frames)?;
            roots.push(Root::Thread(id(object), serial));
            roots.extend(
                thread.held_objects(self.pause).into_iter().map(|held| Root::Stack(id(held), serial, None)),
            );
        }
        roots.into_iter().try_for_each(|root| self.out.root(root))
    }

    /// Writes the slots that are roots, and returns what each unloadable domain holds.
    fn slots(&mut self) -> io::Result<FxHashMap<Domain, Vec<Id>>> {
        let (mut roots, mut constants) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        self.pause.for_each_slot(|_, kind, object| match (kind, Obj::in_pause(self.pause, object)) {
            (SlotKind::Weak, _) | (_, None) => {}
            (SlotKind::Owned(Domain::IMMORTAL), Some(object)) if is_dumped_as_class(object) => {
                roots.push(Root::Class(id(object)));
            }
            (SlotKind::Strong | SlotKind::Owned(Domain::IMMORTAL), Some(object)) => {
                roots.push(Root::Global(id(object)))
            }
            (SlotKind::Owned(domain), Some(object)) => constants.entry(domain).or_default().push(id(object)),
        });
        roots.into_iter().try_for_each(|root| self.out.root(root))?;
        Ok(constants)
    }

    /// What the `Class` object and the constants keep alive appears as statics named in angle brackets.
    fn class(&mut self, class: &Class, constants: Vec<Id>) -> io::Result<()> {
        let mirror = class.mirror(self.thread);
        let (mut statics, mut fields) = (Vec::new(), Vec::new());
        for field in class.fields.iter() {
            let name = self.out.name(&field.name)?;
            match field.is_static() {
                true => statics.push((name, value(mirror, field))),
                false => fields.push((name, type_of(field.kind))),
            }
        }
        for field in mirror.class().instance_fields().filter(|field| field.kind == BasicType::Reference) {
            if let Some(held) = mirror.reference_field(field) {
                statics
                    .push((self.out.name(format!("<{}>", field.name).as_bytes())?, (Type::Object, id(held))));
            }
        }
        let name = self.out.name(b"<constant>")?;
        statics.extend(constants.into_iter().map(|constant| (name, (Type::Object, constant))));
        statics.truncate(u16::MAX.into());
        self.out.class(&hprof::Class {
            id: id(mirror),
            superclass: class.superclass.map_or(0, |parent| self.class_id(&parent)),
            loader: jdk::CLASS_CLASS_LOADER.get(mirror).map_or(0, id),
            instance_size: if class.is_array() { 0 } else { class.instance_size() },
            statics: &statics,
            fields: &fields,
        })
    }

    fn object(&mut self, object: Obj<'_>, fields: &mut FxHashMap<u32, Vec<&Field>>) -> io::Result<()> {
        let class = object.class();
        let (object_id, class_id) = (id(object), self.class_id(&class));
        match class.element_type() {
            None if is_dumped_as_class(object) => Ok(()),
            None => {
                let fields = fields.entry(class.bits()).or_insert_with(|| class.instance_fields().collect());
                self.out.instance(object_id, class_id, fields.iter().map(|field| value(object, field)))
            }
            Some(BasicType::Boolean) => self.primitives::<bool>(object),
            Some(BasicType::Byte) => self.primitives::<i8>(object),
            Some(BasicType::Char) => self.primitives::<u16>(object),
            Some(BasicType::Short) => self.primitives::<i16>(object),
            Some(BasicType::Int) => self.primitives::<i32>(object),
            Some(BasicType::Long) => self.primitives::<i64>(object),
            Some(BasicType::Float) => self.primitives::<f32>(object),
            Some(BasicType::Double) => self.primitives::<f64>(object),
            Some(BasicType::Reference | BasicType::Void) => {
                let elements = (0..object.length()).map(|index| object.element(index).map_or(0, id));
                self.out.array(object_id, class_id, Type::Object, elements)
            }
        }
    }

    fn primitives<T: Primitive>(&mut self, array: Obj<'_>) -> io::Result<()> {
        let elements = array.elements::<T>().iter().map(|element| element.to_register());
        self.out.array(id(array), 0, type_of(T::KIND), elements)
    }
}

fn id(object: Obj<'_>) -> Id {
    object.address() as Id
}

/// The `Class` of a primitive type is dumped as a plain object.
fn is_dumped_as_class(object: Obj<'_>) -> bool {
    object.as_class().is_some_and(|class| !class.is_primitive())
}

fn value(object: Obj<'_>, field: &Field) -> Value {
    match field.kind {
        BasicType::Reference => (Type::Object, object.reference_field(field).map_or(0, id)),
        kind => (type_of(kind), object.primitive_field(field)),
    }
}

fn type_of(kind: BasicType) -> Type {
    match kind {
        BasicType::Boolean => Type::Boolean,
        BasicType::Char => Type::Char,
        BasicType::Float => Type::Float,
        BasicType::Double => Type::Double,
        BasicType::Byte => Type::Byte,
        BasicType::Short => Type::Short,
        BasicType::Int => Type::Int,
        BasicType::Long => Type::Long,
        BasicType::Reference | BasicType::Void => Type::Object,
    }
}
