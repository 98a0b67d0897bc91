//! A small moving view of a file, so that resident memory does not grow with the dump.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

pub struct Window<'a> {
    file: &'a File,
    /// How much is read at a time.
    stride: usize,
    buffer: Vec<u8>,
    /// Where `buffer` begins in the file.
    start: u64,
}

impl<'a> Window<'a> {
    pub fn new(file: &'a File, stride: usize) -> Self {
        Window { file, stride, buffer: Vec::new(), start: 0 }
    }

    /// The `length` bytes at `offset`. The caller has checked that they end before `file_length`.
    #[inline(always)]
    pub fn get(&mut self, offset: u64, length: usize, file_length: u64) -> io::Result<&[u8]> {
        if offset < self.start || offset + length as u64 > self.start + self.buffer.len() as u64 {
            self.move_to(offset, length, file_length)?;
        }
        Ok(&self.buffer[(offset - self.start) as usize..][..length])
    }

    #[cold]
    fn move_to(&mut self, offset: u64, length: usize, file_length: u64) -> io::Result<()> {
        self.buffer.resize(length.max(self.stride).min((file_length - offset) as usize), 0);
        self.start = offset;
        self.file.read_exact_at(&mut self.buffer, offset).inspect_err(|_| self.buffer.clear())
    }
}
