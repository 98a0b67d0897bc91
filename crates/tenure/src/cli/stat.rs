//! `tenure stat`.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use clap::{Arg, ArgAction, ArgMatches};
use serde_json::json;
use tenure_formats::perfdata::is_supported;
use tenure_tools::jstat::{REPORTS, Row};
use tenure_tools::{Counters, Sample, Space, Value};

use super::output::{self, HEADING, percent, size};
use super::{Outcome, Target, metrics_server};

const EXAMPLES: &str = "\
The first line's rates are averages since the JVM started. ~ marks a rate inferred from sizes, as on HotSpot.

Examples:
  tenure stat Server 1s
  tenure stat -gcutil -t -h20 4242 250 100
  tenure stat --prometheus=9404 Server";

/// Sample spaces, allocation and promotion rates, and pauses (like jstat)
#[derive(clap::Args)]
#[command(disable_help_flag = true, after_help = EXAMPLES, mut_arg("target", optional_for_listing))]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Time between samples: 250, 250ms or 2s
    #[arg(index = 2, value_parser = parse_interval)]
    interval: Option<Duration>,
    /// How many samples to take [default: until the JVM ends]
    #[arg(index = 3, value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// Start each line of a jstat report with the JVM's uptime
    #[arg(short = 't')]
    timestamp: bool,
    /// Repeat the heading every so many lines
    #[arg(short = 'h', value_name = "LINES", default_value_t = 0, hide_default_value = true)]
    heading_every: u64,
    /// Print the raw counters
    #[arg(long, group = "mode")]
    snap: bool,
    /// With -snap, include those that HotSpot calls unsupported
    #[arg(long, requires = "snap")]
    all: bool,
    /// List jstat's reports
    #[arg(long, group = "mode")]
    options: bool,
    /// Serve the counters at http://127.0.0.1:PORT/metrics; 0 picks a free port [default: 9404]
    #[arg(long, group = "mode", value_name = "PORT", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "9404", conflicts_with_all = ["interval", "json"])]
    prometheus: Option<u16>,
    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,
    #[command(flatten)]
    report: Report,
}

/// `-options` needs no JVM.
fn optional_for_listing(target: Arg) -> Arg {
    let target = target.index(1).required(false).required_unless_present("options");
    target.default_value_if("options", "true", "")
}

/// One of `jstat`'s reports, each of which is a switch.
struct Report(Option<&'static str>);

impl clap::Args for Report {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(REPORTS.map(|(name, help, _)| {
            let switch = Arg::new(name).long(name).help(help).action(ArgAction::SetTrue);
            switch.group("mode").help_heading("jstat's reports, with one dash or two")
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Report {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Report(REPORTS.iter().map(|report| report.0).find(|name| matches.get_flag(name))))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|report| *self = report)
    }
}

fn parse_interval(text: &str) -> Result<Duration, &'static str> {
    let (number, unit) = match text.strip_suffix("ms") {
        Some(number) => (number, 1),
        None => text.strip_suffix('s').map_or((text, 1), |number| (number, 1000)),
    };
    let number = number.parse::<u32>().ok().filter(|number| *number > 0);
    number
        .map(|number| Duration::from_millis(unit) * number)
        .ok_or("expected a time such as 250, 250ms or 2s")
}

pub fn run(args: Args) -> Outcome {
    if args.options {
        return Ok(output::plain(&REPORTS.map(|(name, ..)| format!("-{name}")).join("\n"))?);
    }
    let jvm = args.target.open()?;
    if let Some(port) = args.prometheus {
        return metrics_server::serve(&jvm, port);
    }
    let (mut earlier, mut due) = (None, Instant::now());
    for line in 0..args.interval.map_or(1, |_| args.count.unwrap_or(u64::MAX)) {
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        due = (due + args.interval.unwrap_or_default()).max(Instant::now());
        let counters = jvm.counters()?;
        let with_heading = line.checked_rem(args.heading_every).unwrap_or(line) == 0;
        match args.report.0.and_then(|report| Row::of(report, args.timestamp, &counters)) {
            Some(row) if args.target.json => {
                let cells = row.0.iter().map(|cell| (cell.key.trim_end_matches("/left"), &cell.datum));
                output::json(&cells.collect::<BTreeMap<_, _>>())?;
            }
            Some(row) => print_row(with_heading.then(|| row.header()), &row.values())?,
            None if args.snap => print_counters(&counters, &args)?,
            None => {
                let sample = Sample::of(&counters);
                print_sample(&sample, earlier.as_ref(), with_heading, args.target.json)?;
                earlier = Some(sample);
            }
        }
    }
    Ok(())
}

fn print_row(heading: Option<String>, values: &str) -> io::Result<()> {
    output::print(HEADING, &heading.unwrap_or_default())?;
    output::plain(values)
}

fn print_counters(counters: &Counters, args: &Args) -> io::Result<()> {
    let shown = counters.0.iter().filter(|(name, _)| args.all || is_supported(name));
    if args.target.json {
        let values = shown.map(|(name, value)| match value {
            Value::Number(number) => (name, json!(number)),
            Value::Text(text) => (name, json!(text)),
        });
        return output::json(&values.collect::<BTreeMap<_, _>>());
    }
    let lines = shown.map(|(name, value)| match value {
        Value::Number(number) => format!("{name}={number}\n"),
        Value::Text(text) => format!("{name}=\"{}\"\n", output::one_line(text)),
    });
    output::plain(&lines.collect::<String>())
}

fn print_sample(
    sample: &Sample,
    earlier: Option<&Sample>,
    with_heading: bool,
    as_json: bool,
) -> io::Result<()> {
    let rates = sample.rates_since(earlier);
    if as_json {
        let mut value = json!(sample);
        value["rates"] = json!(rates);
        return output::json(&value);
    }
    let space = |space: Space| format!("{}/{}", size(space.used), size(space.committed));
    let rate = |bytes: f64| format!("{}{}", if rates.estimated { "~" } else { "" }, size(bytes as u64));
    let pause =
        |seconds: Option<f64>| seconds.map_or("-".to_owned(), |seconds| format!("{:.2}ms", seconds * 1e3));
    let mut columns = vec![
        ("UPTIME", 8, format!("{:.1}s", sample.uptime_seconds)),
        ("EDEN", 13, space(sample.eden)),
        ("SURVIVOR", 13, space(sample.survivor)),
        ("OLD", 13, space(sample.old)),
        ("META", 6, size(sample.metaspace.used)),
        ("ALLOC/S", 8, rate(rates.allocated_bytes_per_second)),
        ("PROMO/S", 8, rate(rates.promoted_bytes_per_second)),
        ("YOUNG", 6, sample.totals(&["young"]).0.to_string()),
        ("FULL", 4, sample.totals(&["full"]).0.to_string()),
        ("MEAN", 8, pause(rates.mean_pause_seconds)),
        ("LAST", 8, pause(sample.last_pause_seconds())),
        ("GC", 6, percent(rates.gc_share)),
    ];
    if let Some(freed) = sample.freed {
        columns.extend([("COUNTED", 8, size(freed.by_counting)), ("TRACED", 8, size(freed.by_tracing))]);
    }
    let (heading, row): (Vec<_>, Vec<_>) = columns
        .iter()
        .map(|(heading, width, value)| (format!("{heading:>width$}"), format!("{value:>width$}")))
        .unzip();
    print_row(with_heading.then(|| heading.join(" ")), &row.join(" "))
}
