//! Seeded random programs, under the compiler's every way of running and leaving code.
//! `TENURE_SEEDS=N` runs the first N seeds.

use libtest_mimic::{Failed, Trial};

use crate::world::{self, Vm};

const DEFAULT_SEEDS: u32 = 4;
const MODES: [&str; 7] = [
    "-Xint",
    "-Xcomp",
    "-Xbatch -XX:CompileThreshold=200 -XX:UpgradeThreshold=300 -XX:+VerifyCompiler",
    "-Xbatch -XX:CompileThreshold=50 -XX:+DeoptimizeALot -XX:StressGCInterval=997 -XX:+UseSerialGC",
    "-Xbatch -XX:CompileThreshold=50 -XX:StressGCInterval=9973 -XX:+UseRegionalGC -XX:+VerifyCompiler",
    // The first finds the code of another seed's program, and the second that of the first.
    "-Xbatch -XX:CompileThreshold=100 -XX:UpgradeThreshold=300 -XX:+ReuseCompiledCode",
    "-Xbatch -XX:+ReuseCompiledCode -XX:+UseSerialGC -XX:StressGCInterval=9973",
];

fn compare(seed: u32) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let enter = format!("cd '{}' &&", folder.path().display());
    let build = format!("java RandomProgram {seed} && javac -J-XX:TieredStopAtLevel=1 Generated.java");
    let reference = world::run(Vm::HotSpot, &format!("{enter} {build} && java -cp . Generated"));
    if reference.status != Some(0) {
        return Err(format!("fails under java:\n{}", reference.transcript()).into());
    }
    MODES.iter().try_for_each(|mode| {
        let outcome = world::run(Vm::Tenure, &format!("{enter} java {mode} -cp . Generated"));
        let explain = |failure: Failed| format!("with {mode}:\n{}", failure.message().unwrap_or_default());
        Ok(outcome.must_equal(&reference).map_err(explain)?)
    })
}

pub fn trials() -> Vec<Trial> {
    let seeds = std::env::var("TENURE_SEEDS").map_or(DEFAULT_SEEDS, |count| count.parse().unwrap());
    (1..=seeds).map(|seed| Trial::test(format!("generated::{seed}"), move || compare(seed))).collect()
}
