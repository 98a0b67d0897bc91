//! The private table, in the `hsperfdata` format. Java code writes its counters straight into it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use tenure_formats::perfdata::{Units, Variability, Writer};

use crate::vm;

pub const SIZE: usize = 32 << 10;
const WORD: usize = size_of::<u64>();

static WORDS: [AtomicU64; SIZE / WORD] = [const { AtomicU64::new(0) }; SIZE / WORD];
static LAYOUT: Mutex<Writer> = Mutex::new(Writer::new(SIZE));

/// A counter's value.
#[derive(Clone, Copy)]
pub struct Place(&'static [AtomicU64]);

impl Place {
    /// A number, or else a text of `text_size` bytes, its NUL included. Past a full table it is only unlisted.
    pub fn new(name: &str, units: Units, variability: Variability, text_size: Option<usize>) -> Place {
        let words = text_size.unwrap_or(WORD).div_ceil(WORD);
        let mut layout = LAYOUT.lock();
        let Some(entry) = layout.add(name, units, variability, text_size) else {
            return Place((0..words).map(|_| AtomicU64::new(0)).collect::<Vec<_>>().leak());
        };
        store(&WORDS[entry.offset / WORD..][..entry.bytes.len() / WORD], &entry.bytes);
        let prologue = layout.prologue(vm().started.elapsed().as_nanos() as i64);
        store(&WORDS[..prologue.len() / WORD], &prologue);
        Place(&WORDS[entry.value_offset / WORD..][..words])
    }

    pub fn set(self, bytes: &[u8]) {
        store(self.0, bytes);
    }

    pub fn address(self) -> i64 {
        self.0.as_ptr() as i64
    }
}

/// Fills the words, with zeros after the bytes.
fn store(words: &[AtomicU64], bytes: &[u8]) {
    let mut chunks = bytes.chunks(WORD);
    for word in words {
        let (chunk, mut padded) = (chunks.next().unwrap_or_default(), [0; WORD]);
        padded[..chunk.len()].copy_from_slice(chunk);
        word.store(u64::from_ne_bytes(padded), Relaxed);
    }
}

pub fn address() -> i64 {
    WORDS.as_ptr() as i64
}

/// The part that is in use.
pub fn snapshot() -> Vec<u8> {
    let layout = LAYOUT.lock();
    WORDS[..layout.used() / WORD].iter().flat_map(|word| word.load(Relaxed).to_ne_bytes()).collect()
}
