//! Web pages over live JVMs, heap dumps and GC logs.
//!
//! There is one page, built from `web/`. The server sends it empty and answers its questions; a report is
//! the same page with the answers inside.

mod access;
mod actions;
pub mod loopback;
mod page;
mod report;
mod server;

pub use actions::{Console, snapshot};
pub use report::{dump_report, log_report};
pub use server::Server;

pub type Error = Box<dyn std::error::Error>;
pub type Result<T> = std::result::Result<T, Error>;

/// 128 random bits, in hexadecimal.
fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| format!("cannot get random numbers: {error}"))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}
