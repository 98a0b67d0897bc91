//! Encodes register code in cells.

use std::sync::atomic::{AtomicBool, AtomicU32};

use tenure_classfile::BasicType;
use tenure_classfile::register_code::{
    Instruction, InvokeKind, Kind, Operand, Pc, Register, RegisterCode, RegisterList, SwitchTable,
};

use super::cell::{Cell, INLINE_ARGUMENTS, Op};
use super::{MethodCode, Position, SwitchArm};
use crate::class::Method;
use crate::metaspace::Meta;
use crate::stack::Frame;

#[rustfmt::skip]
mod tables {
    use super::Op::{self, *};

    /// By kind, and then by `BinaryOp`.
    pub const BINARY: [&[Op]; 4] = [
        &[AddInt, SubtractInt, MultiplyInt, DivideInt, RemainderInt,
          ShiftLeftInt, ShiftRightInt, UnsignedShiftRightInt, AndInt, OrInt, XorInt],
        &[AddLong, SubtractLong, MultiplyLong, DivideLong, RemainderLong,
          ShiftLeftLong, ShiftRightLong, UnsignedShiftRightLong, AndLong, OrLong, XorLong],
        &[AddFloat, SubtractFloat, MultiplyFloat, DivideFloat, RemainderFloat],
        &[AddDouble, SubtractDouble, MultiplyDouble, DivideDouble, RemainderDouble],
    ];
    pub const BINARY_WITH_CONSTANT: [[Op; 11]; 2] = [
        [AddIntConstant, SubtractIntConstant, MultiplyIntConstant, DivideIntConstant, RemainderIntConstant,
         ShiftLeftIntConstant, ShiftRightIntConstant, UnsignedShiftRightIntConstant,
         AndIntConstant, OrIntConstant, XorIntConstant],
        [AddLongConstant, SubtractLongConstant, MultiplyLongConstant, DivideLongConstant, RemainderLongConstant,
         ShiftLeftLongConstant, ShiftRightLongConstant, UnsignedShiftRightLongConstant,
         AndLongConstant, OrLongConstant, XorLongConstant],
    ];
    /// By whether the operands are `long`s, and then by `Condition`.
    pub const BRANCH: [[Op; 6]; 2] = [
        [IfEqual, IfNotEqual, IfLess, IfGreaterOrEqual, IfGreater, IfLessOrEqual],
        [IfLongEqual, IfLongNotEqual, IfLongLess, IfLongGreaterOrEqual, IfLongGreater, IfLongLessOrEqual],
    ];
    pub const BRANCH_WITH_CONSTANT: [[Op; 6]; 2] = [
        [IfEqualConstant, IfNotEqualConstant, IfLessConstant,
         IfGreaterOrEqualConstant, IfGreaterConstant, IfLessOrEqualConstant],
        [IfLongEqualConstant, IfLongNotEqualConstant, IfLongLessConstant,
         IfLongGreaterOrEqualConstant, IfLongGreaterConstant, IfLongLessOrEqualConstant],
    ];
    pub const NEGATE: [Op; 4] = [NegateInt, NegateLong, NegateFloat, NegateDouble];
    pub const COMPARE: [Op; 4] = [CompareLong, CompareLong, CompareFloat, CompareDouble];
}

struct Lowering<'a> {
    code: &'a RegisterCode,
    is_synchronized: bool,
    positions: &'a [Position],
    register_lists: Vec<u16>,
    switch_arms: Vec<SwitchArm>,
}

pub fn lower(method: Meta<Method>, code: RegisterCode) -> MethodCode {
    let mut cell_count = 1;
    let positions: Box<[Position]> = (code.instructions.iter().zip(&code.bcis))
        .map(|(instruction, &bci)| {
            let cell = cell_count;
            cell_count += 1 + u32::from(site_index(instruction).is_some());
            Position { cell, bci, has_thrown: AtomicBool::new(false) }
        })
        .collect();
    let is_synchronized = method.flags.is_synchronized();
    let (register_lists, switch_arms) = Default::default();
    let mut lowering =
        Lowering { code: &code, is_synchronized, positions: &positions, register_lists, switch_arms };

    // One more register takes the results of calls that have none.
    let frame_size = Frame::size_for(usize::from(code.register_count) + 1);
    let mut cells = Vec::with_capacity(cell_count as usize);
    cells.push(Cell::with_bc(Op::Enter, 0, frame_size));
    for (pc, instruction) in (0..).zip(&code.instructions) {
        cells.push(lowering.cell(pc, instruction));
        if let Some(index) = site_index(instruction) {
            cells.push(Cell::site(index));
        }
    }
    MethodCode {
        method,
        cells: cells.into(),
        register_lists: lowering.register_lists.into(),
        switch_arms: lowering.switch_arms.into(),
        positions,
        exception_register: code.exception_register().0,
        handlers: code.handlers.into(),
        references: Default::default(),
        loop_rounds: AtomicU32::new(0),
        expected_links: AtomicU32::new(0),
        key: 0,
        has_saved_code: false,
        has_more_to_recall: AtomicBool::new(false),
    }
}

/// The constant pool index for the [`super::cell::Site`] after the instruction, if it has one.
#[inline]
fn site_index(instruction: &Instruction) -> Option<u16> {
    match *instruction {
        Instruction::Invoke { method, .. } => Some(method),
        Instruction::CheckCast { class, .. } | Instruction::InstanceOf { class, .. } => Some(class),
        Instruction::ArrayStore { ty: BasicType::Reference, .. } => Some(0),
        _ => None,
    }
}

fn conversion(from: Kind, to: BasicType) -> Op {
    match (from, to) {
        (_, BasicType::Byte) => Op::IntToByte,
        (_, BasicType::Char) => Op::IntToChar,
        (_, BasicType::Short) => Op::IntToShort,
        (Kind::Int, BasicType::Long) => Op::IntToLong,
        (Kind::Int, BasicType::Float) => Op::IntToFloat,
        (Kind::Int, _) => Op::IntToDouble,
        // The upper half of an `int`'s register is ignored.
        (Kind::Long, BasicType::Int) => Op::Move,
        (Kind::Long, BasicType::Float) => Op::LongToFloat,
        (Kind::Long, _) => Op::LongToDouble,
        (Kind::Float, BasicType::Int) => Op::FloatToInt,
        (Kind::Float, BasicType::Long) => Op::FloatToLong,
        (Kind::Float, _) => Op::FloatToDouble,
        (_, BasicType::Int) => Op::DoubleToInt,
        (_, BasicType::Long) => Op::DoubleToLong,
        _ => Op::DoubleToFloat,
    }
}

fn element_access(ty: BasicType) -> (Op, Op) {
    match ty {
        BasicType::Boolean | BasicType::Byte => (Op::LoadByte, Op::StoreByte),
        BasicType::Char => (Op::LoadChar, Op::StoreShort),
        BasicType::Short => (Op::LoadShort, Op::StoreShort),
        BasicType::Long | BasicType::Double => (Op::LoadLong, Op::StoreLong),
        BasicType::Reference => (Op::LoadWord, Op::StoreReference),
        _ => (Op::LoadWord, Op::StoreWord),
    }
}

impl Lowering<'_> {
    /// In bytes.
    fn distance(&self, from: Pc, to: Pc) -> u32 {
        let cells = self.positions[to as usize].cell.wrapping_sub(self.positions[from as usize].cell);
        cells.wrapping_mul(size_of::<Cell>() as u32)
    }

    fn add_list(&mut self, list: RegisterList) -> u32 {
        let start = self.register_lists.len() as u32;
        self.register_lists.extend(self.code.registers(list).iter().map(|register| register.0));
        start
    }

    fn switch(&mut self, pc: Pc, key: Register, table: &SwitchTable) -> Cell {
        let first = self.switch_arms.len() as u32;
        for &(key, target) in table.cases.iter().chain(&[(0, table.default)]) {
            self.switch_arms.push(SwitchArm { key, distance: self.distance(pc, target), count: 0.into() });
        }
        Cell::new(Op::Switch, 0, key.0, 0).with(0, first, table.cases.len() as u32)
    }

    fn call(&mut self, kind: InvokeKind, dst: u16, arguments: RegisterList) -> Cell {
        let op = match kind {
            InvokeKind::Virtual => Op::LinkVirtual,
            InvokeKind::Special => Op::LinkSpecial,
            InvokeKind::Static => Op::LinkStatic,
            InvokeKind::Interface => Op::LinkInterface,
            InvokeKind::Dynamic => Op::LinkDynamic,
        };
        let registers = self.code.registers(arguments);
        let [b, c, third, fourth] =
            std::array::from_fn(|at| registers.get(at).map_or(0, |register| register.0));
        let y = match registers.len() {
            ..=INLINE_ARGUMENTS => u32::from(third) | u32::from(fourth) << 16,
            _ => self.add_list(arguments),
        };
        Cell::new(op, dst, b, c).with(registers.len() as u8, 0, y)
    }

    #[inline]
    fn cell(&mut self, pc: Pc, instruction: &Instruction) -> Cell {
        use Instruction as I;
        const NONE: Register = Register(0);
        let cell = |op, a: Register, b: Register, c: u16| Cell::new(op, a.0, b.0, c);
        match *instruction {
            I::Move { dst, src, .. } => cell(Op::Move, dst, src, 0),
            I::Constant { dst, bits, .. } => {
                cell(Op::Constant, dst, NONE, 0).with(0, bits as u32, (bits >> 32) as u32)
            }
            I::LoadConstant { dst, index, .. } => cell(Op::LinkConstant, dst, NONE, index),
            I::Binary { op, kind, dst, lhs, rhs: Operand::Register(rhs) } => {
                cell(tables::BINARY[kind as usize][op as usize], dst, lhs, rhs.0)
            }
            I::Binary { op, kind, dst, lhs, rhs: Operand::Constant(rhs) } => {
                let op = tables::BINARY_WITH_CONSTANT[usize::from(kind == Kind::Long)][op as usize];
                cell(op, dst, lhs, 0).with(0, rhs.cast_unsigned(), 0)
            }
            I::Negate { kind, dst, src } => cell(tables::NEGATE[kind as usize], dst, src, 0),
            I::Convert { from, to, dst, src } => cell(conversion(from, to), dst, src, 0),
            I::Compare { kind, unordered, dst, lhs, rhs } => {
                cell(tables::COMPARE[kind as usize], dst, lhs, rhs.0).with(unordered.cast_unsigned(), 0, 0)
            }
            I::Branch { condition, kind, lhs, rhs, target } => {
                let (table, bc) = match rhs {
                    Operand::Register(rhs) => (&tables::BRANCH, rhs.0.into()),
                    Operand::Constant(rhs) => (&tables::BRANCH_WITH_CONSTANT, rhs.cast_unsigned()),
                };
                let op = table[usize::from(kind == Kind::Long)][condition as usize];
                Cell::with_bc(op, lhs.0, bc).with(0, self.distance(pc, target), 0)
            }
            I::Goto { target } => {
                let op = if self.code.instructions[target as usize] == I::LoopHeader {
                    Op::GotoLoop
                } else {
                    Op::Goto
                };
                cell(op, NONE, NONE, 0).with(0, self.distance(pc, target), 0)
            }
            I::Switch { key, table } => self.switch(pc, key, &self.code.switches[table as usize]),
            I::LoopHeader => cell(Op::LoopHeader, NONE, NONE, 0),
            I::Return { ty, src } => {
                let op = match ty {
                    _ if self.is_synchronized => Op::ReturnSlowly,
                    BasicType::Byte | BasicType::Char | BasicType::Short => Op::ReturnSlowly,
                    BasicType::Boolean => Op::ReturnBoolean,
                    _ => Op::Return,
                };
                cell(op, NONE, src, 0)
            }
            I::ReturnVoid => {
                cell(if self.is_synchronized { Op::ReturnSlowly } else { Op::ReturnVoid }, NONE, NONE, 0)
            }
            I::Throw { exception } => cell(Op::Throw, NONE, exception, 0),
            I::GetStatic { ty, dst, field } => cell(Op::LinkGetStatic, dst, NONE, field).with(ty as u8, 0, 0),
            I::PutStatic { ty, src, field } => cell(Op::LinkPutStatic, src, NONE, field).with(ty as u8, 0, 0),
            I::GetField { ty, dst, object, field } => {
                cell(Op::LinkGetField, dst, object, field).with(ty as u8, 0, 0)
            }
            I::PutField { ty, object, src, field } => {
                cell(Op::LinkPutField, src, object, field).with(ty as u8, 0, 0)
            }
            I::ArrayLoad { ty, dst, array, index } => cell(element_access(ty).0, dst, array, index.0),
            I::ArrayStore { ty, array, index, src } => cell(element_access(ty).1, src, array, index.0),
            I::ArrayLength { dst, array } => cell(Op::ArrayLength, dst, array, 0),
            I::Invoke { kind, result, dst, arguments, .. } => self.call(
                kind,
                if result == BasicType::Void { self.code.register_count } else { dst.0 },
                arguments,
            ),
            I::New { dst, class } => cell(Op::LinkNew, dst, NONE, class),
            I::NewArray { element, dst, length } => {
                cell(Op::NewPrimitiveArray, dst, length, 0).with(element as u8, 0, 0)
            }
            I::NewReferenceArray { dst, length, class } => cell(Op::LinkNewArray, dst, length, class),
            I::NewMultiArray { dst, class, lengths } => {
                let dimensions = self.code.registers(lengths).len() as u8;
                cell(Op::NewMultiArray, dst, NONE, class).with(dimensions, 0, self.add_list(lengths))
            }
            I::CheckCast { object, class } => cell(Op::LinkCheckCast, NONE, object, class),
            I::InstanceOf { dst, object, class } => cell(Op::LinkInstanceOf, dst, object, class),
            I::MonitorEnter { object } => cell(Op::MonitorEnter, NONE, object, 0),
            I::MonitorExit { object } => cell(Op::MonitorExit, NONE, object, 0),
        }
    }
}
