//! `tenure hat`: what holds the memory in a heap dump.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::{Parser, Subcommand, ValueHint};
use tenure_analysis::heap::Heap;
use tenure_analysis::heap::query::{Answer, Query};
use tenure_tools::Jvm;

use super::report::{self, with_progress};
use super::{Outcome, output};

/// Tell what holds the memory of a heap dump or a running JVM
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tenure hat 4242
  tenure hat heap.hprof.gz --html report.html
  tenure hat heap.hprof find 'java.util.HashMap' 'size>1000'
  tenure hat earlier.hprof diff later.hprof

The status is 3 if the dump is cut short or damaged, and was analysed as far as it goes.")]
pub struct Args {
    /// An HPROF file, gzipped or not; or the id of a JVM, which is collected and dumped
    #[arg(value_name = "DUMP|PID", value_hint = ValueHint::FilePath)]
    source: PathBuf,
    /// Also write a self-contained report
    #[arg(long, value_name = "FILE", global = true)]
    html: Option<PathBuf>,
    #[command(flatten)]
    request: Request,
}

/// One question, from the command line or from a line of the shell.
#[derive(Parser)]
#[command(name = "", about = None, no_binary_name = true)]
struct Request {
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// Show at most this many rows
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20, global = true)]
    limit: usize,
    #[command(subcommand)]
    question: Option<Question>,
}

#[derive(Subcommand)]
enum Question {
    /// The leak suspects, each with its path from a root (the default)
    Suspects,
    /// Counts, sizes and retained sizes by class
    Histogram {
        /// A full or simple name; * stands for any text
        class: Option<String>,
    },
    /// The dominator tree, from the top or from an object
    Tree {
        address: Option<String>,
        /// How many levels to show
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..16))]
        depth: u8,
    },
    /// Paths from roots to an object, one through each of its referrers
    Paths { address: String },
    /// An object's fields
    Object { address: String },
    /// Objects by class and field value, those that retain most first
    Find {
        /// A full or simple name; * stands for any text
        class: String,
        /// A field, one of = != < <= > >= ~ (contains), and a value. `this` is a string's own text
        conditions: Vec<String>,
    },
    /// Threads, their stacks and their locals
    Threads,
    /// Duplicate strings
    Strings,
    /// Empty and oversized collections
    Collections,
    /// What changed from this dump to a later one
    Diff {
        #[arg(value_name = "DUMP|PID")]
        later: PathBuf,
    },
    /// Read the dump once, and then questions from standard input
    Shell,
}

/// A number is a process id, unless a file has that name.
pub fn as_pid(source: &Path) -> Option<u32> {
    source.to_str()?.parse().ok().filter(|_| !source.exists())
}

pub fn open(source: &Path) -> tenure_console::Result<Heap> {
    with_progress(|progress| match as_pid(source) {
        Some(pid) => tenure_console::snapshot(&Jvm::open(pid)?, progress),
        None => Ok(Heap::open(source, progress)?),
    })
}

pub fn run(Args { source, html, request }: Args) -> Outcome {
    let heap = open(&source)?;
    if let Some(path) = html {
        let name = as_pid(&source).map_or(source.display().to_string(), |pid| format!("Heap of JVM {pid}"));
        report::save(&path, &tenure_console::dump_report(&name, &heap)?)?;
    }
    let is_whole = heap.defect().is_none();
    let answer = match &request.question {
        Some(Question::Shell) => return shell(&heap, request.json).and(report::status(is_whole)),
        // The first heap is freed before the second is read.
        Some(Question::Diff { later }) => {
            let earlier = heap.census()?;
            drop(heap);
            earlier.compare(open(later)?.census()?, request.limit)
        }
        _ => request.ask(&heap)?,
    };
    report::print(&answer, request.json)?;
    report::status(answer.incomplete.is_none())
}

impl Request {
    fn ask(&self, heap: &Heap) -> tenure_console::Result<Answer> {
        let limit = self.limit;
        let query = match self.question.as_ref().unwrap_or(&Question::Suspects) {
            Question::Suspects | Question::Shell => Query::Suspects,
            Question::Histogram { class } => Query::Histogram { class: class.clone(), limit },
            Question::Tree { address, depth } => {
                Query::Tree { object: address.clone(), depth: (*depth).into(), limit }
            }
            Question::Paths { address } => Query::Paths { object: address.clone(), limit },
            Question::Object { address } => Query::Object { object: address.clone(), limit },
            Question::Find { class, conditions } => {
                Query::Find { class: class.clone(), conditions: conditions.clone(), limit }
            }
            Question::Threads => Query::Threads { limit },
            Question::Strings => Query::Strings { limit },
            Question::Collections => Query::Collections { limit },
            Question::Diff { later } => return Ok(heap.census()?.compare(open(later)?.census()?, limit)),
        };
        Ok(heap.answer(&query)?)
    }
}

fn shell(heap: &Heap, json: bool) -> Outcome {
    let prompt = |text| {
        if io::stdin().is_terminal() {
            eprint!("{text}");
        }
    };
    prompt("`help` lists the questions, and Ctrl-D leaves.\nhat> ");
    for line in io::stdin().lines() {
        let line = line?;
        match shlex::split(&line).map(Request::try_parse_from) {
            _ if matches!(line.trim(), "exit" | "quit") => break,
            None => eprintln!("Error: a quotation mark is not closed"),
            Some(Err(usage)) => usage.print()?,
            Some(Ok(Request { question: None, .. })) => {}
            Some(Ok(request)) => match request.ask(heap) {
                Ok(answer) => report::print(&answer, json || request.json)?,
                Err(error) => eprintln!("Error: {}", output::one_line(&error.to_string())),
            },
        }
        prompt("hat> ");
    }
    Ok(())
}
