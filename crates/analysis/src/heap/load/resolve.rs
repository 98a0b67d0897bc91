//! Reads the objects of one stretch of a dump, and turns their references into object numbers.
//! Stretches are independent, so several threads do this at once.

use std::sync::OnceLock;

use tenure_formats::hprof::reader::{Dump, Error, Position, Record, number};
use tenure_formats::hprof::{Id, Type};

use super::survey::Survey;
use crate::heap::Object;
use crate::heap::classes::{ClassIndex, Field};
use crate::heap::graph::Hold;
use crate::heap::layout::Extent;

#[derive(Default)]
pub struct Batch {
    pub objects: Vec<Resolved>,
    /// Those of each object in turn.
    pub references: Vec<(Object, Hold)>,
    /// What direct buffers own outside the heap.
    pub native: Vec<(Object, u64)>,
}

pub struct Resolved {
    pub object: Object,
    pub class: ClassIndex,
    /// An array's.
    pub elements: Option<(Type, u32)>,
    /// Where its references end in the batch.
    pub end: usize,
}

impl Resolved {
    pub fn extent(&self, survey: &Survey) -> Extent {
        let fields = || Extent::Fields(survey.classes[self.class].field_bytes);
        self.elements.map_or_else(fields, |(kind, length)| Extent::Array(kind, length))
    }
}

/// How to read the instances of one class.
struct Plan<'a> {
    references: Vec<Field<'a>>,
    /// The `Class` object, unless it is a root anyway.
    mirror: Option<Object>,
    /// A direct buffer's `capacity`, `cleaner` and `fd`.
    buffer: Option<[Field<'a>; 3]>,
    is_thread: bool,
    is_loader: bool,
}

pub struct Resolver<'a> {
    dump: &'a Dump,
    survey: &'a Survey,
    /// By class, from its first object.
    plans: Vec<OnceLock<Plan<'a>>>,
}

impl<'a> Resolver<'a> {
    pub fn new(dump: &'a Dump, survey: &'a Survey) -> Self {
        Resolver { dump, survey, plans: survey.classes.table(|_| OnceLock::new()) }
    }

    pub fn resolve(&self, start: Position, end: u64) -> Result<Batch, Error> {
        let Survey { classes, index, .. } = self.survey;
        let (mut batch, mut reader) = (Batch::default(), self.dump.records_from(start));
        while reader.position().offset < end {
            let (object, class, elements) = match reader.read()? {
                Some(Record::Instance { id, class, values }) if let Some(object) = index.object(id) => {
                    let class = classes.with_id(class);
                    self.instance(id, object, class, values, &mut batch);
                    (object, class, None)
                }
                Some(Record::Array { id, class, elements }) if let Some(object) = index.object(id) => {
                    if elements.kind == Type::Object {
                        reader.read_elements(elements, |chunk| {
                            for id in chunk.chunks_exact(self.dump.id_size) {
                                self.refer(number(id), Hold::Strong, &mut batch);
                            }
                        })?;
                    }
                    (object, classes.of_array(class, elements.kind), Some((elements.kind, elements.count)))
                }
                Some(_) => continue,
                None => break,
            };
            if let Some(mirror) = self.plan(class).mirror {
                batch.references.push((mirror, Hold::Strong));
            }
            batch.objects.push(Resolved { object, class, elements, end: batch.references.len() });
        }
        Ok(batch)
    }

    #[inline]
    fn refer(&self, id: Id, hold: Hold, batch: &mut Batch) {
        if let Some(target) = self.survey.index.object(id) {
            batch.references.push((target, hold));
        }
    }

    #[inline]
    fn instance(&self, id: Id, object: Object, class: ClassIndex, values: &[u8], batch: &mut Batch) {
        let (plan, threads) = (self.plan(class), &self.survey.threads);
        // A damaged record may be far shorter than its class says.
        for field in plan.references.iter().take(values.len()) {
            self.refer(field.read(values), if field.is_weak { Hold::Weak } else { Hold::Strong }, batch);
        }
        // A view has no cleaner, and a mapped file is not memory that the buffer owns.
        if let Some([capacity, cleaner, fd]) = plan.buffer
            && cleaner.read(values) != 0
            && fd.read(values) == 0
        {
            batch.native.push((object, u64::from(capacity.read(values) as u32)));
        }
        if plan.is_loader {
            self.survey
                .classes
                .defined_by(id)
                .iter()
                .for_each(|class| self.refer(*class, Hold::Strong, batch));
        }
        if plan.is_thread
            && let Ok(at) = threads.binary_search_by_key(&id, |thread| thread.object)
        {
            threads[at].locals.iter().for_each(|local| self.refer(local.0, Hold::Stack, batch));
        }
    }

    #[inline]
    fn plan(&self, class: ClassIndex) -> &Plan<'a> {
        self.plans[class as usize].get_or_init(|| {
            let Survey { classes, index, .. } = self.survey;
            let buffer = || {
                let field = |name| classes.field(class, name);
                // Before JDK 7, `fd` was a flag.
                Some([field("capacity")?, field("cleaner")?, field("fd").or(field("isAMappedBuffer"))?])
            };
            Plan {
                references: classes.fields(class).filter(|field| field.kind == Type::Object).collect(),
                mirror: index
                    .object(classes[class].id)
                    .filter(|_| !self.survey.is_permanent(classes[class].loader)),
                buffer: classes[class].is_direct_buffer.then(buffer).flatten(),
                is_thread: classes.extends(class, "java.lang.Thread"),
                is_loader: classes.extends(class, "java.lang.ClassLoader"),
            }
        })
    }
}
