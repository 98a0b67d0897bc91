//! The file formats that Java tools share.

pub mod attach;
pub mod hprof;
pub mod perfdata;
