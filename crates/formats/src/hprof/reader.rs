//! Reads HPROF 1.0.1 and 1.0.2, with four- or eight-byte identifiers, one record at a time.
//!
//! No length in the file is trusted: each is checked against its segment and the file before use.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::window::Window;
use super::{Id, Type, Value, tag};

pub const MAGIC: &[u8] = b"JAVA PROFILE ";
const HEADER_BYTES: u64 = 31;
const RECORD_HEADER_BYTES: u64 = 9;
/// No class has more fields than fit in this, and no name is longer.
const MAX_BODY_BYTES: u64 = 1 << 20;
const CHUNK_BYTES: u64 = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this is not an HPROF heap dump")]
    NotHprof,
    #[error("HPROF {0} is not supported; 1.0.1 and 1.0.2 are")]
    Version(String),
    #[error("identifiers of {0} bytes are not supported; 4 and 8 are")]
    IdSize(u32),
    #[error("the dump is cut short at byte {0}")]
    CutShort(u64),
    #[error("the dump is damaged at byte {offset}: {why}")]
    Damaged { offset: u64, why: &'static str },
    #[error(transparent)]
    Io(#[from] io::Error),
}

type Result<T> = std::result::Result<T, Error>;

/// A dump whose header has been read.
pub struct Dump {
    file: File,
    pub length: u64,
    pub id_size: usize,
    /// When it was written, in milliseconds since 1970.
    pub time: u64,
}

/// A place between two records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub offset: u64,
    segment_end: u64,
}

pub enum Record<'a> {
    Name {
        id: Id,
        text: &'a [u8],
    },
    ClassName {
        serial: u32,
        class: Id,
        name: Id,
    },
    Frame {
        id: Id,
        method: Id,
        source_file: Id,
        class_serial: u32,
        line: i32,
    },
    Trace {
        serial: u32,
        frames: Vec<Id>,
    },
    Root(Id, Root),
    Class(Box<Class>),
    /// `values` are those of the class's own fields, then its superclass's, and so on.
    Instance {
        id: Id,
        class: Id,
        values: &'a [u8],
    },
    /// `class` is 0 for an array of primitives.
    Array {
        id: Id,
        class: Id,
        elements: Elements,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Root {
    /// Held by native code or by the VM.
    Global,
    /// A class that is never unloaded.
    Class,
    Monitor,
    Thread {
        serial: u32,
        trace: u32,
    },
    /// Held by a thread's stack, in the frame at this depth if that is known.
    Stack {
        thread: u32,
        depth: Option<u32>,
    },
}

pub struct Class {
    pub id: Id,
    pub superclass: Id,
    pub loader: Id,
    pub signers: Id,
    pub protection_domain: Id,
    pub statics: Vec<(Id, Value)>,
    /// The names and types of the class's own instance fields.
    pub fields: Vec<(Id, Type)>,
}

/// Where an array's contents are. [`Reader::read_elements`] fetches them.
#[derive(Clone, Copy, Debug)]
pub struct Elements {
    pub kind: Type,
    pub count: u32,
    offset: u64,
}

impl Elements {
    pub fn first(self, count: u32) -> Elements {
        Elements { count: self.count.min(count), ..self }
    }
}

/// The big-endian number that fills `bytes`.
#[inline]
pub fn number(bytes: &[u8]) -> u64 {
    match (bytes.try_into(), bytes.try_into()) {
        (Ok(long), _) => u64::from_be_bytes(long),
        (_, Ok(int)) => u32::from_be_bytes(int).into(),
        _ => bytes.iter().fold(0, |high, byte| high << 8 | u64::from(*byte)),
    }
}

/// Whether the file's last record is the one that ends a dump made of segments.
pub fn has_end(file: &File) -> io::Result<bool> {
    let Some(offset) = file.metadata()?.len().checked_sub(RECORD_HEADER_BYTES) else { return Ok(false) };
    let mut header = [0; RECORD_HEADER_BYTES as usize];
    file.read_exact_at(&mut header, offset)?;
    Ok(matches!(header, [tag::END, .., 0, 0, 0, 0]))
}

impl Dump {
    pub fn open(file: File) -> Result<Dump> {
        let length = file.metadata()?.len();
        let mut window = Window::new(&file, 0);
        let header = window.get(0, length.min(HEADER_BYTES) as usize, length)?;
        let rest = header.strip_prefix(MAGIC).ok_or(Error::NotHprof)?;
        if length < HEADER_BYTES {
            return Err(Error::CutShort(length));
        }
        if !matches!(&rest[..6], b"1.0.1\0" | b"1.0.2\0") {
            return Err(Error::Version(rest[..5].escape_ascii().to_string()));
        }
        match (number(&rest[6..10]), number(&rest[10..])) {
            (id_size @ (4 | 8), time) => Ok(Dump { file, length, id_size: id_size as usize, time }),
            (other, _) => Err(Error::IdSize(other as u32)),
        }
    }

    /// A reader of every record.
    pub fn records(&self) -> Reader<'_> {
        self.records_from(Position { offset: HEADER_BYTES, segment_end: 0 })
    }

    /// A reader for many records, from a position that another reader gave.
    pub fn records_from(&self, position: Position) -> Reader<'_> {
        self.reader(position, 128 << 10)
    }

    /// A reader for a few records, from a position that another reader gave.
    pub fn records_at(&self, position: Position) -> Reader<'_> {
        self.reader(position, 16 << 10)
    }

    fn reader(&self, position: Position, stride: usize) -> Reader<'_> {
        let window = Window::new(&self.file, stride);
        Reader { window, length: self.length, id_size: self.id_size, position, is_whole: false }
    }
}

pub struct Reader<'a> {
    window: Window<'a>,
    length: u64,
    id_size: usize,
    position: Position,
    /// Whether the file may end here.
    is_whole: bool,
}

/// Takes numbers from bytes that are known to be enough.
struct Fields<'a> {
    bytes: &'a [u8],
    id_size: usize,
}

impl Fields<'_> {
    #[inline]
    fn take(&mut self, size: usize) -> u64 {
        let (taken, rest) = self.bytes.split_at(size);
        self.bytes = rest;
        number(taken)
    }

    #[inline]
    fn id(&mut self) -> Id {
        self.take(self.id_size)
    }

    #[inline]
    fn int(&mut self) -> u32 {
        self.take(4) as u32
    }
}

impl Reader<'_> {
    /// Where the next record begins.
    #[inline]
    pub fn position(&self) -> Position {
        self.position
    }

    /// The next record, or `None` at the end of a whole dump.
    #[inline(always)]
    pub fn read(&mut self) -> Result<Option<Record<'_>>> {
        while self.position.offset >= self.position.segment_end {
            self.position.segment_end = 0;
            if self.position.offset == self.length && self.is_whole {
                return Ok(None);
            }
            let mut header = self.take(RECORD_HEADER_BYTES)?;
            let (kind, _time, length) = (header.take(1) as u8, header.int(), u64::from(header.int()));
            match kind {
                tag::NAME | tag::LOAD_CLASS | tag::FRAME | tag::TRACE => {
                    return self.outer_record(kind, length).map(Some);
                }
                tag::HEAP | tag::SEGMENT => {
                    self.is_whole = kind == tag::HEAP && length > 0;
                    // HotSpot up to JDK 11 fills the length in last, so one that was killed left 0.
                    let is_unfinished = length == 0 && !self.at_record_header()?;
                    self.position.segment_end =
                        if is_unfinished { u64::MAX } else { self.position.offset + length };
                    self.is_whole &= !is_unfinished;
                }
                tag::END => self.is_whole = true,
                0 => return Err(self.damaged("a record has no type")),
                _ => drop(self.skip(length)?),
            }
        }
        self.heap_record().map(Some)
    }

    /// Hands over an array's contents in chunks of whole elements.
    #[inline]
    pub fn read_elements(&mut self, elements: Elements, mut each: impl FnMut(&[u8])) -> io::Result<()> {
        let mut offset = elements.offset;
        let end = offset + u64::from(elements.count) * elements.kind.size_with(self.id_size) as u64;
        while offset < end {
            let length = CHUNK_BYTES.min(end - offset);
            each(self.window.get(offset, length as usize, self.length)?);
            offset += length;
        }
        Ok(())
    }

    fn at_record_header(&mut self) -> Result<bool> {
        let start = self.position;
        let kind = self.take(1)?.take(1) as u8;
        self.position = start;
        Ok(matches!(kind, tag::SEGMENT | tag::END))
    }

    #[cold]
    fn damaged(&self, why: &'static str) -> Error {
        Error::Damaged { offset: self.position.offset, why }
    }

    /// Moves on, and returns where it was.
    #[inline(always)]
    fn skip(&mut self, length: u64) -> Result<u64> {
        let Position { offset, segment_end } = self.position;
        if segment_end != 0 && offset + length > segment_end {
            return Err(self.damaged("a record runs past the end of its segment"));
        }
        if offset + length > self.length {
            return Err(Error::CutShort(self.length));
        }
        self.position.offset += length;
        Ok(offset)
    }

    #[inline(always)]
    fn take(&mut self, length: u64) -> Result<Fields<'_>> {
        let offset = self.skip(length)?;
        Ok(Fields { bytes: self.window.get(offset, length as usize, self.length)?, id_size: self.id_size })
    }

    fn outer_record(&mut self, kind: u8, length: u64) -> Result<Record<'_>> {
        let id = self.id_size as u64;
        let possible = match kind {
            tag::NAME => id..=MAX_BODY_BYTES,
            tag::LOAD_CLASS => 8 + 2 * id..=8 + 2 * id,
            tag::FRAME => 8 + 4 * id..=8 + 4 * id,
            _ => 12..=u64::MAX,
        };
        if !possible.contains(&length) {
            return Err(self.damaged("a record has an impossible length"));
        }
        let mut body = self.take(length)?;
        Ok(match kind {
            tag::NAME => Record::Name { id: body.id(), text: body.bytes },
            tag::LOAD_CLASS => {
                let (serial, class, _trace, name) = (body.int(), body.id(), body.int(), body.id());
                Record::ClassName { serial, class, name }
            }
            tag::FRAME => {
                let (id, method, _descriptor, source_file) = (body.id(), body.id(), body.id(), body.id());
                Record::Frame { id, method, source_file, class_serial: body.int(), line: body.int() as i32 }
            }
            _ => {
                let (serial, _thread, _count) = (body.int(), body.int(), body.int());
                Record::Trace { serial, frames: body.bytes.chunks_exact(body.id_size).map(number).collect() }
            }
        })
    }

    #[inline(always)]
    fn heap_record(&mut self) -> Result<Record<'_>> {
        let id_size = self.id_size as u64;
        match self.take(1)?.take(1) as u8 {
            tag::INSTANCE => {
                let mut head = self.take(2 * id_size + 8)?;
                let (id, _trace, class, length) = (head.id(), head.int(), head.id(), head.int().into());
                if length > MAX_BODY_BYTES {
                    return Err(self.damaged("an object has an impossible size"));
                }
                Ok(Record::Instance { id, class, values: self.take(length)?.bytes })
            }
            kind @ (tag::OBJECT_ARRAY | tag::PRIMITIVE_ARRAY) => {
                let mut head = self.take(id_size + 8)?;
                let (id, _trace, count) = (head.id(), head.int(), head.int());
                let (class, kind) = match kind {
                    tag::OBJECT_ARRAY => (self.take(id_size)?.id(), Type::Object),
                    _ => match self.value_type()? {
                        Type::Object => return Err(self.damaged("a primitive array holds references")),
                        kind => (0, kind),
                    },
                };
                let offset = self.skip(u64::from(count) * kind.size_with(self.id_size) as u64)?;
                Ok(Record::Array { id, class, elements: Elements { kind, count, offset } })
            }
            tag::CLASS => Ok(Record::Class(Box::new(self.class()?))),
            kind => self.root(kind),
        }
    }

    fn root(&mut self, kind: u8) -> Result<Record<'_>> {
        let id_size = self.id_size as u64;
        let extra = match kind {
            tag::ROOT_UNKNOWN | tag::ROOT_CLASS | tag::ROOT_MONITOR => 0,
            tag::ROOT_GLOBAL => id_size,
            tag::ROOT_NATIVE_STACK | tag::ROOT_THREAD_BLOCK => 4,
            tag::ROOT_NATIVE_LOCAL | tag::ROOT_FRAME | tag::ROOT_THREAD => 8,
            _ => return Err(self.damaged("a heap record is of no known type")),
        };
        let mut body = self.take(id_size + extra)?;
        let id = body.id();
        let root = match kind {
            tag::ROOT_UNKNOWN | tag::ROOT_GLOBAL => Root::Global,
            tag::ROOT_CLASS => Root::Class,
            tag::ROOT_MONITOR => Root::Monitor,
            tag::ROOT_THREAD => Root::Thread { serial: body.int(), trace: body.int() },
            tag::ROOT_NATIVE_STACK | tag::ROOT_THREAD_BLOCK => {
                Root::Stack { thread: body.int(), depth: None }
            }
            _ => {
                Root::Stack { thread: body.int(), depth: Some(body.int()).filter(|depth| *depth != u32::MAX) }
            }
        };
        Ok(Record::Root(id, root))
    }

    fn class(&mut self) -> Result<Class> {
        let id_size = self.id_size as u64;
        let mut head = self.take(7 * id_size + 8)?;
        let (id, _trace, superclass, loader) = (head.id(), head.int(), head.id(), head.id());
        let (signers, protection_domain) = (head.id(), head.id());
        self.list(|reader| reader.skip(2).and_then(|_| reader.value()))?;
        let statics = self.list(|reader| Ok((reader.take(id_size)?.id(), reader.value()?)))?;
        let fields = self.list(|reader| Ok((reader.take(id_size)?.id(), reader.value_type()?)))?;
        Ok(Class { id, superclass, loader, signers, protection_domain, statics, fields })
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.take(2)?.take(2)).map(|_| item(self)).collect()
    }

    #[inline]
    fn value_type(&mut self) -> Result<Type> {
        let code = self.take(1)?.take(1) as u8;
        Type::from_code(code).ok_or_else(|| self.damaged("a value is of no known type"))
    }

    fn value(&mut self) -> Result<Value> {
        let kind = self.value_type()?;
        let size = kind.size_with(self.id_size);
        Ok((kind, self.take(size as u64)?.take(size)))
    }
}
