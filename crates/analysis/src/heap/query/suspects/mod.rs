//! The leak suspects: the few places where the heap accumulates, and who holds each.
//!
//! `accumulation` finds them by size alone, and `patterns` finds the leaks that are spread over many small
//! objects. Then every object is charged to one finding, so that no byte is reported twice.

mod accumulation;
mod patterns;
mod text;

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::path::Path;
use crate::heap::layout::Layout;
use crate::heap::{Heap, Object};
use crate::large::filled;

/// A suspect retains at least this part of the live heap, and at least `SMALLEST` bytes.
const SHARE: u64 = 20;
const SMALLEST: u64 = 1 << 20;
const CLASSES_SHOWN: usize = 4;
const LISTENER_WORDS: [&str; 5] = ["listener", "observer", "subscriber", "callback", "watcher"];

#[derive(Serialize)]
pub struct Report {
    pub objects: u64,
    pub bytes: u64,
    /// What live direct buffers own outside the heap.
    pub native: u64,
    /// The part of `bytes` that no root reaches.
    pub garbage: u64,
    /// When the dump was taken, in milliseconds since 1970.
    pub time: u64,
    pub layout: Layout,
    /// The least that a suspect retains, unless it is of a known pattern.
    pub threshold: u64,
    pub suspects: Vec<Suspect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Collection,
    Listeners,
    DirectBuffers,
    ThreadLocalLoaders,
    ClassLoaders,
    FinalizerBacklog,
    /// Many objects of one class, each with more than one holder.
    Instances,
    Object,
}

#[derive(Serialize)]
pub struct Suspect {
    pub kind: Kind,
    pub title: String,
    /// With native memory.
    pub retained: u64,
    pub native: u64,
    /// Of the live heap with its native memory.
    pub share: f64,
    /// How many elements, buffers, loaders or instances.
    pub count: Option<u64>,
    /// To the suspect, or to a typical one of many.
    pub path: Path,
    /// The classes that take most of it.
    pub contents: Vec<Content>,
    pub advice: &'static str,
}

#[derive(Serialize)]
pub struct Content {
    pub class: String,
    pub objects: u64,
    pub bytes: u64,
}

/// A suspect before it is weighed.
struct Candidate {
    /// `Object` is refined once the contents are known.
    kind: Kind,
    /// It is charged with these, and with what they dominate.
    members: Vec<Object>,
    example: Object,
    count: Option<u64>,
}

impl Candidate {
    fn is_pattern(&self) -> bool {
        !matches!(self.kind, Kind::Object | Kind::Instances)
    }
}

#[derive(Clone, Default)]
struct Charge {
    /// Objects and bytes, by class.
    classes: Vec<(u64, u64)>,
    native: u64,
    buffers: u64,
}

impl Heap {
    pub(super) fn report(&self) -> Report {
        let (mut bytes, mut garbage) = (0, 0);
        for object in self.objects() {
            bytes += self.shape(object).size;
            garbage += if self.is_live(object) { 0 } else { self.shape(object).size };
        }
        let native: u64 =
            self.native.iter().filter(|(buffer, _)| self.is_live(**buffer)).map(|(_, bytes)| bytes).sum();
        let live = bytes - garbage + native;
        let threshold = (live / SHARE).max(SMALLEST);

        let mut candidates = self.accumulations(threshold);
        candidates.extend(self.loader_leaks());
        candidates.extend(self.finalizer_backlog(threshold));
        let weighed = candidates.iter().zip(self.charge(&candidates)).filter_map(|(candidate, charge)| {
            let suspect = self.suspect(candidate, &charge, live);
            (candidate.is_pattern() || suspect.retained >= threshold).then_some(suspect)
        });
        let mut suspects: Vec<_> = weighed.collect();
        suspects.sort_by_key(|suspect| Reverse(suspect.retained));
        let objects = self.objects().len() as u64;
        Report {
            objects,
            bytes,
            native,
            garbage,
            time: self.dump.time,
            layout: self.layout,
            threshold,
            suspects,
        }
    }

    /// Charges each object to the nearest candidate that dominates it. A pattern keeps all below it.
    fn charge(&self, candidates: &[Candidate]) -> Vec<Charge> {
        let mut owners = filled(0u16, self.objects().len());
        for (candidate, owner) in candidates.iter().zip(1..) {
            candidate.members.iter().for_each(|member| owners[*member as usize] = owner);
        }
        let first_pattern =
            1 + candidates.iter().take_while(|candidate| !candidate.is_pattern()).count() as u16;
        let mut charges =
            vec![Charge { classes: self.classes.table(|_| (0, 0)), ..Charge::default() }; candidates.len()];
        for object in self.dominators.downwards() {
            let inherited = self.dominators.of(object).map_or(0, |dominator| owners[dominator as usize]);
            let owner = &mut owners[object as usize];
            if *owner == 0 || inherited >= first_pattern && *owner < first_pattern {
                *owner = inherited;
            }
            if let Some(charge) = usize::from(*owner).checked_sub(1).map(|at| &mut charges[at]) {
                let (shape, native) = (self.shape(object), self.native_size(object));
                let class = &mut charge.classes[shape.class as usize];
                *class = (class.0 + 1, class.1 + shape.size + native);
                charge.native += native;
                charge.buffers += u64::from(native > 0);
            }
        }
        charges
    }

    fn suspect(&self, candidate: &Candidate, charge: &Charge, live: u64) -> Suspect {
        let mut by_name = FxHashMap::<_, (u64, u64)>::default();
        for (class, (objects, bytes)) in
            self.classes.indexes().zip(&charge.classes).filter(|(_, sum)| sum.0 > 0)
        {
            let sum = by_name.entry(&self.classes[class].name).or_default();
            *sum = (sum.0 + objects, sum.1 + bytes);
        }
        let mut contents: Vec<_> = by_name
            .into_iter()
            .map(|(class, (objects, bytes))| Content { class: class.clone(), objects, bytes })
            .collect();
        contents.sort_by(|one, other| (other.bytes, &one.class).cmp(&(one.bytes, &other.class)));
        let retained = contents.iter().map(|content| content.bytes).sum();

        let (example, path) = (candidate.example, self.path_to(candidate.example));
        let is_container = self.is_collection(self.shape(example).class) || self.is_collection_part(example);
        let elements = || self.element_count(example);
        let names_listeners =
            |name: &str| LISTENER_WORDS.iter().any(|word| name.to_lowercase().contains(word));
        let has_listeners = || {
            let many = elements().unwrap_or(0).max(4) / 2;
            path.holder.rsplit('.').next().is_some_and(names_listeners)
                || contents.iter().any(|content| content.objects >= many && names_listeners(&content.class))
        };
        let (kind, number) = match candidate.kind {
            Kind::Object | Kind::Instances if charge.native > retained / 2 => {
                (Kind::DirectBuffers, Some(charge.buffers))
            }
            Kind::Object if is_container && has_listeners() => (Kind::Listeners, elements()),
            Kind::Object if is_container => (Kind::Collection, elements()),
            kind => (kind, candidate.count),
        };
        contents.truncate(CLASSES_SHOWN);
        Suspect {
            kind,
            title: kind.title(&self.class_label(example), number, &path.holder),
            retained,
            native: charge.native,
            share: retained as f64 / live.max(1) as f64,
            count: number,
            path,
            contents,
            advice: kind.advice(),
        }
    }
}
