//! `java.lang.String`, to and from Rust. Java strings may hold unpaired surrogates, so these work on
//! UTF-16 units rather than on `char`s.

use std::borrow::Cow;

use super::{Handle, Obj, new_array_of, new_instance};
use crate::{JResult, JavaThread, jdk};

/// A string's contents as `String` stores them: Latin-1 wherever that is enough.
#[derive(PartialEq, Eq)]
pub(super) struct Contents<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub wide: bool,
}

impl<'a> Contents<'a> {
    fn from_utf16(units: &[u16]) -> Self {
        let wide = units.iter().any(|&unit| unit > 0xff);
        let bytes = match wide {
            true => units.iter().flat_map(|unit| unit.to_ne_bytes()).collect(),
            false => units.iter().map(|&unit| unit as u8).collect(),
        };
        Self { bytes: Cow::Owned(bytes), wide }
    }

    pub fn from_modified_utf8(text: &'a [u8]) -> Self {
        if text.is_ascii() {
            return Self { bytes: Cow::Borrowed(text), wide: false };
        }
        Self::from_utf16(&decode_modified_utf8(text))
    }

    pub fn of(string: Obj<'a>) -> Self {
        let bytes = jdk::STRING_VALUE.get(string).map_or(&[][..], Obj::elements::<u8>);
        Self { bytes: Cow::Borrowed(bytes), wide: jdk::STRING_CODER.get(string) != 0 }
    }

    pub fn allocate(&self, thread: &mut JavaThread) -> JResult<Handle> {
        thread.scope_for(|thread| {
            let class = jdk::STRING.load(thread)?;
            let value = new_array_of(thread, &self.bytes)?;
            let string = new_instance(thread, class)?;
            jdk::STRING_VALUE.set(string.get(thread), value.get(thread));
            jdk::STRING_CODER.set(string.get(thread), self.wide.into());
            Ok(string)
        })
    }
}

/// Takes the four-byte sequences of standard UTF-8 too, and any other stray byte as Latin-1.
pub fn decode_modified_utf8(text: &[u8]) -> Vec<u16> {
    let mut units = Vec::with_capacity(text.len());
    let mut rest = text;
    while let [first, tail @ ..] = rest {
        let more = (first.leading_ones() as usize).saturating_sub(1);
        let follow =
            tail.get(..more).filter(|follow| more < 4 && follow.iter().all(|byte| byte & 0xc0 == 0x80));
        let follow = follow.unwrap_or_default();
        let lead = if follow.is_empty() { *first } else { first & (0x3f >> more) };
        let code = follow.iter().fold(u32::from(lead), |code, byte| code << 6 | u32::from(byte & 0x3f));
        match char::from_u32(code) {
            Some(scalar) => units.extend_from_slice(scalar.encode_utf16(&mut [0; 2])),
            None => units.push(code as u16),
        }
        rest = &tail[follow.len()..];
    }
    units
}

pub fn new_string(thread: &mut JavaThread, text: &str) -> JResult<Handle> {
    string_from_modified_utf8(thread, text.as_bytes())
}

pub fn string_from_modified_utf8(thread: &mut JavaThread, text: &[u8]) -> JResult<Handle> {
    Contents::from_modified_utf8(text).allocate(thread)
}

pub fn string_from_utf16(thread: &mut JavaThread, units: &[u16]) -> JResult<Handle> {
    Contents::from_utf16(units).allocate(thread)
}

/// Each of these panics unless the object is a `String`.
impl<'t> Obj<'t> {
    /// The UTF-16 units. `nth`, `skip` and `len` take constant time.
    pub fn string_units(self) -> impl ExactSizeIterator<Item = u16> + Clone + 't {
        let Contents { bytes: Cow::Borrowed(bytes), wide } = Contents::of(self) else { unreachable!() };
        Units(bytes.chunks_exact(1 + usize::from(wide)))
    }

    /// Unpaired surrogates become replacement characters.
    pub fn string_text(self) -> String {
        char::decode_utf16(self.string_units())
            .map(|scalar| scalar.unwrap_or(char::REPLACEMENT_CHARACTER))
            .collect()
    }

    pub fn string_modified_utf8(self) -> Vec<u8> {
        Self::encode_modified_utf8(self.string_units())
    }

    pub fn encode_modified_utf8(units: impl Iterator<Item = u16>) -> Vec<u8> {
        let mut text = Vec::with_capacity(units.size_hint().0 + 1);
        let follow = |bits: u16| 0x80 | (bits & 0x3f) as u8;
        for unit in units {
            match unit {
                1..0x80 => text.push(unit as u8),
                0 | 0x80..0x800 => text.extend([0xc0 | (unit >> 6) as u8, follow(unit)]),
                _ => text.extend([0xe0 | (unit >> 12) as u8, follow(unit >> 6), follow(unit)]),
            }
        }
        text
    }
}

#[derive(Clone)]
struct Units<'a>(std::slice::ChunksExact<'a, u8>);

impl Iterator for Units<'_> {
    type Item = u16;

    fn next(&mut self) -> Option<u16> {
        self.nth(0)
    }

    fn nth(&mut self, skipped: usize) -> Option<u16> {
        self.0.nth(skipped).map(|unit| unit.try_into().map_or(unit[0].into(), u16::from_ne_bytes))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Units<'_> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modified_utf8_keeps_nul_and_unpaired_surrogates() {
        let units = [0x41, 0, 0xe9, 0x20ac, 0xd83d, 0xde00, 0xdc00];
        let text = Obj::encode_modified_utf8(units.into_iter());
        assert!(!text.contains(&0));
        assert!(Contents::from_modified_utf8(&text) == Contents::from_utf16(&units));
    }

    #[test]
    fn standard_utf8_is_read_too() {
        assert!(
            Contents::from_modified_utf8("é😀".as_bytes()) == Contents::from_utf16(&[0xe9, 0xd83d, 0xde00])
        );
    }
}
