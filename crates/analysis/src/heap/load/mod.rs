//! Loads a dump in two passes over the file: a survey of what is in it, then the links between objects.

mod link;
mod resolve;
mod survey;

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use tenure_formats::hprof::reader::{self, Dump, MAGIC};

use super::Heap;
use super::graph::{MAX_EDGES, MAX_NODES};
use super::narrow::Narrow;
use crate::input::{Input, in_file};
use crate::large::return_when_freed;
use crate::{Error, Progress, Result};

impl Heap {
    /// A dump that is cut short or damaged is read as far as it goes: see [`Heap::defect`].
    pub fn open(path: &Path, progress: Progress<'_>) -> Result<Heap> {
        return_when_freed();
        let in_dump = |source| Error::Dump { path: path.to_owned(), source };
        let (file, zip_defect) = match Input::open(path)? {
            Input::Plain(file) if path.is_file() => (file.into_inner(), None),
            stream => spool(stream, progress).map_err(in_file(&std::env::temp_dir()))?,
        };
        let dump = Dump::open(file).map_err(in_dump)?;
        let report = |stage, from: f64, to: f64| {
            move |offset: u64| progress(stage, from + (to - from) * offset as f64 / dump.length as f64)
        };

        let mut survey = survey::survey(&dump, report("Reading objects", 0.0, 0.2)).map_err(in_dump)?;
        if survey.objects == 0 {
            let no_heap = reader::Error::Damaged { offset: dump.length, why: "it holds no objects" };
            return Err(in_dump(survey.defect.unwrap_or(no_heap)));
        }
        refuse_above(survey.objects, MAX_NODES, "objects")?;
        let count = survey.index.seal();
        let links =
            link::link(&dump, &survey, count, report("Reading references", 0.2, 0.55)).map_err(in_dump)?;
        refuse_above(links.graph.edge_count(), MAX_EDGES, "references")?;

        progress("Finding paths", 0.55);
        let link::Links { graph, shapes, shape_of, native, roots } = links;
        // Compiled code and the VM's caches refer to much that a field also holds, and a field tells more.
        let [named, global] = [false, true].map(|is_global| {
            roots
                .iter()
                .filter(|root| (root.1 == link::GLOBAL) == is_global)
                .map(|root| root.0)
                .collect::<Vec<_>>()
        });
        let (paths, dominators) = graph.summarise(&[&named, &global], || progress("Finding dominators", 0.7));
        let mut retained = Narrow::zeros(count);
        (0..count as u32).for_each(|object| retained.set(object, shapes[shape_of.get(object) as usize].size));
        native.iter().for_each(|(object, bytes)| retained.add(*object, *bytes));
        dominators.accumulate(&mut retained);
        progress("Finding dominators", 1.0);

        let survey::Survey { defect, layout, classes, index, threads, .. } = survey;
        let defect = defect.map(|defect| defect.to_string()).or(zip_defect).map(|defect| {
            format!(
                "{defect}. It was analysed as far as it goes, so sizes are too low and roots may be missing."
            )
        });
        Ok(Heap {
            path: path.to_owned(),
            dump,
            defect,
            failure: Default::default(),
            layout,
            classes,
            index,
            threads,
            // The first reason given for a root is the one that stays.
            roots: roots.into_iter().rev().collect(),
            shapes,
            shape_of,
            native,
            paths,
            dominators,
            retained,
        })
    }
}

fn refuse_above(count: usize, limit: usize, what: &str) -> Result<()> {
    match count > limit {
        true => Err(Error::Refused(format!("the dump has {count} {what}; the limit is {limit}"))),
        false => Ok(()),
    }
}

/// Copies a gzipped or piped dump to a nameless temporary file, since it is read more than once.
fn spool(input: Input, progress: Progress<'_>) -> std::io::Result<(File, Option<String>)> {
    let mut input = input.reporting(|done| progress("Unpacking", done));
    let (mut file, mut chunk, mut is_first) = (tempfile::tempfile()?, Vec::new(), true);
    loop {
        chunk.clear();
        let read = input.by_ref().take(1 << 20).read_to_end(&mut chunk);
        file.write_all(&chunk)?;
        match read {
            Err(error) => {
                return Ok((file, Some(format!("the dump cannot be unpacked to its end ({error})"))));
            }
            Ok(count) if count == 0 || is_first && !chunk.starts_with(MAGIC) => return Ok((file, None)),
            Ok(_) => is_first = false,
        }
    }
}
