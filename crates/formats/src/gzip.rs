//! Compresses a finished dump.

use std::fs::File;
use std::io::{self, BufReader, Seek};

use flate2::Compression;
use flate2::write::GzEncoder;

const BUFFER_SIZE: usize = 256 << 10;

/// Compresses all of `source`, from its start. `level` is from 1 to 9.
pub fn compress(mut source: &File, target: &File, level: u32) -> io::Result<()> {
    source.rewind()?;
    let mut encoder = GzEncoder::new(target, Compression::new(level));
    io::copy(&mut BufReader::with_capacity(BUFFER_SIZE, source), &mut encoder)?;
    encoder.finish().map(drop)
}
