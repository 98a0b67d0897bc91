//! Charges every reachable object to one holder, in bounded time and memory.
//!
//! Dominators would take memory in proportion to a heap that is already full. Instead, a breadth-first search
//! records shortest paths to a fixed number of objects near the roots. Whatever lies beyond them is only marked,
//! and charged to the recorded object that reaches it first.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::objects::{Link, Objects};
use crate::object::Obj;

const TIME_LIMIT: Duration = Duration::from_secs(2);
/// With the next two, about 50 MiB at the very most.
const MAX_RECORDED: usize = 1 << 18;
const MAX_WAITING: usize = 1 << 20;
const MAX_MARK_PAGES: usize = 1 << 13;
const MAX_DEPTH: u8 = 14;
/// An array is read this many elements at a time, and only its first slice is recorded.
const SLICE: u32 = 128;
/// A holder has at least this part of the total.
const SHARE: u64 = 20;

type MarkPage = [u64; 512];

pub struct Holder<'a> {
    pub weight: u64,
    /// From a root.
    pub path: Vec<(Link<'a>, Obj<'a>)>,
}

struct Record<'a> {
    object: Obj<'a>,
    link: Link<'a>,
    parent: Option<u32>,
    depth: u8,
    /// Its own, and that of the unrecorded objects charged to it.
    weight: u64,
}

/// A marked object, or the rest of an array, whose contents are yet to be charged to a record.
struct Waiting<'a> {
    object: Obj<'a>,
    start: u32,
    record: u32,
}

pub struct Walk<'a> {
    pub objects: Objects<'a>,
    /// Whether a limit was reached, so that the weights are too low.
    pub is_partial: bool,
    records: Vec<Record<'a>>,
    /// How many records there may be before the next roots.
    budget: usize,
    waiting: VecDeque<Waiting<'a>>,
    marks: FxHashMap<u32, Box<MarkPage>>,
    deadline: Instant,
}

impl<'a> Walk<'a> {
    pub fn new(objects: Objects<'a>) -> Self {
        let (records, waiting, marks) = Default::default();
        Walk {
            objects,
            is_partial: false,
            records,
            budget: 0,
            waiting,
            marks,
            deadline: Instant::now() + TIME_LIMIT,
        }
    }

    /// Walks all that these roots reach and no earlier ones did.
    pub fn explore(&mut self, roots: impl Iterator<Item = (Obj<'a>, Link<'a>)>) {
        let (mut next, mut held) = (self.records.len(), Vec::new());
        for (object, link) in roots {
            match self.records.len() {
                MAX_RECORDED => self.is_partial = true,
                _ => self.record(object, link, None),
            }
        }
        // Half of the room is kept for the roots still to come.
        self.budget = self.records.len().midpoint(MAX_RECORDED);
        for step in 1u64.. {
            let recorded = self.records.get(next).map(|found| Waiting {
                object: found.object,
                start: 0,
                record: next as u32,
            });
            let is_recorded = recorded.is_some();
            let Some(Waiting { object, start, record }) = recorded.or_else(|| self.take_waiting()) else {
                return;
            };
            next += usize::from(is_recorded);
            if step % 1024 == 0 && Instant::now() > self.deadline {
                self.is_partial = true;
                return self.waiting.clear();
            }
            if self.objects.list_held(object, start, SLICE, &mut held) {
                self.wait(Waiting { object, start: start + SLICE, record });
            }
            let is_near = self.records[record as usize].depth < MAX_DEPTH;
            for (child, link) in held.drain(..) {
                let has_room = is_near && self.records.len() < self.budget;
                // The nodes of a list or a tree would lengthen the path and tell nothing.
                if has_room && is_recorded && child.class() != object.class() {
                    self.record(child, link, Some(record));
                } else if has_room && child.as_class().is_some() {
                    // A static field tells much, however deep its class lies.
                    self.record(child, Link::Distant, Some(record));
                } else if let Some(weight) = self.mark(child) {
                    self.records[record as usize].weight += weight;
                    self.wait(Waiting { object: child, start: 0, record });
                }
            }
        }
    }

    fn record(&mut self, object: Obj<'a>, link: Link<'a>, parent: Option<u32>) {
        if let Some(weight) = self.mark(object) {
            let depth = parent.map_or(0, |parent| self.records[parent as usize].depth + 1);
            self.records.push(Record { object, link, parent, depth, weight });
        }
    }

    /// Breadth first keeps the queue short in a list, and depth first does in a tree.
    fn take_waiting(&mut self) -> Option<Waiting<'a>> {
        if self.waiting.len() < MAX_WAITING / 16 { self.waiting.pop_front() } else { self.waiting.pop_back() }
    }

    fn wait(&mut self, waiting: Waiting<'a>) {
        match self.waiting.len() {
            MAX_WAITING => self.is_partial = true,
            _ => self.waiting.push_back(waiting),
        }
    }

    /// Returns the weight of an object that had not been marked.
    fn mark(&mut self, object: Obj<'a>) -> Option<u64> {
        let (word, bit) = (object.bits() / 64, 1 << (object.bits() % 64));
        if self.marks.len() == MAX_MARK_PAGES {
            self.is_partial = true;
            return None;
        }
        let marks =
            &mut self.marks.entry(word / 512).or_insert_with(|| Box::new([0; 512]))[word as usize % 512];
        (std::mem::replace(marks, *marks | bit) & bit == 0).then(|| self.objects.weigh(object))
    }

    pub fn total(&self) -> u64 {
        self.records.iter().map(|record| record.weight).sum()
    }

    /// The places where the heavy paths fan out, heaviest first.
    pub fn holders(&self) -> Vec<Holder<'a>> {
        let threshold = (self.total() / SHARE).max(1);
        // Each record comes after its parent. What a holder has is not passed up to be counted again.
        let mut weights: Vec<_> = self.records.iter().map(|record| record.weight).collect();
        let mut holders = Vec::new();
        for (at, record) in self.records.iter().enumerate().rev() {
            let parent = record.parent.map(|parent| parent as usize);
            match parent.filter(|_| weights[at] < threshold || is_inside(record)) {
                Some(parent) => weights[parent] += weights[at],
                None if weights[at] >= threshold => {
                    let records = std::iter::successors(Some(record), |record| {
                        Some(&self.records[record.parent? as usize])
                    });
                    let mut path: Vec<_> = records.map(|record| (record.link, record.object)).collect();
                    path.reverse();
                    holders.push(Holder { weight: weights[at], path });
                }
                None => {}
            }
        }
        holders.sort_by_key(|holder| std::cmp::Reverse(holder.weight));
        holders
    }
}

/// Whether an object is better told as part of its parent: an element, or the insides of a JDK collection.
fn is_inside(record: &Record<'_>) -> bool {
    match record.link {
        Link::Field(field) => !field.is_static() && field.class.name.starts_with(b"java/util/"),
        Link::Element(_) | Link::Class | Link::Defined | Link::Distant => true,
        _ => false,
    }
}
