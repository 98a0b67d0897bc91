//! Counts and sizes by class.

use std::cmp::Reverse;
use std::fmt;

use rustc_hash::FxHashMap;
use serde::Serialize;
use tenure_formats::text::{Table, count};

use super::name_matches;
use crate::heap::{Heap, Object};

#[derive(Serialize)]
pub struct Histogram {
    /// The totals are of every class that matched, shown or not.
    pub objects: u64,
    pub bytes: u64,
    pub classes: Vec<Row>,
}

#[derive(Clone, Default, Serialize)]
pub struct Row {
    pub class: String,
    pub objects: u64,
    pub shallow: u64,
    /// What the instances dominate, each object counted once.
    pub retained: u64,
}

impl Heap {
    /// Classes of one name in several loaders share a row.
    pub(super) fn histogram(&self, pattern: Option<&str>, limit: usize) -> Histogram {
        let (mut rows, mut by_name) = (Vec::new(), FxHashMap::default());
        let row_of_class = self.classes.table(|class| {
            *by_name.entry(&self.classes[class].name).or_insert_with_key(|name| {
                rows.push(Row { class: name.to_string(), ..Row::default() });
                rows.len() - 1
            })
        });
        let row_of = |object| row_of_class[self.shape(object).class as usize];
        // How many instances of each class lie above the current object.
        let mut above = vec![0u32; rows.len()];
        self.walk_dominator_tree(|object, is_entering| {
            let (row, above) = (&mut rows[row_of(object)], &mut above[row_of(object)]);
            if is_entering {
                row.objects += 1;
                row.shallow += self.shape(object).size;
                row.retained += if *above == 0 { self.retained(object) } else { 0 };
            }
            *above = if is_entering { *above + 1 } else { *above - 1 };
        });
        rows.retain(|row| row.objects > 0 && pattern.is_none_or(|pattern| name_matches(pattern, &row.class)));
        rows.sort_by_key(|row| Reverse(row.retained));
        let (objects, bytes) =
            rows.iter().fold((0, 0), |sum, row| (sum.0 + row.objects, sum.1 + row.shallow));
        rows.truncate(limit);
        Histogram { objects, bytes, classes: rows }
    }

    /// Visits each object before and after those that it dominates.
    fn walk_dominator_tree(&self, mut visit: impl FnMut(Object, bool)) {
        const NONE: Object = Object::MAX;
        let (mut child, mut sibling, mut top) =
            (vec![NONE; self.objects().len()], vec![NONE; self.objects().len()], NONE);
        for object in self.objects() {
            let first =
                self.dominators.of(object).map_or(&mut top, |dominator| &mut child[dominator as usize]);
            sibling[object as usize] = std::mem::replace(first, object);
        }
        let mut object = top;
        while object != NONE {
            visit(object, true);
            let mut next = child[object as usize];
            while next == NONE && object != NONE {
                visit(object, false);
                next = sibling[object as usize];
                object = self.dominators.of(object).unwrap_or(NONE);
            }
            object = next;
        }
    }
}

impl fmt::Display for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self
            .classes
            .iter()
            .map(|row| [count(row.objects), count(row.shallow), count(row.retained), row.class.clone()]);
        let total = [count(self.objects), count(self.bytes), String::new(), "Total".to_owned()];
        Table::new(["Objects", "Bytes", "Retained", "Class"], rows.chain([total])).fmt(f)
    }
}
