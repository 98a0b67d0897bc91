//! The Java Native Interface, and the other C symbols that the JDK's libraries expect of `libjvm.so`.
//!
//! Invariant: C code runs in the heap's native state, in which pauses go ahead. Every function that it can
//! call with a `JNIEnv` goes through [`entry`], which leaves that state for the duration.

pub(crate) mod agents;
mod arrays;
mod buffers;
mod call_out;
mod classes;
mod entry;
mod exceptions;
mod fields;
mod invocation;
mod libraries;
mod methods;
mod portability;
mod references;
mod strings;
mod superseded;
mod symbol_names;
mod table;
mod x86_64;

pub(crate) use buffers::new_direct_buffer;
pub(crate) use call_out::call_c;
pub(crate) use entry::in_vm;
pub use entry::{CFunction, CText, Out, entry};
pub(crate) use libraries::find_in_base_library;
pub use libraries::load_base_library;
pub use references::{CReference, ThreadEnv};
pub(crate) use symbol_names::symbol_names;
