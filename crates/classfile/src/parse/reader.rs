//! A cursor over bytes that have not been checked yet.

use super::{Result, ensure};

pub struct Reader<'a> {
    /// The file, up to the end of the part being read.
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], position: u32) -> Self {
        Self { bytes, position: position as usize }
    }

    #[inline]
    pub fn position(&self) -> u32 {
        self.position as u32
    }

    pub fn is_at_end(&self) -> bool {
        self.position == self.bytes.len()
    }

    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let (start, end) = (self.position, self.position + len);
        ensure!(end <= self.bytes.len(), start, "Truncated class file");
        self.position = end;
        Ok(&self.bytes[start..end])
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8> {
        self.take(1).map(|bytes| bytes[0])
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16> {
        self.take(2).map(|bytes| u16::from_be_bytes([bytes[0], bytes[1]]))
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        self.take(4).map(|bytes| u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
    }

    /// Reads one attribute: the index of its name, and a reader confined to its data.
    #[inline]
    pub fn attribute(&mut self) -> Result<(u16, Self)> {
        let (name, len) = (self.u16()?, self.u32()?);
        let position = self.position;
        self.take(len as usize)?;
        Ok((name, Self { bytes: &self.bytes[..self.position], position }))
    }

    /// Skips an attribute table and returns its offset.
    #[inline]
    pub fn skip_attributes(&mut self) -> Result<u32> {
        let offset = self.position();
        for _ in 0..self.u16()? {
            self.attribute()?;
        }
        Ok(offset)
    }
}
