//! Runs Java on Tenure and on the JDK's own `java`, and compares the two.

mod commands;
mod generated;
mod programs;
mod world;

fn main() -> std::process::ExitCode {
    let trials =
        programs::trials().into_iter().chain(commands::trials()).chain(generated::trials()).collect();
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit_code()
}
