//! Where the boot loader looks: module patches, the JDK's image, and `-Xbootclasspath/a`.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::OnceLock;

use parking_lot::{Mutex, RwLock};
use tenure_classfile::names::{display, is_binary_name, package_of};
use tenure_options::Launch;
use zip::ZipArchive;

use super::image::Image;
use super::{LoaderId, modules};

pub struct BootPath {
    image: Image,
    patches: Vec<(String, Entry)>,
    /// Agents add to it. An entry is never freed, so that it can be named without the lock.
    appended: RwLock<Vec<&'static Entry>>,
}

/// A folder or a jar.
struct Entry {
    path: String,
    jar: OnceLock<Option<Mutex<ZipArchive<File>>>>,
}

pub(super) struct Found<'a> {
    pub bytes: Vec<u8>,
    /// `None` for the image.
    pub source: Option<&'a str>,
}

impl Entry {
    fn new(path: &str) -> Self {
        Self { path: path.to_owned(), jar: OnceLock::new() }
    }

    fn read(&self, class: &[u8]) -> io::Result<Option<Found<'_>>> {
        let name = format!("{}.class", display(class));
        let open = || Some(Mutex::new(ZipArchive::new(File::open(&self.path).ok()?).ok()?));
        let read = match self.jar.get_or_init(open) {
            Some(jar) => jar.lock().by_name(&name).map_err(io::Error::from).and_then(|mut entry| {
                let mut bytes = Vec::new();
                entry.read_to_end(&mut bytes).map(|_| bytes)
            }),
            None => std::fs::read(Path::new(&self.path).join(name)),
        };
        match read {
            Ok(bytes) => Ok(Some(Found { bytes, source: Some(&self.path) })),
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::NotFound
                        | ErrorKind::NotADirectory
                        | ErrorKind::InvalidFilename
                        | ErrorKind::InvalidInput
                ) =>
            {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}

impl BootPath {
    pub fn open(launch: &Launch) -> io::Result<Self> {
        let patches = launch.patched_modules.iter();
        let path = Self {
            image: Image::open(&launch.jdk.modules_image())?,
            patches: patches
                .flat_map(|(module, path)| path.split(':').map(|entry| (module.clone(), Entry::new(entry))))
                .collect(),
            appended: RwLock::default(),
        };
        launch.boot_class_path.iter().for_each(|entry| path.append(entry));
        Ok(path)
    }

    pub fn append(&self, path: &str) {
        self.appended.write().push(Box::leak(Box::new(Entry::new(path))));
    }

    /// What has been appended, as a class path.
    pub fn appended(&self) -> String {
        self.appended.read().iter().map(|entry| entry.path.as_str()).collect::<Vec<_>>().join(":")
    }

    pub(super) fn read_class(&self, name: &[u8]) -> io::Result<Option<Found<'_>>> {
        if !is_binary_name(name) {
            return Ok(None);
        }
        let modules = modules().read();
        let module = modules
            .get(modules.of_package(LoaderId::BOOT, package_of(name)))
            .map(|module| module.name.clone());
        drop(modules);
        let Some(module) = module else { return Self::search(self.appended.read().iter().copied(), name) };

        let patches = self.patches.iter().filter(|(patched, _)| **patched == *module).map(|(_, entry)| entry);
        if let found @ Some(_) = Self::search(patches, name)? {
            return Ok(found);
        }
        let Some(resource) = self.image.find_class(module.as_bytes(), name) else { return Ok(None) };
        let mut bytes = vec![0; resource.size];
        self.image.read(resource, &mut bytes)?;
        Ok(Some(Found { bytes, source: None }))
    }

    fn search<'a>(
        mut entries: impl Iterator<Item = &'a Entry>,
        name: &[u8],
    ) -> io::Result<Option<Found<'a>>> {
        entries.find_map(|entry| entry.read(name).transpose()).transpose()
    }

    /// The `-Xbootclasspath/a` entry that holds a class.
    pub fn appended_source(&self, class: &[u8]) -> Option<&str> {
        Self::search(self.appended.read().iter().copied(), class).ok()??.source
    }
}
