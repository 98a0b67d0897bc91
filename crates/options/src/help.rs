//! The text of `--help` and the flag tables of the manual.

use std::fmt::Write as _;

use crate::{Flag, Flags, Value, format_size};

pub(crate) const USAGE: &str = "\
Usage: tenure java [options] CLASS [args...]
       tenure java [options] -jar FILE.jar [args...]
       tenure java [options] -m MODULE[/CLASS] [args...]
       tenure java [options] FILE.java [args...]

  -cp, --class-path PATH      folders and jars, separated by ':'; folder/* is all of its jars
  -p, --module-path PATH      folders of modules; also --upgrade-module-path
  --add-modules, --limit-modules, --add-reads, --add-exports, --add-opens, --patch-module
                              change the module graph
  --list-modules, -d MODULE, --validate-modules, --show-module-resolution
                              ask about modules
  -DNAME=VALUE                set a system property
  -ea[:CLASS|:PACKAGE...]     enable assertions; -da disables; -esa and -dsa are for the JDK's classes
  -XmxSIZE, -XmsSIZE          the largest heap, and the heap at start
  -XmnSIZE, -XssSIZE          the young generation, and each thread's stack
  -Xint, -Xcomp, -Xbatch      never compile; compile at the first call; wait for the compiler
  -verbose:gc                 log each collection
  -Xlog:WHAT[:WHERE[:DECORATORS[:filecount=N,filesize=SIZE]]]
                              log in detail, as in -Xlog:gc*:file=gc.log
  --source N, --enable-preview, --dry-run, -XshowSettings, -Xbootclasspath/a:PATH
                              as for java
  -javaagent:JAR[=OPTIONS]    run an agent, which may change classes as they load
  @FILE                       read options from a file
  -version, -showversion      print the version, and stop or go on
  --help                      print this, and every -XX flag
";

fn groups() -> impl Iterator<Item = &'static [Flag]> {
    Flag::ALL.chunk_by(|a, b| a.info().group == b.info().group)
}

fn default_of(flag: Flag) -> String {
    match Flags::default().get(flag) {
        Value::Bool(on) => if on { "on" } else { "off" }.to_owned(),
        Value::Size(usize::MAX) => "none".to_owned(),
        Value::Size(bytes) => format_size(bytes),
        Value::Double(number) => number.to_string(),
        Value::Text(text) if text.is_empty() => "empty".to_owned(),
        value => value.to_string(),
    }
}

pub(crate) fn text() -> String {
    let mut text = format!("{USAGE}\nFlags are written -XX:+Name, -XX:-Name or -XX:Name=VALUE.\n");
    for group in groups() {
        let _ = writeln!(text, "\n{}:", group[0].info().group);
        for &flag in group {
            let help = flag.info().help.replace('`', "");
            let _ = writeln!(text, "  {} ({})\n      {help}", flag.name(), default_of(flag));
        }
    }
    text
}

/// Every flag, as Markdown tables.
pub fn flag_reference() -> String {
    let mut text = String::new();
    for group in groups() {
        let _ =
            writeln!(text, "\n### {}\n\n| Flag | Default | Meaning |\n|---|---|---|", group[0].info().group);
        for &flag in group {
            let manageable = if flag.info().manageable { " Can be set through JMX." } else { "" };
            let _ = writeln!(
                text,
                "| `{}` | {} | {}{manageable} |",
                flag.name(),
                default_of(flag),
                flag.info().help
            );
        }
    }
    text
}
