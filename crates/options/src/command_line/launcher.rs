//! The first stage: finds the program among the arguments, and expands `@files` up to it.

use std::collections::VecDeque;
use std::path::Path;

use super::words;
use crate::{Error, Main, Stream, class_path};

/// Options whose value may be the next argument, with the name that the second stage knows.
const WITH_VALUE: [(&str, &str); 14] = [
    ("-cp", "--class-path"),
    ("-classpath", "--class-path"),
    ("--class-path", "--class-path"),
    ("-p", "--module-path"),
    ("--module-path", "--module-path"),
    ("--upgrade-module-path", "--upgrade-module-path"),
    ("--add-modules", "--add-modules"),
    ("--limit-modules", "--limit-modules"),
    ("--add-reads", "--add-reads"),
    ("--add-exports", "--add-exports"),
    ("--add-opens", "--add-opens"),
    ("--patch-module", "--patch-module"),
    ("--enable-native-access", "--enable-native-access"),
    ("--source", "--source"),
];

/// The launcher's other options, for suggestions.
const OTHERS: &str = "-jar --module -version --version -showversion --show-version -help --help --dry-run \
    --list-modules --describe-module --validate-modules --show-module-resolution -XshowSettings";

pub(super) fn option_names() -> impl Iterator<Item = &'static str> {
    WITH_VALUE.iter().map(|(name, _)| *name).chain(OTHERS.split(' '))
}

pub(super) enum Goal {
    Start(Main),
    Help(Stream),
    Nothing,
}

#[derive(Default)]
pub(super) struct LauncherOptions {
    pub for_vm: Vec<String>,
    pub show_version: Option<Stream>,
    pub show_settings: Option<String>,
    pub dry_run: bool,
    jar_mode: bool,
    source_mode: bool,
    /// A question about modules, which takes the place of running the program.
    query: Option<Main>,
}

/// Arguments, of which those before the program may be `@files`.
struct Arguments {
    typed: VecDeque<String>,
    /// What is left of the latest file. Files do not nest.
    from_file: VecDeque<String>,
    files_enabled: bool,
}

impl Arguments {
    fn new(typed: Vec<String>) -> Arguments {
        Arguments { typed: typed.into(), from_file: VecDeque::new(), files_enabled: true }
    }

    fn next(&mut self) -> Result<Option<String>, Error> {
        while self.from_file.is_empty() {
            let Some(word) = self.typed.pop_front() else { break };
            match word.strip_prefix('@').filter(|path| self.files_enabled && !path.is_empty()) {
                Some(escaped) if escaped.starts_with('@') => return Ok(Some(escaped.to_owned())),
                Some(path) => self.from_file = words::of_file(path)?.into(),
                None => return Ok(Some(word)),
            }
        }
        Ok(self.from_file.pop_front())
    }

    fn value_of(&mut self, option: &str, attached: Option<&str>) -> Result<String, Error> {
        let value = match attached {
            Some(value) => Some(value.to_owned()).filter(|value| !value.is_empty()),
            None => self.next()?,
        };
        let is_path = matches!(option, "-cp" | "-classpath" | "--class-path");
        value
            .filter(|value| is_path || !(value.is_empty() || value.starts_with('-')))
            .ok_or_else(|| Error::new(format!("{option} needs a value.")))
    }
}

impl LauncherOptions {
    /// Returns the options, what to do, and the program's arguments.
    pub fn read(defaults: Vec<String>, typed: Vec<String>) -> Result<(Self, Goal, Vec<String>), Error> {
        let mut options = LauncherOptions::default();
        let mut arguments = Arguments::new(defaults);
        if options.read_until_goal(&mut arguments)?.is_some() || options.jar_mode {
            return Err(Error::new(
                "JDK_JAVA_OPTIONS may not name a program, or an option that ends the run.",
            ));
        }
        arguments.typed = typed.into();
        let goal = options.read_until_goal(&mut arguments)?;
        let args = arguments.from_file.into_iter().chain(arguments.typed).collect();
        let goal = match (goal, options.query.take()) {
            (Some(goal @ (Goal::Help(_) | Goal::Start(Main::Version))), _) => goal,
            (_, Some(query)) => Goal::Start(query),
            (None, _) if options.jar_mode => return Err(Error::new("-jar needs the name of a jar file.")),
            (goal, None) => goal.unwrap_or(Goal::Nothing),
        };
        Ok((options, goal, args))
    }

    fn read_until_goal(&mut self, arguments: &mut Arguments) -> Result<Option<Goal>, Error> {
        while let Some(word) = arguments.next()? {
            let goal = match word.starts_with('-') {
                true => self.read_option(&word, arguments)?,
                false => Some(Goal::Start(self.program(word, arguments)?)),
            };
            if goal.is_some() {
                return Ok(goal);
            }
        }
        Ok(None)
    }

    fn read_option(&mut self, word: &str, arguments: &mut Arguments) -> Result<Option<Goal>, Error> {
        let (name, attached) = match word.split_once('=') {
            Some((name, value)) if word.starts_with("--") => (name, Some(value)),
            _ => (word, None),
        };
        if let Some(&(_, canonical)) = WITH_VALUE.iter().find(|(known, _)| *known == name) {
            let value = arguments.value_of(name, attached)?;
            self.source_mode |= canonical == "--source";
            self.for_vm.push(match canonical {
                "--class-path" => format!("-Djava.class.path={}", class_path::expand_wildcards(&value)),
                "--source" => format!("-Djdk.internal.javac.source={value}"),
                _ => format!("{canonical}={value}"),
            });
            return Ok(None);
        }
        let stream = if word.starts_with("--") { Stream::Stdout } else { Stream::Stderr };
        match name {
            "-jar" => self.jar_mode = true,
            "-m" | "--module" => {
                let target = arguments.value_of(name, attached)?;
                let module = target.split('/').next().unwrap_or_default();
                self.for_vm.push(format!("-Djdk.module.main={module}"));
                return Ok(Some(Goal::Start(Main::Module(target))));
            }
            "-version" | "--version" | "-fullversion" | "--full-version" => {
                self.show_version = Some(stream);
                return Ok(Some(Goal::Start(Main::Version)));
            }
            "-h" | "-help" | "-?" | "--help" | "-X" | "--help-extra" => return Ok(Some(Goal::Help(stream))),
            "-showversion" | "--show-version" => self.show_version = Some(stream),
            "--dry-run" => self.dry_run = true,
            "--disable-@files" => arguments.files_enabled = false,
            "--list-modules" => self.query = Some(Main::ListModules),
            "-d" | "--describe-module" => {
                self.query = Some(Main::DescribeModule(arguments.value_of(name, attached)?));
            }
            "--validate-modules" => {
                self.for_vm.push("-Djdk.module.validation=true".into());
                self.query = Some(Main::ValidateModules);
            }
            "--show-module-resolution" => self.for_vm.push("-Djdk.module.showModuleResolution=true".into()),
            "-Xdiag" => self.for_vm.push("-Dsun.java.launcher.diag=true".into()),
            _ if name.starts_with("-XshowSettings") => self.show_settings = Some(word.to_owned()),
            _ => self.for_vm.push(word.to_owned()),
        }
        Ok(None)
    }

    fn program(&mut self, word: String, arguments: &mut Arguments) -> Result<Main, Error> {
        if self.jar_mode && self.source_mode {
            return Err(Error::new("-jar cannot be used with --source."));
        }
        if self.jar_mode {
            class_path::check_jar(&word)?;
            self.for_vm.push(format!("-Djava.class.path={word}"));
            Ok(Main::Jar(word))
        } else if self.source_mode || (word.ends_with(".java") && Path::new(&word).exists()) {
            self.for_vm.push("--add-modules=ALL-DEFAULT".into());
            arguments.from_file.push_front(word);
            Ok(Main::Source)
        } else {
            Ok(Main::Class(word))
        }
    }
}
