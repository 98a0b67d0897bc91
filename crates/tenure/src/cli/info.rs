//! `tenure info`.

use serde_json::json;
use tenure_tools::{Flag, Jvm};

use super::output::{self, one_line};
use super::{Outcome, Target};

const EXAMPLES: &str = "\
Examples:
  tenure info Server
  tenure info -flag MaxHeapSize 4242
  tenure info -flag +HeapDumpOnOutOfMemoryError 4242";

/// Show flags with their origin, and system properties; set manageable flags (like jinfo)
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Print one flag (NAME), or set it (+NAME, -NAME, NAME=VALUE)
    #[arg(long, allow_hyphen_values = true, conflicts_with_all = ["flags", "sysprops", "all"])]
    flag: Option<String>,
    /// Only the flags
    #[arg(long)]
    flags: bool,
    /// Only the system properties
    #[arg(long)]
    sysprops: bool,
    /// Include the flags that have their default values
    #[arg(long)]
    all: bool,
}

pub fn run(args: Args) -> Outcome {
    let jvm = args.target.open()?;
    if let Some(request) = &args.flag {
        let flag = one_flag(&jvm, request)?;
        return Ok(if args.target.json { output::json(&flag) } else { output::plain(&flag.as_option()) }?);
    }
    let mut flags = (args.flags || !args.sysprops).then(|| jvm.flags()).transpose()?;
    flags.iter_mut().for_each(|flags| flags.retain(|flag| args.all || flag.origin != "default"));
    let properties = (args.sysprops || !args.flags).then(|| jvm.properties()).transpose()?;
    if args.target.json {
        return Ok(output::json(&json!({ "flags": flags, "properties": properties }))?);
    }
    let separator = if flags.is_some() { "\n" } else { "" };
    if let Some(flags) = flags {
        let rows = flags.into_iter().map(|Flag { name, value, origin, manageable, .. }| {
            [name, value, origin + if manageable { ", manageable" } else { "" }]
        });
        output::table(["FLAG", "VALUE", "ORIGIN"], rows)?;
    }
    if let Some(properties) = properties {
        let lines = properties.iter().map(|(key, value)| format!("{}={}\n", one_line(key), one_line(value)));
        output::plain(&format!("{separator}{}", lines.collect::<String>()))?;
    }
    Ok(())
}

fn one_flag(jvm: &Jvm, request: &str) -> tenure_tools::Result<Flag> {
    match (request.split_once('='), request.split_at_checked(1)) {
        (Some((name, value)), _) => jvm.set_flag(name, value),
        (None, Some(("+", name))) => jvm.set_flag(name, "true"),
        (None, Some(("-", name))) => jvm.set_flag(name, "false"),
        _ => jvm.flag(request),
    }
}
