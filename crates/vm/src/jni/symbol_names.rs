//! The names under which a library may export a native method.

use std::fmt::Write;

use crate::object::decode_modified_utf8;

/// The short name, and then the one that tells overloads apart.
pub(crate) fn symbol_names(class: &[u8], method: &[u8], descriptor: &[u8]) -> [String; 2] {
    let parameters = descriptor[1..].split(|&byte| byte == b')').next().unwrap_or_default();
    let short = format!("Java_{}_{}", escape(class), escape(method));
    let long = format!("{short}__{}", escape(parameters));
    [short, long]
}

fn escape(name: &[u8]) -> String {
    let mut escaped = String::with_capacity(name.len());
    for unit in decode_modified_utf8(name) {
        match u8::try_from(unit).unwrap_or(0) {
            b'/' => escaped.push('_'),
            b'_' => escaped.push_str("_1"),
            b';' => escaped.push_str("_2"),
            b'[' => escaped.push_str("_3"),
            plain if plain.is_ascii_alphanumeric() => escaped.push(plain.into()),
            _ => _ = write!(escaped, "_0{unit:04x}"),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_c_cannot_spell() {
        let [short, long] = symbol_names(b"p/A$B", "f_é".as_bytes(), b"([ILjava/lang/String;)V");
        assert_eq!(short, "Java_p_A_00024B_f_1_000e9");
        assert_eq!(long, format!("{short}___3ILjava_lang_String_2"));
    }
}
