//! The handle to a heap: its settings, shapes, domains and root slots.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::{Arc, Weak};

use super::{Domain, Embedder, Layout, Mutator, MutatorLocal, RawRef, Shape, Slot, SlotKind};
use crate::core::Core;
use crate::object::WORD;
use crate::roots::domains::DomainState;
use crate::space::Counted;
use crate::space::cards::{CARD_SHIFT, REGION_SHIFT};
use crate::{AllocError, Cause, Config, ConfigError, Statistics, Usage};

/// What a compiler needs to inline allocation and the write barrier. Constant for a heap's life.
///
/// Allocation: bump [`MutatorLocal::TOP_OFFSET`] by the size rounded up to eight, store [`Shape::header`]
/// and, for an array, the length. Any object that fits the buffer may go there.
///
/// After storing reference `value` at address `slot` of object `holder` (unsigned 32-bit compares):
/// ```text
/// if holder < young_start && value >= u32[remembered_from] {
///     byte[cards + (slot >> card_shift)] = 1;
///     byte[summary + (slot >> summary_shift)] = 1;
/// }
/// ```
/// No safepoint may lie between the store and its barrier. The barrier may be left out for null, and for
/// a holder taken from the buffer since the last safepoint, but not for one from the slow path.
///
/// If [`FastPaths::logged`] is set, this barrier takes its place. It comes before the store, of null too:
/// ```text
/// if holder < young_start && byte[logged + (slot >> 5)] & 1 << (slot >> 2 & 7) == 0 {
///     heap.log_field(slot);
/// }
/// ```
/// The holder may be null if the slot lies in the first page. Instead of the call, code may read the slot, and then
/// set the bit with an atomic instruction. If it was clear, the code adds an entry to the thread's
/// [`Tray`](super::Tray), and calls [`Heap::empty_tray`] if that fills it. No safepoint may lie in between.
///
/// There is no read barrier, not even for weak referents.
#[derive(Clone, Copy, Debug)]
pub struct FastPaths {
    /// The address of reference 0.
    pub base: usize,
    /// Holders from here up need no barrier.
    pub young_start: u32,
    /// The address of the least value that needs the barrier. That value may change in a pause.
    pub remembered_from: usize,
    /// The card table's address, biased so that a slot's whole address indexes it (wrapping).
    pub cards: usize,
    /// A card covers `1 << card_shift` bytes.
    pub card_shift: u32,
    /// The summary table's address, biased likewise.
    pub summary: usize,
    /// A summary byte covers `1 << summary_shift` bytes.
    pub summary_shift: u32,
    /// Where references are counted: the biased address of the table of logged fields.
    pub logged: Option<usize>,
}

impl FastPaths {
    /// Where the aligned 32 bits around a slot's are one of these, [`Heap::log_field`] is quicker than a tray. It takes
    /// them as the start of a pass through an array, and logs ahead.
    pub const SEQUENCES: [u32; 2] = crate::space::field_log::SEQUENCES;
}

/// A heap. Clones share it.
#[derive(Clone)]
pub struct Heap(Arc<Core>);

/// Does not keep its heap.
pub(crate) struct WeakHeap(Weak<Core>);

impl WeakHeap {
    pub fn upgrade(&self) -> Option<Heap> {
        self.0.upgrade().map(Heap)
    }
}

impl Heap {
    /// Reserves a heap. No memory is touched and no thread is started until it is needed.
    pub fn new(config: Config, embedder: Arc<dyn Embedder>) -> Result<Heap, ConfigError> {
        Core::new(config, embedder).map(|core| Heap(Arc::new(core)))
    }

    #[inline(always)]
    pub(crate) fn core(&self) -> &Core {
        &self.0
    }

    pub(crate) fn downgrade(&self) -> WeakHeap {
        WeakHeap(Arc::downgrade(&self.0))
    }

    /// The configuration, with every unset size and ratio filled in.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// What compiled code inlines.
    pub fn fast_paths(&self) -> FastPaths {
        let memory = &self.0.memory;
        let (cards, summary) = memory.cards.biased();
        FastPaths {
            base: memory.base,
            young_start: memory.eden.start as u32,
            remembered_from: memory.remembered_from.as_ptr() as usize,
            cards,
            card_shift: CARD_SHIFT,
            summary,
            summary_shift: REGION_SHIFT,
            logged: memory.counted.as_ref().map(|counted| counted.log.biased()),
        }
    }

    /// The spaces' sizes now. Any thread may ask, at any time.
    pub fn usage(&self) -> Usage {
        self.0.memory.usage()
    }

    /// The addresses of each space and of the side tables that grow with the heap, by name.
    pub fn reservations(&self) -> Vec<(&'static str, Range<usize>)> {
        let memory = &self.0.memory;
        let [old, eden, first, second] =
            memory.bump_spaces().map(|space| memory.addresses(space.start..space.end));
        let spaces = [
            ("Large arrays", old.end..eden.start),
            ("Old", old),
            ("Eden", eden),
            ("Survivor", first.start..second.end),
        ];
        let tables = memory
            .cards
            .reservations()
            .into_iter()
            .chain([memory.old_starts.blocks.reservation()])
            .chain(self.0.full_tables.reservations())
            .chain(memory.counted.iter().flat_map(|Counted { regions, counts, log, .. }| {
                [regions.taken.blocks.reservation(), counts.reservation(), log.reservation()]
            }));
        spaces.into_iter().chain(tables.map(|table| ("GC tables", table))).collect()
    }

    /// The most that objects can take: the maximum size, less one survivor if that has a fixed size.
    pub fn max_capacity(&self) -> usize {
        self.0.policy.lock().max_capacity() * WORD
    }

    /// Collection counts and times.
    pub fn statistics(&self) -> Statistics {
        *self.0.statistics.lock()
    }

    /// The clock, in milliseconds, that soft references' timestamps copy. Each collection advances it.
    pub fn soft_clock(&self) -> i64 {
        self.0.soft_clock.load(Relaxed)
    }

    /// Changes the free ratios, in percent, from the next full collection on.
    pub fn set_free_ratios(&self, min: u32, max: u32) {
        self.0.policy.lock().set_free_ratios(min, max);
    }

    /// Asks for a concurrent cycle and does not wait. Returns false if no cycle serves the cause.
    pub fn start_cycle(&self, cause: Cause) -> bool {
        self.request_cycle(cause).is_some()
    }

    pub(crate) fn request_cycle(&self, cause: Cause) -> Option<u64> {
        let serves = match cause {
            Cause::Explicit => self.0.config.cycles.serves_explicit == Some(true),
            Cause::MetadataThreshold => self.0.config.cycles.unload_domains,
            _ => false,
        };
        (serves && self.0.memory.is_concurrent()).then(|| self.0.cycles.request(self, cause))?
    }

    /// Attaches the calling thread, waiting for a pause to end.
    ///
    /// # Safety
    /// `local` stays in place, and fit for [`Embedder::scan_thread`], until the mutator is dropped.
    pub unsafe fn attach(&self, local: NonNull<MutatorLocal>) -> Mutator {
        // SAFETY: the caller makes the same promise.
        unsafe { Mutator::attach(self.clone(), local) }
    }

    /// Makes a domain. It is held, and cannot die, until [`Heap::release_domain`].
    pub fn new_domain(&self) -> Result<Domain, AllocError> {
        self.0.domains.lock().create().ok_or(AllocError::TableFull)
    }

    /// Lets a domain die once nothing keeps it.
    pub fn release_domain(&self, domain: Domain) {
        if let Some(record) = self.0.domains.lock().mortal_record(domain) {
            record.state = DomainState::Mortal;
        }
    }

    /// Registers a layout. Never collects.
    ///
    /// # Panics
    /// If the domain is dead, or the layout puts a reference outside its object.
    pub fn register_shape(&self, domain: Domain, layout: Layout<'_>) -> Result<Shape, AllocError> {
        let mut domains = self.0.domains.lock();
        let record = domains.mortal_record(domain);
        let shape = self.0.memory.shapes.register(domain, layout).ok_or(AllocError::TableFull)?;
        if let Some(record) = record {
            record.shapes.push(shape);
        }
        Ok(shape)
    }

    /// Makes a root slot. Never collects.
    ///
    /// # Safety
    /// `value` is valid or null.
    pub unsafe fn new_slot(&self, kind: SlotKind, value: RawRef) -> Result<Slot, AllocError> {
        let slot = self.0.slots.allocate(kind).ok_or(AllocError::TableFull)?;
        if let SlotKind::Owned(domain) = kind
            && let Some(record) = self.0.domains.lock().mortal_record(domain)
        {
            record.slots.push(slot);
        }
        // SAFETY: the slot is new, and the caller vouches for the value.
        unsafe { self.set_slot(slot, value) };
        Ok(slot)
    }

    /// Frees a strong or weak slot.
    ///
    /// # Safety
    /// The slot is not used again, and the caller is not in native state.
    pub unsafe fn free_slot(&self, slot: Slot) {
        self.0.slots.free(slot);
    }

    /// Reads a slot (acquire).
    #[inline]
    pub fn slot(&self, slot: Slot) -> RawRef {
        RawRef(self.0.slots.field(slot).atomic().load(Acquire))
    }

    /// Writes a slot (release).
    ///
    /// # Safety
    /// The slot is allocated, and `value` is valid or null.
    #[inline]
    pub unsafe fn set_slot(&self, slot: Slot, value: RawRef) {
        self.0.slots.field(slot).atomic().store(value.0, Release);
        self.record_slot(slot, value);
    }

    #[inline]
    fn record_slot(&self, slot: Slot, value: RawRef) {
        if self.0.memory.may_be_young(value) {
            self.0.slots.dirty(slot);
        }
    }

    /// A slot's stable address, for reading only. Slot `n` lies `4 * n` bytes after slot 0.
    #[inline]
    pub fn slot_address(&self, slot: Slot) -> *const u32 {
        self.0.slots.field(slot).address() as *const u32
    }

    /// How a slot holds its object, or `None` if it is free.
    pub fn slot_kind(&self, slot: Slot) -> Option<SlotKind> {
        self.0.slots.kind(slot)
    }

    /// Whether references wait on the pending list. Any thread may ask, at any time.
    pub fn has_pending_references(&self) -> bool {
        !self.slot(Slot::PENDING).is_null()
    }

    /// Takes the pending list, linked through `discovered`; null if it is empty.
    ///
    /// # Safety
    /// The caller is not in native state.
    pub unsafe fn take_pending_references(&self) -> RawRef {
        RawRef(self.0.slots.field(Slot::PENDING).atomic().swap(0, SeqCst))
    }
}
