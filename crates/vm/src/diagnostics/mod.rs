//! What the VM says about itself when asked, or when something has gone wrong.

pub mod crash;
mod deadlock;
mod dump_file;
mod heap_dump;
mod holders;
mod out_of_memory;
mod snapshot;
mod thread_dump;

pub use deadlock::find_deadlocks;
pub use dump_file::create as create_private_file;
pub use heap_dump::{DumpOptions, dump_heap, dump_heap_with};
pub use holders::{Area, explain_shortage};
pub use out_of_memory::{check_dump_folder, out_of_memory};
pub use snapshot::{Detail, ThreadSnapshot, snapshot_threads};
pub use thread_dump::{dump_threads, print_threads};
