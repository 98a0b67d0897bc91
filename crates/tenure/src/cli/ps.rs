//! `tenure ps`.

use tenure_tools::{Jvm, Summary};

use super::Outcome;
use super::output::{self, percent, size};

/// List the JVMs, with their heap, resident size and share of time in GC (like jps)
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tenure ps -lv\n  tenure ps -q Server")]
pub struct Args {
    /// Only this process, or those whose main class or jar has this in its name
    #[arg(value_name = "PID|NAME", value_hint = clap::ValueHint::Other)]
    target: Option<String>,
    /// Print only the process ids
    #[arg(short = 'q')]
    quiet: bool,
    /// Show the main class's package, or the jar's folder
    #[arg(short = 'l')]
    long: bool,
    /// Show the program's arguments
    #[arg(short = 'm')]
    arguments: bool,
    /// Show the JVM's options
    #[arg(short = 'v')]
    vm_arguments: bool,
    /// Show the flags that came from a flags file
    #[arg(short = 'V')]
    vm_flags: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Outcome {
    let jvms = match args.target.as_deref().map(|target| (target, target.parse())) {
        None => tenure_tools::list(),
        Some((_, Ok(pid))) => vec![Jvm::open(pid)?.summary()],
        Some((name, Err(_))) => {
            let mut jvms = tenure_tools::list();
            jvms.retain(|jvm| jvm.main.contains(name));
            Some(jvms).filter(|jvms| !jvms.is_empty()).ok_or(tenure_tools::Error::NoMatch(name.to_owned()))?
        }
    };
    if args.json {
        return Ok(output::json(&jvms)?);
    }
    if args.quiet {
        return Ok(output::plain(&jvms.iter().map(|jvm| format!("{}\n", jvm.pid)).collect::<String>())?);
    }
    let rows = jvms.iter().map(|jvm| {
        let vm = format!("{} {}", jvm.vm, jvm.java_version.as_deref().unwrap_or_default());
        let [used, max] = [jvm.heap_used_bytes, jvm.heap_max_bytes].map(size);
        let gc = if jvm.stopped { "stopped".to_owned() } else { percent(jvm.gc_share) };
        [jvm.pid.to_string(), vm, used, max, size(jvm.resident_bytes), gc, command(jvm, &args)]
    });
    Ok(output::table([">PID", "VM", ">HEAP", ">MAX", ">RESIDENT", ">GC", "MAIN"], rows)?)
}

fn command(jvm: &Summary, args: &Args) -> String {
    let parts = [
        (true, if args.long { &jvm.main } else { jvm.short_main() }),
        (args.arguments, &jvm.arguments),
        (args.vm_arguments, &jvm.vm_arguments),
        (args.vm_flags, &jvm.vm_flags),
    ];
    let shown = parts.into_iter().filter(|(wanted, text)| *wanted && !text.is_empty());
    shown.map(|(_, text)| text).collect::<Vec<_>>().join(" ")
}
