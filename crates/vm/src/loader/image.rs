//! Reads classes from `lib/modules`, the JDK's image file.
//!
//! The file is a header, a perfect hash table, locations, strings and then the resources. Only the
//! index is mapped; a class is read straight into its arena, which keeps less resident than mapping it.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use flate2::read::ZlibDecoder;
use memmap2::{Mmap, MmapOptions};

const MAGIC: u32 = 0xCAFE_DADA;
const HEADER_SIZE: usize = 28;
const HASH_PRIME: u32 = 0x0100_0193;
/// Magic, two sizes, the names of a decompressor and its settings, and a flag.
const COMPRESSION_HEADER_SIZE: usize = 29;

pub struct Image {
    file: File,
    index: Mmap,
    table_len: usize,
    locations: usize,
    strings: usize,
}

/// Where a resource lies in the file.
#[derive(Clone, Copy)]
pub struct Resource {
    offset: u64,
    compressed_size: usize,
    pub size: usize,
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn hash(seed: u32, parts: &[&[u8]]) -> usize {
    let mix = |hash: u32, &byte: &u8| hash.wrapping_mul(HASH_PRIME) ^ u32::from(byte);
    (parts.iter().fold(seed, |hash, part| part.iter().fold(hash, mix)) & 0x7FFF_FFFF) as usize
}

fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, message.into())
}

impl Image {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let mut header = [0; HEADER_SIZE];
        file.read_exact_at(&mut header, 0)?;
        let field = |index: usize| word(&header, index * 4).unwrap_or(0) as usize;
        let (table_len, locations_size, strings_size) = (field(4), field(5), field(6));
        let locations = HEADER_SIZE + table_len * 8;
        let strings = locations + locations_size;
        let index_size = strings + strings_size;
        if field(0) != MAGIC as usize || table_len == 0 || file.metadata()?.len() < index_size as u64 {
            return Err(invalid("not a module image"));
        }
        // SAFETY: an installed JDK's files are replaced, never changed in place.
        let index = unsafe { MmapOptions::new().len(index_size).map(&file)? };
        Ok(Self { file, index, table_len, locations, strings })
    }

    pub fn find_class(&self, module: &[u8], class: &[u8]) -> Option<Resource> {
        let path: [&[u8]; 5] = [b"/", module, b"/", class, b".class"];
        let redirect = word(&self.index, HEADER_SIZE + hash(HASH_PRIME, &path) % self.table_len * 4)? as i32;
        let entry = match redirect {
            0 => return None,
            ..0 => !redirect as usize,
            seed => hash(seed as u32, &path) % self.table_len,
        };
        let location = word(&self.index, HEADER_SIZE + (self.table_len + entry) * 4)?;
        let [_, in_module, parent, base, extension, offset, compressed_size, size] =
            self.attributes(location)?;

        // A perfect hash also gives some entry for a name that is absent.
        let package = tenure_classfile::names::package_of(class);
        let simple_name = &class[package.len() + usize::from(!package.is_empty())..];
        let expected = [(in_module, module), (parent, package), (base, simple_name), (extension, b"class")];
        expected.iter().all(|&(string, text)| self.string(string) == Some(text)).then_some(Resource {
            offset: self.index.len() as u64 + offset as u64,
            compressed_size,
            size,
        })
    }

    /// Fills `target`, which has the resource's size.
    pub fn read(&self, resource: Resource, target: &mut [u8]) -> io::Result<()> {
        if resource.compressed_size == 0 {
            return self.file.read_exact_at(target, resource.offset);
        }
        let mut packed = vec![0; resource.compressed_size.max(COMPRESSION_HEADER_SIZE)];
        self.file.read_exact_at(&mut packed, resource.offset)?;
        match word(&packed, 20).and_then(|name| self.string(name as usize)) {
            Some(b"zip") => ZlibDecoder::new(&packed[COMPRESSION_HEADER_SIZE..]).read_exact(target),
            _ => Err(invalid("only zip compression is supported; run jlink with --compress=0 or 2")),
        }
    }

    /// Each attribute is a byte of kind and length, and then a big-endian value.
    fn attributes(&self, location: u32) -> Option<[usize; 8]> {
        let mut rest = self.index.get(self.locations + location as usize..)?;
        let mut values = [0; 8];
        while let [tag @ 8..=u8::MAX, tail @ ..] = rest {
            let (value, after) = tail.split_at_checked(usize::from(tag & 7) + 1)?;
            *values.get_mut(usize::from(tag >> 3))? =
                value.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
            rest = after;
        }
        Some(values)
    }

    fn string(&self, offset: usize) -> Option<&[u8]> {
        self.index.get(self.strings + offset..)?.split(|&byte| byte == 0).next()
    }
}
