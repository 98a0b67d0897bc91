//! What GC logs say about a program: figures, and advice with its evidence.

mod advice;
mod chart;
mod statistics;
mod text;
mod timeline;

use std::path::PathBuf;

use serde::Serialize;
use tenure_formats::gc_log::Log;

use crate::input::{Input, in_file};
use crate::large::reserved;
use crate::{Error, Progress, Result, is_heap_dump};
use timeline::Timeline;

/// About the fewest bytes that a pause takes in a log.
const SHORTEST_PAUSE: usize = 50;

#[derive(Serialize)]
pub struct Report {
    pub files: Vec<String>,
    pub collector: Option<String>,
    /// How many starts of a JVM the logs cover. They are laid end to end.
    pub runs: usize,
    #[serde(flatten)]
    pub statistics: statistics::Statistics,
    pub findings: Vec<advice::Finding>,
    pub lines: u64,
    /// Lines that look like GC events and were not understood.
    pub unread_lines: u64,
    pub unread_examples: Vec<String>,
    /// Why a file was not read to its end.
    pub incomplete: Option<String>,
    pub chart: chart::Chart,
}

impl Report {
    /// The files may be given in any order.
    pub fn read(paths: &[PathBuf], progress: Progress<'_>) -> Result<Report> {
        let (mut logs, mut incomplete) = (Vec::new(), None);
        for path in paths {
            if is_heap_dump(path)? {
                return Err(Error::Refused(format!("{} is a heap dump: use `tenure hat`", path.display())));
            }
            let finished = logs.len() as f64;
            let input = Input::open(path)?
                .reporting(|done| progress("Reading logs", (finished + done) / paths.len() as f64));
            let room = path.metadata().map_or(0, |file| file.len() as usize / SHORTEST_PAUSE);
            let (log, result) = Log { pauses: reserved(room), ..Log::default() }.extended(input);
            if let Err(error) = result.map_err(in_file(path)) {
                if log.pauses.is_empty() {
                    return Err(error);
                }
                incomplete = Some(format!("{error}. It was read as far as it goes."));
            }
            logs.push((path.display().to_string(), log));
        }
        Ok(Report { incomplete, ..Report::of(logs)? })
    }

    /// Each log comes with its name.
    pub fn of(logs: Vec<(String, Log)>) -> Result<Report> {
        let examples = logs.iter().flat_map(|(name, log)| {
            log.unread.iter().map(move |unread| format!("{name}:{}: {}", unread.line, unread.text))
        });
        let unread_examples: Vec<_> = examples.take(5).collect();
        let unread_lines = logs.iter().map(|(_, log)| log.unread_count).sum();
        let lines = logs.iter().map(|(_, log)| log.lines).sum();
        let (files, logs): (Vec<_>, Vec<_>) = logs.into_iter().unzip();
        let timeline = Timeline::join(logs);
        if timeline.log.pauses.is_empty() && timeline.log.collector.is_none() {
            let hint = match unread_examples.first() {
                Some(example) => {
                    format!("{unread_lines} lines look like some but were not understood, such as {example}")
                }
                None => "write one with -Xlog:gc*:gc.log, or in JDK 8 -Xloggc:gc.log -XX:+PrintGCDetails"
                    .to_owned(),
            };
            return Err(Error::Refused(format!("no collections are logged in {}: {hint}", files.join(", "))));
        }
        let statistics = statistics::Statistics::of(&timeline);
        Ok(Report {
            files,
            collector: timeline.log.collector.clone(),
            runs: timeline.runs.len(),
            findings: advice::diagnose(&timeline, &statistics),
            chart: chart::Chart::of(&timeline),
            statistics,
            lines,
            unread_lines,
            unread_examples,
            incomplete: None,
        })
    }
}
