//! The second stage: `-D`, `-X`, `-XX` and module options, wherever they came from.

use super::{hotspot, launcher, words};
use crate::error::nearest;
use crate::flags::respell_size;
use crate::properties::Properties;
use crate::{Assertions, Decorator, Error, Flag, Flags, LogConfig, LogTarget, Origin, Value, parse_size};

/// Options that are a spelling of boolean flags.
const SWITCHES: &[(&str, &[(Flag, bool)])] = &[
    ("-Xint", &[(Flag::UseCompiler, false), (Flag::UseInterpreter, true)]),
    ("-Xmixed", &[(Flag::UseCompiler, true), (Flag::UseInterpreter, true)]),
    (
        "-Xcomp",
        &[(Flag::UseCompiler, true), (Flag::UseInterpreter, false), (Flag::BackgroundCompilation, false)],
    ),
    ("-Xbatch", &[(Flag::BackgroundCompilation, false)]),
    ("-Xshare:off", &[(Flag::UseSharedSpaces, false), (Flag::RequireSharedSpaces, false)]),
    ("-Xshare:auto", &[(Flag::UseSharedSpaces, true), (Flag::RequireSharedSpaces, false)]),
    ("-Xshare:on", &[(Flag::UseSharedSpaces, true), (Flag::RequireSharedSpaces, true)]),
    ("-Xshare:dump", &[(Flag::DumpSharedSpaces, true)]),
    ("-Xconcgc", &[(Flag::UseConcMarkSweepGC, true)]),
    ("-Xincgc", &[(Flag::UseConcMarkSweepGC, true)]),
    ("-Xnoconcgc", &[(Flag::UseConcMarkSweepGC, false)]),
    ("-Xnoincgc", &[(Flag::UseConcMarkSweepGC, false)]),
    ("-Xrs", &[(Flag::ReduceSignalUsage, true)]),
    ("-Xnoclassgc", &[(Flag::ClassUnloading, false)]),
    ("-Xverify", &[(Flag::BytecodeVerificationRemote, true), (Flag::BytecodeVerificationLocal, true)]),
    ("-Xverify:all", &[(Flag::BytecodeVerificationRemote, true), (Flag::BytecodeVerificationLocal, true)]),
    (
        "-Xverify:remote",
        &[(Flag::BytecodeVerificationRemote, true), (Flag::BytecodeVerificationLocal, false)],
    ),
    ("-Xverify:none", &[(Flag::BytecodeVerificationRemote, false), (Flag::BytecodeVerificationLocal, false)]),
    ("-noverify", &[(Flag::BytecodeVerificationRemote, false), (Flag::BytecodeVerificationLocal, false)]),
    ("-verbose:gc", &[(Flag::PrintGC, true)]),
    ("-verbosegc", &[(Flag::PrintGC, true)]),
];

/// Options that are followed by a size, and the flags that they set.
const SIZES: &[(&str, &[Flag])] = &[
    ("-Xmx", &[Flag::MaxHeapSize]),
    ("-mx", &[Flag::MaxHeapSize]),
    ("-Xms", &[Flag::InitialHeapSize]),
    ("-ms", &[Flag::InitialHeapSize]),
    ("-Xmn", &[Flag::NewSize, Flag::MaxNewSize]),
    ("-Xss", &[Flag::ThreadStackSize]),
];

/// Module options that may repeat, and the property that numbers their values.
const NUMBERED: [(&str, &str); 6] = [
    ("--add-modules", "jdk.module.addmods"),
    ("--add-reads", "jdk.module.addreads"),
    ("--add-exports", "jdk.module.addexports"),
    ("--add-opens", "jdk.module.addopens"),
    ("--patch-module", "jdk.module.patch"),
    ("--enable-native-access", "jdk.module.enable.native.access"),
];

pub(super) struct VmOptions {
    pub flags: Flags,
    pub properties: Properties,
    pub assertions: Assertions,
    pub arguments: Vec<String>,
    pub log: LogConfig,
    pub enable_preview: bool,
    pub patched_modules: Vec<(String, String)>,
    pub boot_class_path: Vec<String>,
    pub agents: Vec<String>,
    origin: Origin,
    gc_log_file: Option<String>,
    /// The members of [`hotspot::LOG_FLAGS`] that are on.
    log_flags: Vec<(&'static str, &'static str)>,
    absent_collectors: Vec<&'static str>,
    without_effect: Vec<String>,
    /// Each unknown option, and the environment variable or file that held it.
    unknown: Vec<(String, Option<String>)>,
}

impl VmOptions {
    pub fn new(properties: Properties) -> VmOptions {
        VmOptions {
            flags: Flags::default(),
            properties,
            assertions: Assertions::default(),
            arguments: Vec::new(),
            log: LogConfig::default(),
            enable_preview: false,
            patched_modules: Vec::new(),
            boot_class_path: Vec::new(),
            agents: Vec::new(),
            origin: Origin::Default,
            gc_log_file: None,
            log_flags: Vec::new(),
            absent_collectors: Vec::new(),
            without_effect: Vec::new(),
            unknown: Vec::new(),
        }
    }

    pub fn read(&mut self, options: Vec<String>, origin: Origin, source: Option<&str>) -> Result<(), Error> {
        self.origin = origin;
        for option in options {
            match option.strip_prefix("-XX:VMOptionsFile=") {
                Some(path) => {
                    words::of_file(path)?.into_iter().try_for_each(|o| self.read_one(o, Some(path)))?
                }
                None => self.read_one(option, source)?,
            }
        }
        Ok(())
    }

    fn read_one(&mut self, option: String, source: Option<&str>) -> Result<(), Error> {
        if matches!(option.as_str(), "-server" | "-client" | "-d64") {
            return Ok(());
        }
        match self.apply(&option) {
            Ok(true) => {}
            Ok(false) => self.unknown.push((option.clone(), source.map(str::to_owned))),
            Err(why) => return Err(Error::new(format!("{option}{}: {why}.", provenance(source)))),
        }
        if !option.starts_with("-Djava.class.path=") {
            self.arguments.push(option);
        }
        Ok(())
    }

    /// Returns whether the option is known.
    fn apply(&mut self, option: &str) -> Result<bool, String> {
        if let Some(definition) = option.strip_prefix("-D") {
            let (key, value) = definition.split_once('=').unwrap_or((definition, ""));
            self.properties.define(key, value);
        } else if option.starts_with("-XX:StartFlightRecording") {
            return Err("Tenure has no Flight Recorder; remove the option".into());
        } else if let Some(flag) = option.strip_prefix("-XX:") {
            return self.apply_flag(option, flag);
        } else if hotspot::knows_option(option) {
            self.without_effect.push(option.to_owned());
        } else if let Some((_, settings)) = SWITCHES.iter().find(|(name, _)| *name == option) {
            for (flag, on) in *settings {
                self.set(*flag, &on.to_string())?;
            }
        } else if let Some((prefix, flags)) = SIZES.iter().find(|(prefix, _)| option.starts_with(prefix)) {
            self.apply_size(prefix, flags, &option[prefix.len()..])?;
        } else if option.starts_with("--") {
            return self.apply_long(option);
        } else if !self.assertions.apply(option) {
            return self.apply_with_colon(option);
        }
        Ok(true)
    }

    fn set(&mut self, flag: Flag, text: &str) -> Result<(), String> {
        self.flags.set(flag, text, self.origin).map_err(|expected| match self.flags.get(flag) {
            Value::Size(_) if parse_size(text).is_none() => bad_size(&format!("-XX:{}=", flag.name()), text),
            _ => format!("expected {expected}"),
        })
    }

    fn apply_size(&mut self, prefix: &str, flags: &[Flag], text: &str) -> Result<(), String> {
        let bytes = parse_size(text).ok_or_else(|| bad_size(prefix, text))?;
        match flags {
            [Flag::ThreadStackSize] if bytes > 1 << 30 => Err("a stack can be at most 1g".into()),
            [Flag::ThreadStackSize] => self.set(Flag::ThreadStackSize, &bytes.div_ceil(1024).to_string()),
            _ => flags.iter().try_for_each(|flag| self.set(*flag, text)),
        }
    }

    fn apply_long(&mut self, option: &str) -> Result<bool, String> {
        let Some((name, value)) = option.split_once('=') else {
            self.enable_preview |= option == "--enable-preview";
            return Ok(option == "--enable-preview");
        };
        if name == "--patch-module" {
            let (module, path) = value.split_once('=').ok_or("expected MODULE=PATH")?;
            self.patched_modules.push((module.to_owned(), path.to_owned()));
        }
        match (name, NUMBERED.iter().find(|(known, _)| *known == name)) {
            (_, Some((_, property))) => self.properties.add_numbered(property, value),
            ("--module-path", _) => self.properties.set("jdk.module.path", value),
            ("--upgrade-module-path", _) => self.properties.set("jdk.module.upgrade.path", value),
            ("--limit-modules", _) => self.properties.set("jdk.module.limitmods", value),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn apply_with_colon(&mut self, option: &str) -> Result<bool, String> {
        match option.split_once(':').unwrap_or((option, "")) {
            ("-Xlog", spec) => self.log.apply(spec)?,
            ("-Xloggc", "") => return Err("the file has no name".into()),
            ("-Xloggc", path) => self.gc_log_file = Some(path.to_owned()),
            ("-verbose", "" | "class") => self.log.apply("class+load,class+unload")?,
            ("-Xbootclasspath/a", path) => {
                self.boot_class_path
                    .extend(path.split(':').filter(|entry| !entry.is_empty()).map(Into::into));
            }
            ("-Xbootclasspath" | "-Xbootclasspath/p", _) => {
                return Err("the JDK has no such option; use --patch-module or -Xbootclasspath/a".into());
            }
            ("-javaagent", agent) => {
                let jar = agent.split('=').next().unwrap_or(agent);
                crate::class_path::check_jar(jar).map_err(|_| format!("'{jar}' is missing, or is no jar"))?;
                self.properties.add_numbered("jdk.module.addmods", "java.instrument");
                self.agents.push(agent.to_owned());
            }
            (name @ ("-agentlib" | "-agentpath" | "-Xrunjdwp"), agent) => {
                let is_debugger = name == "-Xrunjdwp" || agent.starts_with("jdwp");
                let missing = if is_debugger { "has no debugger" } else { "runs no native agents" };
                return Err(format!("Tenure {missing}; remove the option"));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn apply_flag(&mut self, option: &str, text: &str) -> Result<bool, String> {
        let (name, value, is_switch) = split_flag(text);
        let name = match name {
            "PermSize" => "MetaspaceSize",
            "ParallelCMSThreads" => "ConcGCThreads",
            "ExplicitGCInvokesConcurrentAndUnloadsClasses" => "ExplicitGCInvokesConcurrent",
            name => name,
        };
        if let Some(log_flag) = hotspot::LOG_FLAGS.into_iter().find(|(known, _)| *known == name) {
            self.log_flags.retain(|other| *other != log_flag);
            self.log_flags.extend((!matches!(value, "false" | "0")).then_some(log_flag));
            return Ok(true);
        }
        let flag = Flag::by_name(name);
        if let Some(flag) = flag {
            match (matches!(self.flags.get(flag), Value::Bool(_)), is_switch) {
                (true, false) => return Err(format!("write -XX:+{name} or -XX:-{name}")),
                (false, _) if is_switch || !text.contains('=') => {
                    return Err(format!("write -XX:{name}=VALUE"));
                }
                _ => {}
            }
        }
        match (flag, name) {
            (Some(flag @ (Flag::UseCompressedOops | Flag::ObjectAlignmentInBytes)), _) => {
                if self.flags.get(flag).to_string() != value {
                    self.without_effect.push(option.to_owned());
                }
            }
            (Some(Flag::MaxPermSize), _) => {
                self.set(Flag::MaxPermSize, value)?;
                self.set(Flag::MaxMetaspaceSize, value)?;
            }
            (Some(flag), _) => self.set(flag, value)?,
            (None, "MaxRAMFraction") => self.set_fraction(Flag::MaxRAMPercentage, value)?,
            (None, "MinRAMFraction") => self.set_fraction(Flag::MinRAMPercentage, value)?,
            (None, "InitialRAMFraction") => self.set_fraction(Flag::InitialRAMPercentage, value)?,
            (None, "TieredStopAtLevel") if value == "0" => self.set(Flag::UseCompiler, "false")?,
            (None, "TraceClassLoading") if value == "true" => self.log.apply("class+load")?,
            (None, "TraceClassUnloading") if value == "true" => self.log.apply("class+unload")?,
            // Nothing is locked here, and every log line has its time stamp, cause and id.
            (None, "UnlockDiagnosticVMOptions" | "UnlockExperimentalVMOptions") => {}
            (None, "PrintGCTimeStamps" | "PrintGCCause" | "PrintGCID") => {}
            (None, _) => match hotspot::COLLECTORS.into_iter().find(|collector| *collector == name) {
                Some(collector) => {
                    self.absent_collectors.retain(|chosen| *chosen != collector);
                    self.absent_collectors.extend((value == "true").then_some(collector));
                }
                None if hotspot::flag_names().any(|known| known == name) => {
                    self.without_effect.push(option.into())
                }
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    fn set_fraction(&mut self, percentage: Flag, text: &str) -> Result<(), String> {
        let fraction = parse_size(text).filter(|n| *n > 0).ok_or("expected a whole number above 0")?;
        self.set(percentage, &(100.0 / fraction as f64).to_string())
    }

    /// Settles what depends on the whole line.
    pub fn finish(&mut self, notices: &mut Vec<String>) -> Result<(), Error> {
        if self.flags.ignore_unrecognized_vm_options {
            self.without_effect.extend(self.unknown.drain(..).map(|(option, _)| option));
        }
        if !self.unknown.is_empty() {
            let describe = |(option, source): &(String, Option<String>)| {
                let place = provenance(source.as_deref());
                format!("unrecognized option {option}{place}; the nearest is {}", suggestion(option))
            };
            return Err(Error::new(self.unknown.iter().map(describe).collect::<Vec<_>>().join("\n")));
        }
        let mut remarks = Vec::from_iter(self.choose_collector()?);
        if !self.without_effect.is_empty() {
            remarks.push(format!("these options have no effect: {}", self.without_effect.join(" ")));
        }
        if !remarks.is_empty() {
            notices.push(format!("tenure: {}", remarks.join("; ")));
        }
        if !self.flags.bytecode_verification_remote {
            notices.push(
                "tenure: warning: verification is off, so a bad class file can corrupt the heap".into(),
            );
        }
        self.translate_log_flags().map_err(Error::new)
    }

    fn choose_collector(&mut self) -> Result<Option<String>, Error> {
        let flags = &mut self.flags;
        let parallel_old = flags.is_explicit(Flag::UseParallelOldGC) && flags.use_parallel_old_gc;
        let mut chosen = self.absent_collectors.clone();
        let absent = chosen.first().copied();
        // CMS may be named together with its young collector.
        let par_new = flags.use_par_new_gc.then_some("UseParNewGC");
        chosen.extend(flags.use_conc_mark_sweep_gc.then_some("UseConcMarkSweepGC").or(par_new));
        chosen.extend(flags.use_regional_gc.then_some("UseRegionalGC"));
        chosen.extend(flags.use_serial_gc.then_some("UseSerialGC"));
        chosen.extend(
            flags.use_parallel_gc.then_some("UseParallelGC").or(parallel_old.then_some("UseParallelOldGC")),
        );
        if let [first, second, ..] = chosen[..] {
            return Err(Error::new(format!(
                "-XX:+{first} and -XX:+{second} select different collectors; keep one."
            )));
        }
        let low_pause = absent.is_some_and(|name| name != "UseEpsilonGC");
        flags.use_regional_gc |= low_pause;
        flags.use_parallel_gc |= parallel_old || (absent.is_some() && !low_pause);
        let instead = if low_pause { "low-pause collector (Regional)" } else { "parallel collector" };
        Ok(absent.map(|name| format!("-XX:+{name} selects Tenure's {instead}")))
    }

    /// Turns JDK 8's log options into their `-Xlog` equivalents.
    fn translate_log_flags(&mut self) -> Result<(), String> {
        let flags = &self.flags;
        let wanted = [
            (flags.print_gc || self.gc_log_file.is_some(), "gc"),
            (flags.print_gc_details, "gc*"),
            (flags.print_heap_at_gc, "gc+heap"),
            (flags.print_cms_initiation_statistics, "gc+ergo"),
            (flags.print_tenuring_distribution, "gc+age=trace"),
            (flags.print_gc_application_stopped_time, "safepoint"),
        ];
        let wanted = wanted.into_iter().filter_map(|(on, selector)| on.then_some(selector));
        let selectors: Vec<_> = wanted.chain(self.log_flags.iter().map(|&(_, selector)| selector)).collect();
        if selectors.is_empty() {
            return Ok(());
        }
        let target = self.gc_log_file.take().map_or(LogTarget::Stdout, |path| LogTarget::File(path.into()));
        let output = self.log.select(target, &selectors.join(","))?;
        if flags.print_gc_date_stamps && !output.decorators.contains(&Decorator::Time) {
            output.decorators.insert(0, Decorator::Time);
        }
        if flags.use_gc_log_file_rotation {
            (output.file_count, output.file_size) =
                (flags.number_of_gc_log_files as usize, flags.gc_log_file_size);
        }
        Ok(())
    }
}

/// The name and value in `+Name`, `-Name` or `Name=value`, and whether it was one of the first two.
fn split_flag(text: &str) -> (&str, &str, bool) {
    match (text.strip_prefix('+'), text.strip_prefix('-')) {
        (Some(name), _) => (name, "true", true),
        (_, Some(name)) => (name, "false", true),
        _ => text.split_once('=').map_or((text, "", false), |(name, value)| (name, value, false)),
    }
}

fn provenance(source: Option<&str>) -> String {
    source.map(|source| format!(" (in {source})")).unwrap_or_default()
}

fn bad_size(prefix: &str, text: &str) -> String {
    match respell_size(text) {
        Some(size) => format!("not a size; write {prefix}{size}"),
        None => format!("not a size; write a whole number and k, m or g, as in {prefix}512m"),
    }
}

fn suggestion(option: &str) -> String {
    let Some(text) = option.strip_prefix("-XX:") else {
        let name = option.split('=').next().unwrap_or(option);
        if let Some((prefix, _)) =
            SIZES.iter().find(|(p, _)| name.get(..4).is_some_and(|n| n.eq_ignore_ascii_case(p)))
        {
            return format!("{prefix}{}", &option[4..]);
        }
        let others = ["-Xlog:gc", "-ea", "-da", "--enable-preview", "-Xmx", "-Xms", "-Xmn", "-Xss"];
        let known = SWITCHES.iter().map(|(name, _)| *name).chain(launcher::option_names()).chain(others);
        return nearest(name, known).to_owned();
    };
    let (name, value, is_switch) = split_flag(text);
    if SIZES.iter().any(|(prefix, _)| prefix.starts_with("-X") && name.starts_with(&prefix[1..])) {
        return format!("-{name}{value}");
    }
    let name = name.split('=').next().unwrap_or(name);
    let name = nearest(name, Flag::ALL.iter().map(|flag| flag.name()).chain(hotspot::flag_names()));
    let is_bool =
        Flag::by_name(name).map_or(is_switch, |f| matches!(Flags::default().get(f), Value::Bool(_)));
    match is_bool {
        true => format!("-XX:{}{name}", if value == "false" { '-' } else { '+' }),
        false if is_switch => format!("-XX:{name}={}", text.split_once('=').map_or("", |(_, value)| value)),
        false => format!("-XX:{name}={value}"),
    }
}
