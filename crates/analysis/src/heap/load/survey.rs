//! The first pass: names, classes, threads, roots, and which objects exist.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tenure_formats::hprof::reader::{Class, Dump, Error, Position, Record, Root};
use tenure_formats::hprof::{Id, Type};

use crate::heap::Thread;
use crate::heap::classes::{Classes, source_name};
use crate::heap::index::Index;
use crate::heap::layout::{Extent, Layout};

/// How many objects are measured against their neighbours, at most, to tell the layout.
const GAPS: usize = 4096;
const STRETCH_BYTES: u64 = 512 << 10;
/// Their classes live as long as the VM, so a path may begin at one of their static fields.
const PERMANENT_LOADERS: [&str; 4] = [
    "jdk.internal.loader.ClassLoaders$AppClassLoader",
    "jdk.internal.loader.ClassLoaders$PlatformClassLoader",
    "sun.misc.Launcher$AppClassLoader",
    "sun.misc.Launcher$ExtClassLoader",
];

pub struct Survey {
    pub objects: usize,
    /// Places between records, from before the first object to after the last.
    pub stretches: Vec<Position>,
    pub defect: Option<Error>,
    pub index: Index,
    pub classes: Classes,
    pub layout: Layout,
    /// In order of their objects.
    pub threads: Vec<Thread>,
    /// Those that belong to no thread.
    pub roots: Vec<(Id, &'static str)>,
    permanent_loaders: Vec<Id>,
}

impl Survey {
    /// The boot loader is 0, and a dump that is cut short may lack any other.
    pub fn is_permanent(&self, loader: Id) -> bool {
        self.permanent_loaders.contains(&loader) || self.index.object(loader).is_none()
    }
}

#[derive(Default)]
struct Notes {
    text: Vec<u8>,
    names: FxHashMap<Id, Range<usize>>,
    class_names: FxHashMap<Id, Id>,
    class_serials: FxHashMap<u32, Id>,
    /// Method, source file, class serial and line.
    frames: FxHashMap<Id, (Id, Id, u32, i32)>,
    traces: FxHashMap<u32, Vec<Id>>,
    roots: Vec<(Id, Root)>,
    classes: Vec<Class>,
    permanent_loader_classes: Vec<Id>,
}

/// An object's class or its elements, before classes are known.
type Sample = Result<Id, (Type, u32)>;

pub fn survey(dump: &Dump, progress: impl Fn(u64)) -> Result<Survey, Error> {
    let (mut notes, mut index, mut reader) = (Notes::default(), Index::default(), dump.records());
    let (mut gaps, mut measured) = (Vec::<(Sample, u64)>::new(), None::<(Sample, Id)>);
    let (mut objects, mut gap_interval, mut permanent_loaders) = (0, 1, Vec::new());
    let (mut stretches, mut next_stretch) = (Vec::new(), 0);
    let (end, defect) = loop {
        let position = reader.position();
        let (id, sample) = match reader.read() {
            Ok(Some(Record::Instance { id, class, .. })) => {
                if notes.permanent_loader_classes.contains(&class)
                    && permanent_loaders.len() < PERMANENT_LOADERS.len()
                {
                    permanent_loaders.push(id);
                }
                (id, Some(Ok(class)))
            }
            Ok(Some(Record::Array { id, elements, .. })) => (id, Some(Err((elements.kind, elements.count)))),
            Ok(Some(record)) => match notes.note(record) {
                Some(class) => (class, None),
                None => continue,
            },
            Ok(None) => break (position, None),
            Err(error @ Error::Io(_)) => return Err(error),
            Err(defect) => break (position, Some(defect)),
        };
        index.add(id, position);
        objects += 1;
        if let Some((sample, previous)) = measured.take() {
            gaps.push((sample, id.wrapping_sub(previous)));
            if gaps.len() == GAPS {
                gaps = gaps.into_iter().step_by(2).collect();
                gap_interval *= 2;
            }
        }
        if objects & (gap_interval - 1) == 0 {
            measured = sample.map(|sample| (sample, id));
        }
        if position.offset >= next_stretch {
            next_stretch = position.offset + STRETCH_BYTES;
            stretches.push(position);
            progress(position.offset);
        }
    };
    stretches.push(end);
    let classes = Classes::new(&notes.classes, dump.id_size, |id| notes.class_name(id), |id| notes.name(id));
    let extent = |sample| match sample {
        Ok(class) => Extent::Fields(classes[classes.with_id(class)].field_bytes),
        Err((kind, length)) => Extent::Array(kind, length),
    };
    let gaps: Vec<_> = gaps.into_iter().map(|(sample, gap)| (extent(sample), gap)).collect();
    let layout = Layout::infer(dump.id_size, &gaps);
    let (threads, roots) = notes.threads_and_roots();
    Ok(Survey { objects, stretches, defect, index, classes, layout, threads, roots, permanent_loaders })
}

impl Notes {
    /// Returns the object that the record describes, if it does.
    fn note(&mut self, record: Record<'_>) -> Option<Id> {
        match record {
            Record::Name { id, text } => {
                self.names.insert(id, self.text.len()..self.text.len() + text.len());
                self.text.extend_from_slice(text);
            }
            Record::ClassName { serial, class, name } => {
                self.class_names.insert(class, name);
                self.class_serials.insert(serial, class);
                if PERMANENT_LOADERS.contains(&&*self.class_name(class))
                    && self.permanent_loader_classes.len() < PERMANENT_LOADERS.len()
                {
                    self.permanent_loader_classes.push(class);
                }
            }
            Record::Frame { id, method, source_file, class_serial, line } => {
                self.frames.insert(id, (method, source_file, class_serial, line));
            }
            Record::Trace { serial, frames } => drop(self.traces.insert(serial, frames)),
            Record::Root(id, root) => self.roots.push((id, root)),
            Record::Class(class) => return Some(self.classes.push_mut(*class).id),
            Record::Instance { id, .. } | Record::Array { id, .. } => return Some(id),
        }
        None
    }

    fn name(&self, id: Id) -> String {
        const LONGEST: usize = 1000;
        let bytes = self.names.get(&id).map_or(&b"?"[..], |range| &self.text[range.clone()]);
        let bytes = &bytes[..bytes.len().min(LONGEST)];
        cesu8::from_java_cesu8(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes)).into_owned()
    }

    fn class_name(&self, class: Id) -> String {
        self.class_names
            .get(&class)
            .map_or_else(|| format!("<class {class:#x}>"), |name| source_name(&self.name(*name)))
    }

    fn frame(&self, id: &Id) -> String {
        let Some(&(method, file, serial, line)) = self.frames.get(id) else { return "?".to_owned() };
        let class = self.class_name(self.class_serials.get(&serial).copied().unwrap_or_default());
        let place = match line {
            -3 => "Native Method".to_owned(),
            1.. => format!("{}:{line}", self.name(file)),
            _ => self.name(file),
        };
        format!("{class}.{}({place})", self.name(method))
    }

    fn threads_and_roots(mut self) -> (Vec<Thread>, Vec<(Id, &'static str)>) {
        let (mut threads, mut others) = (FxHashMap::default(), Vec::new());
        let roots = std::mem::take(&mut self.roots);
        for &(object, root) in &roots {
            if let Root::Thread { serial, trace } = root {
                let frames = self.traces.remove(&trace).unwrap_or_default();
                let frames = frames.iter().map(|id| self.frame(id)).collect();
                threads.insert(serial, Thread { object, frames, locals: Vec::new() });
            }
        }
        for (id, root) in roots {
            let reason = match root {
                Root::Stack { thread, depth } => {
                    match threads.get_mut(&thread).filter(|thread| thread.object != 0) {
                        Some(thread) => {
                            thread.locals.push((id, depth));
                            continue;
                        }
                        None => "a local variable",
                    }
                }
                Root::Thread { .. } => "a running thread",
                Root::Class => super::link::PERMANENT_CLASS,
                Root::Global => super::link::GLOBAL,
                Root::Monitor => super::link::LOCK,
            };
            others.push((id, reason));
        }
        let mut threads: Vec<_> = threads.into_values().collect();
        threads.sort_by_key(|thread| thread.object);
        (threads, others)
    }
}
