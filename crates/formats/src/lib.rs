//! The file formats that Java tools share, and the text that they print.

pub mod attach;
pub mod gc_log;
pub mod gzip;
pub mod hprof;
pub mod perfdata;
pub mod text;
