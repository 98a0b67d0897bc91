//! The JDK's tools on Tenure, and Tenure's tools on both VMs.

mod analysis;
mod jdk_tools;
mod own_tools;
mod rust_heap;
mod safety;
mod subject;
