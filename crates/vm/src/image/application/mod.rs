//! What an application's earlier runs found out: which classes passed their checks, how methods ran, and
//! what they were compiled to.
//!
//! Nothing is found by a file's name or date. A class is known by the SHA-256 of its bytes, and its
//! verification stands only if the classes around it answer as they did. A profile is a hint to the
//! compiler, which guards every guess.

pub(crate) mod class_keys;
mod needs;
mod saved_code;
mod shelf;
mod transcript;

use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tenure_options::{Flag, Launch};

use super::cache;
use crate::class::Class;
use crate::{code, logging};
pub use class_keys::find_by_key;
pub use needs::{Need, Needs};
pub use saved_code::{SavedCode, Version};
use shelf::{Rows, Shelf};
pub(crate) use transcript::Transcript;

const EXTENSION: &str = "application";
const MOST_APPLICATIONS: usize = 32;
/// A run that has learnt fewer classes and methods than this leaves the file as it is.
const LEAST_NEWS: usize = 200;
/// The process may be ending in a state where a lock is never released.
const PATIENCE: Duration = Duration::from_millis(100);

type Hash = [u8; 32];
/// The key, the classes and the methods. A CRC-32 of all this comes first in the file.
type Contents<'a> = (Hash, Rows<'a, Hash>, Rows<'a, u64>);

struct Application {
    key: Hash,
    /// Each class that has passed its format checks, with the transcript of its verification or nothing.
    classes: Mutex<Shelf<Hash>>,
    /// `None` if this run is to be compiled as if it were the first.
    methods: Option<Mutex<Shelf<u64>>>,
    code: Option<SavedCode>,
}

static APPLICATION: OnceLock<Application> = OnceLock::new();

fn path_for(key: &Hash, extension: &str) -> io::Result<PathBuf> {
    Ok(cache::folder()?.join(format!("{:016x}.{extension}", crate::metaspace::hash_name(key))))
}

fn damaged() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "it is cut short or damaged")
}

fn read(key: &Hash) -> io::Result<Contents<'static>> {
    let (file, size) = cache::open(&path_for(key, EXTENSION)?)?;
    let mut bytes = Vec::with_capacity(size.min(4 * shelf::MOST_BYTES as u64) as usize);
    file.take(bytes.capacity() as u64).read_to_end(&mut bytes)?;
    let is_whole = |(sum, body): &(&[u8; 4], &[u8])| crc32fast::hash(body).to_le_bytes() == **sum;
    let whole = bytes.leak().split_first_chunk().filter(is_whole);
    (whole.and_then(|(_, body)| postcard::from_bytes(body).ok()))
        .filter(|contents: &Contents<'_>| contents.0 == *key)
        .ok_or_else(damaged)
}

pub(super) fn open(launch: &Launch) {
    let (Some((_, main)), Ok(build)) = (launch.main.entry(), cache::key(launch)) else { return };
    let paths = ["java.class.path", "jdk.module.path"].map(|key| launch.property(key).unwrap_or_default());
    let key: Hash = Sha256::digest([&build, main, paths[0], paths[1]].join("\0")).into();
    let (_, classes, methods) = read(&key)
        .inspect(|(_, classes, methods)| {
            logging::info(
                &["cds"],
                format_args!("Recalled {} classes and {} profiles", classes.len(), methods.len()),
            );
        })
        .inspect_err(|error| logging::info(&["cds"], format_args!("Nothing to recall: {error}")))
        .unwrap_or_default();
    let flags = &launch.flags;
    let is_adaptive = flags.use_compiler
        && flags.use_interpreter
        && flags.background_compilation
        && flags.compile_threshold == 0;
    let (classes, methods) = (Shelf::new(classes).into(), is_adaptive.then(|| Shelf::new(methods).into()));
    let reuses_code = flags.reuse_compiled_code
        && !flags.print_ideal
        && (is_adaptive || (flags.use_compiler && flags.is_explicit(Flag::ReuseCompiledCode)));
    let code = reuses_code.then(|| SavedCode::open(key));
    APPLICATION.get_or_init(|| Application { key, classes, methods, code });
}

/// A class file that is about to be defined.
pub(crate) struct Candidate {
    hash: Hash,
    pub has_passed_format_checks: bool,
}

impl Candidate {
    /// `None` if nothing is being remembered.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let application = APPLICATION.get()?;
        let hash = Sha256::digest(bytes).into();
        Some(Self { hash, has_passed_format_checks: application.classes.lock().find(&hash).is_some() })
    }

    /// The file has passed its format checks, and `class` has been made of it.
    pub fn admit(&self, class: &Class) {
        let place = APPLICATION.get().and_then(|application| application.classes.lock().reserve(self.hash));
        class.remembered_as.store(place.map_or(0, |place| place as u32 + 1), Relaxed);
    }
}

/// Where a class's transcript is kept.
pub(crate) struct Record(&'static Mutex<Shelf<Hash>>, usize);

impl Record {
    pub fn of(class: &Class) -> Option<Self> {
        let place = class.remembered_as.load(Relaxed).checked_sub(1)?;
        Some(Self(&APPLICATION.get()?.classes, place as usize))
    }

    /// Empty unless the class has been verified.
    pub fn transcript(&self) -> Vec<u8> {
        self.0.lock().get(self.1).to_vec()
    }

    pub fn set_transcript(&self, transcript: Vec<u8>) {
        self.0.lock().set(self.1, transcript);
    }
}

/// Shows `apply` the profile saved under a key, if there is one.
pub(crate) fn recall_profile(key: u64, apply: impl FnOnce(&[u8])) {
    let methods = APPLICATION.get().and_then(|application| application.methods.as_ref());
    if let Some(mut methods) = methods.map(Mutex::lock).filter(|methods| !methods.is_empty())
        && let Some(place) = methods.find(&key)
    {
        apply(methods.get(place));
    }
}

/// Called as the VM exits. Failing is harmless.
pub(crate) fn save() {
    if let Some(Err(error)) = APPLICATION.get().map(Application::save) {
        logging::info(&["cds"], format_args!("Cannot remember this run: {error}"));
    }
}

impl Application {
    fn save(&self) -> io::Result<()> {
        let busy = || io::Error::from(ErrorKind::ResourceBusy);
        let classes = self.classes.try_lock_for(PATIENCE).ok_or_else(busy)?;
        let has_new_code = self.code.as_ref().map_or(Ok(false), SavedCode::save)?;
        let Some(methods) = &self.methods else { return self.write(&classes, None, false) };
        let mut methods = methods.try_lock_for(PATIENCE).ok_or_else(busy)?;
        code::each_lesson(PATIENCE, |lesson| {
            if let Some(place) = methods.reserve(lesson.key())
                && let Some(better) = lesson.improve_on(methods.get(place))
            {
                methods.set(place, better);
            }
        });
        self.write(&classes, Some(&methods), has_new_code)
    }

    /// Saved code runs without a profile, so the profiles behind it must be saved with it.
    fn write(
        &self,
        classes: &Shelf<Hash>,
        methods: Option<&Shelf<u64>>,
        has_new_code: bool,
    ) -> io::Result<()> {
        let news = classes.news() + methods.map_or(0, Shelf::news);
        if !has_new_code && news < LEAST_NEWS.max((classes.len() + methods.map_or(0, Shelf::len)) / 8) {
            return Ok(());
        }
        let contents: Contents<'_> = (self.key, classes.rows(), methods.map(Shelf::rows).unwrap_or_default());
        let body = postcard::to_allocvec(&contents).map_err(io::Error::other)?;
        let folder = cache::prepare_folder()?;
        // The checksum stands in for waiting until the disk has it.
        cache::draft(&folder, EXTENSION, &[&crc32fast::hash(&body).to_le_bytes(), &body])?
            .persist(path_for(&self.key, EXTENSION)?)?;
        logging::info(
            &["cds"],
            format_args!("Remembered {} classes and {} profiles", contents.1.len(), contents.2.len()),
        );
        cache::evict(&folder, EXTENSION, MOST_APPLICATIONS)
    }
}
