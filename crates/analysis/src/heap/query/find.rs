//! Objects by class and by the values of their fields.

use std::cmp::Ordering;
use std::fmt;

use serde::Serialize;
use tenure_formats::hprof::{Type, Value};
use tenure_formats::text::{Table, count, size};

use super::describe::{Described, literal};
use super::name_matches;
use crate::heap::contents::Contents;
use crate::heap::graph::NodeSet;
use crate::heap::{Heap, Object};
use crate::{Error, Result};

/// How much of a string is compared.
const COMPARED: u32 = 1 << 20;
/// Those of two characters come first, so that `<=` is not read as `<`.
const OPERATORS: [&str; 8] = ["==", "!=", "<=", ">=", "=", "<", ">", "~"];

#[derive(Serialize)]
pub struct Found {
    pub count: u64,
    pub shallow: u64,
    /// Those that retain most.
    pub objects: Vec<Described>,
}

struct Condition<'a> {
    field: &'a str,
    operator: &'static str,
    operand: &'a str,
}

impl<'a> Condition<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let parsed = text.find(['!', '<', '>', '=', '~']).and_then(|at| {
            let operator = OPERATORS.into_iter().find(|operator| text[at..].starts_with(operator))?;
            Some(Condition { field: text[..at].trim(), operator, operand: &text[at + operator.len()..] })
        });
        parsed.ok_or_else(|| {
            Error::Refused(format!("'{text}' is not a condition such as size>100 or name=main"))
        })
    }

    /// `order` is that of the value against the operand, if they have one.
    fn accepts(&self, order: Option<Ordering>) -> bool {
        match (self.operator, order) {
            ("!=", _) => order != Some(Ordering::Equal),
            (_, Some(Ordering::Equal)) => self.operator.ends_with('=') || self.operator == "~",
            (_, Some(Ordering::Less)) => self.operator.starts_with('<'),
            (_, Some(Ordering::Greater)) => self.operator.starts_with('>'),
            (_, None) => false,
        }
    }

    fn accepts_text(&self, text: &str) -> bool {
        if self.operator == "~" {
            text.contains(self.operand)
        } else {
            self.accepts(Some(text.cmp(self.operand)))
        }
    }

    fn accepts_value(&self, value: Value) -> bool {
        fn compare<T: std::str::FromStr + PartialOrd>(one: &str, other: &str) -> Option<Ordering> {
            one.parse::<T>().ok()?.partial_cmp(&other.parse().ok()?)
        }
        let (text, operand) = (literal(value), self.operand.trim());
        let numeric = compare::<i64>(&text, operand).or_else(|| compare::<f64>(&text, operand));
        self.accepts(numeric.or((text == operand).then_some(Ordering::Equal)))
    }
}

impl Heap {
    /// Subclasses of a class that fits `pattern` count too.
    pub(super) fn find(&self, pattern: &str, conditions: &[String], limit: usize) -> Result<Found> {
        let fits = self.classes.table(|class| name_matches(pattern, &self.classes[class].name));
        let fits = self.classes.table(|class| self.classes.ancestry(class).any(|class| fits[class as usize]));
        if !fits.contains(&true) {
            return Err(Error::Refused(format!("no class is named '{pattern}'; * stands for any text")));
        }
        let mut found: Vec<_> =
            self.objects().filter(|object| fits[self.shape(*object).class as usize]).collect();
        for condition in conditions {
            let accepted = self.accepted(&found, &fits, &Condition::parse(condition)?)?;
            found.retain(|object| accepted.contains(*object));
        }
        Ok(Found {
            count: found.len() as u64,
            shallow: found.iter().map(|object| self.shape(*object).size).sum(),
            objects: self.largest(found, limit).into_iter().map(|object| self.describe(object)).collect(),
        })
    }

    /// `this` is a string's own text, and `length` an array's.
    fn accepted(&self, candidates: &[Object], fits: &[bool], condition: &Condition<'_>) -> Result<NodeSet> {
        let fields = self
            .classes
            .table(|class| fits[class as usize].then(|| self.classes.field(class, condition.field))?);
        if fields.iter().all(Option::is_none) && !matches!(condition.field, "this" | "length") {
            return Err(Error::Refused(format!("no such class has a field '{}'", condition.field)));
        }
        let is_number = |kind| !matches!(kind, Type::Object | Type::Boolean | Type::Char);
        if condition.field != "this"
            && fields.iter().flatten().all(|field| is_number(field.kind))
            && condition.operand.trim().parse::<f64>().is_err()
        {
            let Condition { field, operand, .. } = condition;
            return Err(Error::Refused(format!(
                "'{field}' needs a number such as 1500 or 2.5, not '{operand}'"
            )));
        }
        let set = || NodeSet::new(self.objects().len());
        let (mut accepted, mut strings, mut by_text) = (set(), set(), Vec::new());
        let mut test =
            |object, value: Value| match self.index.object(value.1).filter(|_| value.0 == Type::Object) {
                Some(string) if self.is_string(string) && !condition.operand.starts_with("0x") => {
                    strings.insert(string);
                    by_text.push((object, string));
                }
                _ if condition.accepts_value(value) => drop(accepted.insert(object)),
                _ => {}
            };
        for &object in candidates {
            match (condition.field, self.shape(object).length) {
                ("this", _) => test(object, (Type::Object, self.index.id(object))),
                ("length", Some(length)) => test(object, (Type::Long, length.into())),
                _ => {}
            }
        }
        self.for_each_contents(|object, contents| {
            if let (Some(field), Contents::Fields(values)) =
                (fields[self.shape(object).class as usize], contents)
            {
                test(object, (field.kind, field.read(values)));
            }
        });
        if !by_text.is_empty() {
            let mut matching = set();
            self.for_each_text(
                |string| strings.contains(string),
                COMPARED,
                |string, _, text| {
                    if condition.accepts_text(text) {
                        matching.insert(string);
                    }
                },
            );
            for (object, _) in by_text.iter().filter(|(_, string)| matching.contains(*string)) {
                accepted.insert(*object);
            }
        }
        Ok(accepted)
    }
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Objects found: {}, of {}\n", count(self.count), size(self.shallow))?;
        let rows = self.objects.iter().map(|object| [size(object.retained), object.to_string()]);
        Table::new(["Retained", "Object"], rows).fmt(f)
    }
}
