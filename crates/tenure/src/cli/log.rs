//! `tenure log`: figures and advice from GC logs.

use std::path::PathBuf;

use tenure_analysis::log::Report;

use super::Outcome;
use super::report::{self, with_progress};

/// Tell what a GC log says about a program, and what to try
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tenure log gc.log*
  tenure log gc.log.gz --html report.html

The status is 3 if a gzipped file is cut short, and was read as far as it goes.")]
pub struct Args {
    /// Logs of Tenure or HotSpot, in any order, gzipped or not
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also write a self-contained report with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    let findings = with_progress(|progress| Report::read(&args.files, progress))?;
    if let Some(path) = args.html {
        report::save(&path, &tenure_console::log_report(&findings)?)?;
    }
    report::print(&findings, args.json)?;
    report::status(findings.incomplete.is_none())
}
