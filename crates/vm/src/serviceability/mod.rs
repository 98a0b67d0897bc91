//! What tools outside the process see: the counters, the attach socket and the commands behind it.
//!
//! Nothing here runs while the VM starts. The process's first thread, which would otherwise only wait,
//! publishes the counters, and the listener starts when a tool first asks.

mod commands;
mod counters;
mod listener;
mod operations;
mod shedding;

use std::time::Duration;

pub(crate) use commands::bean as command_bean;
pub use counters::{Compilation, record_compilation, record_invalidation};
pub(crate) use counters::{NATIVES, compilation_time, record_collection, time_class_definition};
pub(crate) use listener::on_quit_signal;

use crate::vm;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(50);
const SAMPLES_PER_SOCKET_CHECK: u32 = 20;
const SAMPLES_PER_SHEDDING: u32 = 2;

/// Keeps the counters fresh, the socket in place and the process lean, until `is_over`.
pub(crate) fn keep_watch(is_over: impl Fn() -> bool) {
    let flags = &vm().launch.flags;
    // Without SIGQUIT no tool could ask for it later.
    let mut listener_is_due = flags.start_attach_listener || flags.reduce_signal_usage;
    let mut shedder = shedding::Shedder::default();
    for tick in (0..SAMPLES_PER_SOCKET_CHECK).cycle().take_while(|_| !is_over()) {
        std::thread::sleep(SAMPLE_INTERVAL);
        counters::publish();
        if tick % SAMPLES_PER_SHEDDING == 1 {
            shedder.shed_if_changed();
        }
        if vm().is_booted() && std::mem::take(&mut listener_is_due) {
            listener::start();
        } else if tick == 0 {
            listener::restore();
        }
    }
}

/// Removes the process's files from `/tmp`.
pub(crate) fn shut_down() {
    counters::withdraw();
    listener::stop();
}
