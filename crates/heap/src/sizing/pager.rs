//! Faults in, on a background thread, the pages that the next collection is expected to write.
//!
//! A first touch costs more than copying into the page does, and many times more in a virtual machine whose
//! host has taken the page back. Populating leaves contents as they are, so it can race with anything.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::sys::cpu::run_in_background;
use crate::sys::mapping::{HUGE_PAGE_BYTES, touch};

#[derive(Default)]
pub struct Pager {
    shared: Arc<Shared>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Shared {
    orders: Mutex<Orders>,
    ordered: Condvar,
    progressed: Condvar,
    /// The bytes that have been ordered, and are not resident yet.
    backlog: AtomicUsize,
}

#[derive(Default)]
struct Orders {
    ranges: VecDeque<Range<usize>>,
    is_held: bool,
    closing: bool,
}

impl Pager {
    /// Adds ranges of addresses to populate. If the system refuses the thread, nothing happens.
    ///
    /// # Safety
    /// The addresses are writable, and stay mapped until the pager is dropped.
    pub unsafe fn order(&self, mut ranges: Vec<Range<usize>>) {
        ranges.retain(|range| !range.is_empty());
        let mut thread = self.thread.lock();
        if thread.is_none() && !ranges.is_empty() {
            let shared = Arc::clone(&self.shared);
            *thread = std::thread::Builder::new()
                .name("GC Pager".into())
                .stack_size(64 << 10)
                .spawn(move || shared.serve())
                .ok();
        }
        if thread.is_some() && !ranges.is_empty() {
            self.shared.backlog.fetch_add(ranges.iter().map(Range::len).sum(), Relaxed);
            self.shared.orders.lock().ranges.extend(ranges);
            self.shared.ordered.notify_one();
        }
    }

    /// Keeps the thread from beginning on more pages, or lets it go on.
    pub fn hold(&self, is_held: bool) {
        self.shared.orders.lock().is_held = is_held;
        if !is_held && self.backlog() != 0 {
            self.shared.ordered.notify_one();
        }
    }

    /// The bytes that are still to be populated.
    pub fn backlog(&self) -> usize {
        self.shared.backlog.load(Relaxed)
    }

    /// Waits until some more have been, but no longer than `limit`.
    pub fn await_progress(&self, limit: Duration) {
        let mut orders = self.shared.orders.lock();
        if self.backlog() != 0 {
            self.shared.progressed.wait_for(&mut orders, limit);
        }
    }

    /// Forgets the orders for addresses that are about to be given back.
    pub fn cancel(&self, addresses: Range<usize>) {
        for range in self
            .shared
            .orders
            .lock()
            .ranges
            .iter_mut()
            .filter(|range| (addresses.start..=addresses.end).contains(&range.end))
        {
            let end = range.end.min(addresses.start).max(range.start);
            self.shared.backlog.fetch_sub(range.end - end, Relaxed);
            range.end = end;
        }
    }
}

impl Shared {
    fn serve(&self) {
        run_in_background();
        let mut orders = self.orders.lock();
        while !orders.closing {
            let Some(range) = (!orders.is_held).then(|| orders.ranges.pop_front()).flatten() else {
                self.ordered.wait(&mut orders);
                continue;
            };
            if range.is_empty() {
                continue;
            }
            // A piece of each range in turn, as their first pages are all wanted soon.
            let split = range.end.min((range.start + 1).next_multiple_of(HUGE_PAGE_BYTES));
            if split < range.end {
                orders.ranges.push_back(split..range.end);
            }
            // SAFETY: whoever gave the order keeps the pages mapped.
            parking_lot::MutexGuard::unlocked(&mut orders, || unsafe { touch(range.start..split) });
            self.backlog.fetch_sub(split - range.start, Relaxed);
            self.progressed.notify_all();
        }
    }
}

impl Drop for Pager {
    fn drop(&mut self) {
        self.shared.orders.lock().closing = true;
        self.shared.ordered.notify_one();
        // The thread cannot panic, so there is no error to pass on.
        let _ = self.thread.get_mut().take().map(JoinHandle::join);
    }
}
