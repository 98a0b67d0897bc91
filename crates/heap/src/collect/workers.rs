//! The threads that help in a pause, or with concurrent marking. They start when first needed.
//!
//! A job is open for as long as its leader works on it. A helper that wakes too late skips it, so a pause
//! never waits for a thread that has no processor yet, and every job must be correct with any number of them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::sys::sync::thread::{self, JoinHandle};
use crate::sys::sync::{AtomicUsize, Backoff, Broadcast, Mutex};

type Job = &'static (dyn Fn(usize) + Sync);

pub struct Workers {
    helpers: usize,
    shared: Arc<Shared>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    posted: Broadcast,
    /// The helpers inside the job. Raised under the lock, while the job is open.
    working: AtomicUsize,
}

#[derive(Default)]
struct Board {
    job: Option<Job>,
    serial: u64,
    closing: bool,
}

impl Workers {
    pub fn new(helpers: usize) -> Self {
        Workers { helpers, shared: Arc::default(), threads: Mutex::default() }
    }

    /// Runs `lead` here and offers `help` to each helper, numbered from 1. Returns when all have finished.
    pub fn run(&self, help: &(dyn Fn(usize) + Sync), lead: impl FnOnce()) {
        // SAFETY: the job is withdrawn, and every helper has left it, before this function returns. It cannot
        // unwind earlier, because a panic in a collection aborts.
        let job = unsafe { std::mem::transmute::<&(dyn Fn(usize) + Sync), Job>(help) };
        {
            let mut board = self.shared.board.lock();
            board.job = Some(job);
            board.serial += 1;
        }
        self.shared.posted.notify_all();
        self.start_helpers();
        lead();
        self.shared.board.lock().job = None;
        let mut backoff = Backoff::default();
        while self.shared.working.load(Ordering::Acquire) != 0 {
            backoff.wait();
        }
    }

    /// Calls `work` with each index below `count`, in rising order, on all threads if `parallel`.
    /// Each thread has its own scratch value.
    pub fn for_each<S: Default>(&self, parallel: bool, count: usize, work: impl Fn(&mut S, usize) + Sync) {
        let next = AtomicUsize::new(0);
        let claim_all = |_| {
            let mut scratch = S::default();
            let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            claims.take_while(|&index| index < count).for_each(|index| work(&mut scratch, index));
        };
        if parallel && self.helpers > 0 { self.run(&claim_all, || claim_all(0)) } else { claim_all(0) }
    }

    fn start_helpers(&self) {
        let mut threads = self.threads.lock();
        while threads.len() < self.helpers {
            let (shared, number) = (Arc::clone(&self.shared), threads.len() + 1);
            let thread = thread::Builder::new().name(format!("GC Thread#{number}")).stack_size(512 << 10);
            // If the system refuses a thread, the others do its share.
            let Ok(handle) = thread.spawn(move || shared.serve(number)) else { return };
            threads.push(handle);
        }
    }
}

impl Shared {
    fn serve(&self, number: usize) {
        let _abort = AbortOnPanic;
        let mut served = 0;
        loop {
            self.posted.wait_while(|| {
                let board = self.board.lock();
                board.serial == served && !board.closing
            });
            let board = self.board.lock();
            if board.closing {
                return;
            }
            served = board.serial;
            if let Some(job) = board.job {
                self.working.fetch_add(1, Ordering::Relaxed);
                drop(board);
                job(number);
                self.working.fetch_sub(1, Ordering::Release);
            }
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.shared.board.lock().closing = true;
        self.shared.posted.notify_all();
        for thread in self.threads.get_mut().drain(..) {
            // A helper that panics aborts, so there is no error to pass on.
            let _ = thread.join();
        }
    }
}

/// A half-collected heap cannot be used, so a panic must not unwind past this.
pub struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() {
            std::process::abort();
        }
    }
}
