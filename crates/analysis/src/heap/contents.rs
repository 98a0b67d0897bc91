//! Reads fields and elements back from the file, for one object or for all.

use std::ops::ControlFlow;

use tenure_formats::hprof::reader::{Elements, Error, Reader, Record, number};
use tenure_formats::hprof::{Type, Value};

use super::index::Index;
use super::{Heap, Object};

pub enum Contents<'a, 'r> {
    Fields(&'a [u8]),
    Elements(&'a mut Reader<'r>, Elements),
}

/// A place in an object that holds a value.
#[derive(Clone, Copy)]
pub enum Slot<'a> {
    Field {
        name: &'a str,
        is_weak: bool,
    },
    Static(&'a str),
    Element(u32),
    /// In this frame of a thread's stack, if that is known.
    Local(Option<&'a str>),
    /// An object keeps its class loaded.
    Class,
    /// A loader keeps its classes loaded.
    Defined,
}

impl Heap {
    /// Notes a failure to read, for the query to report.
    pub(super) fn checked<T>(&self, result: Result<T, impl Into<Error>>) -> Option<T> {
        let note =
            |error: Error| self.failure.lock().map(|mut failure| *failure = failure.take().or(Some(error)));
        result.map_err(|error| drop(note(error.into()))).ok()
    }

    /// Visits instances and arrays from where `reader` stands.
    fn visit<'r, T>(
        &self,
        mut reader: Reader<'r>,
        mut each: impl FnMut(u64, Contents<'_, 'r>) -> ControlFlow<T>,
    ) -> Option<T> {
        loop {
            let flow = match reader.read() {
                Ok(Some(Record::Instance { id, values, .. })) => each(id, Contents::Fields(values)),
                Ok(Some(Record::Array { id, elements, .. })) => {
                    each(id, Contents::Elements(&mut reader, elements))
                }
                Ok(Some(_)) => continue,
                Err(error @ Error::Io(_)) => return self.checked(Err(error)),
                // Loading has already told of any defect.
                Ok(None) | Err(_) => return None,
            };
            if let ControlFlow::Break(result) = flow {
                return Some(result);
            }
        }
    }

    /// Reads the whole file.
    pub(super) fn for_each_contents(&self, mut each: impl FnMut(Object, Contents<'_, '_>)) {
        self.visit::<()>(self.dump.records(), |id, contents| {
            if let Some(object) = self.index.object(id) {
                each(object, contents);
            }
            ControlFlow::Continue(())
        });
    }

    /// `None` for a class.
    pub(super) fn with_contents<T>(
        &self,
        object: Object,
        mut read: impl FnMut(Contents<'_, '_>) -> T,
    ) -> Option<T> {
        if self.shape(object).mirrors.is_some() {
            return None;
        }
        let wanted = self.index.id(object);
        self.index.runs(wanted).find_map(|run| {
            self.visit(self.dump.records_at(run), |id, contents| match id == wanted {
                true => ControlFlow::Break(Some(read(contents))),
                false if Index::share_page(id, wanted) => ControlFlow::Continue(()),
                false => ControlFlow::Break(None),
            })?
        })
    }

    /// The bits of an instance's field.
    pub(super) fn field(&self, object: Object, name: &str) -> Option<u64> {
        let field = self.classes.field(self.shape(object).class, name)?;
        self.with_contents(object, |contents| match contents {
            Contents::Fields(values) => Some(field.read(values)),
            Contents::Elements(..) => None,
        })?
    }

    pub(super) fn reference(&self, object: Object, name: &str) -> Option<Object> {
        self.index.object(self.field(object, name)?)
    }

    /// Visits all that an object holds, but no more than `limit` of an array's elements or a loader's classes.
    pub(super) fn for_each_slot<'a>(
        &'a self,
        object: Object,
        limit: u32,
        mut each: impl FnMut(Slot<'a>, Value),
    ) {
        let shape = self.shape(object);
        if let Some(class) = shape.mirrors {
            return self.classes[class]
                .statics
                .iter()
                .for_each(|(name, value)| each(Slot::Static(name), *value));
        }
        self.with_contents(object, |contents| match contents {
            Contents::Fields(values) => self.classes.fields(shape.class).for_each(|field| {
                each(
                    Slot::Field { name: field.name, is_weak: field.is_weak },
                    (field.kind, field.read(values)),
                );
            }),
            Contents::Elements(reader, elements) => {
                let (size, mut indexes) = (elements.kind.size_with(self.dump.id_size), 0..);
                self.checked(reader.read_elements(elements.first(limit), |chunk| {
                    for (bytes, index) in chunk.chunks_exact(size).zip(&mut indexes) {
                        each(Slot::Element(index), (elements.kind, number(bytes)));
                    }
                }));
            }
        });
        if let Some(thread) = self.thread_of(object) {
            for (id, depth) in &thread.locals {
                let frame = depth.and_then(|depth| thread.frames.get(depth as usize));
                each(Slot::Local(frame.map(String::as_str)), (Type::Object, *id));
            }
        }
        let defined = self.classes.defined_by(self.index.id(object)).iter().take(limit as usize);
        defined.for_each(|class| each(Slot::Defined, (Type::Object, *class)));
        each(Slot::Class, (Type::Object, self.class(object).id));
    }

    /// Where `holder` refers to `held`: strongly if it does, and in the outermost frame of a stack.
    pub(super) fn slot_holding(&self, holder: Object, held: Object) -> Option<Slot<'_>> {
        let (wanted, mut found) = ((Type::Object, self.index.id(held)), None);
        self.for_each_slot(holder, u32::MAX, |slot, value| {
            let is_better = matches!(
                (found, slot),
                (None | Some(Slot::Field { is_weak: true, .. }), _)
                    | (Some(Slot::Local(_)), Slot::Local(Some(_)))
            );
            if value == wanted && is_better {
                found = Some(slot);
            }
        });
        found
    }
}
