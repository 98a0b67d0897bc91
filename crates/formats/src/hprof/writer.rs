//! Writes heap dumps in HPROF 1.0.2, with eight-byte identifiers.
//!
//! Memory use is one segment, however large the heap or an array.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::SystemTime;

use super::{Id, Type, Value, tag};

const SEGMENT_BYTES: usize = 1 << 20;
/// The trace that every object is said to be allocated at. It has no frames.
const NO_TRACE: u32 = 1;

/// A name that is already in the dump.
#[derive(Clone, Copy, Debug)]
pub struct Name(u64);

pub struct Frame {
    pub class: Id,
    pub method: Name,
    pub descriptor: Name,
    pub source_file: Name,
    /// -1 if unknown, -3 in a native method.
    pub line: i32,
}

/// A thread whose stack is already in the dump.
#[derive(Clone, Copy, Debug)]
pub struct Thread(u32);

pub enum Root {
    /// Held by native code or by the VM.
    Global(Id),
    /// A class that is never unloaded.
    Class(Id),
    Thread(Id, Thread),
    /// Held by a thread's stack, in the frame at this depth if that is known.
    Stack(Id, Thread, Option<u32>),
}

pub struct Class<'a> {
    pub id: Id,
    pub superclass: Id,
    pub loader: Id,
    pub instance_size: u32,
    pub statics: &'a [(Name, Value)],
    /// The class's own instance fields.
    pub fields: &'a [(Name, Type)],
}

pub struct Writer<W: Write> {
    out: W,
    segment: Vec<u8>,
    names: HashMap<Vec<u8>, Name>,
    class_serials: HashMap<Id, u32>,
    frames: u64,
    threads: u32,
}

/// Appends each number in big-endian order.
macro_rules! put {
    ($buffer:expr $(, $number:expr)*) => {{ $($buffer.extend_from_slice(&$number.to_be_bytes());)* }};
}

/// One whole-word store and a cut cost less than a copy of variable length.
#[inline]
fn put_value(buffer: &mut Vec<u8>, (kind, bits): Value) {
    let unused = 8 - kind.size();
    put!(buffer, (bits << (8 * unused)));
    buffer.truncate(buffer.len() - unused);
}

#[inline]
fn put_values(buffer: &mut Vec<u8>, kind: Type, values: impl ExactSizeIterator<Item = u64>) {
    fn put_each<const SIZE: usize>(buffer: &mut Vec<u8>, values: impl ExactSizeIterator<Item = u64>) {
        let start = buffer.len();
        buffer.resize(start + values.len() * SIZE, 0);
        for (place, bits) in buffer[start..].as_chunks_mut::<SIZE>().0.iter_mut().zip(values) {
            place.copy_from_slice(&bits.to_be_bytes()[8 - SIZE..]);
        }
    }
    match kind.size() {
        1 => put_each::<1>(buffer, values),
        2 => put_each::<2>(buffer, values),
        4 => put_each::<4>(buffer, values),
        _ => put_each::<8>(buffer, values),
    }
}

fn write_record(out: &mut impl Write, tag: u8, length: usize, start_of_body: &[u8]) -> io::Result<()> {
    let length = u32::try_from(length).map_err(io::Error::other)?;
    let mut header = vec![tag];
    put!(header, 0u32, length);
    out.write_all(&header)?;
    out.write_all(start_of_body)
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W, time: SystemTime) -> io::Result<Self> {
        let mut header = b"JAVA PROFILE 1.0.2\0".to_vec();
        let millis = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
        put!(header, size_of::<Id>() as u32, millis as u64);
        out.write_all(&header)?;
        let (names, class_serials) = Default::default();
        let mut writer = Writer { out, segment: Vec::new(), names, class_serials, frames: 0, threads: 0 };
        writer.record(tag::TRACE, |body| put!(body, NO_TRACE, 0u32, 0u32))?;
        Ok(writer)
    }

    fn record(&mut self, tag: u8, fill: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        let mut body = Vec::new();
        fill(&mut body);
        write_record(&mut self.out, tag, body.len(), &body)
    }

    /// Writes `text` the first time that it is seen.
    pub fn name(&mut self, text: &[u8]) -> io::Result<Name> {
        if let Some(name) = self.names.get(text) {
            return Ok(*name);
        }
        let name = Name(self.names.len() as u64 + 1);
        self.names.insert(text.to_vec(), name);
        self.record(tag::NAME, |body| *body = [&name.0.to_be_bytes(), text].concat())?;
        Ok(name)
    }

    /// Names a class, with slashes. Every class is declared before any stack, root or object.
    pub fn declare_class(&mut self, id: Id, name: &[u8]) -> io::Result<()> {
        let (name, serial) = (self.name(name)?, self.class_serials.len() as u32 + 1);
        self.class_serials.insert(id, serial);
        self.record(tag::LOAD_CLASS, |body| put!(body, serial, id, NO_TRACE, name.0))
    }

    /// Writes a thread's stack, innermost frame first.
    pub fn thread(&mut self, frames: &[Frame]) -> io::Result<Thread> {
        let ids = self.frames + 1..=self.frames + frames.len() as u64;
        for (id, frame) in ids.clone().zip(frames) {
            let class = self.class_serials.get(&frame.class).copied().unwrap_or_default();
            self.record(tag::FRAME, |body| {
                put!(body, id, frame.method.0, frame.descriptor.0, frame.source_file.0, class, frame.line);
            })?;
        }
        self.frames = *ids.end();
        self.threads += 1;
        let serial = self.threads;
        self.record(tag::TRACE, |body| {
            put!(body, NO_TRACE + serial, serial, frames.len() as u32);
            ids.for_each(|id| put!(body, id));
        })?;
        Ok(Thread(serial))
    }

    pub fn root(&mut self, root: Root) -> io::Result<()> {
        match root {
            Root::Global(id) => put!(self.segment, tag::ROOT_GLOBAL, id, id),
            Root::Class(id) => put!(self.segment, tag::ROOT_CLASS, id),
            Root::Thread(id, thread) => {
                put!(self.segment, tag::ROOT_THREAD, id, thread.0, NO_TRACE + thread.0)
            }
            Root::Stack(id, thread, depth) => {
                put!(self.segment, tag::ROOT_FRAME, id, thread.0, depth.unwrap_or(!0))
            }
        }
        self.end_segment_above(SEGMENT_BYTES)
    }

    pub fn class(&mut self, class: &Class<'_>) -> io::Result<()> {
        let segment = &mut self.segment;
        put!(segment, tag::CLASS, class.id, NO_TRACE, class.superclass, class.loader);
        // Signers, protection domain and two reserved identifiers; then, after the size, no constants.
        segment.extend_from_slice(&[0; 4 * size_of::<Id>()]);
        put!(segment, class.instance_size, 0u16, class.statics.len() as u16);
        for &(name, value) in class.statics {
            put!(segment, name.0, value.0 as u8);
            put_value(segment, value);
        }
        put!(segment, class.fields.len() as u16);
        for &(name, kind) in class.fields {
            put!(segment, name.0, kind as u8);
        }
        self.end_segment_above(SEGMENT_BYTES)
    }

    /// `values` are those of the class's own fields, then its superclass's, and so on.
    pub fn instance(&mut self, id: Id, class: Id, values: impl Iterator<Item = Value>) -> io::Result<()> {
        put!(self.segment, tag::INSTANCE, id, NO_TRACE, class, 0u32);
        let start = self.segment.len();
        values.for_each(|value| put_value(&mut self.segment, value));
        let length = (self.segment.len() - start) as u32;
        self.segment[start - 4..start].copy_from_slice(&length.to_be_bytes());
        self.end_segment_above(SEGMENT_BYTES)
    }

    /// An array too long for one record (4 GiB) is cut short. `class` matters only for `Type::Object`.
    pub fn array(
        &mut self,
        id: Id,
        class: Id,
        kind: Type,
        elements: impl ExactSizeIterator<Item = u64>,
    ) -> io::Result<()> {
        let count = elements.len().min((u32::MAX as usize - 2 * SEGMENT_BYTES) / kind.size());
        match kind {
            Type::Object => put!(self.segment, tag::OBJECT_ARRAY, id, NO_TRACE, count as u32, class),
            _ => put!(self.segment, tag::PRIMITIVE_ARRAY, id, NO_TRACE, count as u32, kind as u8),
        }
        let mut values = elements.take(count);
        let length = self.segment.len() + count * kind.size();
        if length <= SEGMENT_BYTES {
            put_values(&mut self.segment, kind, values);
            return Ok(());
        }
        write_record(&mut self.out, tag::SEGMENT, length, &[])?;
        while !self.segment.is_empty() {
            self.out.write_all(&self.segment)?;
            self.segment.clear();
            put_values(&mut self.segment, kind, values.by_ref().take(SEGMENT_BYTES / 8));
        }
        Ok(())
    }

    fn end_segment_above(&mut self, bytes: usize) -> io::Result<()> {
        if self.segment.len() > bytes {
            write_record(&mut self.out, tag::SEGMENT, self.segment.len(), &self.segment)?;
            self.segment.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.end_segment_above(0)?;
        write_record(&mut self.out, tag::END, 0, &[])?;
        self.out.flush()?;
        Ok(self.out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each record's tag and body.
    fn records(fill: impl FnOnce(&mut Writer<Vec<u8>>) -> io::Result<()>) -> Vec<(u8, Vec<u8>)> {
        let mut writer = Writer::new(Vec::new(), SystemTime::UNIX_EPOCH).unwrap();
        fill(&mut writer).unwrap();
        let bytes = writer.finish().unwrap();
        let mut rest = bytes.strip_prefix(b"JAVA PROFILE 1.0.2\0\0\0\0\x08\0\0\0\0\0\0\0\0").unwrap();
        let mut records = Vec::new();
        while let Some((header, after)) = rest.split_first_chunk::<9>() {
            let (body, after) = after.split_at(u32::from_be_bytes(*header.last_chunk().unwrap()) as usize);
            records.push((header[0], body.to_vec()));
            rest = after;
        }
        assert!(rest.is_empty());
        records
    }

    #[test]
    fn an_instance_states_the_length_of_its_values() {
        let records =
            records(|writer| writer.instance(8, 16, [(Type::Short, 0x0102), (Type::Byte, !0)].into_iter()));
        let id = |id: u64| id.to_be_bytes();
        let expected = [&[0x21][..], &id(8), &[0, 0, 0, 1], &id(16), &[0, 0, 0, 3, 1, 2, 0xff]].concat();
        assert_eq!(records[1..], [(tag::SEGMENT, expected), (tag::END, vec![])]);
    }

    #[test]
    fn an_array_longer_than_a_segment_stays_in_one_record() {
        let records = records(|writer| {
            writer.array(8, 0, Type::Int, (0..1_000_000u32).map(u64::from))?;
            writer.root(Root::Class(16))
        });
        let lengths: Vec<_> = records[1..].iter().map(|(_, body)| body.len()).collect();
        assert_eq!(lengths, [18 + 4_000_000, 9, 0]);
        assert!(records[1].1.ends_with(&999_999u32.to_be_bytes()));
    }
}
