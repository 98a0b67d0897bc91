#![forbid(unsafe_code)]

use tenure_heap::{Context, Field, Gc, Heap, Trace};

use crate::workloads::{Objects, Workload, build};

#[derive(Trace)]
pub struct Tree<'gc>(Option<Gc<'gc, Tree<'gc>>>, Option<Gc<'gc, Tree<'gc>>>);

#[derive(Trace)]
pub struct Node<'gc> {
    key: u64,
    links: [Field<'gc, Node<'gc>>; 3],
    bytes: Option<Gc<'gc, [u8]>>,
}

impl<'gc> Objects for Context<'gc> {
    type Tree = Gc<'gc, Tree<'gc>>;
    type Node = Gc<'gc, Node<'gc>>;
    type Table = &'gc [Field<'gc, Node<'gc>>];

    fn tree(self, children: Option<(Self::Tree, Self::Tree)>) -> Self::Tree {
        let (left, right) = children.unzip();
        self.alloc(Tree(left, right)).unwrap()
    }

    fn count(self, tree: &Self::Tree) -> u64 {
        match tree.get(self) {
            Tree(Some(left), Some(right)) => 1 + self.count(left) + self.count(right),
            _ => 1,
        }
    }

    fn node(self, key: u64, bytes: &[u8]) -> Self::Node {
        let bytes = (!bytes.is_empty()).then(|| self.alloc_copy(bytes).unwrap());
        self.alloc(Node { key, links: Default::default(), bytes }).unwrap()
    }

    fn key(self, node: &Self::Node) -> u64 {
        node.get(self).key
    }

    fn last_byte(self, node: &Self::Node) -> u8 {
        *node.get(self).bytes.unwrap().get(self).last().unwrap()
    }

    fn link(self, node: &Self::Node, index: usize) -> Option<Self::Node> {
        node.get(self).links[index].get()
    }

    fn set_link(self, node: &Self::Node, index: usize, target: Option<Self::Node>) {
        node.get(self).links[index].set(self, target);
    }

    fn slot(self, table: &Self::Table, index: usize) -> Option<Self::Node> {
        table[index].get()
    }

    fn set_slot(self, table: &Self::Table, index: usize, target: Option<Self::Node>) {
        table[index].set(self, target);
    }
}

pub fn run<W: Workload>() -> u64 {
    let (mut workload, mut mutator) = (W::default(), Heap::new().unwrap().attach());
    let table = mutator.run(|cx| cx.root(cx.alloc_slice(W::SLOTS, |_| Field::<Node>::default())?)).unwrap();
    let kept = mutator.run(|cx| cx.root(build(cx, W::KEPT_DEPTH))).unwrap();
    super::until_done(|| mutator.run(|cx| workload.session(cx, &table.get(cx).get(cx), &kept.get(cx))))
}
