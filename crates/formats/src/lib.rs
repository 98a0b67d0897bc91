//! The file formats that Java tools share.

pub mod hprof;
