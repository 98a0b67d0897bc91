//! The reservation, and the chunks that arenas take from it and give back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

/// Chunks are multiples of this, and aligned to it.
pub(super) const GRANULE: u32 = 64;
const PAGE: u32 = 4096;
const SMALLEST_RESERVATION: usize = 56 << 20;
/// Offsets are 32 bits wide.
const LARGEST_RESERVATION: usize = (4 << 30) - PAGE as usize;

/// Where a start-up image lies: first what stays as saved, then what a run writes to.
pub(crate) const IMAGE_SEGMENTS: [Range<u32>; 2] = [PAGE..28 << 20, 28 << 20..IMAGE_END];
const IMAGE_END: u32 = 36 << 20;

static BASE: AtomicUsize = AtomicUsize::new(0);
static CHUNKS: Mutex<Chunks> = Mutex::new(Chunks {
    reserved: 0,
    top: IMAGE_END,
    held: 0,
    constant_image: 0..0,
    by_start: BTreeMap::new(),
    by_size: BTreeSet::new(),
});
pub(super) static USED: AtomicUsize = AtomicUsize::new(0);

/// The address that offsets count from.
#[inline(always)]
pub fn base() -> usize {
    BASE.load(Relaxed)
}

/// Sizes in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// Handed out by arenas.
    pub used: usize,
    /// Held by arenas; this is what the limit counts.
    pub committed: usize,
    pub reserved: usize,
}

pub fn usage() -> Usage {
    let chunks = CHUNKS.lock();
    Usage {
        used: USED.load(Relaxed),
        committed: chunks.held as usize,
        reserved: (chunks.reserved - IMAGE_END) as usize,
    }
}

#[derive(Clone, Copy)]
pub(super) struct Chunk {
    pub start: u32,
    pub size: u32,
}

struct Chunks {
    reserved: u32,
    top: u32,
    held: u32,
    /// The addresses of the read-only segment, if an image is mapped.
    constant_image: Range<usize>,
    /// Free chunks, merged with their neighbours, under two keys.
    by_start: BTreeMap<u32, u32>,
    by_size: BTreeSet<(u32, u32)>,
}

fn map(size: usize) -> io::Result<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping disturbs nothing.
    let start =
        unsafe { libc::mmap(std::ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start as usize) }
}

/// Reserves up to `wanted` bytes, less where address space is limited.
pub fn reserve(wanted: usize) -> io::Result<()> {
    let mut size = wanted.clamp(SMALLEST_RESERVATION, LARGEST_RESERVATION).next_multiple_of(PAGE as usize);
    let start = loop {
        match map(size) {
            Ok(start) => break start,
            Err(error) if size <= SMALLEST_RESERVATION => return Err(error),
            Err(_) => size = (size / 2).next_multiple_of(PAGE as usize),
        }
    };
    CHUNKS.lock().reserved = size as u32;
    BASE.store(start, Relaxed);
    Ok(())
}

/// Maps part of an image file, privately, over unused offsets of an image segment. The first is read-only.
pub(crate) fn map_image_segment(offsets: Range<u32>, file: &File, position: u64) -> io::Result<()> {
    assert!(offsets.start >= PAGE && offsets.end <= IMAGE_END);
    let is_constant = offsets.start == IMAGE_SEGMENTS[0].start;
    let start = base() + offsets.start as usize;
    let access = if is_constant { libc::PROT_READ } else { libc::PROT_READ | libc::PROT_WRITE };
    let flags = libc::MAP_PRIVATE | libc::MAP_FIXED;
    // SAFETY: the range lies in the reservation, and no chunk is ever taken from it.
    let mapped =
        unsafe { libc::mmap(start as _, offsets.len(), access, flags, file.as_raw_fd(), position as i64) };
    if mapped == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    if is_constant {
        CHUNKS.lock().constant_image = start..start + offsets.len();
    }
    Ok(())
}

/// Unmaps the resident pages of the image's read-only segment. They come back from the file as they are read.
pub(crate) fn shed_image_pages() {
    let chunks = CHUNKS.lock();
    // SAFETY: the range is empty or a mapping that was never writable, so its contents stay as they are.
    unsafe {
        libc::madvise(chunks.constant_image.start as _, chunks.constant_image.len(), libc::MADV_DONTNEED)
    };
}

/// What has been built in an image segment.
pub(crate) fn image_bytes(offsets: Range<u32>) -> &'static [u8] {
    assert!(offsets.end <= IMAGE_END);
    // SAFETY: the range lies in the reservation. Nothing uses the classes of an image that is being saved.
    unsafe { std::slice::from_raw_parts((base() + offsets.start as usize) as *const u8, offsets.len()) }
}

/// Moves all metadata to another address and unmaps the old one, as mapping a saved image would.
///
/// # Safety
/// No reference or address derived from a [`Meta`](super::Meta) is in use, on any thread.
pub unsafe fn relocate() -> io::Result<()> {
    let size = CHUNKS.lock().reserved as usize;
    CHUNKS.lock().constant_image = 0..0;
    let (top, target) = (CHUNKS.lock().top as usize, map(size)?);
    // SAFETY: both ranges are whole mappings of this module, and the caller holds nothing in the old.
    unsafe {
        std::ptr::copy_nonoverlapping(base() as *const u8, target as *mut u8, top);
        libc::munmap(BASE.swap(target, Relaxed) as _, size);
    }
    Ok(())
}

/// Takes the smallest free run that fits. Its contents are unspecified.
pub(super) fn take(size: u32) -> Chunk {
    let mut chunks = CHUNKS.lock();
    chunks.held += size;
    if let Some(&(found, start)) = chunks.by_size.range((size, 0)..).next() {
        chunks.remove(start, found);
        if found > size {
            chunks.insert(start + size, found - size);
        }
        return Chunk { start, size };
    }
    let start = chunks.top;
    // Class definition is refused well before this point.
    assert!(size <= chunks.reserved - start, "the metadata reservation is exhausted");
    chunks.top += size;
    Chunk { start, size }
}

/// Frees a chunk, and returns to the system the pages that it leaves wholly free.
pub(super) fn give_back(chunk: Chunk) {
    let mut chunks = CHUNKS.lock();
    chunks.held -= chunk.size;
    let (mut start, mut end) = (chunk.start, chunk.start + chunk.size);
    if let Some((&before, &size)) = chunks.by_start.range(..start).next_back()
        && before + size == start
    {
        chunks.remove(before, size);
        start = before;
    }
    if let Some(&size) = chunks.by_start.get(&end) {
        chunks.remove(end, size);
        end += size;
    }
    chunks.insert(start, end - start);

    let first = start.next_multiple_of(PAGE).max(chunk.start / PAGE * PAGE);
    let last = (end / PAGE * PAGE).min((chunk.start + chunk.size).next_multiple_of(PAGE));
    if first < last {
        // SAFETY: the pages lie inside a free run of the reservation, and the lock keeps it free.
        unsafe {
            libc::madvise((base() + first as usize) as _, (last - first) as usize, libc::MADV_DONTNEED)
        };
    }
}

impl Chunks {
    fn insert(&mut self, start: u32, size: u32) {
        self.by_start.insert(start, size);
        self.by_size.insert((size, start));
    }

    fn remove(&mut self, start: u32, size: u32) {
        self.by_start.remove(&start);
        self.by_size.remove(&(size, start));
    }
}
