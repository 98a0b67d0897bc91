//! `Thread.suspend` and `Thread.resume`. Other threads change the state only in a pause.

use std::sync::atomic::Ordering::Relaxed;

use crate::JavaThread;
use crate::sync::RESUMED;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Suspension {
    #[default]
    None,
    Suspended,
    /// The thread has yet to withdraw the poll that was requested of it.
    Resumed,
}

impl JavaThread {
    /// A safepoint in Java code, at which the thread also stays while it is suspended.
    #[inline]
    pub fn poll(&mut self) {
        self.mutator().poll();
        if self.suspension.get() != Suspension::None {
            self.await_resumption();
        }
    }

    #[cold]
    fn await_resumption(&mut self) {
        let signal = self.signal;
        while self.suspension.get() == Suspension::Suspended {
            self.blocking(|| signal.wait(RESUMED, None));
        }
        self.suspension.set(Suspension::None);
        self.withdraw_idle_poll();
    }

    /// Stops polling, unless `Thread.stop` or `Thread.suspend` still needs it.
    pub(super) fn withdraw_idle_poll(&self) {
        if self.suspension.get() == Suspension::None && self.async_exception.load(Relaxed) == 0 {
            self.local.withdraw_poll();
        }
    }

    pub(crate) fn suspend(&self) {
        self.suspension.set(Suspension::Suspended);
        self.local.request_poll();
    }

    pub(crate) fn resume(&self) {
        if self.suspension.get() == Suspension::Suspended {
            self.suspension.set(Suspension::Resumed);
            self.signal.raise(RESUMED);
        }
    }
}
