//! The Boehm collector finds its roots on the stack, so whatever a pointer here names is alive.

use std::cell::Cell;
use std::ffi::c_void;

use crate::workloads::{Objects, Workload, build};

#[link(name = "gc")]
unsafe extern "C" {
    safe fn GC_init();
    safe fn GC_start_mark_threads();
    safe fn GC_set_all_interior_pointers(on: i32);
    /// Zeroed memory that is scanned.
    safe fn GC_malloc(bytes: usize) -> *mut c_void;
    /// Memory that is not scanned.
    safe fn GC_malloc_atomic(bytes: usize) -> *mut c_void;
}

pub struct Tree(Option<(&'static Tree, &'static Tree)>);

pub struct Node {
    key: u64,
    links: [Cell<Option<&'static Node>>; 3],
    bytes: &'static [u8],
}

fn allocate<T>(value: T) -> &'static T {
    let place = GC_malloc(size_of::<T>()).cast::<T>();
    assert!(!place.is_null());
    // SAFETY: the memory is new, aligned, and stays while a pointer to it does.
    unsafe {
        place.write(value);
        &*place
    }
}

#[derive(Clone, Copy)]
struct Peer;

impl Objects for Peer {
    type Tree = &'static Tree;
    type Node = &'static Node;
    type Table = &'static [Cell<Option<&'static Node>>];

    fn tree(self, children: Option<(Self::Tree, Self::Tree)>) -> Self::Tree {
        allocate(Tree(children))
    }

    fn count(self, tree: &Self::Tree) -> u64 {
        1 + tree.0.as_ref().map_or(0, |(left, right)| self.count(left) + self.count(right))
    }

    fn node(self, key: u64, bytes: &[u8]) -> Self::Node {
        // SAFETY: the memory is new, and as long as the slice.
        let copy = || unsafe {
            let place = GC_malloc_atomic(bytes.len()).cast::<u8>();
            place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            std::slice::from_raw_parts(place, bytes.len())
        };
        allocate(Node { key, links: Default::default(), bytes: if bytes.is_empty() { &[] } else { copy() } })
    }

    fn key(self, node: &Self::Node) -> u64 {
        node.key
    }

    fn last_byte(self, node: &Self::Node) -> u8 {
        *node.bytes.last().unwrap()
    }

    fn link(self, node: &Self::Node, index: usize) -> Option<Self::Node> {
        node.links[index].get()
    }

    fn set_link(self, node: &Self::Node, index: usize, target: Option<Self::Node>) {
        node.links[index].set(target);
    }

    fn slot(self, table: &Self::Table, index: usize) -> Option<Self::Node> {
        table[index].get()
    }

    fn set_slot(self, table: &Self::Table, index: usize, target: Option<Self::Node>) {
        table[index].set(target);
    }
}

pub fn run<W: Workload>() -> u64 {
    // Its tuning advice: no padding byte for pointers past an object's end, and marking on every processor.
    GC_set_all_interior_pointers(0);
    GC_init();
    GC_start_mark_threads();
    // SAFETY: the memory is zeroed, and zero is `None`.
    let table =
        unsafe { std::slice::from_raw_parts(GC_malloc(W::SLOTS * size_of::<usize>()).cast(), W::SLOTS) };
    let (mut workload, roots) = (W::default(), (table, build(Peer, W::KEPT_DEPTH)));
    super::until_done(|| {
        let (table, kept) = std::hint::black_box(&roots);
        workload.session(Peer, table, kept)
    })
}
