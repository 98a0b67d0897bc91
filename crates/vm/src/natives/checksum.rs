//! The checksums of `java.util.zip`. Through JNI, a few bytes of a small array would cost a copy of all of it.

use crc32fast::Hasher;
use simd_adler32::Adler32;

use super::Native;
use crate::object::Handle;
use crate::{JResult, JavaThread, native};

pub(super) const NATIVES: &[Native] = &[
    native!("java/util/zip/CRC32", "updateBytes0", "(I[BII)I", crc32),
    native!("java/util/zip/Adler32", "updateBytes", "(I[BII)I", adler32),
    native!("java/util/zip/Adler32", "updateByteBuffer", "(IJII)I", adler32_direct),
];

/// Bytes between safepoints.
const STRIDE: usize = 1 << 20;

/// The library has checked the bounds.
fn feed(thread: &mut JavaThread, array: Handle, start: i32, length: i32, mut update: impl FnMut(&[u8])) {
    let end = start as usize + length as usize;
    for from in (start as usize..end).step_by(STRIDE) {
        if from > start as usize {
            thread.mutator().poll();
        }
        update(&array.get(thread).elements()[from..end.min(from + STRIDE)]);
    }
}

fn crc32(thread: &mut JavaThread, checksum: i32, array: Handle, start: i32, length: i32) -> JResult<i32> {
    let mut hasher = Hasher::new_with_initial(checksum as u32);
    feed(thread, array, start, length, |bytes| hasher.update(bytes));
    Ok(hasher.finalize() as i32)
}

fn adler32(thread: &mut JavaThread, checksum: i32, array: Handle, start: i32, length: i32) -> JResult<i32> {
    let mut hasher = Adler32::from_checksum(checksum as u32);
    feed(thread, array, start, length, |bytes| hasher.write(bytes));
    Ok(hasher.finish() as i32)
}

fn adler32_direct(
    thread: &mut JavaThread,
    checksum: i32,
    address: i64,
    start: i32,
    length: i32,
) -> JResult<i32> {
    let mut hasher = Adler32::from_checksum(checksum as u32);
    // SAFETY: the library passes a part of a direct buffer that is not empty, and keeps the buffer alive.
    let bytes =
        unsafe { std::slice::from_raw_parts((address + i64::from(start)) as *const u8, length as usize) };
    thread.blocking(|| hasher.write(bytes));
    Ok(hasher.finish() as i32)
}
