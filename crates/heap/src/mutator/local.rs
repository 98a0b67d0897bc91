//! The words that a thread shares with compiled code and with whoever stops the world.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::tray::Tray;
use crate::sys::sync::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

/// The poll word of a thread that should stop.
const ARMED: usize = usize::MAX;
/// The bytes of a buffer that are set aside for plain data at a time.
const DATA_PIECE: usize = 4096;

/// The part of a mutator that compiled code reads and that other threads signal.
#[derive(Default)]
#[repr(C)]
pub struct MutatorLocal {
    top: AtomicUsize,
    end: AtomicUsize,
    poll: AtomicUsize,
    stack_limit: AtomicUsize,
    /// Bytes allocated, as if the present buffer were full.
    claimed: AtomicU64,
    /// The safepoint protocol's flags.
    pub(super) state: AtomicU32,
    poll_requested: AtomicBool,
    /// The thread is the heap's own, so the embedder never hears of it.
    pub(super) is_collector: bool,
    /// Under stress every poll takes the slow path.
    pub(super) always_armed: AtomicBool,
    /// The domain of the object that the thread is allocating.
    pub(crate) allocating_in: AtomicU32,
    /// What is left of the piece of a buffer that is set aside for plain data.
    data_top: AtomicUsize,
    data_end: AtomicUsize,
    pub(crate) tray: Box<Tray>,
}

impl MutatorLocal {
    /// The address of the next free byte in the thread's buffer. The buffer is already zeroed.
    pub const TOP_OFFSET: usize = std::mem::offset_of!(MutatorLocal, top);
    /// The address of the buffer's end. An object fits if `top + size <= end`.
    pub const END_OFFSET: usize = std::mem::offset_of!(MutatorLocal, end);
    /// The poll word: the stack limit, or `usize::MAX` when the thread should poll.
    pub const POLL_OFFSET: usize = std::mem::offset_of!(MutatorLocal, poll);
    /// The address of the thread's [`Tray`].
    pub const TRAY_OFFSET: usize = std::mem::offset_of!(MutatorLocal, tray);

    /// A detached thread's state.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn for_collector() -> Self {
        MutatorLocal { is_collector: true, ..Self::default() }
    }

    /// The poll word. `stack_pointer < word` checks for overflow and for a safepoint at once.
    #[inline]
    pub fn poll_word(&self) -> usize {
        self.poll.load(Relaxed)
    }

    /// Whether the thread should call [`Mutator::poll`](crate::raw::Mutator::poll).
    #[inline]
    pub fn is_armed(&self) -> bool {
        self.poll_word() == ARMED
    }

    /// What the poll word holds when disarmed.
    #[inline]
    pub fn stack_limit(&self) -> usize {
        self.stack_limit.load(Relaxed)
    }

    /// Bytes that the thread has allocated.
    pub fn allocated_bytes(&self) -> u64 {
        self.claimed.load(Relaxed).saturating_sub(self.unused_bytes() as u64)
    }

    /// Keeps the poll word armed until [`MutatorLocal::withdraw_poll`], so that the thread comes to the
    /// embedder's slow path. Call it from a running thread, or inside a pause.
    pub fn request_poll(&self) {
        self.poll_requested.store(true, SeqCst);
        self.arm();
    }

    /// Ends a [`MutatorLocal::request_poll`]. Only the thread itself may call it, while running.
    pub fn withdraw_poll(&self) {
        if self.poll_requested.swap(false, SeqCst) {
            self.poll.store(self.stack_limit(), SeqCst);
            // Whoever arms the word first sets a reason, so a request that this store overwrote shows here.
            if self.poll_requested.load(SeqCst)
                || self.always_armed.load(Relaxed)
                || self.state.load(SeqCst) != 0
            {
                self.arm();
            }
        }
    }

    pub(super) fn arm(&self) {
        self.poll.store(ARMED, SeqCst);
    }

    /// Disarms the poll word after a pause, unless it has another reason to be armed.
    pub(super) fn reset_poll(&self) {
        let stays = self.always_armed.load(Relaxed) || self.poll_requested.load(Relaxed);
        self.poll.store(if stays { ARMED } else { self.stack_limit() }, Relaxed);
    }

    pub(super) fn set_stack_limit(&self, limit: usize) {
        self.stack_limit.store(limit, Relaxed);
        // A request to stop must not be lost; the limit then takes effect when the pause ends.
        let _ = self.poll.fetch_update(Relaxed, Relaxed, |word| (word != ARMED).then_some(limit));
    }

    /// Takes bytes from the buffer and returns their address.
    #[inline(always)]
    pub(crate) fn bump(&self, bytes: usize) -> Option<usize> {
        let top = self.top.load(Relaxed);
        (top + bytes <= self.end.load(Relaxed)).then(|| {
            self.top.store(top + bytes, Relaxed);
            top
        })
    }

    /// As [`MutatorLocal::bump`], but among other small objects that hold no references. The rest then lie closer
    /// together, so a program that follows references misses the caches less.
    #[inline(always)]
    pub(crate) fn bump_data(&self, bytes: usize) -> Option<usize> {
        let mut top = self.data_top.load(Relaxed);
        if top + bytes > self.data_end.load(Relaxed) {
            let piece = (bytes <= DATA_PIECE / 8).then(|| self.bump(DATA_PIECE)).flatten();
            let Some(piece) = piece else { return self.bump(bytes) };
            self.data_end.store(piece + DATA_PIECE, Relaxed);
            top = piece;
        }
        self.data_top.store(top + bytes, Relaxed);
        Some(top)
    }

    pub(super) fn unused_bytes(&self) -> usize {
        self.end.load(Relaxed).saturating_sub(self.top.load(Relaxed))
    }

    pub(super) fn count_claim(&self, bytes: usize) {
        self.claimed.store(self.claimed.load(Relaxed) + bytes as u64, Relaxed);
    }

    /// Replaces the buffer. What was left of the old one stays zero, which a heap walk skips.
    pub(crate) fn set_buffer(&self, addresses: Range<usize>) {
        if addresses.is_empty() {
            self.data_end.store(0, Relaxed);
        }
        self.claimed.store(self.allocated_bytes(), Relaxed);
        self.top.store(addresses.start, Relaxed);
        self.end.store(addresses.end, Relaxed);
    }
}
