//! The `tenure` command.

#[cfg(feature = "tools")]
mod cli;
mod java;

use std::process::ExitCode;

fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(1);
    // Before anything of the tools is set up, since a JVM's start is timed in milliseconds.
    if args.next().is_some_and(|command| command == "java") {
        return java::run(args.map(|arg| arg.to_string_lossy().into_owned()).collect()).into();
    }
    run_tool()
}

#[cfg(feature = "tools")]
use cli::run as run_tool;

#[cfg(not(feature = "tools"))]
fn run_tool() -> ExitCode {
    eprintln!("Error: this build has only 'tenure java'; the other commands need the feature 'tools'.");
    ExitCode::from(2)
}
