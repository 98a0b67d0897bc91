//! What changed between two dumps. Objects move, so it is told by class and by holder.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use tenure_formats::text::{Table, count, size};

use super::histogram::Histogram;
use super::suspects::Report;
use super::{Answer, Finding};
use crate::Result;
use crate::heap::Heap;

/// What is kept of one dump, so that two are never in memory together.
pub struct Census {
    histogram: Histogram,
    report: Report,
    defect: Option<String>,
}

/// Every pair is the earlier value, then the later.
#[derive(Serialize)]
pub struct Difference {
    pub objects: [u64; 2],
    pub bytes: [u64; 2],
    /// The leak suspects of either dump. 0 stands for one that was too small to be a suspect.
    pub holders: Vec<HolderChange>,
    /// Those that changed most, either way.
    pub classes: Vec<ClassChange>,
}

#[derive(Serialize)]
pub struct HolderChange {
    pub holder: String,
    pub retained: [u64; 2],
}

#[derive(Default, Serialize)]
pub struct ClassChange {
    pub class: String,
    pub objects: [u64; 2],
    pub shallow: [u64; 2],
    pub retained: [u64; 2],
}

impl Heap {
    pub fn census(&self) -> Result<Census> {
        let census = Census {
            histogram: self.histogram(None, usize::MAX),
            report: self.report(),
            defect: self.defect.clone(),
        };
        self.take_failure().map(|()| census)
    }
}

impl Census {
    pub fn compare(self, later: Census, limit: usize) -> Answer {
        let (mut classes, mut holders) = (BTreeMap::<_, ClassChange>::new(), BTreeMap::<_, [u64; 2]>::new());
        let both = [&self, &later];
        for (when, census) in both.into_iter().enumerate() {
            for row in &census.histogram.classes {
                let change = classes.entry(&row.class).or_default();
                (change.objects[when], change.shallow[when], change.retained[when]) =
                    (row.objects, row.shallow, row.retained);
            }
            for suspect in &census.report.suspects {
                holders.entry(&suspect.path.holder).or_default()[when] += suspect.retained;
            }
        }
        let changed = classes.into_iter().filter(|(_, change)| change.shallow[0] != change.shallow[1]);
        let mut classes: Vec<_> =
            changed.map(|(class, change)| ClassChange { class: class.clone(), ..change }).collect();
        classes.sort_by_key(|change| Reverse(change.shallow[0].abs_diff(change.shallow[1])));
        classes.truncate(limit);
        let mut holders: Vec<_> = holders
            .into_iter()
            .map(|(holder, retained)| HolderChange { holder: holder.clone(), retained })
            .collect();
        holders.sort_by_key(|change| i128::from(change.retained[0]) - i128::from(change.retained[1]));
        let [objects, bytes] =
            [both.map(|census| census.histogram.objects), both.map(|census| census.histogram.bytes)];
        let finding = Finding::Difference(Difference { objects, bytes, holders, classes });
        let name =
            |which, defect: Option<String>| defect.map(|defect| format!("of the {which} file, {defect}"));
        Answer { incomplete: name("later", later.defect).or(name("earlier", self.defect)), finding }
    }
}

fn signed([before, after]: [u64; 2], format: fn(u64) -> String) -> String {
    format!("{}{}", if after < before { '-' } else { '+' }, format(after.abs_diff(before)))
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] = self.bytes.map(size);
        writeln!(
            f,
            "{before} → {after}: {}, {} objects\n",
            signed(self.bytes, size),
            signed(self.objects, count)
        )?;
        if !self.holders.is_empty() {
            let shown = |bytes| if bytes == 0 { "little".to_owned() } else { size(bytes) };
            let rows = self
                .holders
                .iter()
                .map(|row| [shown(row.retained[0]), shown(row.retained[1]), row.holder.clone()]);
            writeln!(f, "{}", Table::new(["Before", "After", "Holder"], rows))?;
        }
        let rows = self.classes.iter().map(|row| {
            [
                signed(row.objects, count),
                signed(row.shallow, size),
                signed(row.retained, size),
                row.class.clone(),
            ]
        });
        Table::new(["Objects", "Bytes", "Retained", "Class"], rows).fmt(f)
    }
}
