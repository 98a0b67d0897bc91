//! The report, for a terminal.

use std::fmt;

use tenure_formats::text::{Table, count, printable, size};

use super::Report;
use super::statistics::Trend;

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.1} ms", seconds * 1e3),
        ..120.0 => format!("{seconds:.2} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

fn flow(bytes: Option<u64>, rate: Option<f64>) -> String {
    match (bytes, rate) {
        (Some(bytes), Some(rate)) => format!("{}/s, {} in all", size(rate as u64), size(bytes)),
        (Some(bytes), None) => format!("{} in all", size(bytes)),
        _ => "not logged".to_owned(),
    }
}

impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} → {}", size(self.first), size(self.last))?;
        if let Some(rate) = self.rate {
            write!(f, ", {}{}/min", if rate < 0.0 { '-' } else { '+' }, size((60.0 * rate.abs()) as u64))?;
        }
        f.write_str(if self.is_exact { "" } else { " (at most: the old generation was hardly collected)" })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figures = &self.statistics;
        if let Some(why) = &self.incomplete {
            writeln!(f, "Incomplete: {}\n", printable(why))?;
        }
        writeln!(f, "Collector    {}", self.collector.as_deref().unwrap_or("not logged"))?;
        let runs = if self.runs > 1 { format!(", in {} runs", self.runs) } else { String::new() };
        match figures.seconds.zip(figures.throughput) {
            Some((seconds, throughput)) => {
                writeln!(f, "Throughput   {:.2}% of {}{runs}", 100.0 * throughput, duration(seconds))?
            }
            None if figures.pauses.count == 0 => writeln!(f, "Throughput   100%: nothing was collected")?,
            None => writeln!(f, "Throughput   unknown: the log has no time stamps")?,
        }
        writeln!(f, "Allocation   {}", flow(figures.allocated, figures.allocation_rate))?;
        let about = if figures.is_promotion_estimated { "about " } else { "" };
        writeln!(f, "Promotion    {about}{}", flow(figures.promoted, figures.promotion_rate))?;
        if let Some(freed) = &figures.freed {
            writeln!(
                f,
                "Freed        {} by counting, {} by tracing",
                size(freed.by_counting),
                size(freed.by_tracing)
            )?;
        }
        if let Some(live) = &figures.live {
            writeln!(f, "Live data    {live}\nHeap         up to {}", size(figures.heap_capacity))?;
        }
        let rows = figures.kinds.iter().chain([&figures.pauses]).map(|row| {
            let [total, p50, p90, p99, max] = [row.total, row.p50, row.p90, row.p99, row.max].map(duration);
            [count(row.count as u64), total, p50, p90, p99, max, row.kind.to_owned()]
        });
        write!(f, "\n{}", Table::new(["Pauses", "Total", "p50", "p90", "p99", "Max", "Kind"], rows))?;
        if !figures.causes.is_empty() {
            let rows = figures
                .causes
                .iter()
                .map(|row| [count(row.count as u64), duration(row.total), row.cause.clone()]);
            write!(f, "\n{}", Table::new(["Pauses", "Total", "Cause"], rows))?;
        }
        if self.findings.is_empty() {
            writeln!(f, "\nNo problems found.")?;
        }
        for (finding, rank) in self.findings.iter().zip(1..) {
            writeln!(f, "\n{rank}. {}", finding.title)?;
            finding.evidence.iter().try_for_each(|line| writeln!(f, "   - {line}"))?;
            writeln!(f, "   {}\n   Try: {}", finding.advice, finding.options.join(" "))?;
        }
        if self.unread_lines > 0 {
            writeln!(
                f,
                "\nLines that look like GC events but were not understood: {}",
                count(self.unread_lines)
            )?;
            self.unread_examples.iter().try_for_each(|line| writeln!(f, "   {}", printable(line)))?;
        }
        Ok(())
    }
}
