//! The questions that a heap answers.

mod describe;
mod difference;
mod find;
mod histogram;
mod inspect;
mod path;
mod suspects;
mod threads;
mod tree;
mod waste;

use std::fmt;

use serde::{Deserialize, Serialize};
use tenure_formats::text::printable;

pub use difference::{Census, Difference};

use super::{Heap, Object};
use crate::{Error, Result};

/// An object is named by its address, as in `0x7f001230`. `limit` bounds the rows of an answer.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "query", rename_all = "snake_case")]
pub enum Query {
    Suspects,
    Histogram {
        class: Option<String>,
        limit: usize,
    },
    /// What `object`, or the heap as a whole, dominates.
    Tree {
        object: Option<String>,
        depth: usize,
        limit: usize,
    },
    /// The same with the objects of one class merged, as a treemap shows them.
    Map {
        objects: Vec<String>,
        depth: usize,
    },
    Paths {
        object: String,
        limit: usize,
    },
    Object {
        object: String,
        limit: usize,
    },
    Find {
        class: String,
        conditions: Vec<String>,
        limit: usize,
    },
    Threads {
        limit: usize,
    },
    Strings {
        limit: usize,
    },
    Collections {
        limit: usize,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Report(suspects::Report),
    Histogram(histogram::Histogram),
    Tree(tree::Tree),
    Paths(path::PathList),
    Object(Box<inspect::Inspection>),
    Found(find::Found),
    Threads(threads::Threads),
    Strings(waste::DuplicateStrings),
    Collections(waste::WastefulCollections),
    Difference(Difference),
}

#[derive(Serialize)]
pub struct Answer {
    /// Why the answer may be partial.
    pub incomplete: Option<String>,
    #[serde(flatten)]
    pub finding: Finding,
}

impl Heap {
    pub fn answer(&self, query: &Query) -> Result<Answer> {
        let finding = match query {
            Query::Suspects => Finding::Report(self.report()),
            Query::Histogram { class, limit } => Finding::Histogram(self.histogram(class.as_deref(), *limit)),
            Query::Tree { object, depth, limit } => {
                let top = object.as_deref().map(|object| self.named(object)).transpose()?;
                Finding::Tree(self.tree(top, *depth, *limit))
            }
            Query::Map { objects, depth } => {
                let tops: Result<Vec<_>> = objects.iter().map(|object| self.named(object)).collect();
                Finding::Tree(self.map(&tops?, *depth))
            }
            Query::Paths { object, limit } => Finding::Paths(self.paths_to(self.named(object)?, *limit)),
            Query::Object { object, limit } => {
                Finding::Object(self.inspect(self.named(object)?, *limit).into())
            }
            Query::Find { class, conditions, limit } => Finding::Found(self.find(class, conditions, *limit)?),
            Query::Threads { limit } => Finding::Threads(self.list_threads(*limit)),
            Query::Strings { limit } => Finding::Strings(self.duplicate_strings(*limit)),
            Query::Collections { limit } => Finding::Collections(self.wasteful_collections(*limit)),
        };
        self.take_failure()?;
        Ok(Answer { incomplete: self.defect.clone(), finding })
    }

    fn take_failure(&self) -> Result<()> {
        let failure = self.failure.lock().ok().and_then(|mut failure| failure.take());
        failure.map_or(Ok(()), |source| Err(Error::Dump { path: self.path.clone(), source }))
    }

    fn named(&self, address: &str) -> Result<Object> {
        let id = u64::from_str_radix(address.trim_start_matches("0x"), 16)
            .map_err(|_| Error::Refused(format!("'{address}' is not an address such as 0x7f001230")))?;
        self.index.object(id).ok_or_else(|| Error::Refused(format!("the dump has no object at {id:#x}")))
    }

    /// The `limit` objects that retain most, largest first.
    fn largest(&self, objects: impl IntoIterator<Item = Object>, limit: usize) -> Vec<Object> {
        let key = |object: &Object| (u64::MAX - self.retained(*object), *object);
        let mut largest = std::collections::BinaryHeap::new();
        for object in objects {
            if largest.len() < limit {
                largest.push(key(&object));
            } else if let Some(mut smallest) = largest.peek_mut().filter(|smallest| key(&object) < **smallest)
            {
                *smallest = key(&object);
            }
        }
        largest.into_sorted_vec().into_iter().map(|key| key.1).collect()
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(why) = &self.incomplete {
            writeln!(f, "Incomplete: {}\n", printable(why))?;
        }
        match &self.finding {
            Finding::Report(finding) => finding.fmt(f),
            Finding::Histogram(finding) => finding.fmt(f),
            Finding::Tree(finding) => finding.fmt(f),
            Finding::Paths(finding) => finding.fmt(f),
            Finding::Object(finding) => finding.fmt(f),
            Finding::Found(finding) => finding.fmt(f),
            Finding::Threads(finding) => finding.fmt(f),
            Finding::Strings(finding) => finding.fmt(f),
            Finding::Collections(finding) => finding.fmt(f),
            Finding::Difference(finding) => finding.fmt(f),
        }
    }
}

/// Whether a class's full or simple name fits a pattern, in which `*` stands for any text.
fn name_matches(pattern: &str, name: &str) -> bool {
    let fits = |name: &str| {
        let mut parts = pattern.split('*');
        let Some(mut rest) = name.strip_prefix(parts.next().unwrap_or_default()) else { return false };
        let Some(last) = parts.next_back() else { return rest.is_empty() };
        parts.all(|part| rest.split_once(part).map(|(_, after)| rest = after).is_some())
            && rest.ends_with(last)
    };
    fits(name) || name.rfind(['.', '$']).is_some_and(|end| fits(&name[end + 1..]))
}
