//! Lists, samples and inspects the JVMs of this machine: Tenure, and HotSpot 8 to 25.
//!
//! `process` finds a JVM and opens its two channels, the counters and the attach socket.
//! Each module of `report` asks one question through them and returns the answer as data.
//!
//! ```no_run
//! let jvm = tenure_tools::Jvm::find("Main")?;
//! println!("{} bytes in use", jvm.sample()?.heap.used);
//! # Ok::<(), tenure_tools::Error>(())
//! ```

mod error;
mod process;
mod report;

pub use error::{Error, Result};
pub use process::Jvm;
pub use report::descriptors::Descriptors;
pub use report::dump::DumpOptions;
pub use report::flags::Flag;
pub use report::histogram::{Histogram, HistogramRow};
pub use report::memory::{Area, MemoryMap};
pub use report::sample::{Collector, Freed, Rates, Sample, Space};
pub use report::summary::{Summary, list};
pub use report::threads::{Thread, ThreadDump};
pub use report::{jstat, prometheus};
pub use tenure_formats::perfdata::{Counters, Value};
