//! Reuses the machine code of earlier runs.
//!
//! Nothing that the code assumed is taken on trust. The graph is built again from this run's classes and objects,
//! following a [tape](crate::builder::Tape) of the earlier guesses, and that notes this run's own assumptions. The
//! saved code is used only if all that the passes and the back end would be given is the same as it was.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tenure_heap::raw::Domain;
use tenure_vm::compiler::{SavedCode, Version};
use tenure_vm::{JResult, JavaThread};

use crate::backend::MachineCode;
use crate::builder::{Miss, Recording};
use crate::cache::Task;
use crate::history::History;
use crate::jit;

/// A version that came too early waits until its method has run this many times as often.
const PATIENCE: u32 = 4;

pub type Fingerprint = u128;

/// Gathers the many small writes, which the hash takes much faster at once.
struct Gatherer(Vec<u8>);

impl Hasher for Gatherer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }
}

pub fn fingerprint(input: &impl Hash) -> Fingerprint {
    let mut gatherer = Gatherer(Vec::with_capacity(16 << 10));
    input.hash(&mut gatherer);
    xxhash_rust::xxh3::xxh3_128(&gatherer.0)
}

/// The contents of a [`Version`].
#[derive(Serialize, Deserialize)]
pub struct Saved<'a> {
    pub history: History,
    pub tape: &'a [u8],
    fingerprint: Fingerprint,
    machine: &'a [u8],
}

impl Saved<'_> {
    pub fn machine_code(&self, fingerprint: Fingerprint) -> Option<MachineCode> {
        (fingerprint == self.fingerprint).then(|| postcard::from_bytes(self.machine).ok())?
    }
}

fn encode(history: History, tape: &[u8], fingerprint: Fingerprint, machine: &MachineCode) -> Vec<u8> {
    let machine = &postcard::to_allocvec(machine).expect("a vector has room");
    postcard::to_allocvec(&Saved { history, tape, fingerprint, machine }).expect("a vector has room")
}

/// How far a task has got with its versions, which are ranked from worst to best.
#[derive(Clone, Copy, Default)]
struct Progress {
    /// The versions below this have been used or passed over.
    next: u8,
    /// The one that waits for the compiler.
    chosen: Option<u8>,
    /// A bit for each version that came too early.
    postponed: u8,
    /// The method's heat when it last chose.
    heat: u32,
}

#[derive(Default)]
pub struct Reuse(FxHashMap<Task, Progress>);

impl Reuse {
    pub fn domains_died(&mut self, dead: &FxHashSet<Domain>) {
        self.0.retain(|task, _| !dead.contains(&task.method.class.domain));
    }
}

fn progress<R>(task: Task, change: impl FnOnce(&mut Progress) -> R) -> R {
    change(jit().reuse.lock().0.entry(task).or_default())
}

fn versions(task: Task) -> &'static [Version<'static>] {
    SavedCode::get().map_or(&[], |saved| saved.versions(&task.method, task.osr_pc))
}

/// Chooses the best version that this run is ready for. Returns whether one waits for the compiler now.
pub fn choose(thread: &mut JavaThread, task: Task, heat: u32) -> JResult<bool> {
    let Progress { next, chosen, postponed, .. } = progress(task, |progress| {
        if heat / PATIENCE >= progress.heat {
            progress.postponed = 0;
        }
        *progress
    });
    if chosen.is_some() {
        return Ok(true);
    }
    for rank in (next..versions(task).len() as u8).rev().filter(|rank| postponed & 1 << rank == 0) {
        if versions(task)[usize::from(rank)].is_due(thread, task.method.class)? {
            progress(task, |progress| (progress.chosen, progress.heat) = (Some(rank), heat));
            return Ok(true);
        }
    }
    Ok(false)
}

/// A version on its way through the compiler.
pub struct Candidate {
    task: Task,
    rank: u8,
    bytes: Vec<u8>,
}

impl Candidate {
    /// What [`choose`] has left for the task.
    pub fn chosen(task: Task) -> Option<Self> {
        let rank = jit().reuse.lock().0.get(&task)?.chosen?;
        Some(Self::read(task, rank))
    }

    /// The best version, unless it has been used.
    pub fn best(task: Task) -> Option<Self> {
        let rank = versions(task).len().checked_sub(1)? as u8;
        (rank >= progress(task, |progress| progress.next)).then(|| Self::read(task, rank))
    }

    fn read(task: Task, rank: u8) -> Self {
        let bytes = SavedCode::get().and_then(|saved| saved.read(&versions(task)[usize::from(rank)]).ok());
        Self { task, rank, bytes: bytes.unwrap_or_default() }
    }

    /// `None` if the file is damaged.
    pub fn contents(&self) -> Option<Saved<'_>> {
        postcard::from_bytes(&self.bytes).ok()
    }

    /// The same guesses have led to other code: a constant, the collector or the processor differs.
    pub fn replace(&self, saved: &Saved<'_>, fingerprint: Fingerprint, machine: &MachineCode) {
        let (Task { method, osr_pc }, contents) =
            (self.task, encode(saved.history, saved.tape, fingerprint, machine));
        SavedCode::get().inspect(|code| code.replace(&method, osr_pc, self.rank.into(), &contents));
    }

    pub fn settle(&self, outcome: Result<(), Miss>) {
        let version = &versions(self.task)[usize::from(self.rank)];
        progress(self.task, |progress| {
            progress.chosen = None;
            match outcome {
                Ok(()) => {
                    progress.next = self.rank + 1;
                    version.note_use();
                }
                Err(Miss::Early) => progress.postponed |= 1 << self.rank,
                Err(Miss::Astray) => version.discard(),
            }
        });
    }
}

/// Keeps new code for the next run, as better than whatever this run has used.
pub fn save(
    task: Task,
    history: History,
    recording: Recording,
    fingerprint: Fingerprint,
    machine: &MachineCode,
) {
    let rank = jit().reuse.lock().0.get(&task).map_or(0, |progress| progress.next.into());
    let contents = encode(history, &recording.answers, fingerprint, machine);
    SavedCode::get().inspect(|code| code.add(&task.method, task.osr_pc, rank, recording.needs, &contents));
}
