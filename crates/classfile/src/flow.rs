//! The basic blocks of a method, with one copy of a `jsr` subroutine for each call of it.
//!
//! The decoder and the type-inferring verifier both follow this graph, so what is verified is what runs.

use rustc_hash::FxHashMap;

use crate::Code;
use crate::bytecode::{Bytecode, CodeError};

/// Nested subroutines multiply; past this many blocks a method is refused.
const MAX_BLOCKS: usize = 1 << 17;

const INSTRUCTION: u16 = 1;
const LEADER: u16 = 2;

pub type BlockId = usize;

/// Every instruction of a block is covered by the same exception handlers.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub start: u16,
    pub end: u16,
    /// The subroutine call that this copy belongs to; zero for the method's own code.
    pub call: u32,
}

/// One `jsr` being served.
struct Call {
    caller: u32,
    /// The original block at which the subroutine starts.
    entry: BlockId,
    return_bci: u16,
    /// Where the subroutine's first instruction stores the return address.
    return_slot: Option<u16>,
}

/// Blocks are numbered in layout order: one that falls through is followed by its successor.
pub struct Graph {
    pub blocks: Vec<Block>,
    /// One more than the highest local variable that any instruction names.
    pub locals_used: usize,
    /// The original block that starts at each leader.
    block_at: Vec<u16>,
    calls: Vec<Call>,
    /// The copy of an original block in a call.
    copies: FxHashMap<(u32, BlockId), BlockId>,
    /// The call that a block ending in `jsr` makes.
    callees: FxHashMap<BlockId, u32>,
}

impl Graph {
    pub fn build(code: &Code<'_>) -> Result<Self, CodeError> {
        let len = code.bytecode.len().min(0xffff);
        let mut marks = vec![0; len + 1];
        let (mut locals_used, mut has_subroutines, mut bci) = (0, false, 0);
        marks[0] = LEADER;
        while usize::from(bci) < len {
            let (bytecode, next) = Bytecode::read(code.bytecode, bci)?;
            marks[usize::from(bci)] |= INSTRUCTION;
            match bytecode {
                Bytecode::Load { slot, .. }
                | Bytecode::Store { slot, .. }
                | Bytecode::Increment { slot, .. } => {
                    locals_used = locals_used.max(usize::from(slot) + 1);
                }
                _ if bytecode.falls_through() && !matches!(bytecode, Bytecode::If { .. }) => {}
                _ => {
                    has_subroutines |= matches!(bytecode, Bytecode::Jsr(_));
                    marks[usize::from(next)] |= LEADER;
                    bytecode.try_each_target(|target| {
                        let mark = marks[..len].get_mut(target as usize);
                        *mark.ok_or(CodeError { reason: "Illegal target of jump or branch", bci })? |= LEADER;
                        Ok(())
                    })?;
                }
            }
            bci = next;
        }
        for handler in code.handlers() {
            let fail = CodeError { reason: "Illegal exception table entry", bci: handler.handler };
            *marks[..len].get_mut(usize::from(handler.handler)).ok_or(fail)? |= LEADER;
            for bound in [handler.start, handler.end] {
                *marks.get_mut(usize::from(bound)).ok_or(fail)? |= LEADER;
            }
        }
        let blocks = split(&mut marks[..len])?;
        marks.truncate(len);
        let (calls, copies, callees) = Default::default();
        let mut graph = Self { blocks, locals_used, block_at: marks, calls, copies, callees };
        if has_subroutines {
            graph.inline_subroutines(code)?;
        }
        Ok(graph)
    }

    fn original(&self, bci: i32, from: u16) -> Result<BlockId, CodeError> {
        let block = self.block_at.get(bci as usize).map(|&block| block.into());
        block.ok_or(CodeError { reason: "Control flow falls through code end", bci: from })
    }

    /// The block that a branch, a fall-through or an exception in `from` reaches at `bci`.
    #[inline]
    pub fn target(&self, from: BlockId, bci: i32) -> Result<BlockId, CodeError> {
        let Block { start, call, .. } = self.blocks[from];
        let original = self.original(bci, start)?;
        if self.calls.is_empty() { Ok(original) } else { self.copy_seen_from(call, original, start) }
    }

    fn copy_seen_from(&self, call: u32, original: BlockId, bci: u16) -> Result<BlockId, CodeError> {
        let copy = self.callers(call).find_map(|call| self.copies.get(&(call, original)).copied());
        copy.ok_or(CodeError { reason: "Illegal jump in a subroutine", bci })
    }

    /// `call` and those that enclose it, innermost first.
    fn callers(&self, call: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(call), |&call| (call != 0).then(|| self.calls[call as usize].caller))
    }

    /// The call made by the `jsr` that ends `from`, and the block that it enters.
    pub fn subroutine(&self, from: BlockId) -> (u32, BlockId) {
        let call = self.callees[&from];
        (call, self.copies[&(call, self.calls[call as usize].entry)])
    }

    /// The call that a `ret` of `slot` in `from` ends, and the block that it returns to.
    pub fn return_target(&self, from: BlockId, slot: u16) -> Result<(u32, BlockId), CodeError> {
        let Block { start, call: innermost, .. } = self.blocks[from];
        if innermost == 0 {
            return Err(CodeError { reason: "Illegal return from subroutine", bci: start });
        }
        let stores_there = |&call: &u32| self.calls[call as usize].return_slot == Some(slot);
        let call = self.callers(innermost).find(stores_there).unwrap_or(innermost);
        let Call { caller, return_bci, .. } = self.calls[call as usize];
        Ok((call, self.copy_seen_from(caller, self.original(return_bci.into(), start)?, start)?))
    }

    /// A call owns the blocks that its subroutine reaches, but for those that an enclosing call owns:
    /// a jump to one of them leaves the subroutine.
    fn inline_subroutines(&mut self, code: &Code<'_>) -> Result<(), CodeError> {
        let originals = std::mem::take(&mut self.blocks);
        self.calls.push(Call { caller: 0, entry: 0, return_bci: 0, return_slot: None });
        let mut call = 0;
        while let Some(&Call { entry, .. }) = self.calls.get(call as usize) {
            let mut owned = std::collections::BTreeMap::new();
            let mut pending = vec![entry];
            while let Some(original) = pending.pop() {
                let is_callers = original != entry && self.copy_seen_from(call, original, 0).is_ok();
                if is_callers || owned.contains_key(&original) {
                    continue;
                }
                let block = originals[original];
                let last = last_instruction(code, block)?;
                let mut reach = |bci: i32| pending.extend(self.original(bci, 0));
                code.handlers().filter(|h| h.covers(block.start)).for_each(|h| reach(h.handler.into()));
                if last.falls_through() || matches!(last, Bytecode::Jsr(_)) {
                    reach(block.end.into());
                }
                if !matches!(last, Bytecode::Jsr(_)) {
                    last.try_each_target(|target| {
                        self.original(target, block.start).map(|next| pending.push(next))
                    })?;
                }
                owned.insert(original, last);
            }
            for (original, last) in owned {
                let (block, id) = (Block { call, ..originals[original] }, self.blocks.len());
                if id >= MAX_BLOCKS {
                    return Err(CodeError { reason: "Subroutines are nested too deeply", bci: block.start });
                }
                self.blocks.push(block);
                self.copies.insert((call, original), id);
                if let Bytecode::Jsr(target) = last {
                    self.add_call(code, id, target)?;
                }
            }
            call += 1;
        }
        Ok(())
    }

    fn add_call(&mut self, code: &Code<'_>, from: BlockId, target: i32) -> Result<(), CodeError> {
        let Block { start, end, call: caller } = self.blocks[from];
        let entry = self.original(target, start)?;
        if self.callers(caller).any(|call| call != 0 && self.calls[call as usize].entry == entry) {
            return Err(CodeError { reason: "Recursive call to jsr entry", bci: start });
        }
        let return_slot = match Bytecode::read(code.bytecode, target as u16)?.0 {
            Bytecode::Store { slot, .. } => Some(slot),
            _ => None,
        };
        self.callees.insert(from, self.calls.len() as u32);
        self.calls.push(Call { caller, entry, return_bci: end, return_slot });
        Ok(())
    }
}

/// Makes a block at each leader, and replaces the leader's mark with the block's number.
fn split(marks: &mut [u16]) -> Result<Vec<Block>, CodeError> {
    let end = marks.len() as u16;
    let mut blocks: Vec<Block> = Vec::with_capacity(marks.len() / 8 + 1);
    for (start, mark) in (0..end).zip(marks).filter(|(_, mark)| **mark & LEADER != 0) {
        if *mark & INSTRUCTION == 0 {
            return Err(CodeError { reason: "Jump or exception range into an instruction", bci: start });
        }
        if let Some(previous) = blocks.last_mut() {
            previous.end = start;
        }
        *mark = blocks.len() as u16;
        blocks.push(Block { start, end, call: 0 });
    }
    if blocks.is_empty() { Err(CodeError { reason: "Empty code", bci: 0 }) } else { Ok(blocks) }
}

fn last_instruction<'a>(code: &Code<'a>, block: Block) -> Result<Bytecode<'a>, CodeError> {
    let mut bci = block.start;
    loop {
        match Bytecode::read(code.bytecode, bci)? {
            (last, next) if next >= block.end => return Ok(last),
            (_, next) => bci = next,
        }
    }
}
