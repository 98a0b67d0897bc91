//! `tenure stack`.

use std::collections::HashSet;
use std::io;

use serde_json::json;
use tenure_tools::{Thread, ThreadDump};

use super::output::{self, ALARM, FAINT, HEADING};
use super::{Outcome, Target};

const MOST_NAMES: usize = 10;

/// Show threads, locks and deadlocks (like jstack)
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tenure stack -l 4242\n  tenure stack --group Server")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// List the java.util.concurrent locks that each thread holds
    #[arg(short = 'l')]
    synchronizers: bool,
    /// Add what each thread has allocated (HotSpot 11 and later)
    #[arg(short = 'e')]
    extended: bool,
    /// Show threads with identical stacks once, the largest group first
    #[arg(short, long)]
    group: bool,
}

pub fn run(args: Args) -> Outcome {
    let dump = args.target.open()?.threads(args.synchronizers, args.extended)?;
    match (args.target.json, args.group) {
        (true, false) => output::json(&dump),
        (true, true) => {
            let groups = dump.groups().into_iter().map(|group| {
                json!({ "threads": names(&group), "state": group[0].state, "frames": group[0].frames })
            });
            output::json(&json!({ "groups": groups.collect::<Vec<_>>(), "deadlocks": dump.deadlocks }))
        }
        (false, false) => {
            output::plain(&dump.text[..dump.text.len() - dump.deadlock_report().len()])?;
            output::print(ALARM, dump.deadlock_report())
        }
        (false, true) => print_groups(&dump),
    }?;
    Ok(())
}

fn names<'a>(group: &[&'a Thread]) -> Vec<&'a str> {
    group.iter().map(|thread| thread.name.as_str()).collect()
}

/// A group of several shows only the locks that one thread holds and another wants.
fn print_groups<'a>(dump: &'a ThreadDump) -> io::Result<()> {
    let held_by = |thread: &'a Thread| thread.monitors.iter().chain(&thread.synchronizers);
    let wanted: HashSet<_> = dump.threads.iter().filter_map(|thread| thread.waiting_for.as_ref()).collect();
    let contended: HashSet<_> =
        dump.threads.iter().flat_map(held_by).filter(|lock| wanted.contains(lock)).collect();
    for group in dump.groups() {
        let (count, state) = (group.len(), group[0].state.as_deref().unwrap_or_default());
        let noun = if count == 1 { "thread" } else { "threads" };
        let shown = names(&group[..count.min(MOST_NAMES)]).join("\", \"");
        let rest =
            if count > MOST_NAMES { format!(" and {} more", count - MOST_NAMES) } else { String::new() };
        output::print(HEADING, &format!("{count} {noun}, {state}: \"{shown}\"{rest}"))?;
        let matters = |lock: &&String| count == 1 || contended.contains(lock);
        let mut awaited: Vec<_> =
            group.iter().filter_map(|thread| thread.waiting_for.as_ref()).filter(matters).collect();
        awaited.sort();
        awaited.dedup();
        let held = group.iter().flat_map(|thread| {
            held_by(thread).filter(matters).map(|lock| format!("\t- \"{}\" holds {lock}\n", thread.name))
        });
        let waits = awaited.iter().map(|lock| format!("\t- waiting for {lock}\n"));
        output::print(FAINT, &waits.chain(held).collect::<String>())?;
        output::plain(
            &(group[0].frames.iter().map(|frame| format!("\tat {frame}\n")).collect::<String>() + "\n"),
        )?;
    }
    output::print(ALARM, dump.deadlock_report())
}
