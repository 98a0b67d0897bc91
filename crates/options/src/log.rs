//! `-Xlog`: which messages go where, and what precedes each line.

use std::path::PathBuf;

use crate::error::nearest;
use crate::parse_size;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Trace,
    Debug,
    Info,
    Warning,
    Error,
    Off,
}

const LEVELS: [(&str, Level); 6] = [
    ("trace", Level::Trace),
    ("debug", Level::Debug),
    ("info", Level::Info),
    ("warning", Level::Warning),
    ("error", Level::Error),
    ("off", Level::Off),
];

impl Level {
    pub fn name(self) -> &'static str {
        LEVELS[self as usize].0
    }
}

/// One bracketed field before a message, in the order in which they are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decorator {
    Time,
    UtcTime,
    Uptime,
    TimeMillis,
    UptimeMillis,
    TimeNanos,
    UptimeNanos,
    Hostname,
    Pid,
    Tid,
    Level,
    Tags,
}

const DECORATORS: [(&str, &str, Decorator); 12] = [
    ("time", "t", Decorator::Time),
    ("utctime", "utc", Decorator::UtcTime),
    ("uptime", "u", Decorator::Uptime),
    ("timemillis", "tm", Decorator::TimeMillis),
    ("uptimemillis", "um", Decorator::UptimeMillis),
    ("timenanos", "tn", Decorator::TimeNanos),
    ("uptimenanos", "un", Decorator::UptimeNanos),
    ("hostname", "hn", Decorator::Hostname),
    ("pid", "p", Decorator::Pid),
    ("tid", "ti", Decorator::Tid),
    ("level", "l", Decorator::Level),
    ("tags", "tg", Decorator::Tags),
];

/// The tags that a selector may name: HotSpot's, so that its option lines are valid here.
const TAGS: &str = "add age alloc annotation arguments attach barrier biasedlocking blocks bot breakpoint \
    bytecode cds census class classhisto cleanup codecache codestrings compaction compilation constantpool \
    constraints container coops cpu cset data datacreation dcmd decoder defaultmethods director dump dynamic \
    ergo event exceptions exit fingerprint free freelist gc handshake hashtables heap humongous ihop iklass \
    indy init inlining install interpreter itables jfr jit jni jvmci jvmti lambda library liveness load \
    loader logging malloc mark marking membername memops metadata metaspace methodcomparator methodhandles \
    mirror mmu module monitorinflation monitormismatch nestmates nmethod normalize numa objecttagging \
    obsolete oldobject oom oop oopmap oops oopstorage os pagesize parser patch path perf periodic phases \
    plab placeholders preorder preview promotion protectiondomain ptrqueue purge record redefine ref refine \
    region reloc remset resolve safepoint sampling scavenge sealed setting smr stackbarrier stackmap \
    stacktrace stackwalk start startup startuptime state stats streaming stringdedup stringtable subclass \
    survivor suspend sweep symboltable system table task thread throttle time timer tlab tracking unload \
    unshareable update valuebasedclasses verification verify vmmutex vmoperation vmthread vtables \
    vtablestubs workgang";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LogTarget {
    Stdout,
    Stderr,
    /// The name may hold `%p` (process id) and `%t` (start time).
    File(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Selector {
    tags: Vec<String>,
    /// Also matches messages that have further tags.
    wildcard: bool,
    level: Level,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogOutput {
    pub target: LogTarget,
    pub decorators: Vec<Decorator>,
    /// How many rotated files are kept; 0 turns rotation off.
    pub file_count: usize,
    /// The size at which a file is rotated; 0 is never.
    pub file_size: usize,
    selectors: Vec<Selector>,
}

/// Every log output. Empty unless the user asked for a log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LogConfig {
    pub outputs: Vec<LogOutput>,
}

impl LogOutput {
    /// Whether a message goes here. The last selector that matches its tags decides.
    pub fn wants(&self, tags: &[&str], level: Level) -> bool {
        let matches = |selector: &&Selector| {
            (selector.wildcard || selector.tags.len() == tags.len())
                && selector.tags.iter().all(|tag| tags.contains(&tag.as_str()))
        };
        self.selectors.iter().rfind(matches).is_some_and(|selector| level >= selector.level)
    }

    fn set_options(&mut self, options: &str) -> Result<(), String> {
        for option in options.split(',') {
            match option.split_once('=').map(|(key, value)| (key, parse_size(value))) {
                Some(("filecount", Some(count))) if count <= 1000 => self.file_count = count,
                Some(("filesize", Some(size))) => self.file_size = size,
                _ => {
                    return Err(format!(
                        "'{option}' is neither filecount=N (at most 1000) nor filesize=SIZE"
                    ));
                }
            }
        }
        Ok(())
    }
}

impl LogConfig {
    /// Whether any output takes such a message.
    pub fn wants(&self, tags: &[&str], level: Level) -> bool {
        self.outputs.iter().any(|output| output.wants(tags, level))
    }

    /// Applies what follows `-Xlog:`, which is `selectors:output:decorators:output-options`.
    pub(crate) fn apply(&mut self, spec: &str) -> Result<(), String> {
        let parts = split_unquoted(spec);
        let part = |index: usize| parts.get(index).map_or("", String::as_str);
        if part(0) == "disable" {
            self.outputs.clear();
            return Ok(());
        }
        let target = match part(1) {
            "" | "stdout" | "#0" => LogTarget::Stdout,
            "stderr" | "#1" => LogTarget::Stderr,
            "file=" => return Err("the file has no name".to_owned()),
            name => LogTarget::File(name.strip_prefix("file=").unwrap_or(name).into()),
        };
        let output = self.select(target, if part(0).is_empty() { "all" } else { part(0) })?;
        if !part(2).is_empty() {
            output.decorators = parse_decorators(part(2))?;
        }
        if !part(3).is_empty() {
            output.set_options(part(3))?;
        }
        Ok(())
    }

    /// Sends the messages that `selectors` name to `target`.
    pub fn select(&mut self, target: LogTarget, selectors: &str) -> Result<&mut LogOutput, String> {
        let index = self.outputs.iter().position(|output| output.target == target).unwrap_or_else(|| {
            let decorators = vec![Decorator::Uptime, Decorator::Level, Decorator::Tags];
            let selectors = Vec::new();
            self.outputs.push(LogOutput {
                target,
                decorators,
                file_count: 5,
                file_size: 20 << 20,
                selectors,
            });
            self.outputs.len() - 1
        });
        for text in selectors.split(',') {
            self.outputs[index].selectors.push(parse_selector(&text.to_lowercase())?);
        }
        Ok(&mut self.outputs[index])
    }
}

fn parse_selector(text: &str) -> Result<Selector, String> {
    let (tags, level) = text.split_once('=').unwrap_or((text, "info"));
    let Some(&(_, level)) = LEVELS.iter().find(|(name, _)| *name == level) else {
        return Err(unknown("level", level, LEVELS.map(|(name, _)| name)));
    };
    if tags == "all" {
        return Ok(Selector { tags: Vec::new(), wildcard: true, level });
    }
    let wildcard = tags.ends_with('*');
    let check = |tag: &str| match TAGS.split(' ').any(|known| known == tag) {
        true => Ok(tag.to_owned()),
        false => Err(unknown("tag", tag, TAGS.split(' '))),
    };
    let tags = tags.strip_suffix('*').unwrap_or(tags).split('+').map(check).collect::<Result<_, _>>()?;
    Ok(Selector { tags, wildcard, level })
}

fn parse_decorators(text: &str) -> Result<Vec<Decorator>, String> {
    let mut decorators = Vec::new();
    for name in text.to_lowercase().split(',').filter(|name| *name != "none") {
        match DECORATORS.iter().find(|(long, short, _)| *long == name || *short == name) {
            Some(&(_, _, decorator)) => decorators.push(decorator),
            None => return Err(unknown("decorator", name, DECORATORS.map(|(long, _, _)| long))),
        }
    }
    decorators.sort();
    decorators.dedup();
    Ok(decorators)
}

fn unknown<'a>(kind: &str, typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    format!("there is no {kind} '{typed}'; the nearest is '{}'", nearest(typed, known))
}

/// Splits at colons outside double quotes, and drops the quotes.
fn split_unquoted(spec: &str) -> Vec<String> {
    let mut quoted = false;
    spec.split(|c| {
        quoted ^= c == '"';
        c == ':' && !quoted
    })
    .map(|part| part.replace('"', ""))
    .collect()
}
