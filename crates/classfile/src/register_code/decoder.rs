//! Translates bytecode to register code, block by block. Jumps name blocks until `layout` has run.

use smallvec::SmallVec;

use super::layout::{Decoded, lay_out};
use super::operand_stack::{OperandStack, Place, StackKinds};
use super::{BinaryOp, CodeError, Condition, Instruction, Kind, Operand, Pc, Register, RegisterCode};
use super::{RegisterList, SwitchTable};
use crate::bytecode::Bytecode;
use crate::flow::{BlockId, Graph};
use crate::{BasicType, Code, ConstantPool, MethodDescriptor, Tag};

type Result<T> = std::result::Result<T, &'static str>;

struct Decoder<'a> {
    pool: ConstantPool<'a>,
    code: &'a Code<'a>,
    graph: &'a Graph,
    result_type: BasicType,
    /// The register of each local variable slot that the parameters take.
    parameter_registers: SmallVec<[u16; 16]>,
    stack: OperandStack,
    /// What the operand stack holds on entry to each block that has been reached.
    entries: Vec<Option<StackKinds>>,
    block: BlockId,
    /// No block below this one is waiting to be decoded.
    first_pending: BlockId,
    output: RegisterCode,
}

impl RegisterCode {
    /// Code that would not verify gives an error or meaningless instructions, but never a panic.
    pub fn decode(
        pool: ConstantPool<'_>,
        code: &Code<'_>,
        descriptor: MethodDescriptor<'_>,
        is_static: bool,
    ) -> std::result::Result<Self, CodeError> {
        let graph = Graph::build(code)?;
        let mut types = descriptor.parameters();
        let receiver = (!is_static).then_some(Kind::Reference);
        let declared = types.by_ref().map(|parameter| Kind::of_value(BasicType::of(parameter)));
        let parameters: Vec<Kind> = receiver.into_iter().chain(declared).collect();
        let parameter_registers = assign_parameter_registers(&parameters);
        let local_count = graph.locals_used.max(parameter_registers.len());
        let mut decoder = Decoder {
            pool,
            code,
            graph: &graph,
            result_type: BasicType::of(types.return_descriptor()),
            parameter_registers,
            stack: OperandStack::new(local_count, code.bytecode.len()),
            entries: vec![None; graph.blocks.len()],
            block: 0,
            first_pending: 0,
            output: Self { parameters, local_count: local_count as u16, ..Self::default() },
        };
        let blocks =
            decoder.decode_blocks().map_err(|reason| CodeError { reason, bci: decoder.stack.bci })?;
        lay_out(decoder.output, &graph, code, blocks, &decoder.stack.emitted)
    }
}

/// The second slot of a `long` or `double` parameter may be reused, so it gets a register after the others.
fn assign_parameter_registers(parameters: &[Kind]) -> SmallVec<[u16; 16]> {
    let mut spare = parameters.len() as u16..;
    let mut registers = SmallVec::new();
    for (register, kind) in (0..).zip(parameters) {
        registers.push(register);
        registers.extend(spare.by_ref().take(kind.slots() - 1));
    }
    registers
}

impl Decoder<'_> {
    fn decode_blocks(&mut self) -> Result<Vec<Decoded>> {
        let mut blocks = vec![Decoded::default(); self.entries.len()];
        self.entries[0] = Some(StackKinds::new());
        while let Some(entry) = self.entries.get(self.first_pending) {
            self.block = self.first_pending;
            self.first_pending += 1;
            if let (Some(kinds), false) = (entry, blocks[self.block].is_reachable) {
                self.stack.start_block(kinds);
                let start = self.stack.emitted.len();
                self.decode_block()?;
                blocks[self.block] = Decoded::new(start..self.stack.emitted.len());
            }
        }
        self.output.register_count =
            self.stack.register_count().try_into().map_err(|_| TOO_MANY_REGISTERS)?;
        Ok(blocks)
    }

    fn decode_block(&mut self) -> Result<()> {
        let block = self.graph.blocks[self.block];
        for handler in self.code.handlers().filter(|handler| handler.covers(block.start)) {
            let target =
                self.graph.target(self.block, handler.handler.into()).map_err(|error| error.reason)?;
            self.reach(target, [Kind::Reference].into_iter().collect())?;
        }
        let mut bci = block.start;
        while bci < block.end {
            self.stack.bci = bci;
            let (mut bytecode, mut next) =
                Bytecode::read(self.code.bytecode, bci).map_err(|error| error.reason)?;
            if matches!(bytecode, Bytecode::Compare { kind: Kind::Long, .. }) && next < block.end {
                (bytecode, next) = self.fuse_with_branch(next).unwrap_or((bytecode, next));
            }
            self.translate(bytecode)?;
            if self.stack.register_count() > usize::from(u16::MAX) {
                return Err(TOO_MANY_REGISTERS);
            }
            if !bytecode.falls_through() {
                return Ok(());
            }
            bci = next;
        }
        self.stack.settle(0)?;
        match self.jump(block.end.into())? {
            target if target as BlockId != self.block + 1 => self.stack.emit(Instruction::Goto { target }),
            _ => {}
        }
        Ok(())
    }

    /// The branch at `bci`, made to compare the two operands of the `lcmp` before it.
    fn fuse_with_branch(&self, bci: u16) -> Option<(Bytecode<'static>, u16)> {
        match Bytecode::read(self.code.bytecode, bci).ok()? {
            (Bytecode::If { kind: Kind::Int, condition, operands: 1, target }, next) => {
                Some((Bytecode::If { kind: Kind::Long, condition, operands: 2, target }, next))
            }
            _ => None,
        }
    }

    fn reach(&mut self, block: BlockId, kinds: StackKinds) -> Result<Pc> {
        match &mut self.entries[block] {
            Some(known) if known.len() != kinds.len() => return Err("Inconsistent stack height"),
            Some(_) => {}
            unknown => {
                *unknown = Some(kinds);
                self.first_pending = self.first_pending.min(block);
            }
        }
        Ok(block as Pc)
    }

    /// The stack must be settled.
    fn jump(&mut self, bci: i32) -> Result<Pc> {
        let block = self.graph.target(self.block, bci).map_err(|error| error.reason)?;
        self.reach(block, self.stack.kinds().collect())
    }

    fn goto(&mut self, block: std::result::Result<BlockId, CodeError>) -> Result<Instruction> {
        self.stack.settle(0)?;
        let target = self.reach(block.map_err(|error| error.reason)?, self.stack.kinds().collect())?;
        Ok(Instruction::Goto { target })
    }

    fn local(&self, slot: u16) -> Register {
        Register(self.parameter_registers.get(usize::from(slot)).copied().unwrap_or(slot))
    }

    fn field_type(&self, field: u16) -> BasicType {
        BasicType::of(self.pool.descriptor(field))
    }

    fn push_result(&mut self, ty: BasicType) -> Register {
        Kind::of(ty).map_or(Register(0), |kind| self.stack.push_result(kind))
    }

    fn pop_list(&mut self, count: usize) -> Result<RegisterList> {
        let lists = &mut self.output.lists;
        let start = lists.len() as u32;
        self.stack.pop_each(count, |_, register| lists.push(register))?;
        Ok(RegisterList { start, len: count as u16 })
    }

    /// Handles what only changes the model of the stack.
    #[inline(always)]
    fn translate(&mut self, bytecode: Bytecode<'_>) -> Result<()> {
        match bytecode {
            Bytecode::Nop => {}
            Bytecode::Push { kind, bits } => self.stack.push(kind, Place::Constant(bits)),
            Bytecode::LoadConstant { index, .. } => self.load_constant(index),
            Bytecode::Load { kind, slot } => self.stack.push(kind, Place::Register(self.local(slot))),
            Bytecode::Store { slot, .. } => self.stack.store(self.local(slot))?,
            Bytecode::Pop { slots } => {
                (0..self.stack.entries_in(slots, 0)?).try_for_each(|_| self.stack.pop().map(drop))?;
            }
            Bytecode::Dup { slots, under } => self.stack.dup(slots, under)?,
            Bytecode::Swap => self.stack.swap()?,
            _ => {
                let instruction = self.instruction(bytecode)?;
                self.stack.emit(instruction);
            }
        }
        Ok(())
    }

    fn load_constant(&mut self, index: u16) {
        let pool = self.pool;
        let (kind, bits) = match pool.tag(index) {
            Tag::Integer => (Kind::Int, i64::from(pool.bits32(index).cast_signed()).cast_unsigned()),
            Tag::Float => (Kind::Float, pool.bits32(index).into()),
            Tag::Long => (Kind::Long, pool.bits64(index)),
            Tag::Double => (Kind::Double, pool.bits64(index)),
            tag => {
                let kind = if tag == Tag::Dynamic {
                    Kind::of_value(self.field_type(index))
                } else {
                    Kind::Reference
                };
                let dst = self.stack.push_result(kind);
                return self.stack.emit(Instruction::LoadConstant { kind, dst, index });
            }
        };
        self.stack.push(kind, Place::Constant(bits));
    }

    fn binary(&mut self, kind: Kind, op: BinaryOp) -> Result<Instruction> {
        if op.is_commutative() && self.stack.immediate(1).is_some() {
            self.stack.swap()?;
        }
        if matches!(op, BinaryOp::Divide | BinaryOp::Remainder) && self.stack.immediate(0) == Some(0) {
            self.stack.peek_register()?;
        }
        let (lhs, rhs) = self.stack.pop_operands()?;
        Ok(Instruction::Binary { op, kind, dst: self.stack.push_result(kind), lhs, rhs })
    }

    fn branch(
        &mut self,
        kind: Kind,
        condition: Condition,
        operands: usize,
        target: i32,
    ) -> Result<Instruction> {
        if operands == 1 {
            self.stack.push(kind, Place::Constant(0));
        }
        self.stack.settle(2)?;
        let (lhs, rhs) = self.stack.pop_operands()?;
        Ok(Instruction::Branch { condition, kind, lhs, rhs, target: self.jump(target)? })
    }

    #[inline(always)]
    fn instruction(&mut self, bytecode: Bytecode<'_>) -> Result<Instruction> {
        use {Bytecode as B, Instruction as I};
        Ok(match bytecode {
            B::Increment { slot, amount } => {
                let (dst, rhs) = (self.local(slot), Operand::Constant(amount.into()));
                self.stack.vacate(dst);
                I::Binary { op: BinaryOp::Add, kind: Kind::Int, dst, lhs: dst, rhs }
            }
            B::Binary(kind, op) => self.binary(kind, op)?,
            B::Negate(kind) => {
                let [src] = self.stack.pop_registers()?;
                I::Negate { kind, dst: self.stack.push_result(kind), src }
            }
            B::Convert { from, to } => {
                let [src] = self.stack.pop_registers()?;
                I::Convert { from, to, dst: self.push_result(to), src }
            }
            B::Compare { kind, unordered } => {
                let [lhs, rhs] = self.stack.pop_registers()?;
                I::Compare { kind, unordered, dst: self.stack.push_result(Kind::Int), lhs, rhs }
            }
            B::If { kind, condition, operands, target } => self.branch(kind, condition, operands, target)?,
            B::Goto(target) => self.goto(self.graph.target(self.block, target))?,
            B::Jsr(_) => {
                // The return address is only a placeholder: each copy of a subroutine knows where it returns.
                self.stack.push(Kind::Int, Place::Constant(0));
                self.goto(Ok(self.graph.subroutine(self.block).1))?
            }
            B::Ret { slot } => {
                self.goto(self.graph.return_target(self.block, slot).map(|(_, block)| block))?
            }
            B::Switch(switch) => {
                self.stack.settle(1)?;
                let [key] = self.stack.pop_registers()?;
                let cases = switch
                    .cases()
                    .map(|(key, target)| Ok((key, self.jump(target)?)))
                    .collect::<Result<_>>()?;
                let default = self.jump(switch.default)?;
                self.output.switches.push(SwitchTable { cases, default });
                I::Switch { key, table: self.output.switches.len() as u32 - 1 }
            }
            B::Return(None) => I::ReturnVoid,
            B::Return(Some(_)) => I::Return { ty: self.result_type, src: self.stack.peek_register()? },
            B::Throw => I::Throw { exception: self.stack.peek_register()? },
            B::GetStatic(field) => {
                let ty = self.field_type(field);
                I::GetStatic { ty, dst: self.push_result(ty), field }
            }
            B::PutStatic(field) => {
                let [src] = self.stack.pop_registers()?;
                I::PutStatic { ty: self.field_type(field), src, field }
            }
            B::GetField(field) => {
                let (ty, [object]) = (self.field_type(field), self.stack.pop_registers()?);
                I::GetField { ty, dst: self.push_result(ty), object, field }
            }
            B::PutField(field) => {
                let [object, src] = self.stack.pop_registers()?;
                I::PutField { ty: self.field_type(field), object, src, field }
            }
            B::ArrayLoad(ty) => {
                let [array, index] = self.stack.pop_registers()?;
                I::ArrayLoad { ty, dst: self.push_result(ty), array, index }
            }
            B::ArrayStore(ty) => {
                let [array, index, src] = self.stack.pop_registers()?;
                I::ArrayStore { ty, array, index, src }
            }
            B::ArrayLength => {
                let [array] = self.stack.pop_registers()?;
                I::ArrayLength { dst: self.stack.push_result(Kind::Int), array }
            }
            B::Invoke { kind, index: method } => {
                let mut parameters = MethodDescriptor(self.pool.descriptor(method)).parameters();
                let arguments =
                    self.pop_list(parameters.by_ref().count() + usize::from(kind.has_receiver()))?;
                let result = BasicType::of(parameters.return_descriptor());
                I::Invoke { kind, result, dst: self.push_result(result), method, arguments }
            }
            B::New(class) => I::New { dst: self.stack.push_result(Kind::Reference), class },
            B::NewArray(element) => {
                let [length] = self.stack.pop_registers()?;
                I::NewArray { element, dst: self.stack.push_result(Kind::Reference), length }
            }
            B::NewReferenceArray(class) => {
                let [length] = self.stack.pop_registers()?;
                I::NewReferenceArray { dst: self.stack.push_result(Kind::Reference), length, class }
            }
            B::NewMultiArray { index: class, dimensions } => {
                let lengths = self.pop_list(dimensions.into())?;
                I::NewMultiArray { dst: self.stack.push_result(Kind::Reference), class, lengths }
            }
            B::CheckCast(class) => I::CheckCast { object: self.stack.peek_register()?, class },
            B::InstanceOf(class) => {
                let [object] = self.stack.pop_registers()?;
                I::InstanceOf { dst: self.stack.push_result(Kind::Int), object, class }
            }
            B::MonitorEnter => self.stack.pop_registers().map(|[object]| I::MonitorEnter { object })?,
            B::MonitorExit => self.stack.pop_registers().map(|[object]| I::MonitorExit { object })?,
            B::Nop | B::Push { .. } | B::LoadConstant { .. } | B::Load { .. } | B::Store { .. } => {
                unreachable!()
            }
            B::Pop { .. } | B::Dup { .. } | B::Swap => unreachable!(),
        })
    }
}

const TOO_MANY_REGISTERS: &str = "Local variables and operand stack exceed 65535 values";
