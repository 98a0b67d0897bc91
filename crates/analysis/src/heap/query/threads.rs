//! Threads, their stacks, and what each frame holds.

use std::cmp::Reverse;
use std::fmt;

use serde::Serialize;
use tenure_formats::text::{printable, size};

use super::describe::Described;
use crate::heap::{Heap, Thread};

#[derive(Serialize)]
#[serde(transparent)]
pub struct Threads(pub Vec<Stack>);

#[derive(Serialize)]
pub struct Stack {
    pub thread: Described,
    pub frames: Vec<Frame>,
    /// Those whose frame the dump does not give.
    pub locals: Vec<Described>,
}

#[derive(Serialize)]
pub struct Frame {
    pub method: String,
    pub locals: Vec<Described>,
}

impl Heap {
    /// The `limit` threads that retain most.
    pub(super) fn list_threads(&self, limit: usize) -> Threads {
        let mut threads: Vec<_> = self
            .threads
            .iter()
            .filter_map(|thread| Some((self.index.object(thread.object)?, thread)))
            .collect();
        threads.sort_by_key(|(object, _)| Reverse(self.retained(*object)));
        Threads(
            threads
                .into_iter()
                .take(limit)
                .map(|(object, thread)| self.stack(self.describe(object), thread))
                .collect(),
        )
    }

    fn stack(&self, described: Described, thread: &Thread) -> Stack {
        let frames = thread.frames.iter().map(|method| Frame { method: method.clone(), locals: Vec::new() });
        let mut stack = Stack { thread: described, frames: frames.collect(), locals: Vec::new() };
        let mut locals: Vec<_> =
            thread.locals.iter().filter_map(|(id, depth)| Some((self.index.object(*id)?, *depth))).collect();
        locals.sort_by_key(|local| (Reverse(self.retained(local.0)), *local));
        locals.dedup();
        for (object, depth) in locals {
            let frame = depth.and_then(|depth| stack.frames.get_mut(depth as usize));
            frame.map_or(&mut stack.locals, |frame| &mut frame.locals).push(self.describe(object));
        }
        stack
    }
}

impl fmt::Display for Threads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let locals = |f: &mut fmt::Formatter<'_>, locals: &[Described]| {
            locals
                .iter()
                .try_for_each(|local| writeln!(f, "        holds {local}, retains {}", size(local.retained)))
        };
        for stack in &self.0 {
            writeln!(f, "{}, retains {}", stack.thread, size(stack.thread.retained))?;
            locals(f, &stack.locals)?;
            for frame in &stack.frames {
                writeln!(f, "    at {}", printable(&frame.method))?;
                locals(f, &frame.locals)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
