//! Times `tenure-heap` beside its peers: `heap-peers [RUNS [PEER...]]`. Every run is a process of its own.

mod peers;
mod workloads;

use std::error::Error;
use std::process::Command;
use std::time::Instant;

use peers::{boehm, gc_arena, mmtk, pointers, tenure};
use workloads::{Cache, Graph, Trees};

const WORKLOADS: [&str; 3] = ["trees", "graph", "cache"];
/// A peer that needs longer is not run again on that workload.
const LIMIT_SECONDS: u32 = 20;

type Runs = [Option<fn() -> u64>; 3];

macro_rules! runs {
    ($($peer:ident)::+) => {
        [Some($($peer)::+::run::<Trees>), Some($($peer)::+::run::<Graph>), Some($($peer)::+::run::<Cache>)]
    };
}

const PEERS: [(&str, Runs); 8] = [
    ("tenure-heap", runs!(tenure)),
    ("Box", [Some(pointers::boxed::run_trees), None, None]),
    ("Rc", runs!(pointers::rc)),
    ("Boehm", runs!(boehm)),
    ("dumpster", runs!(pointers::dumpster)),
    ("boa_gc", runs!(pointers::boa)),
    ("gc-arena", runs!(gc_arena)),
    ("MMTk", runs!(mmtk)),
];

unsafe extern "C" {
    /// Unlike returning, it does not make thread-local collectors free everything first.
    safe fn _exit(status: i32) -> !;
}

/// Prints a workload's checksum and the process's peak resident kilobytes.
fn child(peer: usize, workload: usize) -> Result<(), Box<dyn Error>> {
    let checksum = PEERS[peer].1[workload].ok_or("the peer cannot run that")?();
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    println!("{checksum} {}", peak.ok_or("no VmHWM")?);
    _exit(0)
}

/// The checksum, seconds and megabytes of one run.
type Sample = (u64, f64, f64);

/// Gives nothing if the run passed the limit.
fn measure(peer: usize, workload: usize) -> Result<Option<Sample>, Box<dyn Error>> {
    // Some peers recurse as deep as the graph.
    let script = format!("ulimit -s 4194304; exec timeout {LIMIT_SECONDS} \"$0\" --child {peer} {workload}");
    let start = Instant::now();
    let output = Command::new("bash").args(["-c", &script]).arg(std::env::current_exe()?).output()?;
    let seconds = start.elapsed().as_secs_f64();
    match String::from_utf8(output.stdout)?.trim().split_once(' ') {
        Some((checksum, peak)) => Ok(Some((checksum.parse()?, seconds, peak.parse::<f64>()? / 1024.0))),
        None if seconds >= LIMIT_SECONDS.into() => Ok(None),
        None => Err(format!("{} failed: {}", PEERS[peer].0, String::from_utf8_lossy(&output.stderr)).into()),
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (runs, chosen) = match &arguments[..] {
        [flag, peer, workload] if flag == "--child" => return child(peer.parse()?, workload.parse()?),
        [runs, chosen @ ..] => (runs.parse()?, chosen),
        [] => (3, &[][..]),
    };
    let is_chosen = |&peer: &usize| chosen.is_empty() || chosen.iter().any(|name| name == PEERS[peer].0);
    let mut samples: [[Vec<(f64, f64)>; 3]; PEERS.len()] = Default::default();
    let mut checksums = [None; 3];
    for run in 0..runs {
        for (peer, workload) in
            (0..PEERS.len()).filter(is_chosen).flat_map(|peer| (0..3).map(move |at| (peer, at)))
        {
            let wanted = PEERS[peer].1[workload].is_some() && samples[peer][workload].len() == run;
            if wanted && let Some((checksum, seconds, megabytes)) = measure(peer, workload)? {
                if *checksums[workload].get_or_insert(checksum) != checksum {
                    return Err(format!(
                        "{} gives another answer for {}",
                        PEERS[peer].0, WORKLOADS[workload]
                    )
                    .into());
                }
                samples[peer][workload].push((seconds, megabytes));
            }
        }
    }
    println!("| | {} |\n|---|---|---|---|", WORKLOADS.join(" | "));
    for peer in (0..PEERS.len()).filter(is_chosen) {
        let cells = [0, 1, 2].map(|workload| match &samples[peer][workload][..] {
            _ if PEERS[peer].1[workload].is_none() => String::new(),
            [] => format!("over {LIMIT_SECONDS} s"),
            runs => {
                let (seconds, megabytes) = (runs.iter().map(|run| run.0), runs.iter().map(|run| run.1));
                format!("{:.3} s, {:.0} MB", median(seconds), median(megabytes))
            }
        });
        println!("| {} | {} |", PEERS[peer].0, cells.join(" | "));
    }
    Ok(())
}
