//! Accepts the JDK tools' spellings: `-gcutil` for `--gcutil`, and `-dump:x` for `--dump=x`.

use std::ffi::OsString;

pub fn modernize(cli: &clap::Command, mut words: Vec<OsString>) -> Vec<OsString> {
    let Some(command) = words.get(1).and_then(|name| cli.find_subcommand(name)) else { return words };
    let is_long =
        |name: &str| name == "help" || command.get_arguments().any(|arg| arg.get_long() == Some(name));
    // A misspelt word is better explained as a long option than as a run of short ones.
    let is_misspelt = |word: &str| {
        word.starts_with(|first: char| {
            first.is_ascii_lowercase()
                && first != 'h'
                && command.get_arguments().all(|arg| arg.get_short() != Some(first))
        })
    };
    let mut options = words.split_off(2).into_iter();
    while let Some(word) = options.next() {
        let option = word.to_str().and_then(|word| word.strip_prefix('-')).unwrap_or_default();
        match option.split_once(':') {
            _ if option == "-" => words.extend(std::iter::once(word).chain(options.by_ref())),
            _ if option == "?" => words.push("--help".into()),
            // An option for the JVM that the JDK's tool runs on.
            _ if option.starts_with("J-") => {}
            Some((name, value)) if is_long(name) => words.push(format!("--{name}={value}").into()),
            None if is_long(option) || is_misspelt(option) => words.push(format!("--{option}").into()),
            _ => words.push(word),
        }
    }
    words
}
