//! What `hat`, `log` and `console` share: progress, output, and the status of a partial answer.

use std::cell::Cell;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use tenure_analysis::Progress;

use super::{Outcome, output};

/// Where standard error is no terminal, progress is a line this often.
const LINE_INTERVAL: Duration = Duration::from_secs(5);
const ERASE_LINE: &str = "\r\x1b[K";

/// The answer has been printed, and has said that it is partial.
#[derive(Debug)]
pub struct Incomplete;

impl Incomplete {
    pub const STATUS: u8 = 3;
}

impl Display for Incomplete {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the input is incomplete")
    }
}

impl std::error::Error for Incomplete {}

pub fn status(is_whole: bool) -> Outcome {
    if is_whole { Ok(()) } else { Err(Incomplete.into()) }
}

pub fn print(answer: &(impl Display + serde::Serialize), json: bool) -> io::Result<()> {
    if json { output::json(answer) } else { output::plain(&answer.to_string()) }
}

/// Replaces only another page: `tenure log --html gc.log*` must not cost a log.
pub fn save(path: &Path, page: &str) -> Outcome {
    const DOCTYPE: &[u8] = b"<!doctype html";
    let mut start = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(DOCTYPE.len() as u64).read_to_end(&mut start));
        read.map_err(|error| format!("cannot replace {}: {error}", path.display()))?;
    }
    if !start.is_empty() && !start.eq_ignore_ascii_case(DOCTYPE) {
        return Err(format!("{} is not a web page, so --html will not replace it", path.display()).into());
    }
    let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
    let written = file.and_then(|mut file| file.write_all(page.as_bytes()));
    Ok(written.map_err(|error| format!("cannot write {}: {error}", path.display()))?)
}

pub fn with_progress<T>(work: impl FnOnce(Progress<'_>) -> T) -> T {
    let (is_terminal, last_line) = (io::stderr().is_terminal(), Cell::new(Instant::now()));
    let show = |text: &str| drop(io::stderr().write_all(text.as_bytes()));
    let result = work(&|stage, done| {
        let line = format!("{stage}… {:.0}%", 100.0 * done);
        if is_terminal {
            show(&format!("{ERASE_LINE}{line}"));
        } else if last_line.get().elapsed() > LINE_INTERVAL {
            last_line.set(Instant::now());
            show(&format!("{line}\n"));
        }
    });
    if is_terminal {
        show(ERASE_LINE);
    }
    result
}
