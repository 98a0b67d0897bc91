//! The `tenure` command.

mod cli;
mod home;
mod java;

use std::process::ExitCode;

use tenure_options::Environment;

fn main() -> ExitCode {
    let mut environment = Environment::of_process();
    let mut args = std::env::args_os().map(|arg| arg.to_string_lossy().into_owned());
    let called = args.next().unwrap_or_default();
    // Before anything of the tools is set up, since a JVM's start is timed in milliseconds.
    let java_args = match home::identify(called.as_ref(), &mut environment) {
        Some(command) => command.as_java(args.collect(), &mut environment),
        None if args.next().is_some_and(|command| command == "java") => args.collect(),
        None => return cli::run(),
    };
    java::run(java_args, &environment).into()
}
