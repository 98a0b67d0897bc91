//! The threads that help in a pause. They start when first needed.
//!
//! A job is open for as long as its leader works on it. A helper that wakes too late skips it, so a pause
//! never waits for a thread that has no processor yet, and every job must be correct with any number of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

type Job = &'static (dyn Fn(usize) + Sync);

pub struct Workers {
    helpers: usize,
    shared: Arc<Shared>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    posted: Condvar,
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

    pub fn helpers(&self) -> usize {
        self.helpers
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
            let thread =
                std::thread::Builder::new().name(format!("GC Thread#{number}")).stack_size(512 << 10);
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
            let mut board = self.board.lock();
            self.posted.wait_while(&mut board, |board| board.serial == served && !board.closing);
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

/// Waits for another worker: briefly by spinning, then by offering it this processor.
#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    pub fn wait(&mut self) {
        self.0 += 1;
        match self.0 {
            ..64 => (0..8).for_each(|_| std::hint::spin_loop()),
            64..256 => std::thread::yield_now(),
            _ => std::thread::sleep(Duration::from_micros(20)),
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
