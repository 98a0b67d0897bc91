//! Each peer, used as its documentation advises.

pub mod boehm;
pub mod gc_arena;
pub mod mmtk;
pub mod pointers;
pub mod tenure;

/// Repeats a session until it gives a checksum.
fn until_done(session: impl FnMut() -> Option<u64>) -> u64 {
    std::iter::repeat_with(session).flatten().next().expect("the sessions never run out")
}
