//! The second pass: each object's shape, and the graph of references.

use std::sync::mpsc::sync_channel;
use std::thread;

use rustc_hash::{FxHashMap, FxHashSet};
use tenure_formats::hprof::Type;
use tenure_formats::hprof::reader::{Dump, Error};

use super::resolve::{Batch, Resolver};
use super::survey::Survey;
use crate::heap::classes::{ClassIndex, UNKNOWN};
use crate::heap::graph::{Graph, Hold};
use crate::heap::layout::FieldBytes;
use crate::heap::narrow::Narrow;
use crate::heap::{Object, Shape};

pub const PERMANENT_CLASS: &str = "a class that is never unloaded";
pub const LOCK: &str = "a lock in use";
pub const GLOBAL: &str = "held by native code or the VM";
/// The shape of an object whose record has not been met.
const UNLINKED: u64 = 0;
/// One thread joins their batches, and cannot keep up with more.
const MAX_WORKERS: usize = 6;

pub struct Links {
    pub graph: Graph,
    pub shapes: Vec<Shape>,
    pub shape_of: Narrow<u16>,
    pub native: FxHashMap<Object, u64>,
    pub roots: Vec<(Object, &'static str)>,
}

struct Linker<'a> {
    survey: &'a Survey,
    links: Links,
    /// By class.
    instance_shapes: Vec<u64>,
    array_shapes: FxHashMap<(ClassIndex, u32), u64>,
}

pub fn link(dump: &Dump, survey: &Survey, count: usize, progress: impl Fn(u64)) -> Result<Links, Error> {
    let links = Links {
        graph: Graph::new(count, count + dump.length as usize / dump.id_size),
        shapes: vec![Shape { class: UNKNOWN, length: None, mirrors: None, size: 0 }],
        shape_of: Narrow::zeros(count),
        native: FxHashMap::default(),
        roots: Vec::new(),
    };
    let instance_shapes = survey.classes.table(|_| UNLINKED);
    let mut linker = Linker { survey, links, instance_shapes, array_shapes: FxHashMap::default() };
    let (resolver, stretches) = (&Resolver::new(dump, survey), &survey.stretches);
    let workers = thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
    thread::scope(|scope| {
        let start_worker = |first| {
            let (sender, receiver) = sync_channel(2);
            let mut own = stretches.windows(2).skip(first).step_by(workers);
            scope.spawn(move || {
                own.all(|ends| sender.send(resolver.resolve(ends[0], ends[1].offset)).is_ok())
            });
            receiver
        };
        let receivers: Vec<_> = (0..workers).map(start_worker).collect();
        for (end, batch) in
            stretches[1..].iter().zip(receivers.iter().cycle().map_while(|from| from.recv().ok()))
        {
            linker.join(batch?);
            progress(end.offset);
        }
        Ok::<_, Error>(())
    })?;
    // Last, since each has a shape of its own and the low numbers are cheaper to store.
    survey.classes.indexes().for_each(|class| linker.class(class));
    linker.add_roots();
    Ok(linker.links)
}

impl Links {
    fn new_shape(&mut self, shape: Shape) -> u64 {
        self.shapes.push(shape);
        self.shapes.len() as u64 - 1
    }

    /// A damaged dump may describe an object twice; the first counts.
    #[inline]
    fn add(&mut self, object: Object, shape: u64, references: impl Iterator<Item = (Object, Hold)>) {
        if self.shape_of.get(object) == UNLINKED {
            self.shape_of.set(object, shape);
            self.graph.add(object, references);
        }
    }
}

impl Linker<'_> {
    fn join(&mut self, batch: Batch) {
        let (survey, links, mut start) = (self.survey, &mut self.links, 0);
        for found in &batch.objects {
            let length = found.elements.map(|(_, length)| length);
            let shape = match length {
                Some(length) => self.array_shapes.entry((found.class, length)).or_insert(UNLINKED),
                None => &mut self.instance_shapes[found.class as usize],
            };
            if *shape == UNLINKED {
                let size = survey.layout.size(found.extent(survey));
                *shape = links.new_shape(Shape { class: found.class, length, mirrors: None, size });
            }
            links.add(found.object, *shape, batch.references[start..found.end].iter().copied());
            start = found.end;
        }
        links.native.extend(batch.native);
    }

    fn class(&mut self, mirrored: ClassIndex) {
        let Survey { classes, layout, index, .. } = self.survey;
        let class = &classes[mirrored];
        let Some(object) = index.object(class.id) else { return };
        let declared =
            class.statics.iter().filter(|(name, _)| !name.starts_with('<')).map(|(_, value)| value.0);
        let size = layout.class_size(classes[classes.of_classes].field_bytes, FieldBytes::of(declared));
        let shape = self.links.new_shape(Shape {
            class: classes.of_classes,
            length: None,
            mirrors: Some(mirrored),
            size,
        });
        let held = class.statics.iter().filter(|(_, value)| value.0 == Type::Object);
        self.links.add(
            object,
            shape,
            held.filter_map(|(_, (_, id))| Some((index.object(*id)?, Hold::Strong))),
        );
    }

    /// Classes come first, so that of two equally short paths the one from a static field is shown.
    fn add_roots(&mut self) {
        let (Survey { classes, index, .. }, links) = (self.survey, &mut self.links);
        let permanent = classes
            .indexes()
            .map(|class| &classes[class])
            .filter(|class| self.survey.is_permanent(class.loader));
        // A lock's object is also in its owner's frame, which tells more.
        let locals: FxHashSet<_> =
            self.survey.threads.iter().flat_map(|thread| &thread.locals).map(|local| local.0).collect();
        let given = self
            .survey
            .roots
            .iter()
            .copied()
            .filter(|(id, reason)| !(*reason == LOCK && locals.contains(id)));
        let roots = permanent.map(|class| (class.id, PERMANENT_CLASS)).chain(given);
        links.roots = roots.filter_map(|(id, reason)| Some((index.object(id)?, reason))).collect();
    }
}
