//! Verification by type inference (JVMS 4.10.2), for files without stack maps.
//! Each call of a subroutine is verified as a copy of its own, exactly as it will be decoded.

use std::collections::BTreeSet;

use super::frame::Frame;
use super::types::Type;
use super::{Checked, Hierarchy, MAX_STORED_TYPES, Verifier, require};
use crate::bytecode::Bytecode;
use crate::flow::{BlockId, Graph};

struct Inference<'a> {
    graph: Graph,
    /// What is known on entry to each block.
    entries: Vec<Option<Frame<'a>>>,
    changed: BTreeSet<BlockId>,
    stored_types: usize,
}

impl<'a, H: Hierarchy<'a>> Verifier<'a, '_, H> {
    pub(super) fn infer(&mut self) -> Checked<'a, H> {
        let graph = Graph::build(&self.method.code)?;
        let entries = vec![None; graph.blocks.len()];
        let mut state = Inference { graph, entries, changed: BTreeSet::new(), stored_types: 0 };
        self.flow_to(&mut state, 0)?;
        while let Some(block) = state.changed.pop_first() {
            self.frame.clone_from(state.entries[block].as_ref().expect("a changed block has a frame"));
            self.frame.locals_changed = true;
            self.infer_block(&mut state, block)?;
        }
        Ok(())
    }

    fn infer_block(&mut self, state: &mut Inference<'a>, id: BlockId) -> Checked<'a, H> {
        let block = state.graph.blocks[id];
        self.bci = block.start;
        loop {
            self.flow_to_handlers(state, id)?;
            let (bytecode, next) = Bytecode::read(self.method.code.bytecode, self.bci)?;
            self.execute(bytecode)?;
            match bytecode {
                Bytecode::Jsr(_) => {
                    let (call, entry) = state.graph.subroutine(id);
                    self.frame.push(Type::ReturnAddress(call))?;
                    return self.flow_to(state, entry);
                }
                Bytecode::Ret { slot } => {
                    let (call, target) = state.graph.return_target(id, slot)?;
                    require(
                        self.frame.local(slot.into()) == Type::ReturnAddress(call),
                        "Illegal return from subroutine",
                    )?;
                    return self.flow_to(state, target);
                }
                // A constructor that throws may have initialised its object or not.
                Bytecode::Invoke { .. } => self.flow_to_handlers(state, id)?,
                _ => bytecode.try_each_target(|bci| self.flow_to(state, state.graph.target(id, bci)?))?,
            }
            if !bytecode.falls_through() {
                return Ok(());
            }
            if next == block.end {
                return self.flow_to(state, state.graph.target(id, next.into())?);
            }
            self.bci = next;
        }
    }

    fn flow_to_handlers(&mut self, state: &mut Inference<'a>, block: BlockId) -> Checked<'a, H> {
        if std::mem::take(&mut self.frame.locals_changed) {
            let bci = self.bci;
            for handler in self.method.code.handlers().filter(|handler| handler.covers(bci)) {
                let stack = std::mem::take(&mut self.frame.stack);
                self.frame.push(self.caught_type(handler.catch_type)?)?;
                self.flow_to(state, state.graph.target(block, handler.handler.into())?)?;
                self.frame.stack = stack;
            }
        }
        Ok(())
    }

    /// Merges the current frame into what is known at `block`.
    fn flow_to(&mut self, state: &mut Inference<'a>, block: BlockId) -> Checked<'a, H> {
        let Some(known) = &mut state.entries[block] else {
            state.stored_types += self.frame.locals.len() + self.frame.stack.len();
            require(state.stored_types <= MAX_STORED_TYPES, "Method is too complex to verify")?;
            state.entries[block] = Some(self.frame.clone());
            state.changed.insert(block);
            return Ok(());
        };
        require(known.stack.len() == self.frame.stack.len(), "Inconsistent stack height")?;
        let mut changed = self.frame.is_this_uninitialized && !known.is_this_uninitialized;
        known.is_this_uninitialized |= changed;
        for (slot, ty) in known.stack.iter_mut().enumerate() {
            let merged = self.merge(*ty, self.frame.stack[slot])?;
            require(merged != Type::Top, "Mismatched stack types")?;
            changed |= std::mem::replace(ty, merged) != merged;
        }
        for (slot, ty) in known.locals.iter_mut().enumerate() {
            let merged = self.merge(*ty, self.frame.local(slot))?;
            changed |= std::mem::replace(ty, merged) != merged;
        }
        if changed {
            state.changed.insert(block);
        }
        Ok(())
    }
}
