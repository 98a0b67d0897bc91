//! One object's fields.

use std::fmt;

use serde::Serialize;
use tenure_formats::hprof::Type;
use tenure_formats::text::{Table, count, size};

use super::describe::{Described, literal};
use super::path::Path;
use crate::heap::graph::Hold;
use crate::heap::{Heap, Object};

#[derive(Serialize)]
pub struct Inspection {
    #[serde(flatten)]
    pub object: Described,
    pub native: u64,
    pub hold: Hold,
    pub dominator: Option<Described>,
    pub path: Path,
    pub fields: Vec<Field>,
    pub elements_left_out: u64,
}

#[derive(Serialize)]
pub struct Field {
    pub name: String,
    pub value: String,
    pub object: Option<Described>,
}

impl Heap {
    pub(super) fn inspect(&self, object: Object, limit: usize) -> Inspection {
        let (limit, mut fields) = (u32::try_from(limit).unwrap_or(u32::MAX), Vec::new());
        self.for_each_slot(object, limit, |slot, value| {
            let held = self.index.object(value.1).filter(|_| value.0 == Type::Object);
            fields.push(Field {
                name: slot.to_string(),
                value: literal(value),
                object: held.map(|held| self.describe(held)),
            });
        });
        Inspection {
            object: self.describe(object),
            native: self.native_size(object),
            hold: self.paths.hold(object),
            dominator: self.dominators.of(object).map(|dominator| self.describe(dominator)),
            path: self.path_to(object),
            fields,
            elements_left_out: self.shape(object).length.unwrap_or(0).saturating_sub(limit).into(),
        }
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.object)?;
        write!(f, "Takes {}", size(self.object.shallow))?;
        if self.native > 0 {
            write!(f, " and {} outside the heap", size(self.native))?;
        }
        writeln!(f, ", retains {}.", size(self.object.retained))?;
        if let Some(dominator) = &self.dominator {
            writeln!(f, "Dominated by {dominator}")?;
        }
        let rows = self.fields.iter().map(|field| match &field.object {
            Some(object) => [size(object.retained), format!("{} → {object}", field.name)],
            None => [String::new(), format!("{} = {}", field.name, field.value)],
        });
        write!(f, "\n{}", Table::new(["Retained", "Field"], rows))?;
        if self.elements_left_out > 0 {
            writeln!(f, "… and {} more elements", count(self.elements_left_out))?;
        }
        Ok(())
    }
}
