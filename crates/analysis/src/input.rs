//! Opens files that may be gzipped.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use tenure_formats::hprof::reader::MAGIC;

use crate::{Error, Result};

pub enum Input {
    Plain(BufReader<File>),
    Gzip(Box<MultiGzDecoder<BufReader<File>>>),
}

impl Input {
    pub fn open(path: &Path) -> Result<Input> {
        let open = || {
            let mut file = BufReader::with_capacity(64 << 10, File::open(path)?);
            let is_gzip = file.fill_buf()?.starts_with(&[0x1f, 0x8b]);
            Ok(if is_gzip { Input::Gzip(Box::new(MultiGzDecoder::new(file))) } else { Input::Plain(file) })
        };
        open().map_err(in_file(path))
    }

    /// Tells `progress`, after each mebibyte, what part of the file has been read. A pipe stays at 0.
    pub fn reporting(self, progress: impl Fn(f64)) -> impl Read {
        Reporting { input: self, progress, unreported: 0 }
    }

    fn part_read(&self) -> io::Result<f64> {
        let mut file = match self {
            Input::Plain(file) => file.get_ref(),
            Input::Gzip(decoder) => decoder.get_ref().get_ref(),
        };
        Ok(file.stream_position()? as f64 / file.metadata()?.len().max(1) as f64)
    }
}

struct Reporting<F> {
    input: Input,
    progress: F,
    unreported: usize,
}

impl<F: Fn(f64)> Read for Reporting<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.unreported += count;
        if self.unreported >= 1 << 20 {
            self.unreported = 0;
            (self.progress)(self.input.part_read().unwrap_or(0.0));
        }
        Ok(count)
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Input::Plain(file) => file.read(buffer),
            Input::Gzip(file) => file.read(buffer),
        }
    }
}

pub fn in_file(path: &Path) -> impl Fn(io::Error) -> Error {
    move |source| Error::File { path: path.to_owned(), source }
}

/// Whether the file begins like a heap dump, once unzipped. A pipe is not read, as that would lose its start.
pub fn is_heap_dump(path: &Path) -> Result<bool> {
    if !path.is_file() {
        return Ok(false);
    }
    let mut start = Vec::new();
    Input::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start).map_err(in_file(path))?;
    Ok(start == MAGIC)
}
