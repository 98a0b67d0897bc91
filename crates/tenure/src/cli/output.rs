//! Tables, sizes and JSON. Colour is for terminals, and a JVM's text never controls one.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

use clap::builder::styling::{AnsiColor, Style};
use tenure_formats::text::printable;

pub const HEADING: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const ALARM: Style = AnsiColor::Red.on_default().bold();

static COLOUR: LazyLock<bool> = LazyLock::new(|| {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    io::stdout().is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
});

/// Prints the lines of a text.
pub fn print(style: Style, text: &str) -> io::Result<()> {
    let style = if *COLOUR { style } else { Style::new() };
    let lines = text.lines().map(|line| format!("{style}{}{style:#}\n", one_line(line)));
    io::stdout().write_all(lines.collect::<String>().as_bytes())
}

pub fn plain(text: &str) -> io::Result<()> {
    print(Style::new(), text)
}

/// Prints one line.
pub fn json(value: &impl serde::Serialize) -> io::Result<()> {
    io::stdout().write_all((serde_json::to_string(value)? + "\n").as_bytes())
}

/// Makes a text [`printable`], but for its tabs.
pub fn one_line(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b'\t' | b' '..=b'~')) {
        return text.into();
    }
    text.split('\t').map(|part| printable(part).to_string()).collect::<Vec<_>>().join("\t").into()
}

/// Prints a table. A heading that starts with `>` is that of a column aligned to the right.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let mut lines = vec![headings.map(|heading| heading.trim_start_matches('>').to_owned())];
    lines.extend(rows.into_iter().map(|row| row.map(|cell| one_line(&cell).into_owned())));
    let width = |column: usize| lines.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let mut lines = lines.iter().map(|row| {
        let cells = row.iter().zip(widths).zip(headings).map(|((cell, width), heading)| {
            let padding = " ".repeat(width - cell.chars().count());
            if heading.starts_with('>') { padding + cell } else { format!("{cell}{padding}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    });
    print(HEADING, &lines.next().unwrap_or_default())?;
    plain(&lines.collect::<String>())
}

/// In binary units, as `-Xmx` takes them.
pub fn size(bytes: impl Into<Option<u64>>) -> String {
    let Some(bytes) = bytes.into() else { return "-".to_owned() };
    match bytes.checked_ilog(1024).unwrap_or(0).min(4) {
        0 => format!("{bytes}B"),
        power => format!(
            "{:.1}{}",
            bytes as f64 / 1024f64.powi(power as i32),
            ["K", "M", "G", "T"][power as usize - 1]
        ),
    }
}

pub fn percent(share: impl Into<Option<f64>>) -> String {
    share.into().map_or("-".to_owned(), |share| format!("{:.1}%", share * 100.0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_thread_s_name_can_neither_control_a_terminal_nor_reorder_its_line() {
        assert_eq!(super::one_line("\té\x1b\u{202e}"), "\té\\u{1b}\\u{202e}");
    }
}
