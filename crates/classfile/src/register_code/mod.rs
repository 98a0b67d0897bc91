//! Register code: the one translation of bytecode, read by the interpreter and the compiler alike.
//!
//! The parameters are in the first registers, one each; the other local variables follow, and then the
//! temporaries that stand for the operand stack. Subroutines are inlined and unreachable code is left out.
//! Decoding loads no class and is deterministic, so a VM may drop the result and decode again.

mod dataflow;
mod decoder;
mod instruction;
mod layout;
mod operand_stack;

pub use crate::bytecode::{BinaryOp, CodeError, Condition, InvokeKind, Kind};
pub use dataflow::{RegisterSet, RegisterSets};
pub use instruction::{Instruction, Operand, Pc, Register, RegisterList, SwitchTable};

/// Exceptions thrown in `start..end` are offered to the handlers in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: Pc,
    pub end: Pc,
    /// Entered with the exception in [`RegisterCode::exception_register`].
    pub target: Pc,
    /// A constant pool index, or zero to catch everything.
    pub catch_type: u16,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RegisterCode {
    pub instructions: Vec<Instruction>,
    /// The bytecode offset of each instruction.
    pub bcis: Vec<u16>,
    pub handlers: Vec<Handler>,
    pub switches: Vec<SwitchTable>,
    /// What registers 0, 1, … hold on entry, the receiver first.
    pub parameters: Vec<Kind>,
    /// Registers below this are local variables, and the rest temporaries.
    pub local_count: u16,
    pub register_count: u16,
    lists: Vec<Register>,
}

impl RegisterCode {
    #[inline]
    pub fn registers(&self, list: RegisterList) -> &[Register] {
        &self.lists[list.start as usize..][..list.len.into()]
    }

    pub fn exception_register(&self) -> Register {
        Register(self.local_count)
    }

    /// The handlers that an exception thrown at `pc` is offered to.
    pub fn handlers_at(&self, pc: Pc) -> impl Iterator<Item = &Handler> {
        let may_throw = self.instructions[pc as usize].may_throw();
        let handlers = if may_throw { &self.handlers[..] } else { &[] };
        handlers.iter().filter(move |handler| (handler.start..handler.end).contains(&pc))
    }

    /// Visits what can run next if the instruction at `pc` does not throw.
    #[inline]
    pub fn each_successor(&self, pc: Pc, mut visit: impl FnMut(Pc)) {
        let instruction = &self.instructions[pc as usize];
        match *instruction {
            Instruction::Branch { target, .. } | Instruction::Goto { target } => visit(target),
            Instruction::Switch { table, .. } => {
                let table = &self.switches[table as usize];
                table.cases.iter().for_each(|&(_, target)| visit(target));
                visit(table.default);
            }
            _ => {}
        }
        if instruction.falls_through() {
            visit(pc + 1);
        }
    }

    /// Visits the registers that the instruction at `pc` reads.
    #[inline]
    pub fn each_use(&self, pc: Pc, visit: impl FnMut(Register)) {
        use Instruction::*;
        let registers: &[Register] = match self.instructions[pc as usize] {
            Binary { lhs, rhs: Operand::Register(rhs), .. }
            | Branch { lhs, rhs: Operand::Register(rhs), .. }
            | Compare { lhs, rhs, .. } => &[lhs, rhs],
            Binary { lhs, .. } | Branch { lhs, .. } => &[lhs],
            Move { src, .. }
            | Negate { src, .. }
            | Convert { src, .. }
            | Return { src, .. }
            | PutStatic { src, .. } => &[src],
            GetField { object, .. }
            | CheckCast { object, .. }
            | InstanceOf { object, .. }
            | MonitorEnter { object }
            | MonitorExit { object } => &[object],
            Switch { key, .. } => &[key],
            Throw { exception } => &[exception],
            PutField { object, src, .. } => &[object, src],
            ArrayLoad { array, index, .. } => &[array, index],
            ArrayStore { array, index, src, .. } => &[array, index, src],
            ArrayLength { array, .. } => &[array],
            NewArray { length, .. } | NewReferenceArray { length, .. } => &[length],
            Invoke { arguments: list, .. } | NewMultiArray { lengths: list, .. } => self.registers(list),
            Constant { .. } | LoadConstant { .. } | GetStatic { .. } | New { .. } => &[],
            Goto { .. } | LoopHeader | ReturnVoid => &[],
        };
        registers.iter().copied().for_each(visit);
    }
}
