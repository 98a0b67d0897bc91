//! Where a JVM's whole memory is.
//!
//! The JVM says which addresses it uses for what, and the kernel which pages are resident.
//! Each page is counted once, and no area is a remainder of the resident size.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use procfs::process::{MMPermissions, MMapPath, MemoryMap as Mapping};
use serde::Serialize;

use crate::{Descriptors, Error, Jvm, Result, Sample, Space};

const EDEN: &str = "Eden";
const SURVIVOR: &str = "Survivor";
const OLD: &str = "Old";
/// For a heap of regions, whose spaces have no addresses of their own.
const HEAP: &str = "Heap";
const METADATA: &str = "Metadata";
const CODE: &str = "Code";
const STACKS: &str = "Stacks";
const DIRECT: &str = "Direct buffers";
const FILES: &str = "Mapped files";
const OTHER: &str = "Other native";
const ORDER: [&str; 12] =
    [HEAP, EDEN, SURVIVOR, OLD, "Large arrays", METADATA, CODE, STACKS, DIRECT, "GC tables", FILES, OTHER];

/// Sizes in bytes. What is `None` the JVM does not tell.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Area {
    pub name: &'static str,
    pub resident: Option<u64>,
    pub used: Option<u64>,
    pub committed: Option<u64>,
    pub max: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct MemoryMap {
    pub areas: Vec<Area>,
    /// The sum over the areas.
    pub accounted: u64,
    /// As the kernel reports it.
    pub resident: u64,
    pub swapped: u64,
    pub threads: u64,
    pub descriptors: Descriptors,
}

/// What the JVM says of its own memory.
#[derive(Default)]
struct Claims {
    /// These do not overlap.
    ranges: Vec<(&'static str, Range<u64>)>,
    /// Bytes with no address of their own, which lie among the other native memory.
    allocated: Vec<(&'static str, u64)>,
}

impl Jvm {
    pub fn memory_map(&self) -> Result<MemoryMap> {
        let mut claims = if self.is_tenure() { self.claims_of_tenure()? } else { self.claims_of_hotspot()? };
        let sample = self.sample().ok();
        if let Some(sample) = sample.as_ref().filter(|_| !self.is_tenure()) {
            claims.allocated.push((METADATA, sample.metaspace.committed));
        }
        claims.ranges.sort_by_key(|(_, range)| range.start);
        let mut resident = self.resident_by_area(&claims.ranges)?;
        for (name, bytes) in &claims.allocated {
            let other = resident.entry(OTHER).or_default();
            let moved = (*bytes).min(*other);
            *other -= moved;
            *resident.entry(name).or_default() += moved;
        }
        let areas = ORDER.into_iter().filter_map(|name| {
            let space = sample.as_ref().and_then(|sample| space_of(name, sample));
            let resident = resident.get(name).copied();
            let (used, committed) = space.map(|space| (space.used, space.committed)).unzip();
            let is_known = resident.is_some() || (name != HEAP && space.is_some());
            is_known.then(|| Area { name, resident, used, committed, max: space.and_then(|space| space.max) })
        });
        let status = self.process.status().map_err(|error| self.explain(error))?;
        Ok(MemoryMap {
            areas: areas.collect(),
            accounted: resident.values().sum(),
            resident: status.vmrss.unwrap_or(0) * 1024,
            swapped: status.vmswap.unwrap_or(0) * 1024,
            threads: status.threads,
            descriptors: self.descriptors()?,
        })
    }

    /// Each line is `name: 0xstart 0xend` or `name: bytes`.
    fn claims_of_tenure(&self) -> Result<Claims> {
        let mut claims = Claims::default();
        for (name, rest) in self.command("VM.memory_areas")?.lines().filter_map(|line| line.split_once(": "))
        {
            let name = ORDER.into_iter().find(|known| *known == name).unwrap_or(OTHER);
            match (address_range(rest), rest.parse()) {
                (Some(range), _) => claims.ranges.push((name, range)),
                (None, Ok(bytes)) => claims.allocated.push((name, bytes)),
                (None, Err(_)) => {}
            }
        }
        Ok(claims)
    }

    fn claims_of_hotspot(&self) -> Result<Claims> {
        let heap = match self.command("GC.heap_info") {
            Err(Error::Refused { .. }) => String::new(),
            result => result?,
        };
        let ranges = heap.lines().filter_map(|line| {
            let name = match line.split_whitespace().next()? {
                "eden" => EDEN,
                "from" | "to" => SURVIVOR,
                "tenured" | "Tenured" | "ParOldGen" | "PSOldGen" | "concurrent" => OLD,
                "garbage-first" => HEAP,
                "-" if line.contains("[0x") => HEAP,
                _ => return None,
            };
            Some((name, address_range(line)?))
        });
        let mut claims = Claims { ranges: ranges.collect(), allocated: Vec::new() };
        // These two are known only under `-XX:NativeMemoryTracking`.
        let tracked = self.command("VM.native_memory summary scale=KB").unwrap_or_default();
        for (category, name) in [(" Other (", DIRECT), (" GC (", "GC tables")] {
            let line = tracked.lines().find(|line| line.contains(category));
            let kilobytes =
                line.and_then(|line| line.split_once("committed=")?.1.split_once("KB")?.0.parse().ok());
            claims.allocated.extend(kilobytes.map(|kilobytes: u64| (name, kilobytes.saturating_mul(1024))));
        }
        Ok(claims)
    }

    fn resident_by_area(&self, claims: &[(&'static str, Range<u64>)]) -> Result<HashMap<&'static str, u64>> {
        let mappings = self.process.smaps().map_err(|error| self.explain(error))?.0;
        let pages = File::open(self.proc_path("pagemap")).map_err(|error| Error::Io(self.pid(), error))?;
        let mut resident: HashMap<_, u64> = claims.iter().map(|(name, _)| (*name, 0)).collect();
        for (index, mapping) in mappings.iter().enumerate() {
            let (whole, mut left) = (
                mapping.address.0..mapping.address.1,
                mapping.extension.map.get("Rss").copied().unwrap_or(0),
            );
            let before = left;
            let first = claims.partition_point(|(_, range)| range.end <= whole.start);
            for (name, range) in claims[first..].iter().take_while(|(_, range)| range.start < whole.end) {
                // The kernel merges neighbouring mappings, so one may hold several areas.
                let part = range.start.max(whole.start)..range.end.min(whole.end);
                let bytes =
                    if part == whole || left == 0 { left } else { resident_bytes(&pages, part).min(left) };
                *resident.entry(name).or_default() += bytes;
                left -= bytes;
            }
            if left > 0 {
                let below = index.checked_sub(1).filter(|_| left == before).map(|index| &mappings[index]);
                *resident.entry(classify(mapping, below)).or_default() += left;
            }
        }
        Ok(resident)
    }
}

fn space_of(name: &str, sample: &Sample) -> Option<Space> {
    let exactly = |used| Space { used, committed: used, max: None };
    match name {
        HEAP => Some(sample.heap),
        EDEN => Some(sample.eden),
        SURVIVOR => Some(sample.survivor),
        OLD => Some(sample.old),
        METADATA => Some(sample.metaspace),
        CODE => sample.code_bytes.map(exactly),
        _ => None,
    }
}

/// What a mapping that the JVM does not claim looks like.
fn classify(mapping: &Mapping, below: Option<&Mapping>) -> &'static str {
    const LARGEST_GUARD: u64 = 64 << 10;
    let is_guard = |guard: &Mapping| {
        let (start, end) = guard.address;
        !guard.perms.contains(MMPermissions::READ) && end == mapping.address.0 && end - start <= LARGEST_GUARD
    };
    match &mapping.pathname {
        MMapPath::Stack => STACKS,
        MMapPath::Path(path) => match path.to_string_lossy() {
            path if path.ends_with(".jsa") => METADATA,
            path if path.starts_with("/memfd:java_heap") => HEAP,
            _ => FILES,
        },
        MMapPath::Anonymous if mapping.perms.contains(MMPermissions::EXECUTE) => CODE,
        MMapPath::Anonymous if below.is_some_and(is_guard) => STACKS,
        _ => OTHER,
    }
}

/// From the first to the last address in a text.
fn address_range(text: &str) -> Option<Range<u64>> {
    let words = text.split(|char: char| !char.is_ascii_alphanumeric());
    let mut addresses = words.filter_map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    Some(addresses.next()?..addresses.next_back()?).filter(|range| !range.is_empty())
}

fn resident_bytes(pagemap: &File, range: Range<u64>) -> u64 {
    const PRESENT: u64 = 1 << 63;
    /// Tells a page of the process's own from the shared page of zeros, which is not resident.
    const FILE_OR_EXCLUSIVE: u64 = 1 << 61 | 1 << 56;
    const BATCH: u64 = 1 << 14;
    let page = procfs::page_size();
    let (first, end) = (range.start / page, range.end / page);
    let mut buffer = Vec::new();
    let counts = (first..end).step_by(BATCH as usize).map(|start| {
        buffer.resize((end - start).min(BATCH) as usize * 8, 0);
        pagemap.read_exact_at(&mut buffer, start * 8).map_or(0, |()| {
            let entries = buffer.as_chunks().0.iter().map(|entry| u64::from_ne_bytes(*entry));
            entries.filter(|entry| entry & PRESENT != 0 && entry & FILE_OR_EXCLUSIVE != 0).count() as u64
        })
    });
    counts.sum::<u64>() * page
}
