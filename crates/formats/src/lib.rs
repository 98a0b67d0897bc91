//! The file formats that Java tools share.

pub mod attach;
pub mod gzip;
pub mod hprof;
pub mod perfdata;
