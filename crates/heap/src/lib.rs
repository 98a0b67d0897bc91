//! A generational, moving, parallel garbage-collected heap.
