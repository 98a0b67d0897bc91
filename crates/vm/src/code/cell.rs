//! The interpreter's own encoding of register code: 16-byte cells that hold what an instruction has
//! linked to and its profile, so that running it touches one cache line.
//!
//! Linking writes `x` and `y`, and then `op` (release). Racing threads write the same values.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32};

use tenure_classfile::BasicType;

use crate::metaspace::Meta;

/// Unless a note says otherwise, `a` is the register written, and `b` and `c` are those read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
#[rustfmt::skip]
pub enum Op {
    // Yet to be linked. The constant pool index is `c`, or a call's `Site::index`.
    LinkConstant, LinkGetStatic, LinkPutStatic, LinkGetField, LinkPutField,
    LinkVirtual, LinkSpecial, LinkStatic, LinkInterface, LinkDynamic,
    LinkNew, LinkNewArray, LinkCheckCast, LinkInstanceOf,

    /// The first cell of a method: `bc` is the frame's size and `x` counts calls.
    /// It runs only when a poll is due, or the count has none of the bits in `y`.
    Enter,
    /// Returns from the interpreter to Rust.
    Exit,
    Move,
    /// The value is `xy`.
    Constant,
    /// Reads root slot `x`.
    LoadRoot,

    AddInt, SubtractInt, MultiplyInt, DivideInt, RemainderInt,
    ShiftLeftInt, ShiftRightInt, UnsignedShiftRightInt, AndInt, OrInt, XorInt,
    AddLong, SubtractLong, MultiplyLong, DivideLong, RemainderLong,
    ShiftLeftLong, ShiftRightLong, UnsignedShiftRightLong, AndLong, OrLong, XorLong,
    // The second operand is `x`.
    AddIntConstant, SubtractIntConstant, MultiplyIntConstant, DivideIntConstant, RemainderIntConstant,
    ShiftLeftIntConstant, ShiftRightIntConstant, UnsignedShiftRightIntConstant,
    AndIntConstant, OrIntConstant, XorIntConstant,
    AddLongConstant, SubtractLongConstant, MultiplyLongConstant, DivideLongConstant, RemainderLongConstant,
    ShiftLeftLongConstant, ShiftRightLongConstant, UnsignedShiftRightLongConstant,
    AndLongConstant, OrLongConstant, XorLongConstant,
    AddFloat, SubtractFloat, MultiplyFloat, DivideFloat, RemainderFloat,
    AddDouble, SubtractDouble, MultiplyDouble, DivideDouble, RemainderDouble,
    NegateInt, NegateLong, NegateFloat, NegateDouble,
    IntToLong, IntToFloat, IntToDouble, IntToByte, IntToChar, IntToShort, LongToFloat, LongToDouble,
    FloatToInt, FloatToLong, FloatToDouble, DoubleToInt, DoubleToLong, DoubleToFloat,
    // `n` is the result for NaN.
    CompareLong, CompareFloat, CompareDouble,

    // Compare `a` with `b`, or with the constant `bc`. `x` is the distance to the target in bytes,
    // and the halves of `y` count taken and not taken. References are compared as `int`s.
    IfEqual, IfNotEqual, IfLess, IfGreaterOrEqual, IfGreater, IfLessOrEqual,
    IfEqualConstant, IfNotEqualConstant, IfLessConstant,
    IfGreaterOrEqualConstant, IfGreaterConstant, IfLessOrEqualConstant,
    IfLongEqual, IfLongNotEqual, IfLongLess, IfLongGreaterOrEqual, IfLongGreater, IfLongLessOrEqual,
    IfLongEqualConstant, IfLongNotEqualConstant, IfLongLessConstant,
    IfLongGreaterOrEqualConstant, IfLongGreaterConstant, IfLongLessOrEqualConstant,
    Goto,
    /// Jumps to a loop header and does its work.
    GotoLoop,
    /// `x` counts rounds.
    LoopHeader,
    /// On `b`, with `y` cases from `x` in the method's switch arms.
    Switch,

    Return, ReturnBoolean, ReturnVoid,
    /// Narrows to the method's result type, and releases its lock.
    ReturnSlowly,
    Throw,

    // A field of `b` at offset `x`; a static one lies in the mirror in root slot `y`. A store reads `a`.
    // A word is an `int`, a `float` or a reference. `n` is the field's type.
    GetByte, GetChar, GetShort, GetWord, GetLong, GetStaticWord, GetStatic,
    PutBoolean, PutByte, PutShort, PutWord, PutLong, PutReference, PutVolatile, PutStatic, PutStaticVolatile,

    // Element `c` of array `b`. A store reads `a`.
    LoadByte, LoadChar, LoadShort, LoadWord, LoadLong,
    StoreByte, StoreShort, StoreWord, StoreLong,
    /// Followed by a [`Site`].
    StoreReference,
    ArrayLength,

    // Each is followed by a `Site`. `x` is the method and `n` the number of arguments: `b`, `c` and the
    // halves of `y`. If there are more, they all lie at `y` in the method's register lists.
    CallStatic, CallDirect, CallVirtual,
    /// Also checks that the receiver implements the interface that the call names.
    CallInterface,
    /// Passes root slot `Site::target`, unless that is zero, as one more argument.
    CallAdapter,
    /// `CallAdapter` for a method or variable handle, which must not be null.
    CallHandle,
    /// `Object.<init>`, which only registers finalizers.
    InitializeObject,

    // `x` is the class and `y` the shape. `b` is the length.
    New, NewArray,
    /// `n` is the element type.
    NewPrimitiveArray,
    /// The `n` lengths lie at `y` in the method's register lists. `c` is the constant pool index.
    NewMultiArray,
    // Test `b` against class `x`. Each is followed by a `Site`.
    CheckCast, InstanceOf,
    MonitorEnter, MonitorExit,

    // Never in a cell: they finish an instruction whose site did not know the class, or a call with many arguments.
    CallAfresh, CallWithList, CheckCastAfresh, InstanceOfAfresh,
}

impl Op {
    pub const COUNT: usize = Self::InstanceOfAfresh as usize + 1;

    #[inline(always)]
    pub fn is_continuation(self) -> bool {
        self as u8 >= Self::CallAfresh as u8
    }

    pub fn is_unlinked(self) -> bool {
        self < Self::Enter
    }

    pub fn is_branch(self) -> bool {
        (Self::IfEqual..=Self::IfLongLessOrEqualConstant).contains(&self)
    }

    pub fn has_site(self) -> bool {
        (Self::LinkVirtual..=Self::LinkDynamic).contains(&self)
            || (Self::CallStatic..=Self::InitializeObject).contains(&self)
            || matches!(self, Self::LinkCheckCast | Self::LinkInstanceOf | Self::CheckCast | Self::InstanceOf)
            || self == Self::StoreReference
    }
}

/// A call holds this many arguments in its own cell.
pub const INLINE_ARGUMENTS: usize = 4;

#[derive(Debug)]
#[repr(C, align(16))]
pub struct Cell {
    op: AtomicU8,
    pub n: u8,
    pub a: u16,
    pub b: u16,
    pub c: u16,
    x: AtomicU32,
    y: AtomicU32,
}

impl Clone for Cell {
    fn clone(&self) -> Self {
        Self { op: self.op.load(Relaxed).into(), x: self.x().into(), y: self.y().into(), ..*self }
    }
}

impl Cell {
    pub const fn new(op: Op, a: u16, b: u16, c: u16) -> Self {
        Self { op: AtomicU8::new(op as u8), n: 0, a, b, c, x: AtomicU32::new(0), y: AtomicU32::new(0) }
    }

    pub fn with_bc(op: Op, a: u16, bc: u32) -> Self {
        Self::new(op, a, bc as u16, (bc >> 16) as u16)
    }

    pub fn with(self, n: u8, x: u32, y: u32) -> Self {
        Self { n, x: x.into(), y: y.into(), ..self }
    }

    /// The cell after a call, a type test or a reference store. All else in it starts as zero.
    pub fn site(index: u16) -> Self {
        let site = Self::new(Op::LinkConstant, index, 0, 0);
        const { assert!(Op::LinkConstant as u8 == 0 && std::mem::offset_of!(Site, index) == 2) };
        site
    }

    #[inline(always)]
    pub fn as_site(&self) -> &Site {
        const { assert!(size_of::<Site>() == size_of::<Self>()) };
        // SAFETY: both are 16 bytes of integers, and a site is never used as an instruction.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    #[inline(always)]
    pub fn op(&self) -> Op {
        // SAFETY: only an `Op` is ever stored in an instruction.
        unsafe { std::mem::transmute::<u8, Op>(self.op.load(Acquire)) }
    }

    pub fn set_op(&self, op: Op) {
        self.op.store(op as u8, Release);
    }

    #[inline(always)]
    pub fn bc(&self) -> u32 {
        u32::from(self.b) | u32::from(self.c) << 16
    }

    /// # Safety
    /// `n` is a type.
    #[inline(always)]
    pub unsafe fn ty(&self) -> BasicType {
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute::<u8, BasicType>(self.n) }
    }

    /// # Safety
    /// The instruction is linked to a `T`.
    #[inline(always)]
    pub unsafe fn linked<T>(&self) -> Meta<T> {
        // SAFETY: the caller's promise. What a class has resolved stays loaded as long as the class.
        unsafe { Meta::from_bits_unchecked(self.x()) }
    }

    #[inline(always)]
    pub fn x(&self) -> u32 {
        self.x.load(Relaxed)
    }

    #[inline(always)]
    pub fn y(&self) -> u32 {
        self.y.load(Relaxed)
    }

    #[inline(always)]
    pub fn xy(&self) -> u64 {
        u64::from(self.x()) | u64::from(self.y()) << 32
    }

    #[inline(always)]
    pub fn set_x(&self, x: u32) {
        self.x.store(x, Relaxed);
    }

    pub fn set_y(&self, y: u32) {
        self.y.store(y, Relaxed);
    }

    /// Adds one to `x`, without caring if another thread's count is lost.
    #[inline(always)]
    pub fn count(&self) -> u32 {
        let count = self.x().wrapping_add(1);
        self.set_x(count);
        count
    }

    /// For an instruction that never uses `y` whole.
    #[inline(always)]
    pub fn halves(&self) -> &[AtomicU16; 2] {
        // SAFETY: the same size, and a weaker alignment.
        unsafe { &*std::ptr::from_ref(&self.y).cast() }
    }
}

/// Adds one to a counter. A full one is left alone, so that threads stop fighting over its cache line.
#[inline(always)]
pub fn saturating_count(counter: &AtomicU16) {
    if let Some(count) = counter.load(Relaxed).checked_add(1) {
        counter.store(count, Relaxed);
    }
}

/// The classes that an instruction has met, which is also its inline cache.
#[repr(C)]
pub struct Site {
    /// Bit 0: null was seen. The rest counts classes that found no room in `receivers`.
    others: AtomicU16,
    /// The instruction's constant pool index.
    pub index: u16,
    /// The outcome for the first receiver, or zero if it is not known.
    pub target: AtomicU32,
    /// A shape as it lies in an object's header, with a count in the bits below.
    receivers: [AtomicU32; 2],
}

const COUNT_MASK: u32 = (1 << tenure_heap::raw::header::SHAPE_SHIFT) - 1;

impl Site {
    /// If an object with this header is of the first receiver's class, counts it and gives the outcome.
    #[inline(always)]
    pub fn hit(&self, header: u32) -> Option<std::num::NonZeroU32> {
        let first = self.receivers[0].load(Relaxed);
        if first ^ header > COUNT_MASK {
            return None;
        }
        if first & COUNT_MASK != COUNT_MASK {
            self.receivers[0].store(first + 1, Relaxed);
        }
        std::num::NonZeroU32::new(self.target.load(Acquire))
    }

    /// Records an object for which [`hit`](Self::hit) gave nothing. All counts stop when one is full,
    /// which keeps their ratios.
    #[inline]
    pub fn miss(&self, header: u32, outcome: u32) {
        let [first, second] = [0, 1].map(|row| self.receivers[row].load(Relaxed));
        let is_counting = first & COUNT_MASK != COUNT_MASK && second & COUNT_MASK != COUNT_MASK;
        let claim =
            |row: usize| self.receivers[row].compare_exchange(0, header & !COUNT_MASK | 1, Relaxed, Relaxed);
        if first ^ header <= COUNT_MASK || first == 0 && claim(0).is_ok() {
            self.target.store(outcome, Release);
        } else if second ^ header <= COUNT_MASK {
            if is_counting {
                self.receivers[1].store(second + 1, Relaxed);
            }
        } else if second != 0 || claim(1).is_err() {
            let others = self.others.load(Relaxed);
            if others < 2 || is_counting && others < u16::MAX - 1 {
                self.others.store(others + 2, Relaxed);
            }
        }
    }

    #[inline(always)]
    pub fn note_null(&self) {
        if !self.has_seen_null() {
            self.others.fetch_or(1, Relaxed);
        }
    }

    #[inline(always)]
    pub fn has_seen_null(&self) -> bool {
        self.others.load(Relaxed) & 1 != 0
    }

    /// Starts a site that has yet to run with what an earlier run saw.
    pub fn expect(&self, has_seen_null: bool, other_count: u8) {
        self.others.store(u16::from(has_seen_null) | u16::from(other_count) << 1, Relaxed);
    }

    /// Adds a receiver that an earlier run saw `count` times, unless this run has seen more of it.
    pub fn expect_receiver(&self, header: u32, count: u8) {
        let raise =
            |row: u32| (row == 0 || row ^ header <= COUNT_MASK).then(|| row.max(header | u32::from(count)));
        if !self.receivers.iter().any(|row| row.fetch_update(Relaxed, Relaxed, raise).is_ok()) {
            self.others.fetch_max(self.others.load(Relaxed) & 1 | u16::from(count) << 1, Relaxed);
        }
    }

    pub fn other_count(&self) -> u32 {
        (self.others.load(Relaxed) >> 1).into()
    }

    /// The shape index and the count of each receiver.
    pub fn receivers(&self) -> [Option<(u32, u32)>; 2] {
        let split = |row: u32| (row != 0).then_some((row >> COUNT_MASK.count_ones(), row & COUNT_MASK));
        self.receivers.each_ref().map(|row| split(row.load(Relaxed)))
    }

    /// Only while the world is stopped.
    pub fn forget_receivers(&self, is_dead: impl Fn(u32) -> bool) {
        for (row, receiver) in self.receivers().into_iter().enumerate() {
            if receiver.is_some_and(|(shape, _)| is_dead(shape)) {
                self.receivers[row].store(0, Relaxed);
                self.others.fetch_or(2, Relaxed);
                if row == 0 {
                    self.target.store(0, Relaxed);
                }
            }
        }
    }
}
