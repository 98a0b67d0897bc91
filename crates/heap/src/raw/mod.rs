//! The embedder's interface: compressed references, shapes, roots and safepoints, without the safety net.
//!
//! A *valid* reference is non-null, comes from this heap, and was obtained since the calling thread's last
//! safepoint. The caller is an attached thread that is not in native state, or is inside a pause.
//! Only a method that takes `&mut Mutator` can reach a safepoint.
#![allow(unused_variables, dead_code, clippy::missing_safety_doc)]

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize};

pub use crate::object::header;
pub use crate::object::layout::{Domain, Layout, RefRange, ReferenceFields, Shape, Strength};
pub use crate::object::reference::RawRef;
use crate::{AllocError, Cause, Config, ConfigError, GcEvent, GcKind, Statistics, Usage};

/// A root at a stable address, named by its index. Index 0 is never allocated, so it can mean "none".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Slot(pub u32);

/// How a [`Slot`] holds its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    /// Keeps it alive until the slot is freed.
    Strong,
    /// Becomes null when the object is dead even to finalizers.
    Weak,
    /// Keeps it alive while the domain lives, and is freed with the domain.
    Owned(Domain),
}

/// Gathers the roots that an [`Embedder`] reports.
pub struct RootVisitor {}

impl RootVisitor {
    /// Reports a root outside the heap. It may hold null, and may be reported twice. It must stay in place
    /// until the collection ends: the collector reads it now and writes it later.
    #[inline]
    pub unsafe fn visit(&mut self, slot: *mut u32) {}
    /// Keeps a domain alive, as a running method does its class's.
    #[inline]
    pub fn keep_domain(&mut self, domain: Domain) {}
    /// Whether domains can die in this collection; if not, `keep_domain` need not be called.
    pub fn wants_domains(&self) -> bool {
        unimplemented!()
    }
}

/// What the heap needs from the runtime on top of it. Every method runs inside a pause, so none may
/// allocate, or take a lock that a thread can hold across a safepoint.
pub unsafe trait Embedder: Send + Sync + 'static {
    /// Reports a stopped thread's roots. Different threads may be scanned at once, on collector threads.
    unsafe fn scan_thread(&self, thread: NonNull<MutatorLocal>, roots: &mut RootVisitor);
    /// Reports roots that belong to no thread and lie in no [`Slot`].
    fn scan_globals(&self, roots: &mut RootVisitor) {}
    /// These domains died. The heap is consistent again; their shapes, slots and indexes are reused
    /// only after this returns.
    fn domains_died(&self, pause: &Pause<'_>, domains: &[Domain]) {}
    /// The pending reference list is not empty.
    fn references_pending(&self) {}
    /// A collection ended. The world is still stopped and the heap is consistent.
    fn collected(&self, pause: &Pause<'_>, event: &GcEvent) {}
}

/// The part of a mutator that compiled code reads and that other threads signal.
#[derive(Default)]
#[repr(C)]
pub struct MutatorLocal {
    top: AtomicUsize,
    end: AtomicUsize,
    poll: AtomicUsize,
    state: AtomicU32,
}

impl MutatorLocal {
    /// The address of the next free byte in the thread's buffer. The buffer is already zeroed.
    pub const TOP_OFFSET: usize = 0;
    /// The address of the buffer's end. An object fits if `top + size <= end`.
    pub const END_OFFSET: usize = 8;
    /// The poll word: the stack limit, or `usize::MAX` when the thread should call [`Mutator::poll`].
    pub const POLL_OFFSET: usize = 16;

    /// A detached thread's state.
    pub fn new() -> Self {
        Self::default()
    }
    /// The poll word. `stack_pointer < word` checks for overflow and for a safepoint at once.
    #[inline]
    pub fn poll_word(&self) -> usize {
        unimplemented!()
    }
    /// Whether the thread should call [`Mutator::poll`].
    #[inline]
    pub fn is_armed(&self) -> bool {
        unimplemented!()
    }
    /// What the poll word holds when disarmed.
    pub fn stack_limit(&self) -> usize {
        unimplemented!()
    }
    /// Bytes that the thread has allocated.
    pub fn allocated_bytes(&self) -> u64 {
        unimplemented!()
    }
}

/// What a compiler needs to inline allocation and the write barrier. Constant for a heap's life.
///
/// Allocation: bump [`MutatorLocal::TOP_OFFSET`] by the size rounded up to eight, store [`Shape::header`]
/// and, for an array, the length. Any object that fits the buffer may go there.
///
/// After storing reference `value` at address `slot` of object `holder` (unsigned 32-bit compares):
/// ```text
/// if holder < young_start && value >= remembered_from {
///     byte[cards + (slot >> card_shift)] = 1;
///     byte[summary + (slot >> summary_shift)] = 1;
/// }
/// ```
/// No safepoint may lie between the store and its barrier. The barrier may be left out for null, and for
/// a holder taken from the buffer since the last safepoint, but not for one from the slow path.
/// There is no read barrier, not even for weak referents.
#[derive(Clone, Copy, Debug)]
pub struct FastPaths {
    /// The address of reference 0.
    pub base: usize,
    /// Holders from here up need no barrier.
    pub young_start: u32,
    /// Values below this need no barrier.
    pub remembered_from: u32,
    /// The card table's address, biased so that a slot's whole address indexes it (wrapping).
    pub cards: usize,
    /// A card covers `1 << card_shift` bytes.
    pub card_shift: u32,
    /// The summary table's address, biased likewise.
    pub summary: usize,
    /// A summary byte covers `1 << summary_shift` bytes.
    pub summary_shift: u32,
}

/// A heap. Clones share it.
#[derive(Clone)]
pub struct Heap(Arc<()>);

impl Heap {
    /// Reserves a heap. No memory is touched and no thread is started until it is needed.
    pub fn new(config: Config, embedder: Arc<dyn Embedder>) -> Result<Heap, ConfigError> {
        unimplemented!()
    }
    /// The configuration, with every unset size and ratio filled in.
    pub fn config(&self) -> &Config {
        unimplemented!()
    }
    /// What compiled code inlines.
    pub fn fast_paths(&self) -> FastPaths {
        unimplemented!()
    }
    /// The spaces' sizes now. Any thread may ask, at any time.
    pub fn usage(&self) -> Usage {
        unimplemented!()
    }
    /// The most that objects can take: the maximum size less one survivor.
    pub fn max_capacity(&self) -> usize {
        unimplemented!()
    }
    /// Collection counts and times.
    pub fn statistics(&self) -> Statistics {
        unimplemented!()
    }
    /// The clock, in milliseconds, that soft references' timestamps copy. Each collection advances it.
    pub fn soft_clock(&self) -> i64 {
        unimplemented!()
    }
    /// Changes the free ratios, in percent, from the next full collection on.
    pub fn set_free_ratios(&self, min: u32, max: u32) {
        unimplemented!()
    }

    /// Attaches the calling thread, waiting for a pause to end. `local` must stay in place, and be fit
    /// for `scan_thread`, until the mutator is dropped.
    pub unsafe fn attach(&self, local: NonNull<MutatorLocal>) -> Mutator {
        unimplemented!()
    }

    /// Makes a domain. It is held, and cannot die, until [`Heap::release_domain`].
    pub fn new_domain(&self) -> Result<Domain, AllocError> {
        unimplemented!()
    }
    /// Lets a domain die once nothing keeps it.
    pub fn release_domain(&self, domain: Domain) {
        unimplemented!()
    }
    /// Registers a layout. Never collects.
    pub fn register_shape(&self, domain: Domain, layout: Layout<'_>) -> Result<Shape, AllocError> {
        unimplemented!()
    }

    /// Makes a root slot that holds `value` (valid or null). Never collects.
    pub unsafe fn new_slot(&self, kind: SlotKind, value: RawRef) -> Result<Slot, AllocError> {
        unimplemented!()
    }
    /// Frees a strong or weak slot.
    pub unsafe fn free_slot(&self, slot: Slot) {
        unimplemented!()
    }
    /// Reads a slot (acquire).
    #[inline]
    pub fn slot(&self, slot: Slot) -> RawRef {
        unimplemented!()
    }
    /// Writes a slot (release).
    #[inline]
    pub unsafe fn set_slot(&self, slot: Slot, value: RawRef) {
        unimplemented!()
    }
    /// Writes a slot if it holds `expected`. Returns what it held.
    pub unsafe fn compare_exchange_slot(&self, slot: Slot, expected: RawRef, value: RawRef) -> RawRef {
        unimplemented!()
    }
    /// A slot's stable address, for reading only. Slot `n` lies `4 * n` bytes after slot 0.
    #[inline]
    pub fn slot_address(&self, slot: Slot) -> *const u32 {
        unimplemented!()
    }
    /// How a slot holds its object, or `None` if it is free.
    pub fn slot_kind(&self, slot: Slot) -> Option<SlotKind> {
        unimplemented!()
    }

    /// Where an object starts.
    #[inline]
    pub fn address(&self, object: RawRef) -> *mut u8 {
        unimplemented!()
    }
    /// An object's shape.
    #[inline]
    pub unsafe fn shape_of(&self, object: RawRef) -> Shape {
        unimplemented!()
    }
    /// The bytes that an object takes.
    pub unsafe fn size_of(&self, object: RawRef) -> usize {
        unimplemented!()
    }
    /// Reads the reference field at a byte offset (acquire); a weak referent too.
    #[inline]
    pub unsafe fn load(&self, object: RawRef, offset: usize) -> RawRef {
        unimplemented!()
    }
    /// Writes a reference field (release), with the barrier. A volatile store adds its own fence.
    #[inline]
    pub unsafe fn store(&self, object: RawRef, offset: usize, value: RawRef) {
        unimplemented!()
    }
    /// Writes a reference field if it holds `expected` (sequentially consistent). Returns what it held.
    pub unsafe fn compare_exchange(
        &self,
        object: RawRef,
        offset: usize,
        expected: RawRef,
        value: RawRef,
    ) -> RawRef {
        unimplemented!()
    }
    /// Writes a reference field (sequentially consistent). Returns what it held.
    pub unsafe fn swap(&self, object: RawRef, offset: usize, value: RawRef) -> RawRef {
        unimplemented!()
    }
    /// Copies elements between reference arrays, which may overlap. The caller checks bounds.
    pub unsafe fn copy_references(
        &self,
        from: RawRef,
        from_index: usize,
        to: RawRef,
        to_index: usize,
        count: usize,
    ) {
        unimplemented!()
    }
    /// Completes a clone: copies the contents of `from` into `to`, a new object of the same shape and length.
    pub unsafe fn copy_contents(&self, from: RawRef, to: RawRef) {
        unimplemented!()
    }
    /// A non-zero 31-bit hash that stays the same when the object moves. Never collects or blocks.
    #[inline]
    pub unsafe fn identity_hash(&self, object: RawRef) -> u32 {
        unimplemented!()
    }
    /// Whether an object never moves (a large array), so that native code may use its elements in place
    /// while a root keeps it alive. Copy any other.
    pub fn is_pinned(&self, object: RawRef) -> bool {
        unimplemented!()
    }
    /// Whether an object is in the young generation.
    pub fn is_young(&self, object: RawRef) -> bool {
        unimplemented!()
    }

    /// Whether references wait on the pending list. Any thread may ask, at any time.
    pub fn has_pending_references(&self) -> bool {
        unimplemented!()
    }
    /// Takes the pending list, linked through `discovered`; null if it is empty.
    pub unsafe fn take_pending_references(&self) -> RawRef {
        unimplemented!()
    }
}

/// An attached thread. Dropping it, in the running state, detaches the thread.
pub struct Mutator {
    local: NonNull<MutatorLocal>,
    marker: Cell<()>,
}

impl Mutator {
    /// The heap.
    #[inline]
    pub fn heap(&self) -> &Heap {
        unimplemented!()
    }
    /// The state that was given to [`Heap::attach`].
    #[inline]
    pub fn local(&self) -> &MutatorLocal {
        unimplemented!()
    }
    /// Sets what the poll word holds when disarmed.
    pub fn set_stack_limit(&self, limit: usize) {
        unimplemented!()
    }
    /// Allocates a zeroed instance. `shape` must be a live instance shape of this heap.
    #[inline]
    pub unsafe fn allocate(&mut self, shape: Shape) -> Result<RawRef, AllocError> {
        unimplemented!()
    }
    /// Allocates a zeroed array. `shape` must be a live array shape of this heap.
    #[inline]
    pub unsafe fn allocate_array(&mut self, shape: Shape, length: u32) -> Result<RawRef, AllocError> {
        unimplemented!()
    }
    /// Allocates from the thread's buffer if there is room, so never collects. Instances ignore `length`.
    #[inline]
    pub unsafe fn try_allocate(&self, shape: Shape, length: u32) -> Option<RawRef> {
        unimplemented!()
    }
    /// Stops here if another thread wants a pause. Under stress the poll word stays armed afterwards.
    #[inline]
    pub fn poll(&mut self) {
        unimplemented!()
    }
    /// Collects now.
    pub fn collect(&mut self, kind: GcKind, cause: Cause) {
        unimplemented!()
    }
    /// Runs `work`, which must not touch the heap or this thread's roots, while pauses go ahead.
    pub fn blocking<R>(&mut self, work: impl FnOnce() -> R) -> R {
        unimplemented!()
    }
    /// Enters native state: until `leave_native`, the thread touches neither the heap nor its roots.
    #[inline]
    pub unsafe fn enter_native(&mut self) {
        unimplemented!()
    }
    /// Leaves native state, waiting for a pause to end.
    #[inline]
    pub unsafe fn leave_native(&mut self) {
        unimplemented!()
    }
    /// Stops every other thread and runs `operation`. Other pauses may come first.
    pub fn stop_the_world<R>(&mut self, operation: impl FnOnce(&mut Pause<'_>) -> R) -> R {
        unimplemented!()
    }
}

/// Proof that the world is stopped.
pub struct Pause<'a>(&'a Heap);

impl Pause<'_> {
    /// The heap.
    pub fn heap(&self) -> &Heap {
        self.0
    }
    /// Every attached thread, the caller included.
    pub fn threads(&self) -> &[NonNull<MutatorLocal>] {
        unimplemented!()
    }
    /// Collects within this pause.
    pub fn collect(&mut self, kind: GcKind, cause: Cause) {
        unimplemented!()
    }
    /// Visits every object, reachable or not.
    pub fn for_each_object(&self, visit: impl FnMut(RawRef)) {
        unimplemented!()
    }
    /// Visits every root slot that holds an object.
    pub fn for_each_slot(&self, visit: impl FnMut(Slot, SlotKind, RawRef)) {
        unimplemented!()
    }
    /// Checks the heap, and aborts with a report if it is corrupt.
    pub fn verify(&self) {
        unimplemented!()
    }
}
