//! What each domain owns, so that it can be traced and freed as one.

use super::slots::Slot;
use crate::object::layout::{Domain, Shape};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum DomainState {
    #[default]
    Unused,
    Held,
    Mortal,
}

#[derive(Default)]
pub struct DomainRecord {
    pub state: DomainState,
    pub shapes: Vec<Shape>,
    pub slots: Vec<Slot>,
}

/// The immortal domain's record stays empty: its slots are roots like strong ones.
pub struct Domains {
    pub records: Vec<DomainRecord>,
    free: Vec<Domain>,
}

impl Default for Domains {
    fn default() -> Self {
        let immortal = DomainRecord { state: DomainState::Held, ..DomainRecord::default() };
        Domains { records: vec![immortal], free: Vec::new() }
    }
}

impl Domains {
    /// Makes a held domain, unless there are as many as there can be shapes.
    pub fn create(&mut self) -> Option<Domain> {
        let domain = self.free.pop().or_else(|| {
            (self.records.len() < Shape::LIMIT as usize).then(|| {
                self.records.push(DomainRecord::default());
                Domain(self.records.len() as u32 - 1)
            })
        })?;
        self.records[domain.0 as usize].state = DomainState::Held;
        Some(domain)
    }

    /// A domain's record, unless it is the immortal one.
    ///
    /// # Panics
    /// If the domain is dead.
    pub fn mortal_record(&mut self, domain: Domain) -> Option<&mut DomainRecord> {
        let record = &mut self.records[domain.0 as usize];
        assert!(record.state != DomainState::Unused, "{domain:?} is dead");
        (domain != Domain::IMMORTAL).then_some(record)
    }

    pub fn in_state(&self, state: DomainState) -> impl Iterator<Item = Domain> {
        self.records
            .iter()
            .zip(0..)
            .filter(move |(record, _)| record.state == state)
            .map(|(_, index)| Domain(index))
    }

    /// Frees a domain's index and returns what it owned.
    pub fn remove(&mut self, domain: Domain) -> DomainRecord {
        self.free.push(domain);
        std::mem::take(&mut self.records[domain.0 as usize])
    }
}
