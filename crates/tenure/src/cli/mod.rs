//! The tools' command line. Each module holds one subcommand's arguments and output.

mod console;
mod hat;
mod info;
mod log;
mod map;
mod metrics_server;
mod output;
mod ps;
mod report;
mod spelling;
mod stack;
mod stat;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand, ValueHint};
use tenure_options::Environment;
use tenure_tools::Jvm;

/// A failure's message is one line.
type Outcome = Result<(), Box<dyn std::error::Error>>;

/// A Java virtual machine with short pauses and a small heap, and tools for any JVM
#[derive(Parser)]
#[command(name = "tenure", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a Java program; `tenure java --help` lists the options
    Java {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true, value_hint = ValueHint::AnyPath)]
        arguments: Vec<String>,
    },
    /// Make or renew a JAVA_HOME whose java, javac, jar and other commands run on Tenure
    #[command(after_help = "Example:\n  tenure home ~/tenure-home && JAVA_HOME=~/tenure-home mvn test")]
    Home {
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
        folder: PathBuf,
    },
    Ps(ps::Args),
    Stat(stat::Args),
    Info(info::Args),
    Map(map::Args),
    Stack(stack::Args),
    Hat(hat::Args),
    Log(log::Args),
    Console(console::Args),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(tenure completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// The arguments of every command that inspects one JVM.
#[derive(clap::Args)]
struct Target {
    /// A process id, or a main class or jar, or a part of its name
    #[arg(value_name = "PID|NAME", value_hint = ValueHint::Other)]
    target: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Target {
    fn open(&self) -> tenure_tools::Result<Jvm> {
        Jvm::find(&self.target)
    }
}

pub fn run() -> ExitCode {
    let words = spelling::modernize(&Cli::command(), std::env::args_os().collect());
    let outcome = match Cli::parse_from(words).command {
        Command::Java { arguments } => return crate::java::run(arguments, &Environment::of_process()).into(),
        Command::Home { folder } => home(&folder),
        Command::Ps(args) => ps::run(args),
        Command::Stat(args) => stat::run(args),
        Command::Info(args) => info::run(args),
        Command::Map(args) => map::run(args),
        Command::Stack(args) => stack::run(args),
        Command::Hat(args) => hat::run(args),
        Command::Log(args) => log::run(args),
        Command::Console(args) => console::run(args),
        Command::Completions { shell } => completions(shell),
    };
    let reader_left = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match outcome {
        Err(error) if error.is::<report::Incomplete>() => report::Incomplete::STATUS.into(),
        Err(error) if !error.downcast_ref().is_some_and(reader_left) => {
            let _ = writeln!(io::stderr(), "Error: {}", output::one_line(&error.to_string()));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn home(folder: &Path) -> Outcome {
    let jdk = crate::home::make(folder)?;
    let (home, jdk) = (folder.canonicalize()?, jdk.display());
    Ok(output::plain(&format!(
        "Made a home on {jdk}. Set JAVA_HOME to {}, and put its bin on PATH.",
        home.display()
    ))?)
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "tenure", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
