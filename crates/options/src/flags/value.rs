//! The types that a flag can have, and how each is read from a command line.

use std::fmt;

/// A flag's value, whatever its type.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    Integer(i64),
    Size(usize),
    Double(f64),
    Text(String),
}

impl Value {
    /// HotSpot's name for the type, as `PrintFlagsFinal` shows it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Bool(_) => "bool",
            Value::Integer(_) => "intx",
            Value::Size(_) => "size_t",
            Value::Double(_) => "double",
            Value::Text(_) => "ccstr",
        }
    }

    pub(super) fn as_number(&self) -> Option<f64> {
        match *self {
            Value::Integer(value) => Some(value as f64),
            Value::Size(value) => Some(value as f64),
            Value::Double(value) => Some(value),
            Value::Bool(_) | Value::Text(_) => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(value) => value.fmt(f),
            Value::Integer(value) => value.fmt(f),
            Value::Size(value) => value.fmt(f),
            Value::Double(value) => f.pad(&format!("{value:.6}")),
            Value::Text(value) => value.fmt(f),
        }
    }
}

/// A Rust type that a field of `Flags` may have.
pub(super) trait FlagType: Sized {
    /// Completes the sentence "expected ...".
    const EXPECTED: &'static str;
    fn parse(text: &str) -> Option<Self>;
    fn to_value(&self) -> Value;
}

impl FlagType for bool {
    const EXPECTED: &'static str = "true or false";
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }
    fn to_value(&self) -> Value {
        Value::Bool(*self)
    }
}

impl FlagType for usize {
    const EXPECTED: &'static str = "a whole number of bytes, which may end in k, m, g or t";
    fn parse(text: &str) -> Option<Self> {
        parse_size(text)
    }
    fn to_value(&self) -> Value {
        Value::Size(*self)
    }
}

impl FlagType for u32 {
    const EXPECTED: &'static str = "a whole number from 0 to 4294967295";
    fn parse(text: &str) -> Option<Self> {
        parse_size(text)?.try_into().ok()
    }
    fn to_value(&self) -> Value {
        Value::Integer((*self).into())
    }
}

impl FlagType for i32 {
    const EXPECTED: &'static str = "a whole number";
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }
    fn to_value(&self) -> Value {
        Value::Integer((*self).into())
    }
}

impl FlagType for f64 {
    const EXPECTED: &'static str = "a number";
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok().filter(|value: &f64| value.is_finite())
    }
    fn to_value(&self) -> Value {
        Value::Double(*self)
    }
}

impl FlagType for String {
    const EXPECTED: &'static str = "text";
    fn parse(text: &str) -> Option<Self> {
        Some(text.to_owned())
    }
    fn to_value(&self) -> Value {
        Value::Text(self.clone())
    }
}

const UNITS: [(char, u32); 4] = [('t', 40), ('g', 30), ('m', 20), ('k', 10)];

fn unit_shift(letter: char) -> Option<u32> {
    UNITS.iter().find(|(unit, _)| letter.eq_ignore_ascii_case(unit)).map(|&(_, shift)| shift)
}

/// Reads HotSpot's size syntax: decimal or `0x` digits, then at most one unit letter.
pub fn parse_size(text: &str) -> Option<usize> {
    let (digits, shift) = match text.chars().next_back().and_then(unit_shift) {
        Some(shift) => (&text[..text.len() - 1], shift),
        None => (text, 0),
    };
    let (digits, radix) = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hex) => (hex, 16),
        None => (digits, 10),
    };
    if digits.starts_with('+') {
        return None;
    }
    usize::from_str_radix(digits, radix).ok()?.checked_mul(1 << shift)
}

/// Writes a size in the largest unit that divides it, as an option would take it.
pub fn format_size(bytes: usize) -> String {
    match UNITS.iter().find(|(_, shift)| bytes != 0 && bytes.trailing_zeros() >= *shift) {
        Some((unit, shift)) => format!("{}{unit}", bytes >> shift),
        None => bytes.to_string(),
    }
}

/// The valid spelling of a size that people write as `1gb`, `1.5g` or `512MiB`.
pub(crate) fn respell_size(text: &str) -> Option<String> {
    let text = text.strip_prefix('=').unwrap_or(text);
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic())?);
    let shift = unit_shift(unit.chars().next()?)?;
    let number: f64 = number.trim().replace(',', ".").parse().ok()?;
    let bytes = (number * (1u64 << shift) as f64) as usize;
    let granule = if bytes >= 1 << 20 && shift > 10 { 1 << 20 } else { 1 << 10 };
    (bytes > 0 && bytes < 1 << 50).then(|| format_size(bytes.next_multiple_of(granule)))
}
