//! `tenure java`: the launcher.

use std::io::{self, Write};

use tenure_options::{Environment, Flag, Launch, Origin, Request, Stream};

pub fn run(args: Vec<String>, environment: &Environment) -> u8 {
    match tenure_options::parse(args, environment) {
        Ok(Request::Launch(launch)) => {
            announce(&launch);
            tenure_vm::run(*launch, tenure_jit::start)
        }
        Ok(Request::Print { text, stream, status }) => finish(stream, &text, status),
        Err(error) => finish(Stream::Stderr, &format!("Error: {error}\n"), 1),
    }
}

/// Prints what is due before the VM starts.
fn announce(launch: &Launch) {
    for notice in &launch.notices {
        print(Stream::Stderr, &format!("{notice}\n"));
    }
    let flags = &launch.flags;
    if flags.print_command_line_flags {
        let changed = Flag::ALL.iter().filter(|flag| flags.origin(**flag) != Origin::Default);
        let options: Vec<_> = changed.map(|flag| flags.as_option(*flag)).collect();
        print(Stream::Stdout, &(options.join(" ") + "\n"));
    }
    if flags.print_flags_final {
        print(Stream::Stdout, &flags.listing());
    }
}

fn finish(stream: Stream, text: &str, status: u8) -> u8 {
    print(stream, text);
    status
}

/// Unlike `print!`, does not panic when the reader has gone.
fn print(stream: Stream, text: &str) {
    let _ = match stream {
        Stream::Stdout => io::stdout().write_all(text.as_bytes()),
        Stream::Stderr => io::stderr().write_all(text.as_bytes()),
    };
}
