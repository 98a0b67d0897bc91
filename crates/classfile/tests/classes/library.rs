//! Class files to test with, and a class hierarchy over them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tenure_classfile::verify::Hierarchy;
use tenure_classfile::{AccessFlags, ClassFile, names};
use tenure_options::{Environment, Jdk};

type Class<'a> = &'a ClassFile<'a>;

/// The JDK's `java.base`, and the class files under the folders that `TENURE_CLASS_CORPUS` lists.
pub static CLASSES: LazyLock<Vec<ClassFile<'static>>> = LazyLock::new(|| {
    let extra = std::env::var_os("TENURE_CLASS_CORPUS");
    let mut classes = Vec::new();
    let folders = std::iter::once(extract_java_base()).chain(extra.iter().flat_map(std::env::split_paths));
    folders.for_each(|folder| read_classes(&folder, &mut classes));
    classes
});

/// The first class of each name.
static BY_NAME: LazyLock<BTreeMap<&[u8], Class<'static>>> =
    LazyLock::new(|| CLASSES.iter().rev().map(|class| (class.name(), class)).collect());

fn extract_java_base() -> PathBuf {
    let jdk = Jdk::find(&Environment::of_process()).unwrap();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("java.base-{}", jdk.version));
    let finished = folder.join("finished");
    if !finished.exists() {
        let mut jimage = Command::new(jdk.home.join("bin/jimage"));
        jimage
            .args(["extract", "--include", "glob:/java.base/**", "--dir"])
            .arg(&folder)
            .arg(jdk.modules_image());
        assert!(jimage.status().unwrap().success());
        std::fs::write(finished, "").unwrap();
    }
    folder
}

fn read_classes(path: &Path, classes: &mut Vec<ClassFile<'static>>) {
    if path.is_dir() {
        let mut entries: Vec<_> = path.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        entries.sort();
        entries.iter().for_each(|entry| read_classes(entry, classes));
    } else if path.extension() == Some("class".as_ref()) && !path.ends_with("module-info.class") {
        let bytes = std::fs::read(path).unwrap().leak();
        classes.push(
            ClassFile::parse(bytes, false).unwrap_or_else(|error| panic!("{}: {error}", path.display())),
        );
    }
}

pub fn named(name: &str) -> Class<'static> {
    BY_NAME[name.as_bytes()]
}

/// The library as one class sees it.
pub struct Library<'a>(pub Class<'a>);

/// Compares by name.
#[derive(Clone, Copy)]
pub struct Loaded<'a>(Class<'a>);

impl PartialEq for Loaded<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.name() == other.0.name()
    }
}

impl Eq for Loaded<'_> {}

#[derive(Debug, PartialEq)]
pub struct NotFound;

impl<'a> Hierarchy<'a> for Library<'a> {
    type Class = Loaded<'a>;
    type Error = NotFound;

    fn current(&self) -> Loaded<'a> {
        Loaded(self.0)
    }

    fn load(&mut self, name: &[u8]) -> Result<Loaded<'a>, NotFound> {
        let class = Loaded(BY_NAME.get(name).ok_or(NotFound)?);
        let root = std::iter::successors(Some(class), |&class| self.superclass(class)).take(100).last();
        if root.is_some_and(|root| root.0.super_class == 0) { Ok(class) } else { Err(NotFound) }
    }

    fn name(&self, class: Loaded<'a>) -> &'a [u8] {
        class.0.name()
    }

    fn superclass(&self, class: Loaded<'a>) -> Option<Loaded<'a>> {
        let name = Some(class.0.super_class)
            .filter(|&index| index != 0)
            .map(|index| class.0.pool().class_name(index))?;
        BY_NAME.get(name).map(|class| Loaded(class))
    }

    fn is_interface(&self, class: Loaded<'a>) -> bool {
        class.0.flags.is_interface()
    }

    fn has_direct_interface(&self, name: &[u8]) -> bool {
        self.0.interfaces.iter().any(|&index| self.0.pool().class_name(index) == name)
    }

    fn declared(&self, Loaded(class): Loaded<'a>, name: &[u8], descriptor: &[u8]) -> Option<AccessFlags> {
        let (pool, mut members) = (class.pool(), class.fields.iter().chain(&class.methods));
        members
            .find(|it| pool.utf8(it.name) == name && pool.utf8(it.descriptor) == descriptor)
            .map(|it| it.flags)
    }

    fn is_in_current_package(&self, class: Loaded<'a>) -> bool {
        names::package_of(class.0.name()) == names::package_of(self.0.name())
    }
}
