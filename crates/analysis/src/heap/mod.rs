//! A heap dump, indexed: for every object its class and size, who holds it, and what it retains.
//!
//! Only those few numbers are in memory. Field values stay in the file and are read on demand.

mod classes;
mod collection;
mod contents;
mod graph;
mod index;
mod layout;
mod load;
mod narrow;
pub mod query;
mod strings;

use std::path::PathBuf;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use tenure_formats::hprof::Id;
use tenure_formats::hprof::reader::{self, Dump};

use classes::{Class, ClassIndex, Classes};
use graph::{Dominators, Node as Object, Paths};
use index::Index;
use layout::Layout;
use narrow::Narrow;

pub struct Heap {
    path: PathBuf,
    dump: Dump,
    /// Why the dump was not read to its end.
    defect: Option<String>,
    /// The first failure to read it again, which fails the query that met it.
    failure: Mutex<Option<reader::Error>>,
    layout: Layout,
    classes: Classes,
    index: Index,
    threads: Vec<Thread>,
    /// Why each root is one.
    roots: FxHashMap<Object, &'static str>,
    shapes: Vec<Shape>,
    shape_of: Narrow<u16>,
    /// The memory outside the heap that direct buffers own.
    native: FxHashMap<Object, u64>,
    paths: Paths,
    dominators: Dominators,
    retained: Narrow<u32>,
}

/// What objects of one class and length have in common.
#[derive(Clone, Copy)]
struct Shape {
    class: ClassIndex,
    /// An array's.
    length: Option<u32>,
    /// The class that a `Class` object stands for.
    mirrors: Option<ClassIndex>,
    size: u64,
}

struct Thread {
    object: Id,
    /// Innermost first.
    frames: Vec<String>,
    /// What the stack holds, and in which frame if that is known.
    locals: Vec<(Id, Option<u32>)>,
}

impl Heap {
    /// A plain statement, if the dump is cut short or damaged.
    pub fn defect(&self) -> Option<&str> {
        self.defect.as_deref()
    }

    fn objects(&self) -> std::ops::Range<Object> {
        0..self.shape_of.len() as Object
    }

    #[inline]
    fn shape(&self, object: Object) -> &Shape {
        &self.shapes[self.shape_of.get(object) as usize]
    }

    fn are_alike(&self, one: Object, other: Object) -> bool {
        self.shape_of.get(one) == self.shape_of.get(other)
    }

    #[inline]
    fn class(&self, object: Object) -> &Class {
        &self.classes[self.shape(object).class]
    }

    #[inline]
    fn retained(&self, object: Object) -> u64 {
        self.retained.get(object)
    }

    #[inline]
    fn native_size(&self, object: Object) -> u64 {
        if self.class(object).is_direct_buffer { self.native.get(&object).copied().unwrap_or(0) } else { 0 }
    }

    /// Garbage is in a dump that was taken without a collection. In one cut short, nobody can tell.
    #[inline]
    fn is_live(&self, object: Object) -> bool {
        self.defect.is_some() || self.paths.hold(object) != graph::Hold::None
    }

    fn thread_of(&self, object: Object) -> Option<&Thread> {
        let id = self.index.id(object);
        self.threads.binary_search_by_key(&id, |thread| thread.object).ok().map(|at| &self.threads[at])
    }
}
