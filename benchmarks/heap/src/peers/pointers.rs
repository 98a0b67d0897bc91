//! The peers that are smart pointers. None is made to free its last objects at exit.

/// Completes a module that has a `Pointer`, a `Cell`, a `Tree` and a `Node`.
macro_rules! peer {
    (leaks_cycles: $leaks:literal) => {
        use crate::workloads::{Objects, Workload, build};

        #[derive(Clone, Copy)]
        struct Peer;

        impl Objects for Peer {
            type Tree = Pointer<Tree>;
            type Node = Pointer<Node>;
            type Table = std::cell::RefCell<Vec<Option<Self::Node>>>;
            const LEAKS_CYCLES: bool = $leaks;

            fn tree(self, children: Option<(Self::Tree, Self::Tree)>) -> Self::Tree {
                Pointer::new(Tree(children))
            }

            fn count(self, tree: &Self::Tree) -> u64 {
                1 + tree.0.as_ref().map_or(0, |(left, right)| self.count(left) + self.count(right))
            }

            fn node(self, key: u64, bytes: &[u8]) -> Self::Node {
                Pointer::new(Node { key, links: Cell::new([None, None, None]), bytes: bytes.into() })
            }

            fn key(self, node: &Self::Node) -> u64 {
                node.key
            }

            fn last_byte(self, node: &Self::Node) -> u8 {
                *node.bytes.last().unwrap()
            }

            fn link(self, node: &Self::Node, index: usize) -> Option<Self::Node> {
                node.links.borrow()[index].clone()
            }

            fn set_link(self, node: &Self::Node, index: usize, target: Option<Self::Node>) {
                // A drop may collect, so the cell is let go first.
                let before = std::mem::replace(&mut node.links.borrow_mut()[index], target);
                drop(before);
            }

            fn slot(self, table: &Self::Table, index: usize) -> Option<Self::Node> {
                table.borrow()[index].clone()
            }

            fn set_slot(self, table: &Self::Table, index: usize, target: Option<Self::Node>) {
                table.borrow_mut()[index] = target;
            }
        }

        pub fn run<W: Workload>() -> u64 {
            let mut workload = W::default();
            let (table, kept) =
                Box::leak(Box::new((vec![None; W::SLOTS].into(), build(Peer, W::KEPT_DEPTH))));
            crate::peers::until_done(|| workload.session(Peer, table, kept))
        }
    };
}

pub mod rc {
    use std::cell::RefCell as Cell;
    use std::rc::Rc as Pointer;

    pub struct Tree(Option<(Pointer<Tree>, Pointer<Tree>)>);

    pub struct Node {
        key: u64,
        links: Cell<[Option<Pointer<Node>>; 3]>,
        bytes: Box<[u8]>,
    }

    peer!(leaks_cycles: true);
}

pub mod boa {
    use boa_gc::{Finalize, Gc as Pointer, GcRefCell as Cell, Trace};

    #[derive(Trace, Finalize)]
    pub struct Tree(Option<(Pointer<Tree>, Pointer<Tree>)>);

    #[derive(Trace, Finalize)]
    pub struct Node {
        key: u64,
        links: Cell<[Option<Pointer<Node>>; 3]>,
        bytes: Box<[u8]>,
    }

    peer!(leaks_cycles: false);
}

pub mod dumpster {
    use std::cell::RefCell as Cell;

    use dumpster::{Trace, unsync::Gc as Pointer};

    #[derive(Trace)]
    pub struct Tree(Option<(Pointer<Tree>, Pointer<Tree>)>);

    #[derive(Trace)]
    pub struct Node {
        key: u64,
        links: Cell<[Option<Pointer<Node>>; 3]>,
        bytes: Box<[u8]>,
    }

    peer!(leaks_cycles: false);
}

/// It cannot share a node, so it runs only the trees.
pub mod boxed {
    use std::convert::Infallible;

    use crate::workloads::{Objects, Trees, Workload, build};

    pub struct Tree(Option<(Box<Tree>, Box<Tree>)>);

    #[derive(Clone, Copy)]
    struct Peer;

    impl Objects for Peer {
        type Tree = Box<Tree>;
        type Node = Infallible;
        type Table = ();

        fn tree(self, children: Option<(Self::Tree, Self::Tree)>) -> Self::Tree {
            Box::new(Tree(children))
        }

        fn count(self, tree: &Self::Tree) -> u64 {
            1 + tree.0.as_ref().map_or(0, |(left, right)| self.count(left) + self.count(right))
        }

        fn node(self, _: u64, _: &[u8]) -> Infallible {
            unreachable!("a tree has no shared nodes")
        }

        fn key(self, node: &Infallible) -> u64 {
            match *node {}
        }

        fn last_byte(self, node: &Infallible) -> u8 {
            match *node {}
        }

        fn link(self, node: &Infallible, _: usize) -> Option<Infallible> {
            match *node {}
        }

        fn set_link(self, _: &Infallible, _: usize, _: Option<Infallible>) {}

        fn slot(self, (): &(), _: usize) -> Option<Infallible> {
            None
        }

        fn set_slot(self, (): &(), _: usize, _: Option<Infallible>) {}
    }

    pub fn run_trees() -> u64 {
        let (mut workload, kept) = (Trees::default(), Box::leak(Box::new(build(Peer, Trees::KEPT_DEPTH))));
        crate::peers::until_done(|| workload.session(Peer, &(), kept))
    }
}
