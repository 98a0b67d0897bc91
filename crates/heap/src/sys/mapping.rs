//! Anonymous memory that costs nothing until it is touched.

use std::ops::Range;

/// The unit in which memory is returned to the system.
pub const PAGE_BYTES: usize = 4096;
/// The size of a transparent huge page.
pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// A private, zero-filled range of addresses, unmapped on drop.
pub struct Mapping {
    start: usize,
    bytes: usize,
}

impl Mapping {
    /// Maps `bytes` anywhere.
    pub fn new(bytes: usize) -> Option<Mapping> {
        Self::map(0, bytes, 0)
    }

    /// Maps `bytes` exactly at `address`, if nothing is there.
    pub fn at(address: usize, bytes: usize) -> Option<Mapping> {
        // A kernel that does not know the flag takes the address as a hint.
        Self::map(address, bytes, libc::MAP_FIXED_NOREPLACE).filter(|mapping| mapping.start == address)
    }

    fn map(address: usize, bytes: usize, placement: i32) -> Option<Mapping> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | placement;
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: without `MAP_FIXED`, a new anonymous mapping replaces nothing.
        let start = unsafe { libc::mmap(address as *mut _, bytes, protection, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| Mapping { start: start as usize, bytes })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    /// Asks for huge pages behind `addresses`. A refusal only costs speed.
    pub fn prefer_huge_pages(&self, addresses: Range<usize>) {
        // SAFETY: this advice leaves the contents as they are.
        unsafe { self.advise(addresses, libc::MADV_HUGEPAGE) };
    }

    /// Returns the whole pages within `addresses` to the system. If it succeeds, they read as zero.
    ///
    /// # Safety
    /// Nothing may need their contents.
    pub unsafe fn release(&self, addresses: Range<usize>) -> bool {
        // SAFETY: the caller gives up the contents.
        unsafe { self.advise(addresses, libc::MADV_DONTNEED) }
    }

    unsafe fn advise(&self, addresses: Range<usize>, advice: i32) -> bool {
        let start = addresses.start.max(self.start).next_multiple_of(PAGE_BYTES);
        let end = addresses.end.min(self.start + self.bytes) / PAGE_BYTES * PAGE_BYTES;
        // SAFETY: the range lies within this mapping; the caller answers for the advice.
        start >= end || unsafe { libc::madvise(start as *mut _, end - start, advice) } == 0
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this value owns the range.
        unsafe { libc::munmap(self.start as *mut _, self.bytes) };
    }
}

/// Backs the pages that hold `addresses` with memory now. A refusal only costs speed.
pub fn populate(addresses: Range<usize>) {
    let start = addresses.start / PAGE_BYTES * PAGE_BYTES;
    // SAFETY: this advice leaves the contents as they are, whatever is mapped there.
    unsafe { libc::madvise(start as *mut _, addresses.end.saturating_sub(start), libc::MADV_POPULATE_WRITE) };
}

/// As [`populate`], but more slowly, by faults. Those keep no other thread from changing the address space, as
/// `malloc` does.
///
/// # Safety
/// The pages are mapped and writable.
pub unsafe fn touch(addresses: Range<usize>) {
    for page in (addresses.start / PAGE_BYTES * PAGE_BYTES..addresses.end).step_by(PAGE_BYTES) {
        // SAFETY: the caller vouches for the page.
        unsafe { super::cpu::rewrite(page) };
    }
}

/// The process's limit on address space (`ulimit -v`), if it has one.
pub fn address_space_limit() -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is a valid place for the result.
    let known = unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) } == 0;
    (known && limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
}
