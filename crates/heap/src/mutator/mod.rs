//! The threads that use a heap: how they allocate and how they stop.

pub mod claim;
pub mod local;
pub mod safepoint;
pub mod tray;

use std::cell::Cell;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use self::claim::{Claim, Request};
use self::local::MutatorLocal;
use crate::error::AllocError;
use crate::event::{Cause, GcKind};
use crate::object::WORD;
use crate::object::header::MAX_ARRAY_LENGTH;
use crate::object::layout::{Domain, Shape};
use crate::object::reference::RawRef;
use crate::raw::{Heap, Pause};

/// A buffer starts small, so that idle threads waste little, and doubles with each refill.
const MIN_BUFFER: usize = 2048 / WORD;
/// Zeroing a buffer brings it into the cache, so it should still be there when it is used.
const MAX_BUFFER: usize = (32 << 10) / WORD;
/// Allocating this much takes a small part of a time slice, and a hundred times as long as the check.
const SLICE_CHECK_BYTES: u64 = 192 << 10;
/// Under stress, one collection in this many is full.
const STRESS_FULL_PERIOD: u64 = 16;

/// An attached thread. Dropping it detaches the thread.
pub struct Mutator {
    heap: Heap,
    local: NonNull<MutatorLocal>,
    /// The size of the next buffer, in words.
    buffer_words: Cell<usize>,
    /// How much the thread will have allocated when it next looks at its time slice.
    next_slice_check: Cell<u64>,
}

impl Mutator {
    /// # Safety
    /// As for [`Heap::attach`].
    pub(crate) unsafe fn attach(heap: Heap, local: NonNull<MutatorLocal>) -> Mutator {
        // SAFETY: the caller keeps `local` in place until the mutator, which detaches it, is dropped.
        unsafe { heap.core().safepoints.attach(local) };
        Mutator { heap, local, buffer_words: Cell::new(MIN_BUFFER), next_slice_check: Cell::new(0) }
    }

    /// The heap.
    #[inline]
    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    /// The state that was given to [`Heap::attach`].
    #[inline]
    pub fn local(&self) -> &MutatorLocal {
        // SAFETY: it stays in place while this mutator exists.
        unsafe { self.local.as_ref() }
    }

    /// Sets what the poll word holds when disarmed. Call it in the running state.
    pub fn set_stack_limit(&self, limit: usize) {
        self.local().set_stack_limit(limit);
    }

    /// Allocates a zeroed instance.
    ///
    /// # Safety
    /// `shape` is a live instance shape of this heap.
    #[inline]
    pub unsafe fn allocate(&mut self, shape: Shape) -> Result<RawRef, AllocError> {
        // SAFETY: the caller vouches for the shape, and a zero length leaves the first field zero.
        unsafe { self.allocate_array(shape, 0) }
    }

    /// Allocates a zeroed instance of at most 500 bytes whose identity hash is `hash`, as restoring a saved
    /// hash table needs.
    ///
    /// # Safety
    /// `shape` is a live instance shape of this heap, whose domain is held or kept by a root.
    pub unsafe fn allocate_with_hash(&mut self, shape: Shape, hash: u32) -> Result<RawRef, AllocError> {
        // SAFETY: the caller vouches for the shape.
        let offset =
            unsafe { self.heap.core().memory.shapes.entry(shape) }.content_bytes(0).next_multiple_of(4);
        let size = (offset + 4).next_multiple_of(WORD);
        let bumped =
            self.local().bump(size).or_else(|| self.refill(size).then(|| self.local().bump(size))?);
        let address = bumped.ok_or(AllocError::HeapFull)?;
        // SAFETY: the buffer is this thread's and zeroed, and the size leaves room for the hash.
        unsafe {
            let object = self.initialize(address, shape, 0);
            *(address as *mut u32) |= crate::object::header::HASH_STORED;
            *((address + offset) as *mut u32) = hash;
            Ok(object)
        }
    }

    /// Allocates a zeroed array.
    ///
    /// # Safety
    /// `shape` is a live array shape of this heap.
    #[inline]
    pub unsafe fn allocate_array(&mut self, shape: Shape, length: u32) -> Result<RawRef, AllocError> {
        // SAFETY: the caller vouches for the shape.
        unsafe { self.try_allocate(shape, length).map_or_else(|| self.allocate_slowly(shape, length), Ok) }
    }

    /// Allocates from the thread's buffer if there is room, so never collects. Instances ignore `length`.
    ///
    /// # Safety
    /// `shape` is a live shape of this heap.
    #[inline]
    pub unsafe fn try_allocate(&self, shape: Shape, length: u32) -> Option<RawRef> {
        // SAFETY: the caller vouches for the shape.
        let entry = unsafe { self.heap.core().memory.shapes.entry(shape) };
        let address = self.local().bump(entry.content_bytes(length).next_multiple_of(WORD))?;
        // SAFETY: the buffer is this thread's, and zeroed.
        Some(unsafe { self.initialize(address, shape, if entry.stride == 0 { 0 } else { length }) })
    }

    #[inline(always)]
    unsafe fn initialize(&self, address: usize, shape: Shape, length: u32) -> RawRef {
        // SAFETY: the caller owns the memory at `address`.
        unsafe { (address as *mut u64).write(u64::from(shape.header()) | u64::from(length) << 32) };
        RawRef::at(self.heap.core().memory.position(address))
    }

    #[inline(never)]
    unsafe fn allocate_slowly(&mut self, shape: Shape, length: u32) -> Result<RawRef, AllocError> {
        // SAFETY: the caller vouches for the shape.
        let request = unsafe { self.request(shape, length) }?;
        // The shape has no instance yet that would keep its domain through a collection.
        self.local().allocating_in.store(request.domain.0, Relaxed);
        self.poll();
        let claim = self.claim(&request);
        self.local().allocating_in.store(Domain::IMMORTAL.0, Relaxed);
        Ok(self.complete(claim?, &request, shape, length))
    }

    /// Allocates past the spaces' capacities, as far as the heap's limit, rather than collect. Call
    /// [`Mutator::collect_if_short`] at the next chance.
    ///
    /// # Safety
    /// `shape` is a live shape of this heap, and `length` is 0 for an instance.
    pub unsafe fn allocate_on_credit(&self, shape: Shape, length: u32) -> Result<RawRef, AllocError> {
        // SAFETY: the caller vouches for the shape.
        let request = unsafe { self.request(shape, length) }?;
        let claim = self.heap.core().claim_on_credit(&request).ok_or(AllocError::HeapFull)?;
        Ok(self.complete(claim, &request, shape, length))
    }

    /// Collects if a space has passed its capacity or eden is nearly full.
    pub fn collect_if_short(&mut self) {
        self.keep_pace();
        while self.heap.core().is_short() {
            if let Some(mut pause) = Pause::try_begin(&self.heap, self.local()) {
                let memory = &self.heap.core().memory;
                let needs_full = memory.old.used() > memory.old.capacity() && memory.counted.is_none();
                let kind = if needs_full { GcKind::Full } else { GcKind::Young };
                return pause.collect(kind, Cause::AllocationFailure);
            }
        }
    }

    /// Polls, and scavenges if the barrier has logged as many fields as one pause should read.
    pub fn collect_if_log_is_long(&mut self) {
        self.poll();
        while self.heap.core().memory.counted.as_ref().is_some_and(|counted| counted.log.is_over_budget()) {
            if let Some(mut pause) = Pause::try_begin(&self.heap, self.local()) {
                return pause.collect(GcKind::Young, Cause::FieldLog);
            }
        }
    }

    unsafe fn request(&self, shape: Shape, length: u32) -> Result<Request, AllocError> {
        if length > MAX_ARRAY_LENGTH {
            return Err(AllocError::ArrayTooLong);
        }
        // SAFETY: the caller vouches for the shape.
        let mut request = Request::new(unsafe { self.heap.core().memory.shapes.entry(shape) }, length);
        request.buffer = self.next_buffer(request.words);
        Ok(request)
    }

    /// Makes an object of a claim, and a buffer of what follows it.
    fn complete(&self, claim: Claim, request: &Request, shape: Shape, length: u32) -> RawRef {
        let is_buffer = claim.is_buffer;
        let addresses = self.adopt(claim);
        if is_buffer {
            self.local().set_buffer(addresses.start + request.words * WORD..addresses.end);
        }
        self.local().count_claim(addresses.len());
        // SAFETY: the claim is this thread's, and now zero.
        let object = unsafe { self.initialize(addresses.start, shape, length) };
        if !self.heap.is_young(object) {
            self.heap.core().old_generation_grew(&self.heap);
        }
        object
    }

    /// Makes room for `bytes` in the thread's buffer, collecting if need be, for code that then allocates
    /// inline. If this returns false, [`Mutator::allocate`] may still succeed, and otherwise says why not.
    pub fn refill(&mut self, bytes: usize) -> bool {
        let words = bytes.div_ceil(WORD);
        let core = self.heap.core();
        // In a heap this full, only an allocation can use the last of the old space or report the failure.
        if core.memory.overflowed.load(Relaxed)
            && core.memory.eden.used() + words > core.memory.eden.capacity()
        {
            return false;
        }
        self.local().set_buffer(0..0);
        let request = Request::buffer(words, self.next_buffer(words));
        self.poll();
        let Ok(claim) = self.claim(&request) else { return false };
        let addresses = self.adopt(claim);
        self.local().set_buffer(addresses.clone());
        self.local().count_claim(addresses.len());
        true
    }

    /// Zeroes a claim and returns its addresses.
    fn adopt(&self, claim: Claim) -> Range<usize> {
        let memory = &self.heap.core().memory;
        self.heap.core().order_pages_if_due();
        // SAFETY: the claim is this thread's, and no pause can begin before the thread next polls.
        unsafe { memory.zero(claim.stale) };
        memory.addresses(claim.positions)
    }

    /// The size of the buffer to take with an object, or 0 to take only the object.
    fn next_buffer(&self, object_words: usize) -> usize {
        let core = self.heap.core();
        let worth_keeping = self.local().unused_bytes() / WORD > self.buffer_words.get() / 16;
        // Under stress every allocation is a safepoint.
        if core.config.stress_interval != 0 || worth_keeping || object_words > MAX_BUFFER / 2 {
            return 0;
        }
        let limit = (core.memory.eden.capacity() / 256).clamp(MIN_BUFFER, MAX_BUFFER);
        let words = self.buffer_words.get().min(limit);
        self.buffer_words.set((2 * words).min(limit));
        words
    }

    fn keep_pace(&mut self) {
        if self.heap.core().is_ahead_of_pages() {
            let heap = self.heap.clone();
            self.blocking(|| heap.core().await_pages());
        }
        let (core, local) = (self.heap.core(), self.local());
        if core.memory.counted.is_some() && local.allocated_bytes() >= self.next_slice_check.get() {
            self.next_slice_check.set(local.allocated_bytes() + SLICE_CHECK_BYTES);
            core.take_turns(local);
        }
    }

    fn claim(&mut self, request: &Request) -> Result<Claim, AllocError> {
        self.keep_pace();
        loop {
            if let Some(claim) = self.heap.core().claim(request) {
                return Ok(claim);
            }
            // If another thread's pause came first, it may have made room.
            if let Some(mut pause) = Pause::try_begin(&self.heap, self.local()) {
                return pause.collect_and_claim(request);
            }
        }
    }

    /// Stops here if another thread wants a pause. Under stress the poll word stays armed afterwards.
    #[inline]
    pub fn poll(&mut self) {
        if self.local().is_armed() {
            self.poll_slowly();
        }
    }

    #[cold]
    fn poll_slowly(&mut self) {
        let core = self.heap.core();
        core.safepoints.park_if_requested(self.local());
        let interval = core.config.stress_interval;
        if interval != 0 {
            let count = core.safepoints_passed.fetch_add(1, Relaxed) + 1;
            if count.is_multiple_of(interval) {
                let turn = count / interval % STRESS_FULL_PERIOD;
                if turn % 4 == 1 && core.memory.is_concurrent() && !core.cycles.is_under_way() {
                    core.cycles.request(&self.heap, Cause::Stress);
                }
                let kind = if turn == 0 { GcKind::Full } else { GcKind::Young };
                self.stop_the_world(|pause| pause.collect(kind, Cause::Stress));
            }
        }
    }

    /// Collects now. A young collection becomes a full one if the old generation could not take it.
    /// Where a concurrent cycle serves the cause, this waits for one while other threads run on.
    pub fn collect(&mut self, kind: GcKind, cause: Cause) {
        if kind != GcKind::Young
            && let Some(request) = self.heap.request_cycle(cause)
        {
            let heap = self.heap.clone();
            return self.blocking(|| heap.core().cycles.wait_for(request));
        }
        // A loop of requests must leave the other threads time to run.
        let delay =
            self.heap.core().courtesy_until.lock().and_then(|at| at.checked_duration_since(Instant::now()));
        if let Some(delay) = delay.filter(|_| cause == Cause::Explicit) {
            self.blocking(|| std::thread::sleep(delay));
        }
        self.stop_the_world(|pause| pause.collect(kind, cause));
    }

    /// Runs `work`, which must not touch the heap or this thread's roots, while pauses go ahead.
    pub fn blocking<R>(&mut self, work: impl FnOnce() -> R) -> R {
        struct Native<'a>(&'a mut Mutator);
        impl Drop for Native<'_> {
            fn drop(&mut self) {
                // SAFETY: the guard is made right after entering native state.
                unsafe { self.0.leave_native() };
            }
        }
        // SAFETY: the guard borrows the mutator until it leaves native state, even on a panic.
        unsafe { self.enter_native() };
        let _native = Native(self);
        work()
    }

    /// Enters native state, in which pauses go ahead without this thread.
    ///
    /// # Safety
    /// Until `leave_native`, the thread touches neither the heap nor its roots.
    #[inline]
    pub unsafe fn enter_native(&mut self) {
        self.heap.core().safepoints.enter_native(self.local());
    }

    /// Leaves native state, waiting for a pause to end.
    ///
    /// # Safety
    /// The thread is in native state.
    #[inline]
    pub unsafe fn leave_native(&mut self) {
        self.heap.core().safepoints.leave_native(self.local());
    }

    /// Stops every other thread and runs `operation`. Other pauses may come first.
    pub fn stop_the_world<R>(&mut self, operation: impl FnOnce(&mut Pause<'_>) -> R) -> R {
        loop {
            if let Some(mut pause) = Pause::try_begin(&self.heap, self.local()) {
                return operation(&mut pause);
            }
        }
    }
}

impl Drop for Mutator {
    fn drop(&mut self) {
        // In native state, a pause may be scanning this thread.
        self.heap.core().safepoints.leave_native(self.local());
        self.local().set_buffer(0..0);
        self.heap.core().memory.record_tray(&self.local().tray);
        self.heap.core().safepoints.detach(self.local());
    }
}
