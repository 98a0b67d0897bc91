//! Reads one bytecode instruction (JVMS 6), with its variants folded together.

use crate::BasicType;
use crate::bytes::{u16_at, u32_at};

/// Why a method's code cannot be run. A VM reports it as a `VerifyError`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason} at bytecode offset {bci}")]
pub struct CodeError {
    pub reason: &'static str,
    pub bci: u16,
}

/// The computational type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    Reference,
}

impl Kind {
    /// In the order of the opcodes.
    pub const ALL: [Self; 5] = [Self::Int, Self::Long, Self::Float, Self::Double, Self::Reference];

    /// `None` for `void`.
    #[inline]
    pub const fn of(ty: BasicType) -> Option<Self> {
        Some(match ty {
            BasicType::Void => return None,
            BasicType::Long => Self::Long,
            BasicType::Float => Self::Float,
            BasicType::Double => Self::Double,
            BasicType::Reference => Self::Reference,
            _ => Self::Int,
        })
    }

    /// The kind of a type that is known not to be `void`.
    #[inline]
    pub fn of_value(ty: BasicType) -> Self {
        Self::of(ty).unwrap_or(Self::Int)
    }

    /// Local variables or operand stack entries that bytecode spends on a value.
    #[inline]
    pub const fn slots(self) -> usize {
        if matches!(self, Self::Long | Self::Double) { 2 } else { 1 }
    }
}

/// With Java's meaning: integers wrap, and a shift's count is an `int` that is masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    UnsignedShiftRight,
    And,
    Or,
    Xor,
}

impl BinaryOp {
    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight | Self::UnsignedShiftRight)
    }

    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Multiply | Self::And | Self::Or | Self::Xor)
    }
}

/// A signed comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    Greater,
    LessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

impl InvokeKind {
    pub fn has_receiver(self) -> bool {
        !matches!(self, Self::Static | Self::Dynamic)
    }
}

/// A `tableswitch` or `lookupswitch`.
#[derive(Clone, Copy, Debug)]
pub struct Switch<'a> {
    bci: i32,
    pub default: i32,
    /// The first key of a `tableswitch`.
    low: Option<i32>,
    table: &'a [u8],
}

impl Switch<'_> {
    /// Each key with its target.
    pub fn cases(self) -> impl Iterator<Item = (i32, i32)> + Clone {
        let row_len = if self.low.is_some() { 4 } else { 8 };
        self.table.chunks_exact(row_len).zip(0..).map(move |(row, position)| {
            let key = self.low.map_or(u32_at(row, 0).cast_signed(), |low| low + position);
            (key, self.bci.saturating_add(u32_at(row, row_len - 4).cast_signed()))
        })
    }
}

/// Branch targets are absolute and unchecked. An `index` is into the constant pool.
#[derive(Clone, Copy, Debug)]
pub enum Bytecode<'a> {
    Nop,
    /// A constant that the instruction itself holds; a reference is null.
    Push {
        kind: Kind,
        bits: u64,
    },
    LoadConstant {
        index: u16,
        slots: usize,
    },
    Load {
        kind: Kind,
        slot: u16,
    },
    Store {
        kind: Kind,
        slot: u16,
    },
    Increment {
        slot: u16,
        amount: i16,
    },
    /// `Byte` stands for `boolean` arrays too.
    ArrayLoad(BasicType),
    ArrayStore(BasicType),
    Pop {
        slots: usize,
    },
    /// Copies the top `slots` to below the next `under`.
    Dup {
        slots: usize,
        under: usize,
    },
    Swap,
    Binary(Kind, BinaryOp),
    Negate(Kind),
    Convert {
        from: Kind,
        to: BasicType,
    },
    Compare {
        kind: Kind,
        unordered: i8,
    },
    /// With one operand, it is compared with zero or null.
    If {
        kind: Kind,
        condition: Condition,
        operands: usize,
        target: i32,
    },
    Goto(i32),
    Jsr(i32),
    Ret {
        slot: u16,
    },
    Switch(Switch<'a>),
    Return(Option<Kind>),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke {
        kind: InvokeKind,
        index: u16,
    },
    New(u16),
    NewArray(BasicType),
    NewReferenceArray(u16),
    NewMultiArray {
        index: u16,
        dimensions: u8,
    },
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

const ELEMENTS: [BasicType; 8] = {
    use BasicType::*;
    [Int, Long, Float, Double, Reference, Byte, Char, Short]
};
const CONVERSIONS: [BasicType; 15] = {
    use BasicType::*;
    [Long, Float, Double, Int, Float, Double, Int, Long, Double, Int, Long, Float, Byte, Char, Short]
};
const CONDITIONS: [Condition; 6] = {
    use Condition::*;
    [Equal, NotEqual, Less, GreaterOrEqual, Greater, LessOrEqual]
};
const ARITHMETIC: [BinaryOp; 5] = {
    use BinaryOp::*;
    [Add, Subtract, Multiply, Divide, Remainder]
};
const BITWISE: [BinaryOp; 6] = {
    use BinaryOp::*;
    [ShiftLeft, ShiftRight, UnsignedShiftRight, And, Or, Xor]
};

impl<'a> Bytecode<'a> {
    /// The instruction at `bci` and the offset of the next.
    #[inline(always)]
    pub fn read(code: &'a [u8], bci: u16) -> Result<(Self, u16), CodeError> {
        let at = usize::from(bci);
        let fail = |reason| CodeError { reason, bci };
        let op = *code.get(at).ok_or(fail("Control flow falls through code end"))?;
        let byte = |offset: usize| crate::bytes::u8_at(code, at + offset);
        let index = || u16_at(code, at + 1);
        let near = || i32::from(bci) + i32::from(index().cast_signed());
        let far = || i32::from(bci).saturating_add(u32_at(code, at + 1).cast_signed());
        let since = |first: u8| usize::from(op - first);
        let int = |value: i32| Self::Push { kind: Kind::Int, bits: i64::from(value).cast_unsigned() };
        let invoke = |kind| Self::Invoke { kind, index: index() };
        let branch = |kind, first, operands| {
            (Self::If { kind, condition: CONDITIONS[since(first)], operands, target: near() }, 3)
        };
        let (bytecode, len) = match op {
            0 => (Self::Nop, 1),
            1 => (Self::Push { kind: Kind::Reference, bits: 0 }, 1),
            2..=8 => (int(i32::from(op) - 3), 1),
            9..=10 => (Self::Push { kind: Kind::Long, bits: (op - 9).into() }, 1),
            11..=13 => (Self::Push { kind: Kind::Float, bits: f32::from(op - 11).to_bits().into() }, 1),
            14..=15 => (Self::Push { kind: Kind::Double, bits: f64::from(op - 14).to_bits() }, 1),
            16 => (int(byte(1).cast_signed().into()), 2),
            17 => (int(index().cast_signed().into()), 3),
            18 => (Self::LoadConstant { index: byte(1).into(), slots: 1 }, 2),
            19..=20 => (Self::LoadConstant { index: index(), slots: since(18) }, 3),
            21..=25 => (Self::Load { kind: Kind::ALL[since(21)], slot: byte(1).into() }, 2),
            26..=45 => (Self::Load { kind: Kind::ALL[since(26) / 4], slot: since(26) as u16 % 4 }, 1),
            46..=53 => (Self::ArrayLoad(ELEMENTS[since(46)]), 1),
            54..=58 => (Self::Store { kind: Kind::ALL[since(54)], slot: byte(1).into() }, 2),
            59..=78 => (Self::Store { kind: Kind::ALL[since(59) / 4], slot: since(59) as u16 % 4 }, 1),
            79..=86 => (Self::ArrayStore(ELEMENTS[since(79)]), 1),
            87..=88 => (Self::Pop { slots: since(86) }, 1),
            89..=94 => (Self::Dup { slots: 1 + since(89) / 3, under: since(89) % 3 }, 1),
            95 => (Self::Swap, 1),
            96..=115 => (Self::Binary(Kind::ALL[since(96) % 4], ARITHMETIC[since(96) / 4]), 1),
            116..=119 => (Self::Negate(Kind::ALL[since(116)]), 1),
            120..=131 => (Self::Binary(Kind::ALL[since(120) % 2], BITWISE[since(120) / 2]), 1),
            132 => (Self::Increment { slot: byte(1).into(), amount: byte(2).cast_signed().into() }, 3),
            133..=147 => {
                (Self::Convert { from: Kind::ALL[since(133) / 3 % 4], to: CONVERSIONS[since(133)] }, 1)
            }
            148 => (Self::Compare { kind: Kind::Long, unordered: 0 }, 1),
            149..=152 => {
                let unordered = if op % 2 == 1 { -1 } else { 1 };
                (Self::Compare { kind: Kind::ALL[2 + since(149) / 2], unordered }, 1)
            }
            153..=158 => branch(Kind::Int, 153, 1),
            159..=164 => branch(Kind::Int, 159, 2),
            165..=166 => branch(Kind::Reference, 165, 2),
            167 => (Self::Goto(near()), 3),
            168 => (Self::Jsr(near()), 3),
            169 => (Self::Ret { slot: byte(1).into() }, 2),
            170..=171 => read_switch(code, bci).ok_or(fail("Malformed switch"))?,
            172..=177 => (Self::Return(Kind::ALL.get(since(172)).copied()), 1),
            178 => (Self::GetStatic(index()), 3),
            179 => (Self::PutStatic(index()), 3),
            180 => (Self::GetField(index()), 3),
            181 => (Self::PutField(index()), 3),
            182 => (invoke(InvokeKind::Virtual), 3),
            183 => (invoke(InvokeKind::Special), 3),
            184 => (invoke(InvokeKind::Static), 3),
            185 => (invoke(InvokeKind::Interface), 5),
            186 => (invoke(InvokeKind::Dynamic), 5),
            187 => (Self::New(index()), 3),
            188 => (
                Self::NewArray(
                    BasicType::from_array_code(byte(1)).ok_or(fail("Illegal primitive array type"))?,
                ),
                2,
            ),
            189 => (Self::NewReferenceArray(index()), 3),
            190 => (Self::ArrayLength, 1),
            191 => (Self::Throw, 1),
            192 => (Self::CheckCast(index()), 3),
            193 => (Self::InstanceOf(index()), 3),
            194 => (Self::MonitorEnter, 1),
            195 => (Self::MonitorExit, 1),
            196 => read_wide(code, at).ok_or(fail("Bad wide instruction"))?,
            197 => (Self::NewMultiArray { index: index(), dimensions: byte(3) }, 4),
            198..=199 => branch(Kind::Reference, 198, 1),
            200 => (Self::Goto(far()), 5),
            201 => (Self::Jsr(far()), 5),
            _ => return Err(fail("Bad instruction")),
        };
        if at + len > code.len().min(0xffff) {
            return Err(fail("Instruction runs past the end of the code"));
        }
        Ok((bytecode, (at + len) as u16))
    }

    /// Whether the next instruction can run straight after this one.
    #[inline]
    pub fn falls_through(&self) -> bool {
        use Bytecode::*;
        !matches!(self, Goto(_) | Jsr(_) | Ret { .. } | Switch(_) | Return(_) | Throw)
    }

    /// Visits the targets of a branch, a switch or a `jsr`.
    #[inline]
    pub fn try_each_target<E>(&self, mut visit: impl FnMut(i32) -> Result<(), E>) -> Result<(), E> {
        match *self {
            Self::If { target, .. } | Self::Goto(target) | Self::Jsr(target) => visit(target),
            Self::Switch(switch) => {
                switch.cases().map(|(_, target)| target).chain([switch.default]).try_for_each(visit)
            }
            _ => Ok(()),
        }
    }
}

fn read_wide(code: &[u8], at: usize) -> Option<(Bytecode<'_>, usize)> {
    let slot = u16_at(code, at + 2);
    Some(match *code.get(at + 1)? {
        op @ 21..=25 => (Bytecode::Load { kind: Kind::ALL[usize::from(op - 21)], slot }, 4),
        op @ 54..=58 => (Bytecode::Store { kind: Kind::ALL[usize::from(op - 54)], slot }, 4),
        132 => (Bytecode::Increment { slot, amount: u16_at(code, at + 4).cast_signed() }, 6),
        169 => (Bytecode::Ret { slot }, 4),
        _ => return None,
    })
}

fn read_switch(code: &[u8], bci: u16) -> Option<(Bytecode<'_>, usize)> {
    let at = usize::from(bci);
    let aligned = (at + 4) & !3;
    let word = |position: usize| u32_at(code, aligned + 4 * position).cast_signed();
    let (low, start, len) = if code[at] == 170 {
        (Some(word(1)), aligned + 12, (usize::try_from(word(2).checked_sub(word(1))?).ok()? + 1) * 4)
    } else {
        (None, aligned + 8, usize::try_from(word(1)).ok()? * 8)
    };
    let bci = i32::from(bci);
    let switch =
        Switch { bci, default: bci.saturating_add(word(0)), low, table: code.get(start..start + len)? };
    let is_sorted = switch.cases().is_sorted_by(|a, b| a.0 < b.0);
    is_sorted.then_some((Bytecode::Switch(switch), start + len - at))
}
