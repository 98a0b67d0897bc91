//! The formats of JDK 6 to 8: `12.3: [GC (cause) [ParNew: 9K->1K(9K), 0.1 secs] 9K->2K(20K), 0.2 secs]`.
//!
//! A pause is a tree of brackets. It may span lines, with other messages in its midst.

use super::{Change, Cursor, Kind, Log, Pause, Time, tenuring};

const MAX_DEPTH: usize = 8;

#[derive(Default)]
pub struct Parser {
    open: Option<Open>,
    /// The line that began the open pause.
    first_line: (u64, Vec<u8>),
    /// Where each open bracket's label begins in `labels`.
    brackets: Vec<usize>,
    labels: Vec<u8>,
    /// G1 gives its sizes in lines after the pause.
    awaits_sizes: bool,
}

#[derive(Default)]
struct Open {
    pause: Pause,
    /// CMS may collect the young generation inside its remark.
    is_marking: bool,
}

impl Parser {
    pub fn line(&mut self, line: &[u8], log: &mut Log) {
        let mut rest = Cursor(line);
        let start = pause_start(line);
        if let Some(open) = &mut self.open {
            if line.starts_with(b"Desired survivor size") {
                open.pause.tenuring = tenuring(line);
                return;
            }
            if start.is_none() {
                if is_continuation(line) {
                    self.scan(&mut rest, log);
                }
            } else {
                self.finish(log);
            }
        } else if start.is_none() {
            return self.between_pauses(line, log);
        }
        // Some tools lose line ends, so a line may hold many pauses.
        let mut start = if rest.0.len() == line.len() { start } else { pause_start(rest.0) };
        while let Some(at) = start.filter(|_| self.open.is_none()) {
            let pause = Pause { start: time(rest.advance(at)), ..Pause::default() };
            self.open = Some(Open { pause, is_marking: false });
            self.first_line.0 = log.lines;
            line[..line.len().min(160)].clone_into(&mut self.first_line.1);
            self.scan(&mut rest, log);
            start = pause_start(rest.0);
        }
    }

    /// Gives up on a pause that has not ended.
    pub fn finish(&mut self, log: &mut Log) {
        if self.open.take().is_some() {
            log.note_unread(self.first_line.0, &self.first_line.1);
        }
        self.brackets.clear();
        self.labels.clear();
    }

    fn between_pauses(&mut self, line: &[u8], log: &mut Log) {
        let mut cursor = Cursor(line);
        if cursor.eat(b"CommandLine flags:").is_some() {
            log.max_heap = cursor.skip_past(b"-XX:MaxHeapSize=").and_then(|()| cursor.integer());
        } else if is_stray_ending(line) {
            log.note_unread(log.lines, line);
        } else if let Some(pause) = log.pauses.last_mut().filter(|_| self.awaits_sizes)
            && g1_sizes(cursor, pause).is_some()
        {
            self.awaits_sizes = false;
        }
    }

    /// Reads on until the open pause or the line ends.
    fn scan(&mut self, cursor: &mut Cursor<'_>, log: &mut Log) {
        let Some(open) = &mut self.open else { return };
        loop {
            cursor.take_while(|byte| !matches!(byte, b'[' | b']' | b'(' | b'0'..=b'9'));
            let depth = self.brackets.len();
            let label = &self.labels[self.brackets.last().copied().unwrap_or(0)..];
            match cursor.0 {
                [] => return,
                // A range of addresses, which a parenthesis closes.
                [b'[', b'0', b'x', ..] => drop(cursor.advance(3)),
                [b'[', ..] if depth == MAX_DEPTH => return self.finish(log),
                [b'[', ..] => {
                    cursor.advance(1);
                    let label = read_label(cursor);
                    open.enter(label, depth, log);
                    self.brackets.push(self.labels.len());
                    self.labels.extend_from_slice(label);
                }
                [b']', ..] => {
                    cursor.advance(1);
                    // The outermost closes only after its duration.
                    if depth > 1 {
                        self.labels.truncate(self.brackets.pop().unwrap_or(0));
                    }
                }
                [b'(', ..] => match cursor.parenthesised() {
                    Some(note) => open.note(note, depth, log),
                    None => drop(cursor.advance(1)),
                },
                _ => {
                    if let Some(change) = cursor.change() {
                        open.sizes(label, depth, change, log);
                    } else if let Some(seconds) = cursor.decimal() {
                        if depth == 1 && cursor.eat(b" secs]").is_some() {
                            open.pause.seconds = seconds;
                            self.awaits_sizes = open.pause.heap.is_none() || open.pause.kind == Kind::Full;
                            log.pauses.extend(self.open.take().map(|open| open.pause));
                            return self.finish(log);
                        }
                    } else {
                        cursor.take_while(|byte| byte.is_ascii_digit());
                    }
                }
            }
        }
    }
}

impl Open {
    fn enter(&mut self, label: &[u8], depth: usize, log: &mut Log) {
        let kind = match label {
            b"GC pause" | b"GC remark" | b"GC cleanup" if depth == 0 => {
                log.name_collector("G1");
                match label {
                    b"GC remark" => Kind::Remark,
                    b"GC cleanup" => Kind::Cleanup,
                    _ => Kind::Young,
                }
            }
            b"CMS-initial-mark" | b"CMS-remark" => {
                log.name_collector("CMS");
                self.is_marking = true;
                if label == b"CMS-remark" { Kind::Remark } else { Kind::InitialMark }
            }
            b"Full GC" | b"Tenured" | b"CMS" | b"ASCMS" => Kind::Full,
            _ if depth == 0 => {
                self.pause.promotion_failed = label.ends_with(b"--");
                Kind::Young
            }
            b"--" => return self.pause.promotion_failed = true,
            _ => return,
        };
        self.pause.kind = kind;
    }

    fn note(&mut self, note: &[u8], depth: usize, log: &mut Log) {
        let pause = &mut self.pause;
        match note {
            b"promotion failed" | b"to-space exhausted" | b"to-space overflow" => {
                pause.promotion_failed = true
            }
            b"concurrent mode failure" => pause.concurrent_mode_failure = true,
            b"mixed" | b"partial" => pause.kind = Kind::Mixed,
            [b'A'..=b'Z', ..] if depth == 1 && pause.cause.is_none() => {
                pause.cause = log.intern_cause(note);
                match note {
                    b"CMS Initial Mark" => pause.kind = Kind::InitialMark,
                    b"CMS Final Remark" => pause.kind = Kind::Remark,
                    _ => return,
                }
                log.name_collector("CMS");
            }
            _ => {}
        }
    }

    fn sizes(&mut self, label: &[u8], depth: usize, change: Change, log: &mut Log) {
        if depth == 1 {
            self.pause.heap = Some(change);
        } else if self.is_marking {
            self.pause.old = Some(change);
        } else if let Some(place) = log.area(label, &mut self.pause) {
            *place = Some(change);
        }
    }
}

/// The words after `[`. They may run straight into a time stamp, and CMS puts `1 ` before some.
fn read_label<'a>(cursor: &mut Cursor<'a>) -> &'a [u8] {
    cursor.eat(b"1 ");
    cursor.take_while(|byte| byte.is_ascii_alphabetic() || byte == b' ' || byte == b'-').trim_ascii_end()
}

/// Where the line's first pause opens.
fn pause_start(line: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'[', line).find(|at| {
        let mut cursor = Cursor(&line[at + 1..]);
        matches!(cursor.0.first(), Some(b'G' | b'F' | b'P'))
            && matches!(
                read_label(&mut cursor),
                b"GC" | b"GC--" | b"GC --" | b"Full GC" | b"GC pause" | b"GC remark" | b"GC cleanup"
            )
            && !cursor.0.starts_with(b"]")
            // JDK 7 with neither details nor causes logs ParNew's pauses under its name alone.
            || line[*at..].starts_with(b"[ParNew ") && line.get(at + 8).is_some_and(u8::is_ascii_digit)
    })
}

/// Whether a line inside a pause is the JVM's, and not the program's.
fn is_continuation(line: &[u8]) -> bool {
    line.ends_with(b"]") && !line.starts_with(b"[0x")
        || [&b" secs]"[..], b"K->", b"[CMS"].iter().any(|text| Cursor(line).skip_past(text).is_some())
}

/// The end of a pause whose beginning was lost.
fn is_stray_ending(line: &[u8]) -> bool {
    line.ends_with(b" secs]") && [b"K->", b"M->"].iter().any(|text| Cursor(line).skip_past(*text).is_some())
}

/// The stamps that end `prefix`: `2014-11-29T06:23:55.892+0000: 126.838: #7: `, or any of them.
fn time(prefix: &[u8]) -> Time {
    let mut time = Time::default();
    for word in prefix.trim_ascii_end().rsplit(|byte| *byte == b' ').take(3) {
        let Some(stamp) = word.strip_suffix(b":") else { break };
        // Program output may run straight into a stamp.
        let tail = |length: usize| Cursor(&stamp[stamp.len().saturating_sub(length)..]);
        let digits = stamp.iter().rev().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',')).count();
        if let Some(date) = tail("2014-11-29T06:23:55.892+0000".len()).date() {
            time.wall = Some(date);
            break;
        } else if time.uptime.is_none() && matches!(stamp, [.., b'.' | b',', _, _, _]) {
            let mut number = tail(digits);
            number.take_while(|byte| !byte.is_ascii_digit());
            time.uptime = number.decimal();
        }
    }
    time
}

/// `[Eden: 1M(2M)->0B(2M) Survivors: 0B->1M Heap: 3M(9M)->2M(9M)]`, or in JDK 6 `[ 3M->2M(9M)]`.
fn g1_sizes(mut cursor: Cursor<'_>, pause: &mut Pause) -> Option<()> {
    if cursor.eat(b"[Eden: ").is_some() {
        let eden = cursor.change()?;
        let survivors = cursor.eat(b" Survivors: ").and_then(|()| cursor.change())?;
        cursor.eat(b" Heap: ")?;
        let (before, after) = (eden.before + survivors.before, eden.after + survivors.after);
        pause.young = Some(Change { before, after, capacity: eden.capacity + survivors.after });
    } else {
        cursor.eat(b"[ ")?;
        cursor.skip_spaces();
    }
    pause.heap = Some(cursor.change()?);
    pause.metadata = cursor.skip_past(b"[Metaspace: ").and_then(|()| cursor.change()).or(pause.metadata);
    Some(())
}
