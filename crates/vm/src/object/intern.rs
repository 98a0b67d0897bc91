//! The table of interned strings, which holds them weakly.

use hashbrown::HashTable;
use parking_lot::Mutex;
use tenure_heap::raw::{Slot, SlotKind};

use super::string::Contents;
use super::{Handle, Obj};
use crate::metaspace::hash_name;
use crate::{JResult, JavaThread, heap};

/// Never held across a safepoint.
static TABLE: Mutex<HashTable<Entry>> = Mutex::new(HashTable::new());

struct Entry {
    hash: u32,
    string: Slot,
}

/// The table takes its buckets from the low bits and its tags from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

fn find<'t>(
    thread: &'t JavaThread,
    table: &HashTable<Entry>,
    contents: &Contents<'_>,
) -> Result<Obj<'t>, u32> {
    let hash = hash_name(&contents.bytes) as u32;
    let candidates = table.iter_hash(spread(hash)).filter(|entry| entry.hash == hash);
    let mut live = candidates.filter_map(|entry| Obj::in_slot(thread, entry.string));
    live.find(|&string| Contents::of(string) == *contents).ok_or(hash)
}

/// The interned string that equals `string`, if there is one.
pub fn find_interned<'t>(thread: &'t JavaThread, string: Obj<'_>) -> Option<Obj<'t>> {
    find(thread, &TABLE.lock(), &Contents::of(string)).ok()
}

/// `String.intern`.
pub fn intern<'t>(thread: &'t JavaThread, string: Obj<'t>) -> Obj<'t> {
    let mut table = TABLE.lock();
    find(thread, &table, &Contents::of(string)).unwrap_or_else(|hash| {
        if table.len() == table.capacity() {
            drop_dead_entries(&mut table);
        }
        let entry = Entry { hash, string: string.into_slot(SlotKind::Weak) };
        table.insert_unique(spread(hash), entry, |entry| spread(entry.hash));
        string
    })
}

/// Leaves room for as many entries again, so that the work is amortised.
fn drop_dead_entries(table: &mut HashTable<Entry>) {
    for dead in table.extract_if(|entry| heap().slot(entry.string).is_null()) {
        // SAFETY: the slot was the entry's own.
        unsafe { heap().free_slot(dead.string) };
    }
    let live = table.len();
    table.shrink_to(live * 2, |entry| spread(entry.hash));
    table.reserve(live / 2, |entry| spread(entry.hash));
}

pub fn intern_modified_utf8(thread: &mut JavaThread, text: &[u8]) -> JResult<Handle> {
    let contents = Contents::from_modified_utf8(text);
    if let Ok(string) = find(thread, &TABLE.lock(), &contents) {
        return Ok(string.root(thread));
    }
    let string = contents.allocate(thread)?;
    Ok(intern(thread, string.get(thread)).root(thread))
}
