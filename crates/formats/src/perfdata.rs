//! `hsperfdata`, version 2: the table of named counters that a JVM shares with `jps` and `jstat`.
//!
//! ```text
//! prologue  0 magic, 4 byte order, 5 version (2 bytes), 7 accessible, 8 used, 12 overflow,
//!           16 time of the last addition (8 bytes), 24 first entry, 28 number of entries
//! entry     0 length, 4 offset of the name, 8 vector length, 12 type, 13 flags, 14 units,
//!           15 variability, 16 offset of the value; then the name and the value
//! ```
//! Entries are only ever added, and each is aligned to eight bytes, as is a number's value.

use std::collections::BTreeMap;

pub const MAGIC: [u8; 4] = [0xca, 0xfe, 0xc0, 0xc0];
pub const PROLOGUE_SIZE: usize = 32;
/// The start of the name of each user's folder in `/tmp`. A file in it is named by its process's id.
pub const FOLDER_PREFIX: &str = "hsperfdata_";

const LITTLE_ENDIAN: u8 = 1;
const VERSION: [u8; 2] = [2, 0];
const ACCESSIBLE: usize = 7;
const USED: usize = 8;
const OVERFLOW: usize = 12;
const MODIFIED: usize = 16;
const FIRST_ENTRY: usize = 24;
const ENTRY_COUNT: usize = 28;
const ENTRY_HEADER_SIZE: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Units {
    None = 1,
    Bytes,
    Ticks,
    Events,
    String,
    Hertz,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variability {
    Constant = 1,
    Monotonic,
    Variable,
}

impl Units {
    pub fn from_code(code: i32) -> Option<Units> {
        let all = [Units::None, Units::Bytes, Units::Ticks, Units::Events, Units::String, Units::Hertz];
        all.into_iter().find(|units| *units as i32 == code)
    }
}

impl Variability {
    pub fn from_code(code: i32) -> Option<Variability> {
        let all = [Variability::Constant, Variability::Monotonic, Variability::Variable];
        all.into_iter().find(|variability| *variability as i32 == code)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Number(i64),
    Text(String),
}

/// Whether a counter is among those that tools show by default.
pub fn is_supported(name: &str) -> bool {
    name.starts_with("java.") || name.starts_with("com.sun.")
}

/// Lays out a table. The caller owns the memory, since values change while it is shared.
pub struct Writer {
    capacity: usize,
    used: usize,
    overflow: usize,
    entries: usize,
}

/// A new entry, whose value is zeros.
pub struct Entry {
    /// Where in the table `bytes` go.
    pub offset: usize,
    pub bytes: Vec<u8>,
    /// Where in the table the value is.
    pub value_offset: usize,
}

impl Writer {
    pub const fn new(capacity: usize) -> Writer {
        Writer { capacity, used: PROLOGUE_SIZE, overflow: 0, entries: 0 }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// Adds a number, or else a text of `text_size` bytes, its NUL included. `None` if the table is full.
    pub fn add(
        &mut self,
        name: &str,
        units: Units,
        variability: Variability,
        text_size: Option<usize>,
    ) -> Option<Entry> {
        let value_at = (ENTRY_HEADER_SIZE + name.len() + 1).next_multiple_of(8);
        let length = (value_at + text_size.unwrap_or(8)).next_multiple_of(8);
        if length > self.capacity - self.used {
            self.overflow += length;
            return None;
        }
        let mut bytes = vec![0; length];
        for (at, number) in [(0, length), (4, ENTRY_HEADER_SIZE), (8, text_size.unwrap_or(0)), (16, value_at)]
        {
            put(&mut bytes, at, number);
        }
        let kind = if text_size.is_some() { b'B' } else { b'J' };
        bytes[12..16].copy_from_slice(&[kind, is_supported(name).into(), units as u8, variability as u8]);
        bytes[ENTRY_HEADER_SIZE..][..name.len()].copy_from_slice(name.as_bytes());
        let offset = self.used;
        self.used += length;
        self.entries += 1;
        Some(Entry { offset, bytes, value_offset: offset + value_at })
    }

    /// The table's first bytes. Store them after the entries that they count.
    pub fn prologue(&self, modified_ticks: i64) -> [u8; PROLOGUE_SIZE] {
        let mut bytes = [0; PROLOGUE_SIZE];
        bytes[..4].copy_from_slice(&MAGIC);
        bytes[4..8].copy_from_slice(&[LITTLE_ENDIAN, VERSION[0], VERSION[1], 1]);
        bytes[MODIFIED..][..8].copy_from_slice(&modified_ticks.to_le_bytes());
        let fields = [
            (USED, self.used),
            (OVERFLOW, self.overflow),
            (FIRST_ENTRY, PROLOGUE_SIZE),
            (ENTRY_COUNT, self.entries),
        ];
        fields.into_iter().for_each(|(at, number)| put(&mut bytes, at, number));
        bytes
    }
}

fn put(bytes: &mut [u8], at: usize, number: usize) {
    bytes[at..at + 4].copy_from_slice(&(number as u32).to_le_bytes());
}

fn get(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("the JVM is still starting")]
    NotReady,
    #[error("they are not little-endian hsperfdata of version 2")]
    Unknown,
    #[error("they are damaged")]
    Damaged,
}

/// How many bytes of a table are in use, given its prologue.
pub fn used_size(prologue: &[u8]) -> Result<usize, ReadError> {
    match prologue.first_chunk::<PROLOGUE_SIZE>() {
        None | Some([0, 0, 0, 0, ..]) => Err(ReadError::NotReady),
        Some(bytes) if bytes[..4] != MAGIC || bytes[4..6] != [LITTLE_ENDIAN, VERSION[0]] => {
            Err(ReadError::Unknown)
        }
        Some(bytes) if bytes[ACCESSIBLE] == 0 => Err(ReadError::NotReady),
        Some(bytes) => get(bytes, USED).ok_or(ReadError::Damaged),
    }
}

/// A table's values at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counters(pub BTreeMap<String, Value>);

impl Counters {
    pub fn parse(table: &[u8]) -> Result<Counters, ReadError> {
        let used = used_size(table)?;
        let entries = get(table, FIRST_ENTRY).and_then(|first| table.get(first..used));
        let mut entries = entries.ok_or(ReadError::Damaged)?;
        let mut counters = BTreeMap::new();
        for _ in 0..get(table, ENTRY_COUNT).ok_or(ReadError::Damaged)? {
            // HotSpot counts an entry before it fills it in.
            let Some(length @ 1..) = get(entries, 0) else { break };
            let (entry, rest) = entries.split_at_checked(length).ok_or(ReadError::Damaged)?;
            let (name, value) = parse_entry(entry).ok_or(ReadError::Damaged)?;
            counters.insert(name, value);
            entries = rest;
        }
        Ok(Counters(counters))
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        match self.0.get(name)? {
            Value::Number(number) => Some(*number),
            Value::Text(_) => None,
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.0.get(name)? {
            Value::Text(text) => Some(text),
            Value::Number(_) => None,
        }
    }
}

fn parse_entry(entry: &[u8]) -> Option<(String, Value)> {
    let text = |bytes: &[u8]| {
        String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into_owned()
    };
    let (name, value) = (entry.get(get(entry, 4)?..)?, entry.get(get(entry, 16)?..)?);
    let value = match get(entry, 8)? {
        0 => Value::Number(i64::from_le_bytes(*value.first_chunk()?)),
        length => Value::Text(text(value.get(..length)?)),
    };
    Some((text(name), value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table() -> Vec<u8> {
        let (mut writer, mut table) = (Writer::new(128), vec![0; 128]);
        let rows: [(_, _, &[u8]); 2] =
            [("java.n", None, &(-7i64).to_le_bytes()), ("sun.t", Some(9), b"text")];
        for (name, text_size, value) in rows {
            let entry = writer.add(name, Units::None, Variability::Variable, text_size).unwrap();
            table[entry.offset..][..entry.bytes.len()].copy_from_slice(&entry.bytes);
            table[entry.value_offset..][..value.len()].copy_from_slice(value);
        }
        assert!(writer.add("too.many", Units::None, Variability::Variable, None).is_none());
        table[..PROLOGUE_SIZE].copy_from_slice(&writer.prologue(0));
        table
    }

    #[test]
    fn what_is_written_is_read() {
        let counters = Counters::parse(&table()).unwrap();
        assert_eq!((counters.number("java.n"), counters.text("sun.t")), (Some(-7), Some("text")));
        assert_eq!(counters.0.len(), 2);
    }

    #[test]
    fn a_cut_table_is_an_error() {
        let table = table();
        for length in 0..used_size(&table).unwrap() {
            assert!(Counters::parse(&table[..length]).is_err(), "{length}");
        }
    }

    #[test]
    fn a_changed_byte_never_adds_counters() {
        for (index, byte) in (0..128).flat_map(|index| [0, 1, 0x7f, 0xff].map(|byte| (index, byte))) {
            let mut table = table();
            table[index] = byte;
            assert!(Counters::parse(&table).map_or(0, |counters| counters.0.len()) <= 2);
        }
    }
}
