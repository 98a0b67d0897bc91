//! Builds and drops binary trees of many depths beside one that stays alive: `binary_trees [DEPTH]`.
#![forbid(unsafe_code)]

use std::error::Error;

use tenure_heap::{AllocError, Context, Gc, Heap, Trace};

#[derive(Trace)]
struct Node<'gc> {
    left: Option<Gc<'gc, Node<'gc>>>,
    right: Option<Gc<'gc, Node<'gc>>>,
}

fn build(cx: Context<'_>, depth: u32) -> Result<Gc<'_, Node<'_>>, AllocError> {
    if depth == 0 {
        return cx.alloc(Node { left: None, right: None });
    }
    cx.alloc(Node { left: Some(build(cx, depth - 1)?), right: Some(build(cx, depth - 1)?) })
}

fn count<'gc>(cx: Context<'gc>, tree: Gc<'gc, Node<'gc>>) -> u64 {
    match *tree.get(cx) {
        Node { left: Some(left), right: Some(right) } => 1 + count(cx, left) + count(cx, right),
        _ => 1,
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let depth = std::env::args().nth(1).map_or(Ok(18), |text| text.parse());
    let max_depth: u32 =
        depth.ok().filter(|&depth| depth <= 26).ok_or("DEPTH must be a number from 0 to 26")?;
    let mut mutator = Heap::new()?.attach();

    let kept = mutator.run(|cx| cx.root(build(cx, max_depth)?))?;
    let mut total = 0;
    for depth in (4..=max_depth).step_by(4) {
        for _ in 0..1u64 << (max_depth - depth + 4) {
            total += mutator.run(|cx| build(cx, depth).map(|tree| count(cx, tree)))?;
        }
    }
    println!("{}", total + mutator.run(|cx| count(cx, kept.get(cx))));
    Ok(())
}
