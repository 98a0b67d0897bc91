//! Tables, sizes and JSON. Colour is for terminals, and a JVM's text never controls one.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

use clap::builder::styling::{AnsiColor, Style};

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

/// Spells out control characters, but for tabs.
pub fn one_line(text: &str) -> Cow<'_, str> {
    let is_control = |char: char| char.is_control() && char != '\t';
    if !text.contains(is_control) {
        return text.into();
    }
    text.chars()
        .map(|char| if is_control(char) { char.escape_debug().to_string() } else { char.into() })
        .collect()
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
