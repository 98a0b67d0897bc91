//! Faults in, on a background thread, the pages that the next collection is expected to write.
//!
//! A first touch costs more than copying into the page does, and many times more in a virtual machine whose
//! host has taken the page back. Populating leaves contents as they are, so it can race with anything.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::{Condvar, Mutex};

use crate::sys::cpu::run_in_background;
use crate::sys::mapping::{HUGE_PAGE_BYTES, populate};

/// Drop it before the memory that it populates.
#[derive(Default)]
pub struct Pager {
    shared: Arc<Shared>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Shared {
    orders: Mutex<Orders>,
    ordered: Condvar,
}

#[derive(Default)]
struct Orders {
    ranges: VecDeque<Range<usize>>,
    closing: bool,
}

impl Pager {
    /// Adds ranges of addresses to populate. If the system refuses the thread, nothing happens.
    pub fn order(&self, ranges: Vec<Range<usize>>) {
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
            self.shared.orders.lock().ranges.extend(ranges);
            self.shared.ordered.notify_one();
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
            range.end = range.end.min(addresses.start).max(range.start);
        }
    }
}

impl Shared {
    fn serve(&self) {
        run_in_background();
        let mut orders = self.orders.lock();
        while !orders.closing {
            let Some(range) = orders.ranges.pop_front() else {
                self.ordered.wait(&mut orders);
                continue;
            };
            // A piece at a time, as the kernel blocks changes to the address space meanwhile.
            let split = range.end.min((range.start + 1).next_multiple_of(HUGE_PAGE_BYTES));
            if split < range.end {
                orders.ranges.push_back(split..range.end);
            }
            parking_lot::MutexGuard::unlocked(&mut orders, || populate(range.start..split));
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
