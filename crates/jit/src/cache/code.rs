//! One compiled method.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use smallvec::SmallVec;
use tenure_heap::raw::{Domain, Slot, SlotKind};
use tenure_vm::class::Method;
use tenure_vm::heap;
use tenure_vm::metaspace::Meta;
use tenure_vm::object::Obj;

use super::Task;
use super::memory::HEADER_SIZE;
use crate::backend::sites::{Site, SiteKind, SiteTable};
use crate::backend::{MachineCode, POLL_PROLOGUE_SIZE};

/// What must stay true for code to be right.
#[derive(Default)]
pub struct Assumptions {
    pub not_overridden: SmallVec<[Meta<Method>; 4]>,
    /// The unloadable domains whose classes, shapes or roots the code names.
    pub domains: SmallVec<[Domain; 4]>,
    roots: Vec<Slot>,
}

impl Assumptions {
    /// Keeps a constant for the code, but no longer than `owner`, which is immortal or among the domains.
    /// A root of any other domain could keep that one loaded.
    pub fn root(&mut self, object: Obj<'_>, owner: Domain) -> Slot {
        match owner {
            Domain::IMMORTAL => *self.roots.push_mut(object.into_slot(SlotKind::Strong)),
            _ => object.into_slot(SlotKind::Owned(owner)),
        }
    }
}

impl Drop for Assumptions {
    fn drop(&mut self) {
        // SAFETY: strong slots that `root` made for code that is gone.
        self.roots.iter().for_each(|&slot| unsafe { heap().free_slot(slot) });
    }
}

/// When code is to be replaced.
#[derive(Clone, Copy)]
pub struct Limits {
    pub traps: u32,
    pub calls: Option<i32>,
}

pub struct CompiledCode {
    /// May name a freed method once the code is invalid and has no frames.
    pub task: Task,
    /// The memory that it takes, header included.
    pub span: Range<usize>,
    pub entry: usize,
    /// Whether better code is to replace it if it proves hot. It then has an entry that counts calls.
    pub is_provisional: bool,
    /// The entry, past its poll.
    pub body: usize,
    pub sites: SiteTable,
    pub assumptions: Assumptions,
    pub(super) footprint: usize,
    /// How many more wrong guesses it may make before it is replaced.
    traps_left: AtomicU32,
    invalid: AtomicBool,
}

impl CompiledCode {
    pub(super) fn new(
        task: Task,
        span: Range<usize>,
        tables: usize,
        machine: MachineCode,
        assumptions: Assumptions,
        limits: Limits,
    ) -> Self {
        let entry = span.start + HEADER_SIZE + machine.entry as usize;
        Self {
            task,
            footprint: span.len() + tables,
            span,
            entry,
            body: entry + if machine.polls_on_entry { POLL_PROLOGUE_SIZE } else { 0 },
            is_provisional: limits.calls.is_some() && machine.polls_on_entry,
            sites: machine.sites,
            assumptions,
            traps_left: AtomicU32::new(limits.traps),
            invalid: AtomicBool::new(false),
        }
    }

    /// The address that the offsets of sites count from.
    fn start(&self) -> usize {
        self.span.start + HEADER_SIZE
    }

    pub fn site_at(&self, address: usize) -> Option<&Site> {
        self.sites.find(address.wrapping_sub(self.start()) as u32)
    }

    /// Returns true for the one wrong guess that reaches the limit.
    pub fn count_trap(&self) -> bool {
        self.traps_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) == Ok(1)
    }

    pub fn is_invalid(&self) -> bool {
        self.invalid.load(Relaxed)
    }

    /// Makes every call trap as it returns. The runtime itself checks before it resumes any other site.
    ///
    /// # Safety
    /// The world is stopped, and nothing can enter the code again.
    pub(super) unsafe fn invalidate(&self) {
        const UD2: [u8; 2] = [0x0f, 0x0b];
        self.invalid.store(true, Relaxed);
        for (offset, _) in self.sites.all().filter(|(_, site)| matches!(site.kind, SiteKind::Call { .. })) {
            // SAFETY: a call is followed by at least a trap's two bytes, in writable memory that nobody runs.
            unsafe { ((self.start() + offset as usize) as *mut [u8; 2]).write(UD2) };
        }
    }
}
