//! Arrays with an entry for each object or pause. They are nearly all the memory that an analysis takes.

const HUGE_PAGE: usize = 2 << 20;

/// Has the allocator give each large array back to the system when it is freed. Left to itself, it raises
/// its threshold at the first one, and keeps the later ones.
pub fn return_when_freed() {
    // SAFETY: it takes two numbers, and may be called at any time.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20) };
}

/// An empty vector in huge pages, which are quicker to fill and to read at random. Unused room costs no memory.
pub fn reserved<T>(capacity: usize) -> Vec<T> {
    let mut vector = Vec::<T>::new();
    // It can still grow by steps if the system refuses this much at once.
    let _ = vector.try_reserve_exact(capacity);
    let start = vector.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let length = (vector.capacity() * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies within the vector's allocation, and this advice changes no contents.
        unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
    vector
}

pub fn filled<T: Clone>(value: T, length: usize) -> Vec<T> {
    let mut vector = reserved(length);
    vector.resize(length, value);
    vector
}
