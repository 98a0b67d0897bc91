//! Splits argument files and environment variables into words.

use std::fs::File;
use std::io::Read;
use std::iter::Peekable;
use std::str::Chars;

use crate::Error;

const LARGEST_FILE: u64 = 64 << 20;

/// The words of an argument file.
pub(super) fn of_file(path: &str) -> Result<Vec<String>, Error> {
    let refuse =
        |why: &dyn std::fmt::Display| Error::new(format!("cannot read the argument file {path}: {why}"));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|error| refuse(&error))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(refuse(&"it is larger than 64 MiB"));
    }
    let words = split_file(&encoding_rs::UTF_8.decode(&bytes).0);
    match words.iter().find(|word| word.contains(['\0', char::REPLACEMENT_CHARACTER])) {
        Some(word) => Err(refuse(&format!("{word:.40?} is not UTF-8 text"))),
        None => Ok(words),
    }
}

fn split_file(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '#' => while chars.next_if(|&c| !is_line_end(c)).is_some() {},
            '"' | '\'' => read_quoted(c, &mut chars, word.get_or_insert_default()),
            c if c.is_ascii_whitespace() => words.extend(word.take()),
            c => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}

fn is_line_end(c: char) -> bool {
    matches!(c, '\n' | '\r')
}

/// Reads up to the closing quote or the line's end. A backslash escapes, or joins the next line.
fn read_quoted(quote: char, chars: &mut Peekable<Chars<'_>>, word: &mut String) {
    while let Some(c) = chars.next_if(|&c| !is_line_end(c)) {
        match c {
            c if c == quote => return,
            '\\' => match chars.next() {
                Some('\n' | '\r') => while chars.next_if(char::is_ascii_whitespace).is_some() {},
                Some('n') => word.push('\n'),
                Some('r') => word.push('\r'),
                Some('t') => word.push('\t'),
                Some('f') => word.push('\x0c'),
                other => word.extend(other),
            },
            c => word.push(c),
        }
    }
}

/// The words of an environment variable.
pub(super) fn of_variable(name: &str, text: &str) -> Result<Vec<String>, Error> {
    split_words(text)
        .ok_or_else(|| Error::new(format!("a quote in the environment variable {name} is not closed.")))
}

/// Splits at white space. Quotes group, and nothing escapes. `None` if a quote is not closed.
pub fn split_words(text: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    for c in text.chars() {
        match (quote, c) {
            (Some(open), c) if c == open => quote = None,
            (None, '"' | '\'') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (None, c) if c.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}
