//! Paths of named fields from a root to an object.

use std::fmt;

use serde::Serialize;
use tenure_formats::hprof::reader::number;
use tenure_formats::hprof::{Id, Type};
use tenure_formats::text::{count, printable, size};

use super::describe::Described;
use crate::heap::contents::{Contents, Slot};
use crate::heap::graph::Hold;
use crate::heap::{Heap, Object};

/// A longer path is shown by its two ends.
const LONGEST: usize = 24;

#[derive(Serialize)]
pub struct Path {
    /// Why the first step is a root.
    pub root: &'static str,
    pub steps: Vec<Step>,
    /// The step that best tells a programmer where to look, such as `static field app.Cache.entries`.
    pub holder: String,
}

#[derive(Serialize)]
pub struct Step {
    /// Where the object before holds this one. The root has none.
    pub slot: Option<String>,
    /// How many objects are left out before this one.
    pub skipped: u64,
    pub object: Described,
}

#[derive(Serialize)]
pub struct PathList {
    pub hold: Hold,
    pub referrers: u64,
    /// One through each referrer, the firmest and shortest first.
    pub paths: Vec<Path>,
}

fn is_library(class: &str) -> bool {
    ["java.", "javax.", "jdk.", "sun.", "com.sun."].iter().any(|prefix| class.starts_with(prefix))
}

impl Heap {
    pub(super) fn path_to(&self, object: Object) -> Path {
        self.path_through(self.paths.referrer(object), object)
    }

    fn path_through(&self, referrer: Option<Object>, object: Object) -> Path {
        // Each entry is an object, its referrer and how many were skipped. A linked list shows only its ends.
        let mut links: Vec<(Object, Option<Object>, u64)> = vec![(object, referrer, 0)];
        for above in referrer.into_iter().flat_map(|referrer| self.paths.to_root(referrer)) {
            let (next, last) = (self.paths.referrer(above), links.len() - 1);
            if self.are_alike(above, links[last].0) && next.is_some_and(|next| self.are_alike(above, next)) {
                links[last].2 += 1;
                continue;
            }
            links.push((above, next, 0));
            if links.len() > LONGEST {
                links[LONGEST / 2 - 1].2 += 1 + links.remove(LONGEST / 2).2;
            }
        }
        links.reverse();
        let slots: Vec<_> = links
            .iter()
            .map(|(held, holder, _)| Some((*holder)?).zip(self.slot_holding((*holder)?, *held)))
            .collect();
        let root = links[0].0;
        let unrooted =
            if self.defect.is_some() { "held by something that the dump lacks" } else { "unreachable" };
        let root_reason = self.roots.get(&root).copied().unwrap_or(unrooted);
        let steps = links.iter().zip(&slots).map(|(&(object, _, skipped), slot)| Step {
            slot: slot.map(|(_, slot)| slot.to_string()),
            skipped,
            object: self.describe(object),
        });
        // A node's link to the next of its kind is no holder.
        let named = slots
            .iter()
            .zip(&links)
            .filter_map(|(slot, link)| slot.filter(|(holder, _)| !self.are_alike(*holder, link.0)));
        let holder = self.name_holder(named);
        let holder = holder.unwrap_or_else(|| format!("{}, {root_reason}", self.class_label(root)));
        Path { root: root_reason, steps: steps.collect(), holder }
    }

    /// The program's last field on the path; if it has none there, the path's first.
    fn name_holder<'a>(&self, slots: impl Iterator<Item = (Object, Slot<'a>)>) -> Option<String> {
        let mut best = None;
        for (holder, slot) in slots {
            let class = &self.classes[self.shape(holder).mirrors.unwrap_or(self.shape(holder).class)].name;
            let thread = || self.thread_name(holder).unwrap_or_default();
            let (name, is_own) = match slot {
                Slot::Static(name) => {
                    (format!("static field {class}.{name}"), !is_library(class) && !name.starts_with('<'))
                }
                Slot::Field { name: "threadLocals" | "inheritableThreadLocals", .. } => {
                    (format!("a ThreadLocal of thread \"{}\"", thread()), true)
                }
                Slot::Field { name, .. } => (format!("field {class}.{name}"), !is_library(class)),
                Slot::Local(_) => (format!("a {slot} of thread \"{}\"", thread()), true),
                Slot::Element(_) | Slot::Class | Slot::Defined => continue,
            };
            if is_own || best.is_none() {
                best = Some(name);
            }
        }
        best
    }

    pub(super) fn paths_to(&self, object: Object, limit: usize) -> PathList {
        let mut referrers = self.referrers(object);
        let total = referrers.len() as u64;
        let first = self.paths.referrer(object);
        // A path that passes through the object itself tells nothing.
        let is_below = |referrer| self.paths.to_root(referrer).take(LONGEST).any(|above| above == object);
        referrers.retain(|referrer| Some(*referrer) != first && !is_below(*referrer));
        referrers.sort_by_cached_key(|referrer| {
            (self.paths.hold(*referrer), self.paths.to_root(*referrer).take(LONGEST).count())
        });
        let others = referrers.into_iter().map(Some);
        let paths = std::iter::once(first)
            .chain(others)
            .take(limit)
            .map(|referrer| self.path_through(referrer, object));
        PathList { hold: self.paths.hold(object), referrers: total, paths: paths.collect() }
    }

    /// Every object with a field, element or local that refers to this one.
    fn referrers(&self, object: Object) -> Vec<Object> {
        let wanted: Id = self.index.id(object);
        let mut fields = self.classes.table(|_| None);
        let mut found = Vec::new();
        self.for_each_contents(|referrer, contents| {
            let mut refers = false;
            match contents {
                Contents::Fields(values) => {
                    let class = self.shape(referrer).class;
                    let fields: &mut Vec<_> = fields[class as usize].get_or_insert_with(|| {
                        self.classes.fields(class).filter(|field| field.kind == Type::Object).collect()
                    });
                    refers = fields.iter().any(|field| field.read(values) == wanted);
                }
                Contents::Elements(reader, elements) if elements.kind == Type::Object => {
                    self.checked(reader.read_elements(elements, |chunk| {
                        refers |= chunk.chunks_exact(self.dump.id_size).any(|id| number(id) == wanted);
                    }));
                }
                Contents::Elements(..) => {}
            }
            found.extend(refers.then_some(referrer));
        });
        let classes = self.classes.indexes().map(|class| &self.classes[class]);
        let classes =
            classes.filter(|class| class.statics.iter().any(|(_, value)| *value == (Type::Object, wanted)));
        let threads =
            self.threads.iter().filter(|thread| thread.locals.iter().any(|local| local.0 == wanted));
        let loader = self.shape(object).mirrors.map(|class| self.classes[class].loader);
        let holders = classes.map(|class| class.id).chain(threads.map(|thread| thread.object)).chain(loader);
        found.extend(holders.filter_map(|id| self.index.object(id)));
        found.sort_unstable();
        found.dedup();
        found
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, step) in self.steps.iter().enumerate() {
            let indent = "";
            if step.skipped > 0 {
                writeln!(f, "   {indent:depth$}… {} more", count(step.skipped))?;
            }
            let retained = size(step.object.retained);
            match &step.slot {
                None => writeln!(f, "   {}: {}", step.object, self.root)?,
                Some(slot) => writeln!(
                    f,
                    "   {indent:depth$}{} → {}, retains {retained}",
                    printable(slot),
                    step.object
                )?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for PathList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Objects that refer to it: {}", count(self.referrers))?;
        self.paths.iter().try_for_each(|path| write!(f, "\nThrough {}:\n{path}", printable(&path.holder)))
    }
}
