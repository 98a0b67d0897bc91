//! The numbers, sizes and times that every log format is made of. A failed read consumes nothing.

use super::Change;

/// No heap is this large; the bound keeps sums of sizes from overflowing.
const MAX_BYTES: f64 = (1u64 << 46) as f64;

/// The unread rest of a line.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    /// Runs `read`, and goes back if it fails.
    #[inline]
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    #[inline]
    pub fn eat(&mut self, text: &[u8]) -> Option<()> {
        self.0.strip_prefix(text).map(|rest| self.0 = rest)
    }

    #[inline]
    pub fn advance(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(count);
        self.0 = rest;
        taken
    }

    #[inline]
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        self.advance(self.0.iter().position(|byte| !wanted(*byte)).unwrap_or(self.0.len()))
    }

    #[inline]
    pub fn skip_spaces(&mut self) {
        self.0 = self.0.trim_ascii_start();
    }

    pub fn skip_past(&mut self, text: &[u8]) -> Option<()> {
        let start = memchr::memchr_iter(text[0], self.0).find(|at| self.0[*at..].starts_with(text))?;
        self.advance(start + text.len());
        Some(())
    }

    #[inline]
    pub fn integer(&mut self) -> Option<u64> {
        let (mut value, mut digits) = (0u64, 0);
        while let Some(digit @ b'0'..=b'9') = self.0.get(digits) {
            value = value.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
            digits += 1;
        }
        self.advance(digits);
        (digits > 0).then_some(value)
    }

    /// The point may be a comma: the JVM prints in the user's locale, and never groups thousands.
    #[inline]
    pub fn decimal(&mut self) -> Option<f64> {
        let mut value = self.integer()? as f64;
        if let [b'.' | b',', b'0'..=b'9', ..] = self.0 {
            self.advance(1);
            let digits = self.take_while(|byte| byte.is_ascii_digit());
            let (fraction, scale) =
                digits.iter().take(12).fold((0, 1), |(fraction, scale): (u64, u64), digit| {
                    (fraction * 10 + u64::from(digit - b'0'), scale * 10)
                });
            value += fraction as f64 / scale as f64;
        }
        Some(value)
    }

    /// `12K`, `17.2M`, `0.0B`.
    #[inline]
    pub fn size(&mut self) -> Option<u64> {
        self.attempt(|cursor| {
            let amount = cursor.decimal()?;
            let power = b"BKMGT".iter().position(|unit| cursor.0.first() == Some(unit))?;
            cursor.advance(1);
            Some(amount * (1u64 << (10 * power)) as f64)
                .filter(|bytes| *bytes < MAX_BYTES)
                .map(|bytes| bytes as u64)
        })
    }

    #[inline]
    fn capacity(&mut self) -> Option<u64> {
        self.attempt(|cursor| {
            cursor.eat(b"(")?;
            // ZGC gives a percentage.
            let size = cursor.size().or_else(|| cursor.integer().and(cursor.eat(b"%")).map(|()| 0))?;
            cursor.eat(b")").map(|()| size)
        })
    }

    /// `1K->2K(3K)`, `1K(3K)->2K(3K)`, `1K->2K`, or `1K(3K)` for an area that did not change.
    #[inline]
    pub fn change(&mut self) -> Option<Change> {
        self.attempt(|cursor| {
            let (before, capacity) = (cursor.size()?, cursor.capacity());
            match cursor.eat(b"->") {
                Some(()) => {
                    Some(Change { before, after: cursor.size()?, capacity: cursor.capacity().unwrap_or(0) })
                }
                None => Some(Change { before, after: before, capacity: capacity? }),
            }
        })
    }

    /// The text inside parentheses, which may nest: `(System.gc())`.
    pub fn parenthesised(&mut self) -> Option<&'a [u8]> {
        let mut depth = 0;
        let inside = self.0.strip_prefix(b"(")?;
        let length = inside.iter().take(200).position(|byte| {
            depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
            depth < 0
        })?;
        self.advance(length + 2);
        Some(&inside[..length])
    }

    /// `2014-11-29T06:23:55.892+0000`, as seconds since 1970.
    pub fn date(&mut self) -> Option<f64> {
        self.attempt(|cursor| {
            let mut field = |end: &[u8]| {
                let value = cursor.integer().filter(|value| *value < 10_000)?;
                cursor.eat(end).map(|()| value as i64)
            };
            let (year, month, day) = (field(b"-")?, field(b"-")?, field(b"T")?);
            let minutes = (days_since_1970(year, month, day) * 24 + field(b":")?) * 60 + field(b":")?;
            let seconds = cursor.decimal()?;
            let sign = cursor.eat(b"+").map(|()| 1).or_else(|| cursor.eat(b"-").map(|()| -1));
            let zone = sign.map_or(Some(0), |sign| Some(sign * (cursor.integer()? % 10_000) as i64))?;
            Some(((minutes - zone / 100 * 60 - zone % 100) * 60) as f64 + seconds)
        })
    }
}

/// Counts years from March, so that a leap day is the last of its year.
fn days_since_1970(year: i64, month: i64, day: i64) -> i64 {
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719_469
}
