//! The reports of `jstat`, with the columns, widths and rounding of JDK 17's.

use super::sample::{seconds, uptime};
use crate::Counters;

/// Each option, what it shows, and its columns. After a slash comes what tells like headings apart.
pub const REPORTS: [(&str, &str, &str); 12] = [
    ("class", "Classes loaded and unloaded", "Loaded Bytes/loaded Unloaded Bytes/unloaded Time/loading"),
    ("compiler", "Compilations", "Compiled Failed Invalid Time/compiling FailedType FailedMethod"),
    (
        "gc",
        "Each space's capacity and use in KB, and collections",
        "S0C S1C S0U S1U EC EU OC OU MC MU CCSC CCSU YGC YGCT FGC FGCT CGC CGCT GCT",
    ),
    (
        "gccapacity",
        "Least, largest and present capacities",
        "NGCMN NGCMX NGC S0C S1C/left EC OGCMN OGCMX OGC OC MCMN MCMX MC CCSMN CCSMX CCSC YGC FGC CGC",
    ),
    (
        "gccause",
        "As -gcutil, with the last and the present cause",
        "S0 S1 E O M CCS YGC YGCT FGC FGCT CGC CGCT GCT LGCC GCC",
    ),
    ("gcmetacapacity", "Metaspace's capacities", "MCMN MCMX MC CCSMN CCSMX CCSC YGC FGC FGCT CGC CGCT GCT"),
    ("gcnew", "The young generation", "S0C S1C S0U S1U TT MTT DSS EC EU YGC YGCT"),
    ("gcnewcapacity", "Its capacities", "NGCMN NGCMX NGC S0CMX S0C S1CMX S1C ECMX EC YGC FGC CGC"),
    ("gcold", "The old generation and metaspace", "MC MU CCSC CCSU OC OU YGC FGC FGCT CGC CGCT GCT"),
    ("gcoldcapacity", "Its capacities", "OGCMN OGCMX OGC OC YGC FGC FGCT CGC CGCT GCT"),
    (
        "gcutil",
        "Each space's use in percent, and collections",
        "S0 S1 E O M CCS YGC YGCT FGC FGCT CGC CGCT GCT",
    ),
    ("printcompilation", "The last method compiled", "Compiled Size Type Method"),
];

/// What the headings of sizes begin with: the counters' prefix, and the width.
const SPACES: [(&str, &str, usize); 8] = [
    ("S0", "generation.0.space.1", 11),
    ("S1", "generation.0.space.2", 11),
    ("E", "generation.0.space.0", 12),
    ("NG", "generation.0", 12),
    ("OG", "generation.1", 12),
    ("O", "generation.1.space.0", 12),
    ("M", "metaspace", 10),
    ("CCS", "compressedclassspace", 9),
];

/// What they end with, and the counter.
const MEASURES: [(&str, &str); 6] = [
    ("C", "capacity"),
    ("U", "used"),
    ("CMN", "minCapacity"),
    ("CMX", "maxCapacity"),
    ("MN", "minCapacity"),
    ("MX", "maxCapacity"),
];

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub enum Datum {
    /// `None` where the JVM has no such counter.
    Count(Option<i64>),
    Real(Option<f64>),
    Text(Option<String>),
}

pub struct Cell {
    /// The heading, and what tells it from a like one.
    pub key: &'static str,
    pub datum: Datum,
    width: usize,
    decimals: usize,
}

/// One line of a report.
pub struct Row(pub Vec<Cell>);

impl Row {
    /// `None` if there is no such report.
    pub fn of(report: &str, timestamp: bool, counters: &Counters) -> Option<Row> {
        let (.., keys) = REPORTS.iter().find(|(name, ..)| *name == report)?;
        let keys = timestamp.then_some("Timestamp/left").into_iter().chain(keys.split(' '));
        keys.map(|key| cell(key, counters)).collect::<Option<_>>().map(Row)
    }

    pub fn header(&self) -> String {
        self.join(|cell, heading, width| match (&cell.datum, cell.key.ends_with("/left")) {
            (Datum::Text(_), _) | (_, true) => format!("{heading:<width$}"),
            _ => format!("{heading:^width$}"),
        })
    }

    pub fn values(&self) -> String {
        self.join(|cell, _, width| match &cell.datum {
            Datum::Text(text) => format!("{:<width$}", text.as_deref().unwrap_or("-")),
            Datum::Count(Some(count)) => format!("{count:>width$}"),
            Datum::Real(Some(real)) => format!("{real:>width$.*}", cell.decimals),
            Datum::Count(None) | Datum::Real(None) => format!("{:>width$}", "-"),
        })
    }

    fn join(&self, show: impl Fn(&Cell, &str, usize) -> String) -> String {
        let shown =
            self.0.iter().map(|cell| show(cell, heading(cell.key), cell.width.max(heading(cell.key).len())));
        shown.collect::<Vec<_>>().join(" ")
    }
}

fn heading(key: &str) -> &str {
    key.split('/').next().unwrap_or(key)
}

fn cell(key: &'static str, counters: &Counters) -> Option<Cell> {
    let number = |name: &str| counters.number(name);
    let sum = |first, second| number(first).zip(number(second)).map(|(a, b)| a.saturating_add(b));
    let count = |value, width| (Datum::Count(value), width, 0);
    let real = |value, width, decimals| (Datum::Real(value), width, decimals);
    let kilobytes = |bytes: Option<i64>, width| real(bytes.map(|bytes| bytes as f64 / 1024.0), width, 1);
    let text = |name, width| (Datum::Text(counters.text(name).map(str::to_owned)), width, 0);
    let collections = |index, width| count(number(&format!("sun.gc.collector.{index}.invocations")), width);
    let paused = |index| seconds(counters, &format!("sun.gc.collector.{index}.time"));
    let (datum, width, decimals) = match key {
        "Timestamp/left" => real(Some(uptime(counters)), 15, 1),
        "Loaded" => count(sum("java.cls.loadedClasses", "java.cls.sharedLoadedClasses"), 5),
        "Unloaded" => count(sum("java.cls.unloadedClasses", "java.cls.sharedUnloadedClasses"), 5),
        "Bytes/loaded" => kilobytes(sum("sun.cls.loadedBytes", "sun.cls.sharedLoadedBytes"), 7),
        "Bytes/unloaded" => kilobytes(sum("sun.cls.unloadedBytes", "sun.cls.sharedUnloadedBytes"), 7),
        "Time/loading" => real(seconds(counters, "sun.cls.time"), 10, 2),
        "Compiled" => count(number("sun.ci.totalCompiles"), 6),
        "Failed" => count(number("sun.ci.totalBailouts"), 6),
        "Invalid" => count(number("sun.ci.totalInvalidates"), 6),
        "Time/compiling" => real(seconds(counters, "java.ci.totalTime"), 8, 2),
        "FailedType" => count(number("sun.ci.lastFailedType"), 4),
        "FailedMethod" => text("sun.ci.lastFailedMethod", 1),
        "Size" => count(number("sun.ci.lastSize"), 6),
        "Type" => count(number("sun.ci.lastType"), 4),
        "Method" => text("sun.ci.lastMethod", 1),
        "YGC" => collections(0, 6),
        "FGC" => collections(1, 5),
        "CGC" => collections(2, 5),
        "YGCT" => real(paused(0), 9, 3),
        "FGCT" => real(paused(1), 9, 3),
        "CGCT" => real(paused(2), 9, 3),
        "GCT" => real(Some((0..3).filter_map(paused).fold(0.0, |sum, time| sum + time)), 9, 3),
        "LGCC" => text("sun.gc.lastCause", 20),
        "GCC" => text("sun.gc.cause", 20),
        "TT" => count(number("sun.gc.policy.tenuringThreshold"), 2),
        "MTT" => count(number("sun.gc.policy.maxTenuringThreshold"), 2),
        "DSS" => kilobytes(number("sun.gc.policy.desiredSurvivorSize"), 11),
        _ => SPACES.iter().find_map(|(start, space, width)| {
            let size = |measure| number(&format!("sun.gc.{space}.{measure}"));
            let end = heading(key).strip_prefix(start)?;
            if end.is_empty() {
                let sizes = size("used").zip(size("capacity").filter(|capacity| *capacity != 0));
                return Some(real(sizes.map(|(used, capacity)| used as f64 / capacity as f64 * 100.0), 6, 2));
            }
            let (_, measure) = MEASURES.iter().find(|(suffix, _)| *suffix == end)?;
            Some(kilobytes(size(measure), *width))
        })?,
    };
    Some(Cell { key, datum, width, decimals })
}
