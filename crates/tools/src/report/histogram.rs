//! Instances and bytes by class.

use serde::Serialize;

use crate::{Error, Jvm, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HistogramRow {
    /// As `Class.getName` spells it.
    pub class: String,
    pub module: Option<String>,
    pub instances: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Histogram {
    /// Most bytes first.
    pub classes: Vec<HistogramRow>,
    pub total_instances: u64,
    pub total_bytes: u64,
    /// As `jmap` prints it.
    #[serde(skip)]
    pub text: String,
}

impl Jvm {
    /// With `live`, a full collection comes first.
    pub fn histogram(&self, live: bool) -> Result<Histogram> {
        let text = self.execute("inspectheap", &[if live { "-live" } else { "-all" }])?;
        let classes: Vec<_> = text.lines().filter_map(parse_row).collect();
        if classes.is_empty() {
            let reason = text.lines().next().unwrap_or("it sent no histogram").to_owned();
            return Err(Error::Refused { pid: self.pid(), reason });
        }
        let total = |of: fn(&HistogramRow) -> u64| classes.iter().map(of).fold(0, u64::saturating_add);
        let (total_instances, total_bytes) = (total(|row| row.instances), total(|row| row.bytes));
        Ok(Histogram { classes, total_instances, total_bytes, text })
    }
}

fn parse_row(line: &str) -> Option<HistogramRow> {
    let mut words = line.split_whitespace();
    words.next()?.strip_suffix(':')?;
    let (instances, bytes) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    let class = words.next()?.to_owned();
    let module = words.next().map(|module| module.trim_matches(['(', ')']).to_owned());
    Some(HistogramRow { class, module, instances, bytes })
}
