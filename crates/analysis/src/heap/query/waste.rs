//! Memory that is held for nothing: duplicate strings, and the unused part of collections.

use std::cmp::Reverse;
use std::fmt;
use std::hash::{BuildHasher, RandomState};

use rustc_hash::FxHashMap;
use serde::Serialize;
use tenure_formats::text::{Table, count, size};

use super::describe::Described;
use crate::heap::contents::Contents;
use crate::heap::{Heap, Object};

/// Longer strings count as equal if they have one length and begin alike for this long.
const COMPARED: u32 = 16 << 20;
/// A collection is oversized if its array has at least this many slots, and under a quarter are used.
const SMALLEST_OVERSIZED: u32 = 32;

#[derive(Serialize)]
pub struct DuplicateStrings {
    pub wasted: u64,
    pub duplicates: Vec<Duplicate>,
}

#[derive(Serialize)]
pub struct Duplicate {
    pub copies: u64,
    /// What keeping only one would save.
    pub wasted: u64,
    pub example: Described,
}

#[derive(Serialize)]
pub struct WastefulCollections {
    pub wasted: u64,
    pub groups: Vec<Wasteful>,
}

/// Collections of one class with one problem, held by objects of one class.
#[derive(Serialize)]
pub struct Wasteful {
    /// `empty` or `oversized`.
    pub problem: &'static str,
    pub count: u64,
    pub wasted: u64,
    pub holder: String,
    pub example: Described,
}

impl Heap {
    pub(super) fn duplicate_strings(&self, limit: usize) -> DuplicateStrings {
        let (hasher, mut strings) = (RandomState::new(), Vec::new());
        self.for_each_text(
            |string| self.is_live(string),
            COMPARED,
            |string, at, text| {
                let length = (text.len() >= COMPARED as usize).then(|| self.shape(at.array).length);
                strings.push((hasher.hash_one((text, length)), at.array, string));
            },
        );
        strings.sort_unstable();
        let groups = strings.chunk_by(|one, other| one.0 == other.0).filter(|group| group.len() > 1);
        let mut groups: Vec<_> = groups
            .map(|group| {
                let arrays: u64 = group
                    .chunk_by(|one, other| one.1 == other.1)
                    .skip(1)
                    .map(|sharing| self.shape(sharing[0].1).size)
                    .sum();
                let copies = group.len() as u64;
                (Reverse(arrays + (copies - 1) * self.shape(group[0].2).size), group[0].2, copies)
            })
            .collect();
        groups.sort_unstable();
        let duplicate = |&(Reverse(wasted), string, copies): &_| Duplicate {
            copies,
            wasted,
            example: self.describe(string),
        };
        DuplicateStrings {
            wasted: groups.iter().map(|group| group.0.0).sum(),
            duplicates: groups.iter().take(limit).map(duplicate).collect(),
        }
    }

    pub(super) fn wasteful_collections(&self, limit: usize) -> WastefulCollections {
        let gauges = self.classes.table(|class| self.gauge(class));
        let is_collection = self.classes.table(|class| self.is_collection(class));
        // The count, the waste, and the most wasteful member with its waste.
        let mut groups = FxHashMap::<_, (u64, u64, (u64, Object))>::default();
        self.for_each_contents(|object, contents| {
            let (Some(gauge), Contents::Fields(values)) =
                (&gauges[self.shape(object).class as usize], contents)
            else {
                return;
            };
            let Some(fill) = self.fill(gauge, values) else { return };
            // Empty collections often share one array.
            let array = fill
                .array
                .filter(|array| self.dominators.of(*array) == Some(object))
                .map(|array| self.shape(array));
            let capacity = array.and_then(|array| array.length).unwrap_or(0);
            let (problem, wasted) = match fill.elements {
                0 => ("empty", self.shape(object).size + array.map_or(0, |array| array.size)),
                used if capacity >= SMALLEST_OVERSIZED && used < u64::from(capacity / 4) => {
                    ("oversized", (u64::from(capacity) - used) * u64::from(self.layout.reference))
                }
                _ => return,
            };
            if self.is_live(object) {
                let mut above = self.paths.to_root(object).skip(1).take(3);
                let holder = above.find(|holder| !is_collection[self.shape(*holder).class as usize]);
                let holder = holder.map(|holder| (self.shape(holder).class, self.shape(holder).mirrors));
                let group = groups.entry((problem, self.shape(object).class, holder)).or_default();
                *group = (group.0 + 1, group.1 + wasted, group.2.max((wasted, object)));
            }
        });
        let mut groups: Vec<_> =
            groups.into_iter().map(|(key, group)| (Reverse(group.1), group.2.1, group.0, key.0)).collect();
        groups.sort_unstable();
        let wasteful = |&(Reverse(wasted), example, count, problem): &_| Wasteful {
            problem,
            count,
            wasted,
            holder: self.path_to(example).holder,
            example: self.describe(example),
        };
        WastefulCollections {
            wasted: groups.iter().map(|group| group.0.0).sum(),
            groups: groups.iter().take(limit).map(wasteful).collect(),
        }
    }
}

impl fmt::Display for DuplicateStrings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Duplicate strings waste {}.\n", size(self.wasted))?;
        let rows =
            self.duplicates.iter().map(|row| [size(row.wasted), count(row.copies), row.example.to_string()]);
        Table::new(["Wasted", "Copies", "Example"], rows).fmt(f)
    }
}

impl fmt::Display for WastefulCollections {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Empty and oversized collections waste {}.\n", size(self.wasted))?;
        let rows = self.groups.iter().map(|row| {
            [
                size(row.wasted),
                count(row.count),
                row.problem.to_owned(),
                format!("{} in {}", row.example, row.holder),
            ]
        });
        Table::new(["Wasted", "Count", "Problem", "Example"], rows).fmt(f)
    }
}
