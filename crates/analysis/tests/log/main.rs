//! GC log analysis, on logs that the JDK writes and on ones made here.

mod advice;
#[path = "../support/damage.rs"]
mod damage;
mod formats;
#[path = "../support/jdk.rs"]
mod jdk;

use tenure_analysis::log::Report;
use tenure_formats::gc_log::Log;

fn parse(text: impl AsRef<[u8]>) -> Log {
    let (log, result) = Log::read(text.as_ref());
    result.unwrap();
    log
}

fn report(text: &str) -> Report {
    Report::of(vec![("gc.log".to_owned(), parse(text))]).unwrap()
}
