//! Gives back what loading and compiling leave resident but no longer use.

use std::time::Duration;

use super::compilation_time;
use crate::{loader, metaspace};

/// How much had been loaded and compiled when pages were last shed.
#[derive(Default, PartialEq)]
pub(super) struct Shedder(u64, Duration);

impl Shedder {
    /// Does nothing in a program that has settled.
    pub fn shed_if_changed(&mut self) {
        let now = Shedder(loader::class_counts().loaded, compilation_time());
        if std::mem::replace(self, now) != *self {
            // The kernel maps a file's pages sixteen at a time, so reading a few classes makes most of it resident.
            metaspace::shed_image_pages();
            // SAFETY: it only returns the allocator's free pages to the system.
            unsafe { libc::malloc_trim(0) };
        }
    }
}
