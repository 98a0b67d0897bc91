//! `java.util.zip.CRC32` on arrays. Through JNI, a few bytes of a small array would cost a copy of all of it.

use crc32fast::Hasher;

use super::Native;
use crate::object::Handle;
use crate::{JResult, JavaThread, native};

pub(super) const NATIVES: &[Native] = &[native!("java/util/zip/CRC32", "updateBytes0", "(I[BII)I", update)];

/// Bytes between safepoints.
const STRIDE: usize = 1 << 20;

/// The library has checked the bounds.
fn update(thread: &mut JavaThread, checksum: i32, array: Handle, start: i32, length: i32) -> JResult<i32> {
    let (mut hasher, end) = (Hasher::new_with_initial(checksum as u32), start as usize + length as usize);
    for from in (start as usize..end).step_by(STRIDE) {
        if from > start as usize {
            thread.mutator().poll();
        }
        hasher.update(&array.get(thread).elements()[from..end.min(from + STRIDE)]);
    }
    Ok(hasher.finalize() as i32)
}
