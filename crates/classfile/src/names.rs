//! Modified UTF-8 and the rules for names (JVMS 4.2, 4.4.7).

use std::borrow::Cow;

/// A name as text for a message. Unpaired surrogates become replacement characters.
pub fn display(name: &[u8]) -> Cow<'_, str> {
    cesu8::from_java_cesu8(name).unwrap_or_else(|_| String::from_utf8_lossy(name))
}

/// A class name as Java source spells it, with dots.
pub fn dotted(name: &[u8]) -> String {
    display(name).replace('/', ".")
}

/// Files up to version 47 may spend more bytes on a character than it needs.
pub fn is_modified_utf8(bytes: &[u8], allow_overlong: bool) -> bool {
    if bytes.iter().fold(true, |plain, &byte| plain & (byte.cast_signed() > 0)) {
        return true;
    }
    let follows = |byte: u8| byte & 0xc0 == 0x80;
    let mut rest = bytes;
    loop {
        rest = match *rest {
            [] => return true,
            [1..=0x7f, ..] => &rest[1..],
            [a @ 0xc0..=0xdf, b, ..]
                if follows(b) && (allow_overlong || a > 0xc1 || (a, b) == (0xc0, 0x80)) =>
            {
                &rest[2..]
            }
            [a @ 0xe0..=0xef, b, c, ..]
                if follows(b) && follows(c) && (allow_overlong || a > 0xe0 || b >= 0xa0) =>
            {
                &rest[3..]
            }
            _ => return false,
        };
    }
}

/// Whether `name` may name a field or a local variable.
pub fn is_unqualified(name: &[u8]) -> bool {
    !name.is_empty() && !name.iter().any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/'))
}

pub fn is_method_name(name: &[u8]) -> bool {
    matches!(name, b"<init>" | b"<clinit>")
        || (is_unqualified(name) && !name.iter().any(|byte| matches!(byte, b'<' | b'>')))
}

/// Whether `name` is the internal name of a class or interface, such as `java/lang/Object`.
pub fn is_binary_name(name: &[u8]) -> bool {
    name.split(|&byte| byte == b'/').all(is_unqualified)
}

/// Whether a `Class` constant may hold `name`: a binary name or an array descriptor.
pub fn is_class_name(name: &[u8]) -> bool {
    if name.starts_with(b"[") { crate::descriptor::is_field_descriptor(name) } else { is_binary_name(name) }
}

/// The package of a binary name; empty for the unnamed package.
pub fn package_of(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}
