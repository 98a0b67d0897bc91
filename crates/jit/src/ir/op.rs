//! The operations of the SSA form.

use serde::{Deserialize, Serialize};

/// An address, or the number of a class, member or shape, by its place in the builder's list. These differ
/// from run to run, so all that a pass may know is that two symbols never stand for the same value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Symbol(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Int,
    /// Also an address outside the heap.
    Long,
    Float,
    Double,
    /// A compressed reference.
    Ref,
    Void,
}

impl Ty {
    pub fn is_float(self) -> bool {
        matches!(self, Ty::Float | Ty::Double)
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Ty::Long | Ty::Double)
    }
}

/// How a value lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mem {
    I8,
    U8,
    I16,
    U16,
    I32,
    I64,
    F32,
    F64,
    Ref,
}

impl Mem {
    pub fn ty(self) -> Ty {
        match self {
            Mem::I64 => Ty::Long,
            Mem::F32 => Ty::Float,
            Mem::F64 => Ty::Double,
            Mem::Ref => Ty::Ref,
            _ => Ty::Int,
        }
    }

    /// The base-two logarithm of the size.
    pub fn shift(self) -> u8 {
        match self {
            Mem::I8 | Mem::U8 => 0,
            Mem::I16 | Mem::U16 => 1,
            Mem::I32 | Mem::F32 | Mem::Ref => 2,
            Mem::I64 | Mem::F64 => 3,
        }
    }
}

/// Accesses in different regions never overlap, except that `Any` overlaps all that can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Immutable,
    Field(Symbol),
    /// Array elements of the access's size.
    Elements(u8),
    /// A load from anywhere, which orders nothing. It is never moved or merged.
    Raw,
    /// A volatile or unsafe access: it is never moved, merged or removed.
    Any,
}

/// Memory at `base + (index << scale) + offset`. The base is a reference or an address; an `int` index is
/// taken as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub mem: Mem,
    pub region: Region,
    pub offset: i32,
    /// Present when the second argument is an index.
    pub scale: Option<u8>,
}

impl Access {
    /// How often a removed object is locked. It passes for a field where the header is.
    pub const LOCK_COUNT: Self = Self { mem: Mem::I32, region: Region::Any, offset: 0, scale: None };

    pub fn at(mem: Mem, region: Region, offset: usize) -> Self {
        Self { mem, region, offset: offset as i32, scale: None }
    }

    pub fn indexed(self, scale: u8) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// How many arguments make the address.
    pub fn address_args(self) -> usize {
        1 + usize::from(self.scale.is_some())
    }
}

/// A comparison of integers or references.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cc {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
    Below,
    AboveEq,
    Above,
    BelowEq,
}

impl Cc {
    pub fn negated(self) -> Cc {
        match self {
            Cc::Eq => Cc::Ne,
            Cc::Ne => Cc::Eq,
            Cc::Lt => Cc::Ge,
            Cc::Ge => Cc::Lt,
            Cc::Gt => Cc::Le,
            Cc::Le => Cc::Gt,
            Cc::Below => Cc::AboveEq,
            Cc::AboveEq => Cc::Below,
            Cc::Above => Cc::BelowEq,
            Cc::BelowEq => Cc::Above,
        }
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> Cc {
        match self {
            Cc::Eq | Cc::Ne => self,
            Cc::Lt => Cc::Gt,
            Cc::Ge => Cc::Le,
            Cc::Gt => Cc::Lt,
            Cc::Le => Cc::Ge,
            Cc::Below => Cc::Above,
            Cc::AboveEq => Cc::BelowEq,
            Cc::Above => Cc::Below,
            Cc::BelowEq => Cc::AboveEq,
        }
    }

    /// Sign extension keeps both orders, so this serves `int` too.
    pub fn holds(self, a: i64, b: i64) -> bool {
        match self {
            Cc::Eq => a == b,
            Cc::Lt => a < b,
            Cc::Gt => a > b,
            Cc::Below => (a as u64) < b as u64,
            Cc::Above => a as u64 > b as u64,
            _ => !self.negated().holds(a, b),
        }
    }
}

/// Java's arithmetic. Shifts take an `int` count modulo the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    /// An integer divisor must have been checked against zero.
    Div,
    /// Integers only.
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Ushr,
    RotateLeft,
    Min,
    Max,
    MulHigh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnOp {
    Neg,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    /// Java's cast from the argument's type to the node's.
    Convert,
    /// An `int` as an unsigned `long`.
    ZeroExtend,
    /// The same bits in the node's type.
    Bits,
    ToByte,
    ToShort,
    /// The three counts have their argument's type.
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
}

/// A sequentially consistent update that yields the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// Takes the expected value, then the new one.
    CompareExchange,
    Swap,
    Add,
}

/// Why compiled code hands a method back to the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reason {
    /// The program is about to throw, or leaves the compiled part by design. New code would do no better.
    Expected,
    /// A branch, a type or a constant that the profile had not seen.
    Unseen,
    /// A check that was moved out of a loop.
    Hoisted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// A Java method. The first argument is its address.
    Method,
    /// A runtime function, which may collect and throw.
    Runtime(Symbol),
    /// The runtime function that locks its argument.
    Lock(Symbol),
}

/// How the interpreter goes on when a frame is deoptimised while it waits for a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum After {
    /// The call was the invoke at the state's pc.
    Return,
    /// The same, and its result is a reference.
    ReturnReference,
    /// It runs the instruction at the state's pc.
    Execute,
}

/// What becomes of a frame when its call throws.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OnThrow {
    /// It has no handler and no lock, and is dropped.
    Unwind,
    /// The interpreter looks for the handler.
    Deopt,
    /// The call returns, with the exception pending in the thread.
    Resume,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Constants, symbols, objects, the thread and removed objects lie in no block.
    Const(i64),
    Symbol(Symbol),
    /// A constant object, by its index in the compilation's list.
    Object(u32),
    /// The address of the current thread.
    Thread,
    /// An object that was never allocated. Only states name it. Its arguments are an array's
    /// length, then pairs of a place, packed by [`Op::removed_field`], and a value.
    Removed {
        id: u32,
        shape: Symbol,
    },
    Param(u16),
    Phi,
    /// Stands for its argument.
    Alias,
    Binary(BinOp),
    Unary(UnOp),
    /// One if the comparison holds, else zero.
    Test(Cc),
    /// -1, 0 or 1 by the order of two numbers, and `unordered` if one is NaN.
    Compare {
        unordered: i8,
    },
    /// One if a floating-point number is less than another, or equal with `or_equal`; zero for NaN.
    Less {
        or_equal: bool,
    },
    /// The third argument if the comparison of the first two holds, else the fourth.
    Select(Cc),
    /// The shape index in an object's header.
    ShapeOf,
    /// An access with a state deoptimises if it faults.
    Load(Access),
    /// The last argument is the value. A reference gets the write barrier.
    Store(Access),
    Atomic(AtomicOp, Access),
    /// Orders earlier stores before later loads.
    Fence,
    /// Deoptimises if the argument is null.
    NullCheck(Reason),
    /// Deoptimises unless the comparison holds.
    Guard(Cc, Reason),
    Poll,
    /// Takes `size` zeroed bytes from the thread's buffer. An array has its length as an argument, and if
    /// that is not constant, its size, of which `size` is the limit.
    Allocate {
        shape: Symbol,
        size: u32,
    },
    Call {
        callee: Callee,
        after: After,
        on_throw: OnThrow,
    },
    /// A C function that reaches no safepoint.
    Leaf {
        function: Symbol,
        writes: bool,
    },
    /// The C function that takes the thread and unlocks an object. It gives zero if that is not locked.
    Unlock(Symbol),
    /// Keeps its argument reachable up to here.
    KeepAlive,
    Jump,
    /// Goes to the first successor if the comparison holds. The likelier one is laid out next.
    Branch {
        cc: Cc,
        likely: bool,
    },
    /// Indexes a table of [`Graph::tables`](super::Graph::tables). Other keys go to the first successor.
    Switch(u32),
    Return,
    Deopt(Reason),
    /// Follows a call that throws.
    Unreachable,
}

impl Op {
    /// The offset, above a bit that marks a reference and two that give the size's logarithm.
    pub fn removed_field(access: Access) -> i32 {
        access.offset << 3 | i32::from(access.mem == Mem::Ref) << 2 | i32::from(access.mem.shift())
    }

    pub fn is_floating(self) -> bool {
        matches!(self, Op::Const(_) | Op::Symbol(_) | Op::Object(_) | Op::Thread | Op::Removed { .. })
    }

    pub fn is_terminator(self) -> bool {
        matches!(
            self,
            Op::Jump | Op::Branch { .. } | Op::Switch(_) | Op::Return | Op::Deopt(_) | Op::Unreachable
        )
    }

    /// Whether what follows may rely on something about the arguments.
    pub fn is_test(self) -> bool {
        matches!(self, Op::NullCheck(_) | Op::Guard(..) | Op::Branch { .. } | Op::Switch(_))
    }

    /// Whether a collection can happen here.
    pub fn is_safepoint(self) -> bool {
        matches!(self, Op::Poll | Op::Allocate { .. } | Op::Call { .. })
    }

    pub fn needs_state(self) -> bool {
        self.is_safepoint() || matches!(self, Op::NullCheck(_) | Op::Guard(..) | Op::Deopt(_))
    }

    /// Whether the node must stay even if nothing uses its result.
    pub fn is_required(self) -> bool {
        match self {
            Op::Load(access) => access.region == Region::Any,
            Op::Store(_) | Op::Atomic(..) | Op::Fence | Op::Leaf { writes: true, .. } => true,
            Op::Unlock(_) | Op::KeepAlive => true,
            Op::NullCheck(_) | Op::Guard(..) | Op::Poll | Op::Call { .. } => true,
            _ => self.is_terminator(),
        }
    }

    /// Whether any earlier load may be out of date afterwards.
    pub fn clobbers_memory(self) -> bool {
        match self {
            Op::Load(access) | Op::Store(access) => access.region == Region::Any,
            Op::Atomic(..) | Op::Fence | Op::Call { .. } | Op::Unlock(_) | Op::Leaf { writes: true, .. } => {
                true
            }
            _ => false,
        }
    }
}
