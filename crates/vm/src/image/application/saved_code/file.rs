//! A file of checked pieces, one of which says where the others are.
//!
//! ```text
//! piece… | index | the index's length and CRC-32
//! ```

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use super::MOST_BYTES;
use crate::image::application::damaged;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Extent {
    offset: u32,
    length: u32,
    sum: [u8; 4],
}

impl Extent {
    pub fn read(self, read_at: impl FnOnce(&mut [u8], u64) -> io::Result<()>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.length.min(MOST_BYTES) as usize];
        read_at(&mut bytes, self.offset.into())?;
        (crc32fast::hash(&bytes).to_le_bytes() == self.sum).then_some(bytes).ok_or_else(damaged)
    }
}

/// Counts what it writes.
pub struct Appender<W> {
    pub output: W,
    pub length: u32,
}

impl<W: Write> Appender<W> {
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<Extent> {
        let (offset, sum) = (self.length, crc32fast::hash(bytes).to_le_bytes());
        self.length += bytes.len() as u32;
        self.output.write_all(bytes).map(|()| Extent { offset, length: bytes.len() as u32, sum })
    }

    pub fn finish(mut self, index: &[u8]) -> io::Result<W> {
        let Extent { length, sum, .. } = self.append(index)?;
        self.append([length.to_le_bytes(), sum].as_flattened()).map(|_| self.output)
    }
}

pub fn read_index(file: &File, size: u64) -> io::Result<Vec<u8>> {
    let mut trailer = [[0; 4]; 2];
    let end = size.checked_sub(8).and_then(|end| u32::try_from(end).ok()).ok_or_else(damaged)?;
    file.read_exact_at(trailer.as_flattened_mut(), end.into())?;
    let (length, sum) = (u32::from_le_bytes(trailer[0]), trailer[1]);
    let offset = end.checked_sub(length).ok_or_else(damaged)?;
    Extent { offset, length, sum }.read(|bytes, offset| file.read_exact_at(bytes, offset))
}
