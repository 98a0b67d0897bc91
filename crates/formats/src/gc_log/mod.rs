//! Reads the GC logs of Tenure and of HotSpot 6 to 25, in the unified format and the ones before it.
//!
//! A line may belong to either format or to neither, since logs are often mixed with program output.

mod classic;
mod cursor;
mod unified;

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use cursor::Cursor;

/// Longer lines are read in pieces.
const BUFFER_BYTES: usize = 1 << 20;
const MAX_EXAMPLES: usize = 5;
const MAX_CAUSES: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Young,
    /// G1's collection of the young generation and some old regions.
    Mixed,
    Full,
    InitialMark,
    Remark,
    Cleanup,
    #[default]
    Other,
}

/// An area's occupancy around a pause, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Change {
    pub before: u64,
    pub after: u64,
    /// 0 if the log does not say.
    pub capacity: u64,
}

/// When something happened, in seconds, by whichever clocks the log shows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Time {
    pub uptime: Option<f64>,
    /// Since 1970.
    pub wall: Option<f64>,
}

impl Time {
    pub fn seconds(self) -> Option<f64> {
        self.uptime.or(self.wall)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pause {
    pub start: Time,
    pub seconds: f64,
    pub kind: Kind,
    /// An index into [`Log::causes`].
    pub cause: Option<u8>,
    pub heap: Option<Change>,
    pub young: Option<Change>,
    pub old: Option<Change>,
    /// Metaspace, or the permanent generation.
    pub metadata: Option<Change>,
    /// The age at which objects are now promoted, and its maximum.
    pub tenuring: Option<(u8, u8)>,
    /// Objects found no room in the old generation; G1 calls it to-space exhaustion.
    pub promotion_failed: bool,
    pub concurrent_mode_failure: bool,
}

/// A line that looks like a GC event, but was not understood.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unread {
    pub line: u64,
    pub text: String,
}

#[derive(Debug, Default)]
pub struct Log {
    pub collector: Option<String>,
    pub has_permanent_generation: bool,
    /// The heap's limit in bytes, if the log states it.
    pub max_heap: Option<u64>,
    /// The bytes that the regional collector freed by counting, and by tracing.
    pub freed: Option<[u64; 2]>,
    pub pauses: Vec<Pause>,
    pub causes: Vec<String>,
    pub lines: u64,
    pub unread_count: u64,
    /// The first few.
    pub unread: Vec<Unread>,
}

impl Log {
    /// Lines may end in LF, CRLF or CR. If reading fails, the log so far comes with the error.
    pub fn read(input: impl Read) -> (Log, io::Result<()>) {
        Log::default().extended(input)
    }

    /// The same, with the pauses added to this log's.
    pub fn extended(self, input: impl Read) -> (Log, io::Result<()>) {
        let mut input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let mut parser = Parser { log: self, ..Parser::default() };
        let mut buffer = Vec::with_capacity(BUFFER_BYTES);
        let result = loop {
            let room = BUFFER_BYTES - buffer.len();
            match input.by_ref().take(room as u64).read_to_end(&mut buffer) {
                Ok(count) if count == room => {
                    // A final CR may be half of a CRLF.
                    let last = memchr::memchr2_iter(b'\n', b'\r', &buffer[..BUFFER_BYTES - 1]).next_back();
                    let crlf = |last: usize| usize::from(buffer[last..].starts_with(b"\r\n"));
                    let end = last.map_or(BUFFER_BYTES, |last| last + 1 + crlf(last));
                    parser.lines(&buffer[..end]);
                    buffer.drain(..end);
                }
                end => break end.map(drop),
            }
        };
        parser.lines(&buffer);
        parser.classic.finish(&mut parser.log);
        parser.unified.finish(&mut parser.log);
        (parser.log, result)
    }

    /// Appends the pauses of a later file.
    pub fn followed_by(mut self, later: Log) -> Log {
        let causes: Vec<_> = later.causes.iter().map(|cause| self.intern_cause(cause.as_bytes())).collect();
        let renumber =
            |pause: Pause| Pause { cause: pause.cause.and_then(|cause| causes[usize::from(cause)]), ..pause };
        self.pauses.extend(later.pauses.into_iter().map(renumber));
        later.collector.iter().for_each(|name| self.name_collector(name));
        self.has_permanent_generation |= later.has_permanent_generation;
        self.max_heap = later.max_heap.or(self.max_heap);
        later.freed.into_iter().for_each(|freed| self.add_freed(freed));
        self
    }

    pub fn cause_of(&self, pause: &Pause) -> Option<&str> {
        pause.cause.map(|index| self.causes[usize::from(index)].as_str())
    }

    fn intern_cause(&mut self, cause: &[u8]) -> Option<u8> {
        // JDK 6 and 7 have a shorter name for it.
        let cause = if cause == b"System" { b"System.gc()" } else { cause };
        let known = self.causes.iter().position(|known| known.as_bytes() == cause);
        let index = known.or_else(|| {
            let text = str::from_utf8(cause).ok().filter(|_| self.causes.len() < MAX_CAUSES)?;
            self.causes.push(text.to_owned());
            Some(self.causes.len() - 1)
        });
        index.map(|index| index as u8)
    }

    fn add_freed(&mut self, more: [u64; 2]) {
        let totals = self.freed.get_or_insert_default();
        *totals = [0, 1].map(|index| totals[index].saturating_add(more[index]));
    }

    fn name_collector(&mut self, name: &str) {
        // ParNew is also CMS's young collector.
        if self.collector.as_deref().is_none_or(|known| known == "ParNew" && name == "CMS") {
            self.collector = Some(name.to_owned());
        }
    }

    /// The place in `pause` for the area of this name, which may also reveal the collector.
    fn area<'a>(&mut self, name: &[u8], pause: &'a mut Pause) -> Option<&'a mut Option<Change>> {
        let (place, collector) = match name {
            b"PSYoungGen" => (&mut pause.young, Some("Parallel")),
            b"ParNew" | b"ASParNew" => (&mut pause.young, Some("ParNew")),
            b"DefNew" => (&mut pause.young, Some("Serial")),
            b"RegionalYoung" => (&mut pause.young, Some("Regional")),
            b"PSOldGen" | b"ParOldGen" | b"Tenured" | b"RegionalOld" => (&mut pause.old, None),
            b"CMS" | b"ASCMS" => (&mut pause.old, Some("CMS")),
            b"Metaspace" => (&mut pause.metadata, None),
            b"PSPermGen" | b"Perm" | b"CMS Perm" => {
                self.has_permanent_generation = true;
                (&mut pause.metadata, None)
            }
            _ => return None,
        };
        if let Some(collector) = collector {
            self.name_collector(collector);
        }
        Some(place)
    }

    fn note_unread(&mut self, line: u64, text: &[u8]) {
        self.unread_count += 1;
        if self.unread.len() < MAX_EXAMPLES {
            let text = String::from_utf8_lossy(&text[..text.len().min(160)]).into_owned();
            self.unread.push(Unread { line, text });
        }
    }
}

/// Reads `Desired survivor size 5 bytes, new threshold 1 (max 15)`, or `(max threshold 15)`.
fn tenuring(line: &[u8]) -> Option<(u8, u8)> {
    let mut cursor = Cursor(line);
    cursor.skip_past(b"new threshold ")?;
    let threshold = cursor.integer()?;
    cursor.eat(b" (max ")?;
    cursor.eat(b"threshold ");
    Some((u8::try_from(threshold).ok()?, u8::try_from(cursor.integer()?).ok()?))
}

#[derive(Default)]
struct Parser {
    log: Log,
    unified: unified::Parser,
    classic: classic::Parser,
}

impl Parser {
    fn lines(&mut self, text: &[u8]) {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', text) {
            let is_half_of_crlf = end == start && text[..=end].ends_with(b"\r\n");
            if !is_half_of_crlf {
                self.line(&text[start..end]);
            }
            start = end + 1;
        }
        if start < text.len() {
            self.line(&text[start..]);
        }
    }

    fn line(&mut self, line: &[u8]) {
        self.log.lines += 1;
        let line = line.trim_ascii();
        if !self.unified.line(line, &mut self.log) {
            self.classic.line(line, &mut self.log);
        }
    }
}
