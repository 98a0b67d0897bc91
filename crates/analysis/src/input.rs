//! Opens files that may be gzipped.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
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

/// Whether the file begins like a heap dump, once unzipped.
pub fn is_heap_dump(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    Input::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start).map_err(in_file(path))?;
    Ok(start == MAGIC)
}
