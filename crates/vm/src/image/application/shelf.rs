//! A table of byte strings that lasts from run to run. It is bounded, and forgets what goes unused.

use std::borrow::Cow;
use std::hash::Hash;

use rustc_hash::FxHashMap;

pub(super) const MOST_BYTES: usize = 4 << 20;
/// An entry goes once the table has been saved this many times without its being used.
const MOST_IDLE: u8 = 4;

/// As saved: the key, how long it has been idle, and the value.
pub(super) type Rows<'a, K> = Vec<(K, u8, &'a [u8])>;

struct Entry {
    value: Cow<'static, [u8]>,
    idle: u8,
}

pub(super) struct Shelf<K> {
    places: FxHashMap<K, u32>,
    entries: Vec<Entry>,
    bytes: usize,
    news: usize,
}

impl<K: Copy + Eq + Hash> Shelf<K> {
    const OVERHEAD: usize = size_of::<(K, u32, Entry)>();

    pub fn new(rows: Rows<'static, K>) -> Self {
        Self {
            places: rows.iter().map(|row| row.0).zip(0..).collect(),
            bytes: rows.iter().map(|row| Self::OVERHEAD + row.2.len()).sum(),
            entries: rows
                .iter()
                .map(|row| Entry { value: row.2.into(), idle: row.1.saturating_add(1) })
                .collect(),
            news: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// How many values this run has set, or found no room for.
    pub fn news(&self) -> usize {
        self.news
    }

    pub fn find(&mut self, key: &K) -> Option<usize> {
        let place = *self.places.get(key)? as usize;
        self.entries[place].idle = 0;
        Some(place)
    }

    /// The key's place. A new one holds nothing, and a full shelf has none.
    pub fn reserve(&mut self, key: K) -> Option<usize> {
        self.find(&key).or_else(|| {
            if self.bytes >= MOST_BYTES {
                // Saving is what ages the entries that are in the way.
                self.news += usize::from(self.entries[self.news % self.entries.len()].idle != 0);
                return None;
            }
            self.bytes += Self::OVERHEAD;
            self.places.insert(key, self.entries.len() as u32);
            self.entries.push(Entry { value: Cow::Borrowed(&[]), idle: 0 });
            Some(self.entries.len() - 1)
        })
    }

    pub fn get(&self, place: usize) -> &[u8] {
        &self.entries[place].value
    }

    pub fn set(&mut self, place: usize, mut value: Vec<u8>) {
        let bytes = self.bytes - self.get(place).len() + value.len();
        if bytes <= MOST_BYTES {
            value.shrink_to_fit();
            self.entries[place].value = value.into();
            self.bytes = bytes;
            self.news += 1;
        }
    }

    pub fn rows(&self) -> Rows<'_, K> {
        let entries = self.places.iter().map(|(&key, &place)| (key, &self.entries[place as usize]));
        entries
            .filter(|(_, entry)| entry.idle < MOST_IDLE)
            .map(|(key, entry)| (key, entry.idle, &*entry.value))
            .collect()
    }
}
