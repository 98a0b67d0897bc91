use gc_arena::lock::RefLock;
use gc_arena::{Arena, Collect, Gc, Mutation, Rootable};

use crate::workloads::{Objects, Workload, build};

#[derive(Collect)]
#[collect(no_drop)]
pub struct Tree<'gc>(Option<(Gc<'gc, Tree<'gc>>, Gc<'gc, Tree<'gc>>)>);

type Link<'gc> = Gc<'gc, RefLock<Node<'gc>>>;

#[derive(Collect)]
#[collect(no_drop)]
pub struct Node<'gc> {
    key: u64,
    links: [Option<Link<'gc>>; 3],
    bytes: Box<[u8]>,
}

type Table<'gc> = Gc<'gc, RefLock<Vec<Option<Link<'gc>>>>>;

impl<'gc> Objects for &Mutation<'gc> {
    type Tree = Gc<'gc, Tree<'gc>>;
    type Node = Link<'gc>;
    type Table = Table<'gc>;

    fn tree(self, children: Option<(Self::Tree, Self::Tree)>) -> Self::Tree {
        Gc::new(self, Tree(children))
    }

    fn count(self, tree: &Self::Tree) -> u64 {
        1 + tree.0.as_ref().map_or(0, |(left, right)| self.count(left) + self.count(right))
    }

    fn node(self, key: u64, bytes: &[u8]) -> Self::Node {
        Gc::new(self, RefLock::new(Node { key, links: [None; 3], bytes: bytes.into() }))
    }

    fn key(self, node: &Self::Node) -> u64 {
        node.borrow().key
    }

    fn last_byte(self, node: &Self::Node) -> u8 {
        *node.borrow().bytes.last().unwrap()
    }

    fn link(self, node: &Self::Node, index: usize) -> Option<Self::Node> {
        node.borrow().links[index]
    }

    fn set_link(self, node: &Self::Node, index: usize, target: Option<Self::Node>) {
        node.borrow_mut(self).links[index] = target;
    }

    fn slot(self, table: &Self::Table, index: usize) -> Option<Self::Node> {
        table.borrow()[index]
    }

    fn set_slot(self, table: &Self::Table, index: usize, target: Option<Self::Node>) {
        table.borrow_mut(self)[index] = target;
    }
}

pub fn run<W: Workload>() -> u64 {
    let mut workload = W::default();
    let mut arena = Arena::<Rootable![(Table<'_>, Gc<'_, Tree<'_>>)]>::new(|mc| {
        (Gc::new(mc, RefLock::new(vec![None; W::SLOTS])), build(mc, W::KEPT_DEPTH))
    });
    let checksum = super::until_done(|| {
        arena.collect_debt();
        arena.mutate(|mc, (table, kept)| workload.session(mc, table, kept))
    });
    std::mem::forget(arena);
    checksum
}
