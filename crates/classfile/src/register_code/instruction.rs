//! The instruction set of register code.

use crate::BasicType;
use crate::bytecode::{BinaryOp, Condition, InvokeKind, Kind};

/// Holds one value of any kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub u16);

impl Register {
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// The position of an instruction in its method.
pub type Pc = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    /// An `int`, a `long` by sign extension, or zero for null. Never a `float` or a `double`.
    Constant(i32),
}

/// A run of [`super::RegisterCode::registers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterList {
    pub(super) start: u32,
    pub(super) len: u16,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SwitchTable {
    /// In ascending order of key.
    pub cases: Vec<(i32, Pc)>,
    pub default: Pc,
}

/// An instruction reads its operands before it writes `dst`, and writes nothing if it throws.
/// `class`, `field`, `method` and `index` are constant pool indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    Move {
        kind: Kind,
        dst: Register,
        src: Register,
    },
    /// An `int` is sign-extended, and a reference is null.
    Constant {
        kind: Kind,
        dst: Register,
        bits: u64,
    },
    /// A string, class, method type, method handle or dynamic constant.
    LoadConstant {
        kind: Kind,
        dst: Register,
        index: u16,
    },
    /// A constant divisor is never zero.
    Binary {
        op: BinaryOp,
        kind: Kind,
        dst: Register,
        lhs: Register,
        rhs: Operand,
    },
    Negate {
        kind: Kind,
        dst: Register,
        src: Register,
    },
    Convert {
        from: Kind,
        to: BasicType,
        dst: Register,
        src: Register,
    },
    /// Gives -1, 0 or 1, or `unordered` if either operand is NaN.
    Compare {
        kind: Kind,
        unordered: i8,
        dst: Register,
        lhs: Register,
        rhs: Register,
    },
    /// Compares `int`s, `long`s or references, and otherwise goes on to the next instruction.
    Branch {
        condition: Condition,
        kind: Kind,
        lhs: Register,
        rhs: Operand,
        target: Pc,
    },
    Goto {
        target: Pc,
    },
    /// `table` is an index into [`super::RegisterCode::switches`].
    Switch {
        key: Register,
        table: u32,
    },
    /// The target of every backward jump: a place to poll, count and enter compiled code.
    LoopHeader,
    /// `ty` is the declared type: a `boolean`, `byte`, `char` or `short` must be narrowed to it.
    Return {
        ty: BasicType,
        src: Register,
    },
    ReturnVoid,
    Throw {
        exception: Register,
    },
    GetStatic {
        ty: BasicType,
        dst: Register,
        field: u16,
    },
    PutStatic {
        ty: BasicType,
        src: Register,
        field: u16,
    },
    GetField {
        ty: BasicType,
        dst: Register,
        object: Register,
        field: u16,
    },
    PutField {
        ty: BasicType,
        object: Register,
        src: Register,
        field: u16,
    },
    /// `Byte` stands for `boolean` arrays too.
    ArrayLoad {
        ty: BasicType,
        dst: Register,
        array: Register,
        index: Register,
    },
    /// `Byte` stands for `boolean` arrays too, which keep only the lowest bit.
    ArrayStore {
        ty: BasicType,
        array: Register,
        index: Register,
        src: Register,
    },
    ArrayLength {
        dst: Register,
        array: Register,
    },
    /// The arguments start with the receiver, if there is one. `dst` is meaningless for a `Void` result.
    Invoke {
        kind: InvokeKind,
        result: BasicType,
        dst: Register,
        method: u16,
        arguments: RegisterList,
    },
    New {
        dst: Register,
        class: u16,
    },
    NewArray {
        element: BasicType,
        dst: Register,
        length: Register,
    },
    /// `class` is that of the elements.
    NewReferenceArray {
        dst: Register,
        length: Register,
        class: u16,
    },
    /// `class` is that of the outermost array.
    NewMultiArray {
        dst: Register,
        class: u16,
        lengths: RegisterList,
    },
    CheckCast {
        object: Register,
        class: u16,
    },
    InstanceOf {
        dst: Register,
        object: Register,
        class: u16,
    },
    MonitorEnter {
        object: Register,
    },
    MonitorExit {
        object: Register,
    },
}

impl Instruction {
    /// The register written, and the kind of its new value.
    #[inline]
    pub fn definition(&self) -> Option<(Register, Kind)> {
        let mut copy = *self;
        copy.definition_mut().map(|(dst, kind)| (*dst, kind))
    }

    #[inline]
    pub(super) fn definition_mut(&mut self) -> Option<(&mut Register, Kind)> {
        use Instruction::*;
        match self {
            Move { kind, dst, .. }
            | Constant { kind, dst, .. }
            | LoadConstant { kind, dst, .. }
            | Binary { kind, dst, .. }
            | Negate { kind, dst, .. } => Some((dst, *kind)),
            Convert { to: ty, dst, .. }
            | GetStatic { ty, dst, .. }
            | GetField { ty, dst, .. }
            | ArrayLoad { ty, dst, .. }
            | Invoke { result: ty, dst, .. } => Kind::of(*ty).map(|kind| (dst, kind)),
            Compare { dst, .. } | ArrayLength { dst, .. } | InstanceOf { dst, .. } => Some((dst, Kind::Int)),
            New { dst, .. }
            | NewArray { dst, .. }
            | NewReferenceArray { dst, .. }
            | NewMultiArray { dst, .. } => Some((dst, Kind::Reference)),
            _ => None,
        }
    }

    /// Whether the next instruction can run straight after this one.
    #[inline]
    pub fn falls_through(&self) -> bool {
        use Instruction::*;
        !matches!(self, Goto { .. } | Switch { .. } | Return { .. } | ReturnVoid | Throw { .. })
    }

    /// Whether a handler of this method can be entered from here. `Thread.stop` strikes at a loop header.
    #[inline]
    pub fn may_throw(&self) -> bool {
        use Instruction::*;
        match self {
            Binary { op: BinaryOp::Divide | BinaryOp::Remainder, kind, rhs, .. } => {
                matches!((kind, rhs), (Kind::Int | Kind::Long, Operand::Register(_)))
            }
            Move { .. }
            | Constant { .. }
            | Binary { .. }
            | Negate { .. }
            | Convert { .. }
            | Compare { .. } => false,
            Branch { .. } | Goto { .. } | Switch { .. } | Return { .. } | ReturnVoid => false,
            _ => true,
        }
    }
}
