//! How an image is written and mapped.
//!
//! A file is a page of header, and then the used part of each of the metaspace's two image segments.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use tenure_options::Launch;

use super::{Contents, cache};
use crate::metaspace::{self, IMAGE_SEGMENTS, Meta, hash_name};

const PAGE: usize = 4096;
const EXTENSION: &str = "image";
/// Images in the cache, one for each pair of a Tenure build and a JDK.
const MOST_IMAGES: usize = 4;

static IS_MISSING: AtomicBool = AtomicBool::new(false);

fn path_for(launch: &Launch, key: &str) -> io::Result<PathBuf> {
    match launch.flags.shared_archive_file.as_str() {
        "" => Ok(cache::folder()?.join(format!("{:016x}.{EXTENSION}", hash_name(key.as_bytes())))),
        chosen => Ok(chosen.into()),
    }
}

/// The root's offset and the two segments' sizes follow the key.
fn header(key: &str, numbers: [u32; 3]) -> Vec<u8> {
    key.bytes().chain(numbers.into_iter().flat_map(u32::to_le_bytes)).collect()
}

pub(super) fn map(launch: &Launch) -> io::Result<Meta<Contents>> {
    let key = cache::key(launch)?;
    let path = path_for(launch, &key)?;
    IS_MISSING.store(launch.flags.shared_archive_file.is_empty(), Ordering::Relaxed);
    let root = map_file(&path, &key)
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))?;
    IS_MISSING.store(false, Ordering::Relaxed);
    // SAFETY: this very build wrote the file, whole, with its root at this offset.
    Ok(unsafe { Meta::from_bits_unchecked(root) })
}

fn map_file(path: &Path, key: &str) -> io::Result<u32> {
    let invalid = |reason| io::Error::new(ErrorKind::InvalidData, reason);
    let (file, length) = cache::open(path)?;
    let mut found = header(key, [0; 3]);
    file.read_exact_at(&mut found, 0)?;
    let numbers = found
        .strip_prefix(key.as_bytes())
        .ok_or_else(|| invalid("it is for another build or another JDK"))?;
    let [root, sizes @ ..] = [0, 1, 2].map(|index| u32::from_le_bytes(numbers.as_chunks().0[index]));
    let fits = sizes.iter().zip(IMAGE_SEGMENTS).all(|(&size, segment)| size as usize <= segment.len());
    if !fits
        || length != PAGE as u64 + u64::from(sizes[0]) + u64::from(sizes[1])
        || !IMAGE_SEGMENTS[0].contains(&root)
    {
        return Err(invalid("it is cut short or damaged"));
    }
    let mut offset = PAGE as u64;
    for (size, segment) in sizes.into_iter().zip(IMAGE_SEGMENTS) {
        metaspace::map_image_segment(segment.start..segment.start + size, &file, offset)?;
        offset += u64::from(size);
    }
    Ok(root)
}

/// The file appears whole or not at all.
pub(super) fn write(launch: &Launch, root: Meta<Contents>, extents: [Range<u32>; 2]) -> io::Result<()> {
    let key = cache::key(launch)?;
    let path = path_for(launch, &key)?;
    let is_cached = launch.flags.shared_archive_file.is_empty();
    let folder =
        if is_cached { cache::prepare_folder()? } else { std::path::absolute(&path)?.with_file_name("") };
    let segments =
        extents.map(|extent| metaspace::image_bytes(extent.start..extent.end.next_multiple_of(PAGE as u32)));
    let mut first_page = header(&key, [root.bits(), segments[0].len() as u32, segments[1].len() as u32]);
    first_page.resize(PAGE, 0);
    let draft = cache::draft(&folder, EXTENSION, &[&first_page, segments[0], segments[1]])?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    crate::logging::info(&["cds"], format_args!("Wrote {}", path.display()));
    if is_cached { cache::evict(&folder, EXTENSION, MOST_IMAGES) } else { Ok(()) }
}

/// As the VM exits, starts a process that makes the image that this run lacked. Failing to is harmless.
pub(crate) fn build_in_background(launch: &Launch) {
    // The first process of a container takes every other with it when it ends.
    if IS_MISSING.swap(false, Ordering::Relaxed) && std::process::id() != 1 {
        let _ = spawn_builder(launch);
    }
}

fn spawn_builder(launch: &Launch) -> io::Result<()> {
    let folder = cache::prepare_folder()?;
    // Held by the builder until it ends, so that many runs at once start only one.
    let lock = File::create(folder.join("lock"))?;
    lock.try_lock()?;
    // SAFETY: only marks descriptors, so that the builder keeps no socket or pipe of the program open.
    if unsafe { libc::close_range(3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC as i32) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Command::new("/proc/self/exe")
        .arg0("tenure")
        .args(["java", "-Xshare:dump", "-Xint", "-Xmx32m", "-XX:+UseSerialGC", "-XX:-UsePerfData"])
        .env_clear()
        .env("JAVA_HOME", &launch.jdk.home)
        .env("XDG_CACHE_HOME", folder.with_file_name(""))
        .current_dir("/")
        .process_group(0)
        .stdin(lock)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map(drop)
}
