//! The counters that `jps` and `jstat` read.
//!
//! They live in a private table, which is copied to the shared file outside any pause. So, unlike a
//! mapped file, a busy disk never holds up a collection.

mod events;
mod natives;
mod shared_file;
mod table;
mod values;

use parking_lot::Mutex;

pub use self::events::{
    Compilation, compilation_time, record_collection, record_compilation, record_invalidation,
    time_class_definition,
};
pub use self::natives::NATIVES;
use self::shared_file::SharedFile;
use crate::vm;

static PUBLISHER: Mutex<Option<(values::Sampler, Option<SharedFile>)>> = Mutex::new(None);

/// Brings the table and the file up to date.
pub fn publish() {
    let flags = &vm().launch.flags;
    if !flags.use_perf_data {
        return;
    }
    let mut publisher = PUBLISHER.lock();
    let (sampler, file) = publisher
        .get_or_insert_with(|| (values::Sampler::new(), SharedFile::create(!flags.perf_disable_shared_mem)));
    sampler.sample();
    if let Some(file) = file {
        file.update(table::snapshot());
    }
}

pub fn withdraw() {
    shared_file::remove();
}
