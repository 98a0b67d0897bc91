//! The format of JDK 9 and later, and of Tenure: `[decorators]… GC(7) message`.
//!
//! A pause is several lines with one number. Its details come first and its summary last.

use super::{Change, Cursor, Kind, Log, Pause, Time, tenuring};

/// Pauses nest two deep at most; more that never end are damage.
const MAX_OPEN: usize = 4;
/// Uptime in milliseconds stays below this, and the time since 1970 is above it.
const EPOCH_MILLIS: f64 = 5e11;

#[derive(Default)]
pub struct Parser {
    open: Vec<Open>,
    region_size: Option<u64>,
    /// The number and length of the last pause, if it ran inside another that is still open.
    inner: Option<(u64, f64)>,
    last_number: Option<u64>,
}

#[derive(Default)]
struct Open {
    number: u64,
    pause: Pause,
    /// The line that announced it.
    announced: Option<(u64, Vec<u8>)>,
    /// G1's eden and survivor regions, before and after.
    young_regions: Option<(u64, u64)>,
}

impl Open {
    fn abandon(self, log: &mut Log) {
        if let Some((line, text)) = self.announced {
            log.note_unread(line, &text);
        }
    }
}

impl Parser {
    /// Returns whether the line is in this format.
    pub fn line(&mut self, line: &[u8], log: &mut Log) -> bool {
        let numbered = memchr::memchr_iter(b'(', line).find_map(|at| {
            let mut message = Cursor(&line[at + 1..]);
            let decorators = line[..at].strip_suffix(b"GC")?;
            Some((decorators, message.integer()?, message.eat(b")").map(|()| message)?))
        });
        let Some((decorators, number, mut message)) = numbered else { return self.preamble(line, log) };
        message.skip_spaces();
        // Generational ZGC says which generation first.
        if let [b'Y' | b'y' | b'O', b':', b' ', rest @ ..] = message.0 {
            message.0 = rest;
        }
        let understood = match message.eat(b"Pause ") {
            Some(()) => self.pause(number, decorators, message, line, log),
            None => self.detail(number, message, log),
        };
        if understood.is_none() {
            log.note_unread(log.lines, line);
        }
        true
    }

    pub fn finish(&mut self, log: &mut Log) {
        self.open.drain(..).for_each(|open| open.abandon(log));
    }

    fn preamble(&mut self, line: &[u8], log: &mut Log) -> bool {
        let mut message = Cursor(line);
        while message.eat(b"[").is_some() && message.skip_past(b"]").is_some() {}
        message.skip_spaces();
        if message.eat(b"Using ").is_some() {
            match message.0 {
                b"Concurrent Mark Sweep" => log.name_collector("CMS"),
                b"The Z Garbage Collector" => log.name_collector("ZGC"),
                b"Serial" | b"Parallel" | b"ParNew" | b"G1" | b"Shenandoah" | b"Regional" => {
                    log.name_collector(&String::from_utf8_lossy(message.0));
                }
                _ => return false,
            }
        } else if message.eat(b"Heap Region Size: ").or_else(|| message.eat(b"Heap region size: ")).is_some()
        {
            self.region_size = message.size();
        } else if message.eat(b"Heap Max Capacity: ").is_some() {
            log.max_heap = message.size();
        } else {
            return false;
        }
        true
    }

    fn open(&mut self, number: u64, log: &mut Log) -> &mut Open {
        let index = self.open.iter().position(|open| open.number == number).unwrap_or_else(|| {
            if self.open.len() == MAX_OPEN {
                self.open.remove(0).abandon(log);
            }
            self.open.push(Open { number, ..Open::default() });
            self.open.len() - 1
        });
        &mut self.open[index]
    }

    fn detail(&mut self, number: u64, mut message: Cursor<'_>, log: &mut Log) -> Option<()> {
        let whole = message.0;
        let name = message.take_while(|byte| byte.is_ascii_alphabetic() || byte == b' ' || byte == b'-');
        match name.trim_ascii_end() {
            b"Desired survivor size" => self.open(number, log).pause.tenuring = tenuring(whole),
            b"Promotion failed" | b"To-space exhausted" => {
                self.open(number, log).pause.promotion_failed = true
            }
            name if name.eq_ignore_ascii_case(b"Concurrent mode failure") => {
                self.open(number, log).pause.concurrent_mode_failure = true;
            }
            b"Freed by counting" => {
                let by_counting = message.eat(b": ").and_then(|()| message.size())?;
                log.add_freed([by_counting, message.eat(b", by tracing: ").and_then(|()| message.size())?]);
            }
            b"Eden regions" | b"Survivor regions" => {
                let (before, after) = message.eat(b": ").and_then(|()| {
                    Some((message.integer()?, message.eat(b"->").and_then(|()| message.integer())?))
                })?;
                let sum = self.open(number, log).young_regions.get_or_insert_default();
                *sum = (sum.0.saturating_add(before), sum.1.saturating_add(after));
            }
            name => {
                if let Some(change) = message.eat(b": ").and_then(|()| message.change()) {
                    let open = self.open(number, log);
                    log.area(name, &mut open.pause).map(|place| place.insert(change));
                } else if message.change().is_some() && !name.starts_with(b"Concurrent") {
                    // Sizes straight after a title: a collection of some kind that is not known here.
                    return (!whole.ends_with(b"ms")).then_some(());
                }
            }
        }
        Some(())
    }

    fn pause(
        &mut self,
        number: u64,
        decorators: &[u8],
        mut message: Cursor<'_>,
        line: &[u8],
        log: &mut Log,
    ) -> Option<()> {
        let title = message.take_while(|byte| byte.is_ascii_alphabetic() || byte == b' ').trim_ascii_end();
        let mut kind = match title {
            b"Young" => Kind::Young,
            b"Mixed" => Kind::Mixed,
            b"Full" => Kind::Full,
            b"Initial Mark" => Kind::InitialMark,
            b"Remark" => Kind::Remark,
            b"Cleanup" => Kind::Cleanup,
            _ => Kind::Other,
        };
        let (mut cause, mut promotion_failed, mut concurrent_mode_failure) = (None, false, false);
        while let Some(note) = message.parenthesised() {
            match note {
                b"Mixed" => kind = Kind::Mixed,
                b"Normal" | b"Concurrent Start" | b"Prepare Mixed" | b"Concurrent End" => {
                    log.name_collector("G1")
                }
                _ if note.starts_with(b"Evacuation Failure") => promotion_failed = true,
                _ => {
                    concurrent_mode_failure |= note.eq_ignore_ascii_case(b"Concurrent Mode Failure");
                    promotion_failed |= note.eq_ignore_ascii_case(b"Promotion Failed");
                    cause = cause.or_else(|| log.intern_cause(note));
                }
            }
            message.skip_spaces();
        }
        if message.0.is_empty() {
            let earlier = self.open(number, log).announced.replace((log.lines, line.to_vec()));
            // Two outputs may share a file, and then every line stands twice.
            if let Some((at, text)) = earlier.filter(|(at, _)| at + 1 < log.lines) {
                log.note_unread(at, &text);
            }
            return Some(());
        }
        let index = self.open.iter().position(|open| open.number == number);
        let Open { mut pause, young_regions, .. } =
            index.map(|index| self.open.remove(index)).unwrap_or_default();
        pause.heap = message.change();
        message.skip_spaces();
        pause.seconds = message.decimal()? / 1e3;
        message.eat(b"ms")?;

        // In JDK 9 and 10, G1's initial mark is a young collection.
        pause.kind = if kind == Kind::InitialMark && cause.is_some() && young_regions.is_some() {
            Kind::Young
        } else {
            kind
        };
        pause.cause = cause;
        pause.promotion_failed |= promotion_failed;
        pause.concurrent_mode_failure |= concurrent_mode_failure;
        if let (Some((before, after)), Some(size)) = (young_regions, self.region_size) {
            let heap = pause.heap.unwrap_or_default();
            // The last region of each is partly filled.
            let [before, after] = [(before, heap.before), (after, heap.after)]
                .map(|(count, most)| count.saturating_mul(size).min(most));
            pause.young = Some(Change { before, after, capacity: 0 });
        }
        let end = time(decorators);
        pause.start = Time {
            uptime: end.uptime.map(|end| (end - pause.seconds).max(0.0)),
            wall: end.wall.map(|end| end - pause.seconds),
        };
        self.record(number, pause, log);
        Some(())
    }

    /// Serial and CMS log a full collection inside the young one that turned into it. They are one pause.
    fn record(&mut self, number: u64, pause: Pause, log: &mut Log) {
        let surrounds_last = self
            .inner
            .take()
            .is_some_and(|(inner, seconds)| inner.checked_sub(1) == Some(number) && pause.seconds >= seconds);
        match log.pauses.last_mut() {
            Some(full) if surrounds_last && pause.kind == Kind::Young => {
                full.start = pause.start;
                full.seconds = pause.seconds;
                full.heap = pause.heap.or(full.heap);
                full.young = pause.young.or(full.young);
                full.old = pause.old.or(full.old);
                full.metadata = pause.metadata.or(full.metadata);
                full.promotion_failed |= pause.promotion_failed;
                full.concurrent_mode_failure |= pause.concurrent_mode_failure;
            }
            Some(last)
                if self.last_number == Some(number)
                    && (last.kind, last.heap, last.seconds) == (pause.kind, pause.heap, pause.seconds) => {}
            _ => {
                self.inner = (pause.kind == Kind::Full).then_some((number, pause.seconds));
                log.pauses.push(pause);
            }
        }
        self.last_number = Some(number);
    }
}

/// The clocks among a line's decorators. Program output may stand before them.
fn time(decorators: &[u8]) -> Time {
    let mut time = Time::default();
    for at in memchr::memchr_iter(b'[', decorators) {
        let mut cursor = Cursor(&decorators[at + 1..]);
        if !cursor.0.first().is_some_and(u8::is_ascii_digit) {
            continue;
        }
        if let Some(date) = cursor.date() {
            time.wall = Some(date);
        } else if let Some(value) = cursor.decimal() {
            match cursor.take_while(|byte| byte != b']').trim_ascii_end() {
                b"s" => time.uptime = Some(value),
                b"ms" if value > EPOCH_MILLIS => time.wall = Some(value / 1e3),
                b"ms" => time.uptime = Some(value / 1e3),
                // `timenanos` looks the same and has another origin, so any other clock wins.
                b"ns" => time.uptime = time.uptime.or(Some(value / 1e9)),
                _ => {}
            }
        }
    }
    time
}
