//! Where compiled code puts the fields that it logs, so that it calls the heap only once for many.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Written by its thread, and emptied by that thread or in a pause.
#[derive(Default)]
#[repr(C)]
pub struct Tray {
    filled_bytes: AtomicUsize,
    /// A field's address, and what the field held.
    entries: [[AtomicUsize; 2]; 32],
}

impl Tray {
    /// The first word counts the bytes of the entries that are filled. They begin here.
    pub const ENTRIES_OFFSET: usize = std::mem::offset_of!(Tray, entries);
    /// An entry is two words: a field's address, and the reference that the field held.
    pub const ENTRY_BYTES: usize = size_of::<[AtomicUsize; 2]>();
    /// The count of a full tray.
    pub const FULL: usize = size_of::<Tray>() - Tray::ENTRIES_OFFSET;

    pub(crate) fn take(&self) -> impl Iterator<Item = (usize, u32)> {
        let filled = self.filled_bytes.load(Relaxed) / Tray::ENTRY_BYTES;
        self.filled_bytes.store(0, Relaxed);
        self.entries[..filled].iter().map(|[field, held]| (field.load(Relaxed), held.load(Relaxed) as u32))
    }
}
