//! Where the boot loader looks: module patches, the JDK's image, and `-Xbootclasspath/a`.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::OnceLock;

use parking_lot::Mutex;
use tenure_classfile::names::{display, is_binary_name, package_of};
use tenure_options::Launch;
use zip::ZipArchive;

use super::image::Image;
use super::{LoaderId, modules};

pub struct BootPath {
    image: Image,
    patches: Vec<(String, Entry)>,
    appended: Vec<Entry>,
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
        Ok(Self {
            image: Image::open(&launch.jdk.modules_image())?,
            patches: patches
                .flat_map(|(module, path)| path.split(':').map(|entry| (module.clone(), Entry::new(entry))))
                .collect(),
            appended: launch.boot_class_path.iter().map(|path| Entry::new(path)).collect(),
        })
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
        let Some(module) = module else { return Self::search(self.appended.iter(), name) };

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
        Self::search(self.appended.iter(), class).ok()??.source
    }
}
