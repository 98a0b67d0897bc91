//! The shell commands in `tests/commands/*.txt`.
//!
//! A case is `== name`, then `$ script` lines, then what must hold: `status N` (0 unless given),
//! `has TEXT` and `lacks TEXT`. A case that expects nothing must match the JDK's `java` exactly.

use std::fs;

use libtest_mimic::{Failed, Trial};

use crate::world::{self, Vm};

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for path in world::files("commands", "txt") {
        for case in fs::read_to_string(&path).unwrap().split("\n== ").skip(1) {
            let (name, body) = case.split_once('\n').unwrap();
            let body = body.to_owned();
            trials.push(Trial::test(format!("{}::{name}", world::stem(&path)), move || check(&body)));
        }
    }
    trials
}

fn check(case: &str) -> Result<(), Failed> {
    let (script, expectations): (Vec<_>, Vec<_>) =
        case.lines().filter_map(|line| line.split_once(' ')).partition(|(key, _)| *key == "$");
    let script = script.iter().map(|(_, line)| *line).collect::<Vec<_>>().join("\n");
    let outcome = world::run(Vm::Tenure, &script);
    if expectations.is_empty() {
        return outcome.must_equal(&world::run(Vm::HotSpot, &script));
    }
    let transcript = outcome.transcript();
    let status = expectations.iter().find(|(key, _)| *key == "status").unwrap_or(&("status", "0"));
    let holds = |&&(key, text): &&(&str, &str)| match key {
        "status" => outcome.status == text.parse().ok(),
        "has" => transcript.contains(text),
        "lacks" => !transcript.contains(text),
        _ => panic!("unknown expectation {key}"),
    };
    match expectations.iter().chain([status]).find(|expectation| !holds(expectation)) {
        Some((key, text)) => Err(format!("not met: {key} {text}\n{transcript:.4000}").into()),
        None => Ok(()),
    }
}
