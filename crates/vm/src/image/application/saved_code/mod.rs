//! The compiled code of earlier runs, and this run's for the next. What a *version* holds is the compiler's business.
//!
//! Only the index is read at the start, and new versions wait in a temporary file, so code takes no memory twice.

mod file;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;
use tenure_classfile::register_code::Pc;

use self::file::{Appender, Extent};
use super::{APPLICATION, Hash, MOST_APPLICATIONS, Needs, PATIENCE, needs, path_for};
use crate::class::{Class, Method};
use crate::image::cache;
use crate::metaspace::Meta;
use crate::{JResult, JavaThread, jdk, logging};

const EXTENSION: &str = "code";
const MOST_BYTES: u32 = 16 << 20;
/// A method's early code needs less than its best, and so can be used sooner.
const MOST_VERSIONS: usize = 4;
/// A version goes once the file has been saved this many times without its being used.
const MOST_IDLE: u8 = 4;
/// In place of that count.
const DISCARDED: u8 = u8::MAX;
/// A run that has compiled less than this leaves the file as it is.
const LEAST_NEWS: usize = 24;
/// More new code than this moves from memory to the temporary file.
const SPOOLED_BYTES: usize = 64 << 10;

/// One compilation of a method or a loop, by an earlier run.
#[derive(Serialize, Deserialize)]
pub struct Version<'a> {
    task: [u8; 8],
    idle: AtomicU8,
    extent: Extent,
    #[serde(borrow)]
    needs: Cow<'a, [u8]>,
}

impl Version<'_> {
    /// Whether this run has got as far as the one that compiled it for a method of `user`.
    pub fn is_due(&self, thread: &mut JavaThread, user: Meta<Class>) -> JResult<bool> {
        if self.idle.load(Relaxed) == DISCARDED {
            return Ok(false);
        }
        needs::meet(thread, user, &self.needs).or_else(|thrown| {
            // The program has asked for none of this, so it must not hear that it failed.
            let is_ours =
                thread.pending_is(&jdk::LINKAGE_ERROR) || thread.pending_is(&jdk::VIRTUAL_MACHINE_ERROR);
            is_ours.then(|| thread.exception.set(0)).map(|()| false).ok_or(thrown)
        })
    }

    /// Keeps it for later runs.
    pub fn note_use(&self) {
        let _ = self.idle.fetch_update(Relaxed, Relaxed, |idle| (idle != DISCARDED).then_some(0));
    }

    pub fn discard(&self) {
        self.idle.store(DISCARDED, Relaxed);
    }
}

/// A compilation by this run.
struct Fresh {
    /// How many of the earlier versions it is better than.
    rank: usize,
    needs_length: u32,
    /// Of its needs and then its contents.
    extent: Extent,
}

struct News {
    spool: Appender<SpooledTempFile>,
    versions: FxHashMap<u64, Vec<Fresh>>,
}

pub struct SavedCode {
    key: Hash,
    file: Option<File>,
    /// Those of a task lie together, from worst to best.
    versions: Vec<Version<'static>>,
    /// Where each task's versions start and end.
    tasks: FxHashMap<u64, (u32, u32)>,
    news: Mutex<Option<News>>,
}

fn task_key(method: &Method, osr_pc: Option<Pc>) -> Option<u64> {
    Some(method.state.code()?.key.wrapping_add(osr_pc.map_or(0, |pc| u64::from(pc) + 1)))
}

fn read_index(key: &Hash) -> io::Result<(File, Vec<Version<'static>>)> {
    let (file, size) = cache::open(&path_for(key, EXTENSION)?)?;
    match postcard::from_bytes::<(Hash, _)>(file::read_index(&file, size)?.leak()) {
        Ok((found, versions)) if found == *key => Ok((file, versions)),
        _ => Err(super::damaged()),
    }
}

impl SavedCode {
    pub(super) fn open(key: Hash) -> Self {
        let found = read_index(&key);
        match &found {
            Ok((_, versions)) => {
                logging::info(&["cds"], format_args!("Found {} saved compilations", versions.len()))
            }
            Err(error) => logging::info(&["cds"], format_args!("No saved code: {error}")),
        }
        let (file, versions) = found.map_or((None, Vec::new()), |(file, versions)| (Some(file), versions));
        let mut tasks = FxHashMap::with_capacity_and_hasher(versions.len(), Default::default());
        for (place, version) in (0..).zip(&versions) {
            version.idle.fetch_add(1, Relaxed);
            tasks.entry(u64::from_le_bytes(version.task)).or_insert((place, place)).1 += 1;
        }
        Self { key, file, versions, tasks, news: Mutex::default() }
    }

    /// `None` if code is neither reused nor saved.
    pub fn get() -> Option<&'static Self> {
        APPLICATION.get()?.code.as_ref()
    }

    pub(crate) fn by_key(&self, task: u64) -> &[Version<'static>] {
        self.tasks.get(&task).map_or(&[], |&(start, end)| &self.versions[start as usize..end as usize])
    }

    /// From worst to best.
    pub fn versions(&self, method: &Method, osr_pc: Option<Pc>) -> &[Version<'static>] {
        task_key(method, osr_pc).map_or(&[], |key| self.by_key(key))
    }

    pub fn read(&self, version: &Version<'_>) -> io::Result<Vec<u8>> {
        let file = self.file.as_ref().ok_or(ErrorKind::NotFound)?;
        version.extent.read(|bytes, offset| file.read_exact_at(bytes, offset))
    }

    /// Adds a version that is better than the first `rank` of the earlier ones. Failing is harmless.
    pub fn add(&self, method: &Method, osr_pc: Option<Pc>, rank: usize, needs: Needs, contents: &[u8]) {
        self.add_encoded(method, osr_pc, rank, needs.into_bytes(), contents);
    }

    /// Puts new contents in the place of the earlier version at `rank`.
    pub fn replace(&self, method: &Method, osr_pc: Option<Pc>, rank: usize, contents: &[u8]) {
        let old = &self.versions(method, osr_pc)[rank];
        old.discard();
        self.add_encoded(method, osr_pc, rank + 1, old.needs.to_vec(), contents);
    }

    fn add_encoded(
        &self,
        method: &Method,
        osr_pc: Option<Pc>,
        rank: usize,
        mut bytes: Vec<u8>,
        contents: &[u8],
    ) {
        let (Some(task), Ok(folder)) = (task_key(method, osr_pc), cache::folder()) else { return };
        let mut news = self.news.lock();
        let news = news.get_or_insert_with(|| {
            let _ = cache::prepare_folder();
            let output = tempfile::spooled_tempfile_in(SPOOLED_BYTES, folder);
            News { spool: Appender { output, length: 0 }, versions: FxHashMap::default() }
        });
        let needs_length = bytes.len() as u32;
        bytes.extend(contents);
        if news.spool.length >= MOST_BYTES {
            return;
        }
        let Ok(extent) = news.spool.append(&bytes) else { return news.spool.length = MOST_BYTES };
        let versions = news.versions.entry(task).or_insert_with(|| Vec::with_capacity(1));
        versions.push(Fresh { rank, needs_length, extent });
        keep_first_and_best(versions);
    }

    /// Returns whether there was enough to save.
    pub(super) fn save(&self) -> io::Result<bool> {
        let news = self.news.try_lock_for(PATIENCE).ok_or(ErrorKind::ResourceBusy)?.take();
        let is_enough = |news: &News| news.versions.len() >= LEAST_NEWS.max(self.versions.len() / 32);
        let Some(News { mut spool, versions: fresh }) = news.filter(is_enough) else { return Ok(false) };
        let tasks = fresh.keys().chain(self.tasks.keys().filter(|task| !fresh.contains_key(task)));
        let folder = cache::prepare_folder()?;
        let draft = cache::draft(&folder, EXTENSION, &[])?;
        let mut output = Appender { output: BufWriter::with_capacity(SPOOLED_BYTES, draft), length: 0 };
        let mut index = Vec::new();
        for &task in tasks {
            // A new version of some rank goes below the earlier one of that rank.
            let mut kept = Vec::new();
            for (rank, version) in self.by_key(task).iter().enumerate() {
                if let idle @ ..MOST_IDLE = version.idle.load(Relaxed)
                    && let Ok(contents) = self.read(version)
                {
                    kept.push((2 * rank + 1, idle, version.needs.clone(), contents));
                }
            }
            for &Fresh { rank, needs_length, extent } in fresh.get(&task).into_iter().flatten() {
                let read_at = |bytes: &mut [u8], at| {
                    spool.output.seek(SeekFrom::Start(at)).and_then(|_| spool.output.read_exact(bytes))
                };
                let mut needs = extent.read(read_at)?;
                let contents = needs.split_off(needs_length as usize);
                needs.shrink_to_fit();
                kept.push((2 * rank, 0, needs.into(), contents));
            }
            kept.sort_by_key(|version| version.0);
            keep_first_and_best(&mut kept);
            for (_, idle, needs, contents) in kept {
                if output.length < MOST_BYTES {
                    let extent = output.append(&contents)?;
                    index.push(Version { task: task.to_le_bytes(), idle: idle.into(), extent, needs });
                }
            }
        }
        let encoded = postcard::to_allocvec(&(self.key, &index)).map_err(io::Error::other)?;
        output.finish(&encoded)?.into_inner()?.persist(path_for(&self.key, EXTENSION)?)?;
        logging::info(&["cds"], format_args!("Saved {} compilations", index.len()));
        cache::evict(&folder, EXTENSION, MOST_APPLICATIONS).map(|()| true)
    }
}

fn keep_first_and_best<T>(versions: &mut Vec<T>) {
    while versions.len() > MOST_VERSIONS {
        versions.remove(1);
    }
}
