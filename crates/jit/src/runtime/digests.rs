//! Message digests and checksums, with the processor's instructions for them where it has any.

use super::Passed;
use super::vectors::{REFUSED, elements, input};

/// Folds the block at `offset` into a digest's state.
fn compress<W, const WORDS: usize, const BLOCK: usize>(
    state: Passed,
    data: Passed,
    offset: i32,
    fold: fn(&mut [W; WORDS], &[[u8; BLOCK]]),
) -> i32 {
    // SAFETY: the builder has checked that the state field is an array of such words.
    let (Some(state), Some(block)) =
        (unsafe { &mut *elements(state) }.first_chunk_mut(), input::<u8>(data, offset, BLOCK as i32))
    else {
        return REFUSED;
    };
    fold(state, block.as_chunks().0);
    0
}

pub extern "C" fn sha1(state: Passed, data: Passed, offset: i32) -> i32 {
    compress(state, data, offset, sha1::block_api::compress)
}

pub extern "C" fn sha256(state: Passed, data: Passed, offset: i32) -> i32 {
    compress(state, data, offset, sha2::block_api::compress256)
}

pub extern "C" fn sha512(state: Passed, data: Passed, offset: i32) -> i32 {
    compress(state, data, offset, sha2::block_api::compress512)
}

/// The library has checked the range.
pub extern "C" fn crc32(crc: u32, data: Passed, offset: i32, count: i32) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(crc);
    hasher.update(input::<u8>(data, offset, count).unwrap_or_default());
    hasher.finalize()
}

/// The library has checked the range, and keeps the checksum inverted.
pub extern "C" fn crc32c(crc: u32, data: Passed, offset: i32, end: i32) -> u32 {
    !crc32c::crc32c_append(!crc, input::<u8>(data, offset, end.wrapping_sub(offset)).unwrap_or_default())
}
