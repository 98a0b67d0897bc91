//! Writes a heap as HPROF, the format of Java's heap dumps.
//!
//! A Rust type becomes a class with one field for each four bytes of its value, so that sizes come out right.

use std::io::{self, Write};
use std::time::SystemTime;

use rustc_hash::FxHashMap;
use tenure_formats::hprof::{Class, Id, Root, Type, Writer};

use super::mutator::Mutator;
use super::shapes::Registered;
use super::weak::REFERENT;
use crate::object::WORD;
use crate::object::shape_table::{Details, Scan, ShapeEntry};
use crate::object::view::Object;
use crate::raw::header::{ELEMENTS_OFFSET, FIELDS_OFFSET, SHAPE_SHIFT};
use crate::raw::{Pause, RawRef, RootVisitor, Shape};

/// Classes' ids lie above every object's.
const FIRST_CLASS: Id = 1 << 36;
/// The classes that readers expect. They take a `Reference`'s `referent` for weak.
const BUILT_IN: [&str; 7] =
    ["java/lang/Object", "java/lang/ref/Reference", "java/lang/Class", "[B", "[S", "[I", "[J"];
const OBJECT: Id = FIRST_CLASS;
const REFERENCE: Id = FIRST_CLASS + 8;
/// A bigger value is written as an array.
const MAX_INSTANCE_BYTES: u32 = 4096;

impl Mutator {
    /// Collects, and then writes every object for `tenure hat` or any other reader of HPROF. Other threads wait
    /// meanwhile, so `out` must not use the heap. Memory that a value owns outside the heap is not in the dump.
    ///
    /// ```
    /// let mut mutator = tenure_heap::Heap::new()?.attach();
    /// let mut dump = Vec::new();
    /// mutator.write_dump(&mut dump)?;
    /// assert!(dump.starts_with(b"JAVA PROFILE"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If `out` fails.
    pub fn write_dump(&mut self, out: impl Write) -> io::Result<()> {
        let running = self.resume();
        let Mutator { raw, heap, .. } = &mut *running.0;
        raw.stop_the_world(|pause| {
            // SAFETY: the world is stopped, so the thread counts as running.
            unsafe { heap.free_dropped_roots() };
            pause.collect(crate::GcKind::Full, crate::Cause::HeapDump);
            write(pause, &heap.registered(), Writer::new(out, SystemTime::now())?)
        })
    }
}

fn write(pause: &Pause<'_>, types: &[Registered], mut dump: Writer<impl Write>) -> io::Result<()> {
    let memory = &pause.heap().core().memory;
    let built_in = || (FIRST_CLASS..).step_by(8).zip(BUILT_IN);
    built_in().try_for_each(|(id, name)| dump.declare_class(id, name.as_bytes()))?;
    let classes: FxHashMap<_, _> =
        types.iter().map(|registered| (registered.shape, TypeClass::new(pause, registered))).collect();
    classes.values().try_for_each(|class| dump.declare_class(class.id, class.name.as_bytes()))?;

    let referent = [(dump.name(b"referent")?, Type::Object)];
    for (id, _) in built_in() {
        let superclass = if id == OBJECT { 0 } else { OBJECT };
        let fields = if id == REFERENCE { &referent[..] } else { &[] };
        dump.class(&Class { id, superclass, loader: 0, instance_size: 0, statics: &[], fields })?;
    }
    classes.values().try_for_each(|class| class.write(&mut dump))?;

    let mut visitor = RootVisitor::default();
    (0..pause.root_sets()).for_each(|set| pause.scan_root_set(set, &mut visitor));
    let mut roots: Vec<_> = visitor.objects().collect();
    pause.for_each_slot(|_, _, object| roots.push(object));
    roots.into_iter().try_for_each(|object| dump.root(Root::Global(id_of(object))))?;

    // SAFETY: the world is stopped between collections, and the walk gives only objects.
    unsafe {
        memory.try_for_each_object(|object| {
            let view = memory.object(object);
            classes[&Shape(view.header >> SHAPE_SHIFT)].write_object(&mut dump, id_of(object), &view)
        })?;
    }
    dump.finish().map(drop)
}

fn id_of(object: RawRef) -> Id {
    (object.position() * WORD) as Id
}

struct TypeClass {
    id: Id,
    name: String,
    /// Whether the objects are written as instances, with these fields: offset, name and type.
    fields: Option<Vec<(usize, String, Type)>>,
    is_reference: bool,
}

impl TypeClass {
    fn new(pause: &Pause<'_>, registered: &Registered) -> TypeClass {
        let shapes = &pause.heap().core().memory.shapes;
        // SAFETY: the shape is registered, and has details if its entry says so.
        let (entry, details): (&ShapeEntry, _) = unsafe {
            let entry = shapes.entry(registered.shape);
            (entry, (entry.scan == Scan::Detailed).then(|| shapes.details(registered.shape)))
        };
        let is_reference = matches!(details, Some(Details::Fields { reference: Some(_), .. }));
        let may_refer = |offset: usize| match details {
            Some(Details::Fields { offsets, .. }) => offsets.contains(&(offset as u32)),
            Some(Details::Traced(_)) => true,
            None => entry.map.checked_shr(offset as u32 / 4).is_some_and(|bits| bits & 1 != 0),
        };
        let fields = (entry.stride == 0 && entry.size <= MAX_INSTANCE_BYTES).then(|| {
            let offsets = (FIELDS_OFFSET..entry.size as usize).step_by(4);
            let own = offsets.filter(|&offset| !is_reference || offset != REFERENT);
            let kind = |offset| if may_refer(offset) { Type::Object } else { Type::Int };
            own.map(|offset| (offset, field_name(registered, offset), kind(offset))).collect()
        });
        // Brackets and semicolons mean something in a Java class's name.
        let name = registered.name.replace("<'_>", "").replace("'_, ", "");
        let name = name.replace('[', "(").replace(']', ")").replace(';', ",");
        TypeClass {
            id: FIRST_CLASS + 8 * (BUILT_IN.len() as Id + Id::from(registered.shape.0)),
            name: if fields.is_some() { name } else { format!("[L{name};") },
            fields,
            is_reference,
        }
    }

    fn write(&self, dump: &mut Writer<impl Write>) -> io::Result<()> {
        let named =
            self.fields.iter().flatten().map(|(_, name, kind)| Ok((dump.name(name.as_bytes())?, *kind)));
        let fields = named.collect::<io::Result<Vec<_>>>()?;
        let own_bytes: usize = fields.iter().map(|(_, kind)| kind.size()).sum();
        let (superclass, inherited) =
            if self.is_reference { (REFERENCE, Type::Object.size()) } else { (OBJECT, 0) };
        let instance_size = (own_bytes + inherited) as u32;
        dump.class(&Class {
            id: self.id,
            superclass,
            loader: 0,
            instance_size,
            statics: &[],
            fields: &fields,
        })
    }

    fn write_object(&self, dump: &mut Writer<impl Write>, id: Id, view: &Object<'_>) -> io::Result<()> {
        let (first, end) =
            (if view.entry.stride == 0 { FIELDS_OFFSET } else { ELEMENTS_OFFSET }, view.content_bytes());
        let read = |offset: usize, size: usize| {
            // SAFETY: the bytes lie in the object's words. They may be padding, so the compiler must not reason
            // about them.
            let byte =
                |index: usize| unsafe { ((view.address + offset + index) as *const u8).read_volatile() };
            (0..size).fold(0, |bits, index| bits | u64::from(byte(index)) << (8 * index))
        };
        if view.entry.stride != 0 && view.entry.scan == Scan::Map {
            let sizes = [Type::Short, Type::Int, Type::Long];
            let kind =
                sizes.into_iter().find(|kind| kind.size() == view.entry.stride.into()).unwrap_or(Type::Byte);
            return dump.array(
                id,
                0,
                kind,
                (first..end).step_by(kind.size()).map(|at| read(at, kind.size())),
            );
        }
        let mut targets = vec![RawRef::NULL; (end - first).div_ceil(4)];
        view.for_each_field(|field| targets[(field.address() - view.address - first) / 4] = field.get());
        let Some(fields) = &self.fields else {
            return dump.array(id, self.id, Type::Object, targets.into_iter().map(id_of));
        };
        let target = |offset: usize| id_of(targets[(offset - first) / 4]);
        let referent = self.is_reference.then(|| (Type::Object, target(REFERENT)));
        // A `Weak` is an ephemeron whose value is its key.
        let strong =
            |offset| Some(target(offset)).filter(|&id| referent != Some((Type::Object, id))).unwrap_or(0);
        let own = fields.iter().map(|&(offset, _, kind)| {
            (kind, if kind == Type::Object { strong(offset) } else { read(offset, 4) })
        });
        dump.instance(id, self.id, own.chain(referent))
    }
}

/// The Rust field that an offset lies in, with the distance from its start if there is any.
fn field_name(registered: &Registered, offset: usize) -> String {
    let Some(within) = offset.checked_sub(registered.value_offset) else { return "padding".into() };
    let before = registered.fields.iter().copied().filter(|&(_, start)| start <= within);
    match before.max_by_key(|&(_, start)| start).unwrap_or(("value", 0)) {
        (name, start) if start == within => name.into(),
        (name, start) => format!("{name}+{}", within - start),
    }
}
