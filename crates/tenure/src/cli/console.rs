//! `tenure console`: serves the web page.

use std::path::PathBuf;

use clap::ValueHint;
use tenure_analysis::{is_heap_dump, log};
use tenure_console::{Console, Server};
use tenure_tools::Jvm;

use super::report::with_progress;
use super::{Outcome, hat, output};

/// Watch JVMs, and explore heap dumps and GC logs, in a web browser
#[derive(clap::Args)]
#[command(after_help = "It listens on loopback only. From another machine:
  ssh -L 7070:127.0.0.1:7070 server tenure console --port 7070")]
pub struct Args {
    /// What to show first: a JVM, a heap dump, or the files of a GC log
    #[arg(value_name = "PID|DUMP|LOG", value_hint = ValueHint::FilePath)]
    subject: Vec<PathBuf>,
    /// The port to listen on; 0 is any free one
    #[arg(long, default_value_t = 0)]
    port: u16,
}

pub fn run(args: Args) -> Outcome {
    let (server, console) = (Server::bind(args.port)?, Console::default());
    let route = match &args.subject[..] {
        [] => String::new(),
        [only] if let Some(pid) = hat::as_pid(only) => format!("#/jvm/{}", Jvm::open(pid)?.pid()),
        [only] if is_heap_dump(only)? => console.add_dump(only.display().to_string(), hat::open(only)?),
        files => console.add_log(with_progress(|progress| log::Report::read(files, progress))?),
    };
    output::plain(&format!("Open {}{route}\nCtrl-C stops the console.", server.url()))?;
    server.serve(&console);
    Ok(())
}
