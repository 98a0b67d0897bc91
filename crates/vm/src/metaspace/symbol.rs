//! Names in modified UTF-8.
//!
//! A symbol points at a length-prefixed string, usually the very constant in its class file. Nothing
//! is interned, so loading takes no global lock and names die with their class.

use std::borrow::Cow;
use std::fmt;
use std::hash::Hasher;
use std::ops::Deref;

use rustc_hash::FxHasher;

use super::{Arena, Meta};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Symbol(Meta<[u8; 2]>);

impl Symbol {
    /// Copies `text`, which must fit in 65,535 bytes.
    pub fn new(arena: &Arena, text: &[u8]) -> Self {
        let len = u16::try_from(text.len()).expect("names are at most 65,535 bytes");
        let stored = arena.alloc_bytes(text.len() + 2, |bytes| {
            bytes[..2].copy_from_slice(&len.to_be_bytes());
            bytes[2..].copy_from_slice(text);
        });
        Self(Meta::of(stored.get().first_chunk().expect("the length was just stored")))
    }

    /// The symbol for a `CONSTANT_Utf8` of a class file that lies in an arena.
    ///
    /// # Safety
    /// `text` is that constant's whole text, so its length stands in the two bytes before it.
    pub unsafe fn in_class_file(text: &[u8]) -> Self {
        let offset = text.as_ptr() as usize - 2 - super::base();
        // SAFETY: the caller vouches for the two bytes.
        Self(unsafe { Meta::from_bits_unchecked(offset as u32) })
    }

    #[inline]
    pub fn bytes(self) -> &'static [u8] {
        let len = u16::from_be_bytes(*self.0);
        // SAFETY: both constructors point at a length that is followed by as many bytes.
        unsafe { std::slice::from_raw_parts((self.0.address() + 2) as *const u8, len.into()) }
    }

    pub fn text(self) -> Cow<'static, str> {
        tenure_classfile::names::display(self.bytes())
    }
}

#[inline]
pub fn hash_name(bytes: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(bytes);
    hasher.finish()
}

impl Deref for Symbol {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

impl Eq for Symbol {}

impl PartialEq<&str> for Symbol {
    fn eq(&self, other: &&str) -> bool {
        self.bytes() == other.as_bytes()
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(f)
    }
}
