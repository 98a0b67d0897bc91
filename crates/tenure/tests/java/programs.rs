//! Every program in `tests/programs`, in every mode. A line `// options: ...` gives it VM options,
//! and a C file of the same name becomes its JNI library.

use std::fs;
use std::sync::{Arc, OnceLock};

use libtest_mimic::Trial;

use crate::world::{self, EXPORTS, Vm};

/// A mode with several runs has `;` between their options.
const MODES: [(&str, &str); 8] = [
    ("default", ""),
    ("interpreted", "-Xint -XX:+UseSerialGC"),
    ("compiled", "-Xcomp -XX:+UseParallelGC"),
    ("verified", "-Xbatch -Xmn2m -XX:+UseParallelGC -XX:+VerifyBeforeGC -XX:+VerifyAfterGC"),
    ("stressed", "-Xbatch -XX:+UseSerialGC -XX:StressGCInterval=5003"),
    (
        "concurrent",
        "-Xmn2m -XX:+UseConcMarkSweepGC -XX:MaxTenuringThreshold=1 -XX:StressGCInterval=20011 -XX:+VerifyAfterGC",
    ),
    ("regional", "-Xbatch -Xmn2m -XX:+UseRegionalGC -XX:StressGCInterval=20011 -XX:+VerifyAfterGC"),
    ("reused", "-Xbatch -XX:CompileThreshold=100 -XX:+ReuseCompiledCode; -Xmn2m -XX:+VerifyAfterGC"),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for path in world::files("programs", "java") {
        let (name, source) = (world::stem(&path), fs::read_to_string(&path).unwrap());
        let options = source.lines().find_map(|line| line.strip_prefix("// options:")).unwrap_or_default();
        let rest = format!("{} -Djava.library.path=\"$F\" {options} {name}", EXPORTS.join(" "));
        let reference = Arc::new(OnceLock::new());
        for (mode, mode_options) in MODES {
            let (reference, rest) = (Arc::clone(&reference), rest.clone());
            trials.push(Trial::test(format!("{mode}::{name}"), move || {
                let reference = reference
                    .get_or_init(|| world::run(Vm::HotSpot, &format!("java -XX:+UseSerialGC {rest}")));
                if reference.status != Some(0) {
                    return Err(format!("fails under java:\n{}", reference.transcript()).into());
                }
                let run = |options| world::run(Vm::Tenure, &format!("java {options} {rest}"));
                mode_options.split(';').try_for_each(|options| run(options).must_equal(reference))
            }));
        }
    }
    trials
}
