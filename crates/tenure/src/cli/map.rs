//! `tenure map`.

use std::path::PathBuf;

use serde_json::json;
use tenure_tools::{Descriptors, DumpOptions, Jvm, MemoryMap};

use super::output::{self, percent, size};
use super::{Outcome, Target};

const EXAMPLES: &str = "\
Examples:
  tenure map Server
  tenure map -histo:live 4242
  tenure map -dump:live,gz=1,file=heap.hprof.gz 4242";

/// Show where a process's memory is; count or dump its heap (like jmap)
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Count objects by class. Options: live (collect first) or all, file=PATH
    #[arg(long, group = "mode", value_name = "OPTIONS", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "all", value_parser = |text: &str| Options::parse(text, false))]
    histo: Option<Options>,
    /// Write an HPROF dump. Options: file=PATH, live or all, gz=LEVEL, overwrite, format=b
    #[arg(long, group = "mode", value_name = "OPTIONS", value_parser = |text: &str| Options::parse(text, true))]
    dump: Option<Options>,
    /// Count classes and metadata by class loader
    #[arg(long, group = "mode")]
    clstats: bool,
    /// Count the objects that wait to be finalized
    #[arg(long, group = "mode")]
    finalizerinfo: bool,
}

#[derive(Clone, Default)]
struct Options {
    file: Option<PathBuf>,
    dump: DumpOptions,
}

impl Options {
    fn parse(text: &str, is_dump: bool) -> Result<Options, String> {
        let mut options = Options::default();
        for option in text.split(',').filter(|option| !option.is_empty()) {
            match option.split_once('=').unwrap_or((option, "")) {
                (which @ ("live" | "all"), "") => options.dump.live = which == "live",
                ("file", path) if !path.is_empty() => options.file = Some(path.into()),
                // The JVM picks how many threads walk its heap.
                ("parallel", count) if count.parse::<u32>().is_ok() => {}
                ("format", "b") if is_dump => {}
                ("overwrite", "") if is_dump => options.dump.overwrite = true,
                ("gz", level) if is_dump => {
                    let level = level.parse().ok().filter(|level| (1..=9).contains(level));
                    options.dump.gzip = Some(level.ok_or("gz takes a level from 1 to 9")?);
                }
                _ => return Err(format!("there is no option '{option}'")),
            }
        }
        if is_dump && options.file.is_none() { Err("a dump needs file=PATH".to_owned()) } else { Ok(options) }
    }
}

pub fn run(args: Args) -> Outcome {
    let (jvm, as_json) = (args.target.open()?, args.target.json);
    if let Some(options) = args.histo {
        return histogram(&jvm, options, as_json);
    }
    if let Some(Options { file: Some(file), dump }) = args.dump {
        let bytes = jvm.dump_heap(&file, dump)?;
        let message = format!("Dumped {} to {}", size(bytes), file.display());
        let result = json!({ "file": file.to_string_lossy(), "bytes": bytes });
        return Ok(if as_json { output::json(&result) } else { output::plain(&message) }?);
    }
    if args.clstats || args.finalizerinfo {
        let text = jvm.command(if args.clstats { "VM.classloader_stats" } else { "GC.finalizer_info" })?;
        return Ok(if as_json { output::json(&json!({ "text": text })) } else { output::plain(&text) }?);
    }
    let map = jvm.memory_map()?;
    if as_json { Ok(output::json(&map)?) } else { print_map(&map) }
}

fn histogram(jvm: &Jvm, options: Options, as_json: bool) -> Outcome {
    let histogram = jvm.histogram(options.dump.live)?;
    match options.file {
        Some(path) => {
            let text = if as_json { serde_json::to_string(&histogram)? } else { histogram.text };
            let written = std::fs::File::create_new(&path)
                .and_then(|mut file| std::io::Write::write_all(&mut file, text.as_bytes()));
            written.map_err(|error| format!("cannot write {}: {error}", path.display()))?
        }
        None if as_json => output::json(&histogram)?,
        None => output::plain(&histogram.text)?,
    }
    Ok(())
}

fn print_map(map: &MemoryMap) -> Outcome {
    let row = |name: &str, resident: Option<u64>, sizes: [Option<u64>; 3]| {
        let [used, committed, max] = sizes.map(size);
        let share = percent(resident.map(|bytes| bytes as f64 / map.resident as f64));
        [name.to_owned(), size(resident), share, used, committed, max]
    };
    let areas =
        map.areas.iter().map(|area| row(area.name, area.resident, [area.used, area.committed, area.max]));
    let total = row("Total", Some(map.accounted), [None; 3]);
    output::table(["AREA", ">RESIDENT", ">SHARE", ">USED", ">COMMITTED", ">MAX"], areas.chain([total]))?;
    let Descriptors { files, sockets, pipes, other, limit, socket_queue_bytes } = map.descriptors;
    let (resident, swapped, queued) = (size(map.resident), size(map.swapped), size(socket_queue_bytes));
    let limit = limit.map_or("no limit".to_owned(), |limit| format!("limit {limit}"));
    Ok(output::plain(&format!(
        "\nProcess: {resident} resident, {swapped} swapped, {} threads\n\
         Descriptors: {files} files, {sockets} sockets ({queued} queued), {pipes} pipes, {other} other; {limit}",
        map.threads
    ))?)
}
