//! The diagnostic commands of `jcmd`.

mod arguments;
pub(crate) mod bean;
pub(super) mod heap;
mod loaders;
mod management_agent;
mod memory_areas;
pub(super) mod settings;

use self::arguments::Arguments;
use crate::{JavaThread, Thrown, diagnostics, logging, vm};

pub(super) type Output = Result<String, Failure>;

pub(super) enum Failure {
    Refused(String),
    Thrown(Thrown),
}

impl From<Thrown> for Failure {
    fn from(thrown: Thrown) -> Self {
        Failure::Thrown(thrown)
    }
}

impl From<String> for Failure {
    fn from(why: String) -> Self {
        Failure::Refused(why)
    }
}

impl From<&str> for Failure {
    fn from(why: &str) -> Self {
        Failure::Refused(why.to_owned())
    }
}

struct Command {
    name: &'static str,
    /// As [`Arguments::parse`] reads it.
    syntax: &'static str,
    help: &'static str,
    run: fn(&mut JavaThread, &Arguments) -> Output,
}

macro_rules! commands {
    ($($name:literal $syntax:literal $help:literal => $run:expr;)*) => {
        const COMMANDS: &[Command] = &[$(Command { name: $name, syntax: $syntax, help: $help, run: $run }),*];
    };
}

commands! {
    "GC.class_histogram" "[-all] [-parallel=N]" "Counts objects by class, after a full collection unless -all is given."
        => |thread, given| Ok(heap::histogram(thread, !given.switch("-all")));
    "GC.finalizer_info" "" "Counts the objects that wait to be finalized." => |thread, _| heap::finalizer_info(thread);
    "GC.heap_dump" "[-all] [-gz=LEVEL] [-overwrite] [-parallel=N] <filename>" "Writes an HPROF dump."
        => |thread, given| {
            let (only_live, overwrite) = (!given.switch("-all"), given.switch("-overwrite"));
            let options = diagnostics::DumpOptions { only_live, overwrite, gzip: None };
            heap::dump(thread, given.value("filename").unwrap_or_default(), options, given.value("-gz"))
        };
    "GC.heap_info" "" "Shows the heap's spaces." => |_, _| Ok(logging::heap_summary()[1..].join("\n") + "\n");
    "GC.run" "" "Runs a full collection." => |thread, _| heap::collect(thread);
    "GC.run_finalization" "" "Runs the finalizers that are due." => |thread, _| heap::run_finalization(thread);
    "GC.verify" "" "Runs a young collection and checks the whole heap. The VM aborts if it is corrupt."
        => |thread, _| heap::verify(thread);
    "ManagementAgent.start" "[jmxremote.NAME=VALUE...]" "Starts the remote JMX agent." => management_agent::start;
    "ManagementAgent.start_local" "" "Starts the local JMX agent." => |thread, _| management_agent::start_local(thread);
    "ManagementAgent.status" "" "Shows the JMX agents." => |thread, _| management_agent::status(thread);
    "ManagementAgent.stop" "" "Stops the remote JMX agent." => |thread, _| management_agent::stop(thread);
    "Thread.print" "[-l] [-e]" "Shows all threads; -l adds java.util.concurrent locks, and -e bytes allocated."
        => |thread, given| Ok(diagnostics::dump_threads(thread, given.switch("-l"), given.switch("-e")));
    "VM.classloader_stats" "" "Counts classes and metadata by loader." => |thread, _| Ok(loaders::statistics(thread));
    "VM.command_line" "" "Shows how the VM was started." => |_, _| Ok(settings::command_line());
    "VM.dynlibs" "" "Shows the process's mappings."
        => |_, _| std::fs::read_to_string("/proc/self/maps").map_err(|error| error.to_string().into());
    "VM.flags" "[-all]" "Shows the flags that were set, or all." => |_, given| Ok(settings::flags(given.switch("-all")));
    "VM.memory_areas" "" "Lists the addresses or bytes of each area of memory, which 'tenure map' adds up."
        => |thread, _| Ok(memory_areas::list(thread));
    "VM.set_flag" "<flag> <value>" "Sets a manageable flag."
        => |_, given| settings::set_flag(given.value("flag").unwrap_or_default(), given.value("value").unwrap_or_default());
    "VM.system_properties" "" "Shows the system properties." => |thread, _| settings::properties(thread);
    "VM.uptime" "[-date]" "Shows how long the VM has run." => |_, given| Ok(uptime(given.switch("-date")));
    "VM.version" "" "Shows the versions of the VM and the JDK." => |_, _| Ok(settings::version());
    "help" "[-all] [<command>]" "Lists the commands, or describes one." => |_, given| help(given);
}

/// Runs the command on each line, up to the first that fails.
pub(super) fn run(thread: &mut JavaThread, lines: &str) -> Output {
    run_if(thread, lines, |_| true)
}

fn run_if(thread: &mut JavaThread, lines: &str, is_allowed: fn(&Command) -> bool) -> Output {
    let mut output = String::new();
    for line in lines.lines() {
        let words = tenure_options::split_words(line).ok_or("a quote is not closed")?;
        let Some((name, words)) = words.split_first().filter(|(name, _)| !name.starts_with('#')) else {
            continue;
        };
        let command = Some(find(name)?).filter(|command| is_allowed(command));
        let command = command.ok_or_else(|| format!("only a local tool may run {name}"))?;
        let arguments = Arguments::parse(command.syntax, words);
        let arguments =
            arguments.map_err(|why| format!("{why}; the syntax is: {name} {}", command.syntax))?;
        output += &(command.run)(thread, &arguments)?;
    }
    Ok(output)
}

fn find(name: &str) -> Result<&'static Command, String> {
    let found = COMMANDS.iter().find(|command| command.name == name);
    found.ok_or_else(|| match name.starts_with("JFR.") {
        true => "Tenure has no Flight Recorder".to_owned(),
        false => format!("Unknown diagnostic command '{name}'; 'help' lists them"),
    })
}

fn help(given: &Arguments) -> Output {
    let describe = |Command { name, syntax, help, .. }: &Command| {
        format!("{name}\n{help}\n\nSyntax : {name} {syntax}\n")
    };
    Ok(match given.value("command") {
        Some(name) => describe(find(name)?),
        None if given.switch("-all") => COMMANDS.iter().map(describe).collect::<Vec<_>>().join("\n"),
        None => {
            let names: String = COMMANDS.iter().map(|command| format!("{}\n", command.name)).collect();
            format!("The following commands are available:\n{names}\n'help <command>' describes one.\n")
        }
    })
}

fn uptime(with_date: bool) -> String {
    let date = with_date.then(|| chrono::Local::now().format("%Y-%m-%dT%H:%M:%S%.3f%z: ").to_string());
    format!("{}{:.3} s\n", date.unwrap_or_default(), vm().started.elapsed().as_secs_f64())
}

/// Java code needs a `Thread`, which the listener lacks if the heap was full when it started.
fn require_java_thread(thread: &JavaThread) -> Result<(), Failure> {
    thread.object().map(drop).ok_or("this command runs Java code, for which the heap had no room".into())
}
