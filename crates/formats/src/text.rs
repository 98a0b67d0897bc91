//! Text for terminals: sizes, counts, tables, and names that came from another program.

use std::fmt::{self, Display, Write};

/// Escapes whatever a terminal would act on, and whatever would reorder or break the line.
pub fn printable(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|letter| match letter {
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                write!(f, "{}", letter.escape_unicode())
            }
            _ if letter.is_control() => write!(f, "{}", letter.escape_default()),
            _ => f.write_char(letter),
        })
    })
}

/// `512 B`, `1.5 KiB`, `20.0 MiB`.
pub fn size(bytes: u64) -> String {
    let units = ["KiB", "MiB", "GiB", "TiB"];
    match (bytes.max(1).ilog2() as usize / 10).min(units.len()) {
        0 => format!("{bytes} B"),
        power => format!("{:.1} {}", bytes as f64 / (1u64 << (10 * power)) as f64, units[power - 1]),
    }
}

/// `1,234,567`.
pub fn count(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// Columns of numbers aligned right, then one of names. Every cell is made [`printable`].
pub struct Table<const N: usize> {
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Self {
        let rows = std::iter::once(headings.map(str::to_owned)).chain(rows);
        Table { rows: rows.map(|row| row.map(|cell| printable(&cell).to_string())).collect() }
    }
}

impl<const N: usize> Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: [usize; N] = std::array::from_fn(|column| {
            self.rows.iter().map(|row| row[column].chars().count()).fold(0, usize::max)
        });
        for row in &self.rows {
            for (cell, width) in row[..N - 1].iter().zip(widths) {
                write!(f, "{cell:>width$}  ")?;
            }
            writeln!(f, "{}", row[N - 1])?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_direction_marks_are_spelled_out() {
        let shown = printable("a\x1b[2J\n\u{9b}\u{202e}é").to_string();
        assert_eq!(shown, r"a\u{1b}[2J\n\u{9b}\u{202e}é");
    }

    #[test]
    fn numbers_are_easy_to_read() {
        assert_eq!([0, 1023, 1536, 20 << 20].map(size), ["0 B", "1023 B", "1.5 KiB", "20.0 MiB"]);
        assert_eq!([999, 1_002_003].map(count), ["999", "1,002,003"]);
    }
}
