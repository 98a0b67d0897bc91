//! The file formats that Java tools share.

pub mod attach;
pub mod gc_log;
pub mod gzip;
pub mod hprof;
pub mod perfdata;
pub mod text;
