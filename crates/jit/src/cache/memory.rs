//! The executable memory, and the way from any address in it to its method.
//!
//! ```text
//! | a jump to each stub | header, code | header, code | …
//! ```
//!
//! A header points to the [`CompiledCode`], and a side table gives each granule the offset of its header.
//! Lookup takes no lock, so signal handlers and collector threads can use it.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use super::CompiledCode;
use crate::backend::{MachineCode, Stub};
use crate::runtime::stubs;

const GRANULE: usize = 64;
pub const HEADER_SIZE: usize = 16;
/// The stubs are part of the executable, which may be beyond a 32-bit displacement.
const THUNK_SIZE: usize = 16;
const STUBS: [Stub; 4] = [Stub::Runtime, Stub::Site, Stub::Barrier, Stub::EntryPoll];
/// Past this much code, huge pages save more instruction TLB misses than they cost memory.
const SMALL_PAGES: usize = 1 << 20;

struct Mapping {
    range: Range<usize>,
    headers: &'static [AtomicU32],
}

static MAPPING: OnceLock<Mapping> = OnceLock::new();

/// The code around `address`, if that lies in the code cache.
///
/// # Safety
/// If so, a frame stands at the address or is about to, and the result is dropped before the frame is.
#[inline]
pub unsafe fn code_at(address: usize) -> Option<&'static CompiledCode> {
    let mapping = MAPPING.get()?;
    let header =
        mapping.headers.get(address.wrapping_sub(mapping.range.start) / GRANULE)?.load(Acquire) as usize;
    // SAFETY: `publish` wrote the header before the table, and code with a frame is not freed.
    (header != 0).then(|| unsafe {
        &*AtomicPtr::<CompiledCode>::from_ptr((mapping.range.start + header) as _).load(Acquire)
    })
}

fn map(size: usize, protection: i32) -> io::Result<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new mapping, at an address of the kernel's choice.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), size, protection, flags, -1, 0) };
    if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start as usize) }
}

pub struct CodeMemory {
    mapping: &'static Mapping,
    /// From start to end. No two are adjacent.
    free: BTreeMap<usize, usize>,
}

impl CodeMemory {
    /// A process has one.
    pub fn reserve(capacity: usize) -> io::Result<Self> {
        let (granules, read_write) = (capacity / GRANULE, libc::PROT_READ | libc::PROT_WRITE);
        let start = map(capacity, read_write | libc::PROT_EXEC)?;
        let table = map(granules * size_of::<AtomicU32>(), read_write)?;
        // SAFETY: zeroed memory of that size, which is never unmapped.
        let headers = unsafe { std::slice::from_raw_parts(table as *const AtomicU32, granules) };
        let mapping = MAPPING.get_or_init(|| Mapping { range: start..start + granules * GRANULE, headers });
        assert_eq!(mapping.range.start, start, "a process has one code cache");
        const { assert!(STUBS.len() * THUNK_SIZE <= GRANULE) };
        for stub in STUBS {
            let jump_through_next_word = [0xff, 0x25, 0, 0, 0, 0];
            let thunk = [&jump_through_next_word[..], &stubs::address(stub).to_le_bytes()].concat();
            // SAFETY: the first granule is kept for these.
            unsafe {
                ((start + stub as usize * THUNK_SIZE) as *mut u8).copy_from(thunk.as_ptr(), thunk.len())
            };
        }
        // SAFETY: advice about our own mapping. Where it is refused, pages stay small.
        unsafe {
            libc::madvise(
                (start + SMALL_PAGES) as _,
                capacity.saturating_sub(SMALL_PAGES),
                libc::MADV_HUGEPAGE,
            )
        };
        Ok(Self { mapping, free: BTreeMap::from([(start + GRANULE, mapping.range.end)]) })
    }

    /// Copies code to the first gap that fits it, if it takes at most `limit` bytes.
    pub fn place(&mut self, machine: &MachineCode, limit: usize) -> Option<Range<usize>> {
        let size = Some((HEADER_SIZE + machine.bytes.len()).next_multiple_of(GRANULE))
            .filter(|&size| size <= limit)?;
        let (&start, &end) = self.free.iter().find(|&(start, end)| end - start >= size)?;
        self.free.remove(&start);
        if start + size < end {
            self.free.insert(start + size, end);
        }
        let code = start + HEADER_SIZE;
        // SAFETY: the span was free, so nothing runs or reads it.
        let bytes = unsafe { std::slice::from_raw_parts_mut(code as *mut u8, machine.bytes.len()) };
        bytes.copy_from_slice(&machine.bytes);
        for &(offset, stub) in &machine.stub_references {
            let (offset, thunk) = (offset as usize, self.mapping.range.start + stub as usize * THUNK_SIZE);
            bytes[offset..offset + 4]
                .copy_from_slice(&(thunk.wrapping_sub(code + offset + 4) as i32).to_le_bytes());
        }
        Some(start..start + size)
    }

    fn headers(&self, span: &Range<usize>) -> &[AtomicU32] {
        &self.mapping.headers[(span.start - self.mapping.range.start) / GRANULE..][..span.len() / GRANULE]
    }

    pub fn publish(&self, code: &'static CompiledCode) {
        // SAFETY: the span starts with an aligned header that is the code's own.
        unsafe { AtomicPtr::from_ptr(code.span.start as _) }
            .store(std::ptr::from_ref(code).cast_mut(), Release);
        let header = (code.span.start - self.mapping.range.start) as u32;
        self.headers(&code.span).iter().for_each(|entry| entry.store(header, Release));
    }

    pub fn release(&mut self, span: &Range<usize>) {
        self.headers(span).iter().for_each(|entry| entry.store(0, Release));
        let end = self.free.remove(&span.end).unwrap_or(span.end);
        let before = self.free.range(..span.start).next_back().filter(|&(_, &end)| end == span.start);
        self.free.insert(before.map_or(span.start, |(&start, _)| start), end);
    }
}
