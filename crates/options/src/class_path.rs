//! Class-path wildcards, and explaining why a main class was not found.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::Error;

/// Replaces each `folder/*` by the folder's jars, in the order of their names.
pub(crate) fn expand_wildcards(class_path: &str) -> String {
    let expand = |entry: &str| {
        let folder = entry.strip_suffix('*').filter(|folder| folder.is_empty() || folder.ends_with('/'))?;
        let mut jars: Vec<_> = fs::read_dir(Path::new(".").join(folder))
            .ok()?
            .filter_map(|file| file.ok()?.file_name().into_string().ok())
            .filter(|name| (name.ends_with(".jar") || name.ends_with(".JAR")) && !name.contains(':'))
            .map(|name| format!("{folder}{name}"))
            .collect();
        jars.sort();
        (!jars.is_empty()).then(|| jars.join(":"))
    };
    class_path.split(':').map(|entry| expand(entry).unwrap_or(entry.to_owned())).collect::<Vec<_>>().join(":")
}

/// The class library's own message for these faults does not say which it is.
pub(crate) fn check_jar(path: &str) -> Result<(), Error> {
    let file = File::open(path).map_err(|_| Error::new(format!("Unable to access jarfile {path}")))?;
    match is_zip(&file) {
        true => Ok(()),
        false => Err(Error::new(format!("Invalid or corrupt jarfile {path}"))),
    }
}

/// What a user should know after being told that `main_class` could not be found.
pub fn explain_missing_class(main_class: &str, class_path: &str) -> Vec<String> {
    let mut lines = vec![match class_path {
        "" | "." => "The class path is the current folder.".to_owned(),
        _ => format!("The class path is {class_path}"),
    }];
    for entry in class_path.split(':').filter(|entry| !entry.is_empty()) {
        match File::open(entry) {
            Ok(file) if Path::new(entry).is_dir() || is_zip(&file) => {}
            Ok(_) => lines.push(format!("{entry} is not a jar, or is cut short.")),
            Err(error) => lines.push(format!("{entry} cannot be read: {error}")),
        }
    }
    if let Some(path) = main_class.strip_suffix(".class") {
        lines.push(match path.rsplit_once('/') {
            Some((folder, name)) => format!("Name the class, not its file, as in: -cp {folder} {name}"),
            None => format!("Name the class, not its file: {path}"),
        });
    } else if main_class.ends_with(".jar") {
        lines.push(format!("To run a jar, write: -jar {main_class}"));
    } else if main_class.ends_with(".java") {
        lines.push(format!("There is no source file {main_class}."));
    }
    lines
}

/// A zip file ends in a 22-byte record, which a comment of up to 65,535 bytes may follow.
fn is_zip(file: &File) -> bool {
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    [22, 22 + 65_535].into_iter().any(|reach: u64| {
        let mut tail = vec![0; reach.min(length) as usize];
        file.read_exact_at(&mut tail, length.saturating_sub(reach)).is_ok()
            && tail.windows(22).any(|record| record.starts_with(b"PK\x05\x06"))
    })
}
