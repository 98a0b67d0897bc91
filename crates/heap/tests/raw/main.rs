//! Drives the embedder interface as a runtime would.

mod concurrent;
mod generations;
mod model;
mod references;
mod regional;
mod runtime;
mod sizing;
mod threads;
