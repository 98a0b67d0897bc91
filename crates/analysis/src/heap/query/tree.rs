//! The top of the dominator tree, or of a part of it: object by object, or merged by class.

use std::cmp::Reverse;
use std::fmt;

use rustc_hash::FxHashMap;
use serde::Serialize;
use tenure_formats::text::{Table, count, size};

use super::describe::Described;
use crate::heap::graph::NodeSet;
use crate::heap::{Heap, Object};

const MAX_DEPTH: usize = 16;
const MAX_BRANCHES: usize = 5000;
/// A map shows nothing smaller than this part of its whole.
const MAP_RESOLUTION: u64 = 1500;
/// How many of a merged branch's objects are named.
const EXAMPLES: usize = 5;

#[derive(Serialize)]
pub struct Tree {
    pub retained: u64,
    /// Each after its parent.
    pub branches: Vec<Branch>,
}

#[derive(Serialize)]
pub struct Branch {
    /// An index into the branches; none at the top.
    pub parent: Option<usize>,
    /// The largest of its objects.
    pub object: Described,
    /// The addresses of the next largest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<String>,
    pub count: u64,
    pub retained: u64,
    /// Where the dominator holds it, if it does so directly.
    pub slot: Option<String>,
    /// How many objects it dominates immediately, if that was looked at.
    pub children: Option<u64>,
}

impl Heap {
    pub(super) fn tree(&self, top: Option<Object>, depth: usize, limit: usize) -> Tree {
        self.grow(top.as_slice(), depth, |children, _| {
            self.largest(children, limit).into_iter().map(|child| vec![child]).collect()
        })
    }

    pub(super) fn map(&self, tops: &[Object], depth: usize) -> Tree {
        self.grow(tops, depth, |children, whole| {
            let (mut groups, mut by_class) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
            for child in children {
                let shape = self.shape(child);
                // A class, or an object with a tenth of the whole, is worth a place of its own.
                match self.retained(child) >= if shape.mirrors.is_some() { whole / 200 } else { whole / 10 } {
                    true => groups.push(vec![child]),
                    false => by_class.entry(&self.class(child).name).or_default().push(child),
                }
            }
            groups.extend(by_class.into_values());
            groups.retain(|group| self.retained_by(group) > whole / MAP_RESOLUTION);
            groups.sort_by_cached_key(|group| (Reverse(self.retained_by(group)), group[0]));
            groups
        })
    }

    fn retained_by(&self, objects: &[Object]) -> u64 {
        objects.iter().map(|object| self.retained(*object)).sum()
    }

    /// Adds one level for each pass over the objects. `group` turns siblings into branches.
    fn grow(
        &self,
        tops: &[Object],
        depth: usize,
        group: impl Fn(Vec<Object>, u64) -> Vec<Vec<Object>>,
    ) -> Tree {
        if !tops.is_empty() {
            return self.grow_from(vec![tops.to_vec()], depth + 1, group);
        }
        let tops: Vec<_> = self.objects().filter(|object| self.dominators.of(*object).is_none()).collect();
        let whole = self.retained_by(&tops);
        Tree {
            retained: whole,
            ..self.grow_from(group(tops, whole), depth, |children, _| group(children, whole))
        }
    }

    fn grow_from(
        &self,
        mut level: Vec<Vec<Object>>,
        depth: usize,
        group: impl Fn(Vec<Object>, u64) -> Vec<Vec<Object>>,
    ) -> Tree {
        let whole = level.iter().map(|members| self.retained_by(members)).sum();
        let (mut branches, mut parents) = (Vec::new(), vec![None; level.len()]);
        for remaining in (0..depth.min(MAX_DEPTH)).rev() {
            let first = branches.len();
            level.truncate(MAX_BRANCHES - first);
            branches
                .extend(level.iter().zip(&parents).map(|(members, parent)| self.branch(members, *parent)));
            if remaining == 0 || level.is_empty() {
                break;
            }
            parents.clear();
            for (at, children) in self.children_of(&std::mem::take(&mut level)).into_iter().enumerate() {
                branches[first + at].children = Some(children.len() as u64);
                level.extend(group(children, whole));
                parents.resize(level.len(), Some(first + at));
            }
        }
        Tree { retained: whole, branches }
    }

    /// For each group, what its members dominate immediately.
    fn children_of(&self, groups: &[Vec<Object>]) -> Vec<Vec<Object>> {
        let (mut members, mut group_of) =
            (NodeSet::new(self.objects().len()), vec![0u16; self.objects().len()]);
        for (at, group) in groups.iter().enumerate() {
            for member in group {
                members.insert(*member);
                group_of[*member as usize] = at as u16;
            }
        }
        let mut children = vec![Vec::new(); groups.len()];
        for object in self.objects() {
            if let Some(dominator) =
                self.dominators.of(object).filter(|dominator| members.contains(*dominator))
            {
                children[usize::from(group_of[dominator as usize])].push(object);
            }
        }
        children
    }

    fn branch(&self, members: &[Object], parent: Option<usize>) -> Branch {
        let examples = self.largest(members.iter().copied(), EXAMPLES);
        // Finding an element's index would read the whole array for each branch.
        let holder = self.dominators.of(examples[0]).filter(|holder| self.shape(*holder).length.is_none());
        let mut object = self.describe(examples[0]);
        if members.len() > 1 {
            object.class.clone_from(&self.class(examples[0]).name);
        }
        Branch {
            parent,
            object,
            others: examples[1..].iter().map(|other| format!("{:#x}", self.index.id(*other))).collect(),
            count: members.len() as u64,
            retained: self.retained_by(members),
            slot: holder
                .and_then(|holder| self.slot_holding(holder, examples[0]))
                .map(|slot| slot.to_string()),
            children: None,
        }
    }
}

impl Tree {
    fn rows(&self, parent: Option<usize>, depth: usize, rows: &mut Vec<[String; 3]>) {
        let (indent, mut shown) = ("  ".repeat(depth), 0);
        for (at, branch) in self.branches.iter().enumerate().filter(|(_, branch)| branch.parent == parent) {
            let share = format!("{:.1}%", 100.0 * branch.retained as f64 / self.retained.max(1) as f64);
            let slot = branch.slot.as_ref().map(|slot| format!("{slot} → ")).unwrap_or_default();
            rows.push([size(branch.retained), share, format!("{indent}{slot}{}", branch.object)]);
            self.rows(Some(at), depth + 1, rows);
            shown += branch.count;
        }
        if let Some(children) =
            parent.and_then(|parent| self.branches[parent].children).filter(|all| *all > shown)
        {
            rows.push([String::new(), String::new(), format!("{indent}… {} more", count(children - shown))]);
        }
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        self.rows(None, 0, &mut rows);
        Table::new(["Retained", "Share", "Object"], rows).fmt(f)
    }
}
