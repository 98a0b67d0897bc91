//! The inner loops of `java.util.Base64`, with vector instructions.

use base64_simd::{AsOut, Base64, STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::Passed;
use super::vectors::{self, REFUSED};

/// The most characters that are decoded at a time.
const PIECE: usize = 4096;

fn alphabet(is_url: i32) -> &'static Base64 {
    if is_url != 0 { &URL_SAFE_NO_PAD } else { &STANDARD_NO_PAD }
}

/// Encodes whole groups of three bytes.
pub extern "C" fn encode(from: Passed, start: i32, end: i32, to: Passed, at: i32, is_url: i32) -> i32 {
    let count = end.wrapping_sub(start);
    if from.0 == to.0 || count % 3 != 0 {
        return REFUSED;
    }
    let parts = vectors::input::<u8>(from, start, count).zip(vectors::output::<u8>(
        to,
        at,
        (count / 3).saturating_mul(4),
    ));
    parts.map_or(REFUSED, |(input, output)| alphabet(is_url).encode(input, output.as_out()).len() as i32)
}

/// Decodes groups of four characters, up to the last or to one that is not plain. The library does the rest.
/// Returns the bytes written.
pub extern "C" fn decode(from: Passed, start: i32, end: i32, to: Passed, at: i32, is_url: i32) -> i32 {
    let count = end.wrapping_sub(start).saturating_sub(1) / 4 * 4;
    if from.0 == to.0 {
        return REFUSED;
    }
    let Some(input) = vectors::input::<u8>(from, start, count) else { return REFUSED };
    let Some(output) = vectors::output::<u8>(to, at, (to.get().length() as i32).wrapping_sub(at)) else {
        return REFUSED;
    };
    // With line breaks, the output is shorter than the input implies.
    let mut input = &input[..input.len().min(output.len() / 3 * 4)];
    // A piece that fails leaves rubbish, which the caller's array must not get.
    let mut buffer = [std::mem::MaybeUninit::uninit(); PIECE / 4 * 3];
    let (mut written, mut piece) = (0, PIECE.min(input.len()));
    while piece > 0 {
        match alphabet(is_url).decode(&input[..piece], buffer[..].as_out()) {
            Ok(decoded) => {
                output[written..][..decoded.len()].copy_from_slice(decoded);
                written += decoded.len();
                input = &input[piece..];
                piece = piece.min(input.len());
            }
            Err(_) => piece = piece / 16 * 4,
        }
    }
    written as i32
}
