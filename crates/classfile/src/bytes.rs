//! Big-endian reads for views of a file that has been parsed. Past the end they give zero or nothing,
//! so a view of a trusted file that was not fully checked still cannot panic.

#[inline]
fn array_at<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes.get(at..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
}

#[inline]
pub fn u8_at(bytes: &[u8], at: usize) -> u8 {
    bytes.get(at).copied().unwrap_or(0)
}

#[inline]
pub fn u16_at(bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes(array_at(bytes, at))
}

#[inline]
pub fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes(array_at(bytes, at))
}

#[inline]
pub fn u64_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_be_bytes(array_at(bytes, at))
}

#[inline]
pub fn slice_at(bytes: &[u8], at: usize, len: usize) -> &[u8] {
    bytes.get(at..at + len).unwrap_or_default()
}

/// The rows of a table that starts with a 16-bit count.
#[inline]
pub fn rows(table: &[u8], row_len: usize) -> std::slice::ChunksExact<'_, u8> {
    slice_at(table, 2, usize::from(u16_at(table, 0)) * row_len).chunks_exact(row_len)
}
