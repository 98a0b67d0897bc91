//! Lowers arithmetic and comparisons.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData};

use super::lower::{Lowering, clif_type, word_type};
use crate::ir::{BinOp, Cc, Op, Ty, UnOp, Value, fold};

fn int_cc(cc: Cc) -> IntCC {
    match cc {
        Cc::Eq => IntCC::Equal,
        Cc::Ne => IntCC::NotEqual,
        Cc::Lt => IntCC::SignedLessThan,
        Cc::Ge => IntCC::SignedGreaterThanOrEqual,
        Cc::Gt => IntCC::SignedGreaterThan,
        Cc::Le => IntCC::SignedLessThanOrEqual,
        Cc::Below => IntCC::UnsignedLessThan,
        Cc::AboveEq => IntCC::UnsignedGreaterThanOrEqual,
        Cc::Above => IntCC::UnsignedGreaterThan,
        Cc::BelowEq => IntCC::UnsignedLessThanOrEqual,
    }
}

impl Lowering<'_> {
    /// A value's bits, in an integer register.
    pub fn word(&mut self, value: Value) -> clif::Value {
        let (held, ty) = (self.get(value), self.graph[value].ty);
        if ty.is_float() { self.ins().bitcast(word_type(ty), MemFlagsData::new(), held) } else { held }
    }

    pub fn word_as(&mut self, ty: Ty, word: clif::Value) -> clif::Value {
        if ty.is_float() { self.ins().bitcast(clif_type(ty), MemFlagsData::new(), word) } else { word }
    }

    /// Non-zero if the comparison holds.
    pub fn condition(&mut self, cc: Cc, a: Value, b: Value) -> clif::Value {
        let left = self.get(a);
        if let Op::Less { or_equal } = self.graph[a].op
            && self.graph.constant_of(b) == Some(0)
            && matches!(cc, Cc::Eq | Cc::Ne)
            && let Some((x, y)) = self.float_operands(left)
        {
            let less = if or_equal { FloatCC::LessThanOrEqual } else { FloatCC::LessThan };
            let failed = if or_equal {
                FloatCC::UnorderedOrGreaterThan
            } else {
                FloatCC::UnorderedOrGreaterThanOrEqual
            };
            return self.ins().fcmp(if cc == Cc::Ne { less } else { failed }, x, y);
        }
        let right = self.get(b);
        self.ins().icmp(int_cc(cc), left, right)
    }

    /// The operands of a lowered [`Op::Less`], unless it was reloaded from the frame.
    fn float_operands(&self, outcome: clif::Value) -> Option<(clif::Value, clif::Value)> {
        let dfg = &self.cursor.func.dfg;
        let operands_of = |value, opcode| {
            dfg.value_def(value)
                .inst()
                .filter(|&inst| dfg.insts[inst].opcode() == opcode)
                .map(|inst| dfg.inst_args(inst))
        };
        let operands = operands_of(operands_of(outcome, clif::Opcode::Uextend)?[0], clif::Opcode::Fcmp)?;
        Some((operands[0], operands[1]))
    }

    pub fn choice(&mut self, op: Op, args: &[Value]) -> clif::Value {
        let flag = match op {
            Op::Test(cc) => self.condition(cc, args[0], args[1]),
            Op::Select(cc) => {
                let (holds, yes, no) =
                    (self.condition(cc, args[0], args[1]), self.get(args[2]), self.get(args[3]));
                return self.ins().select(holds, yes, no);
            }
            Op::Less { or_equal } => {
                let (a, b) = (self.get(args[0]), self.get(args[1]));
                self.ins().fcmp(if or_equal { FloatCC::LessThanOrEqual } else { FloatCC::LessThan }, a, b)
            }
            Op::Compare { unordered } => return self.three_way(unordered, args[0], args[1]),
            _ => unreachable!("{op:?} compares nothing"),
        };
        self.ins().uextend(I32, flag)
    }

    fn three_way(&mut self, unordered: i8, left: Value, right: Value) -> clif::Value {
        let (greater, less) = if self.graph[left].ty.is_float() {
            let (a, b) = (self.get(left), self.get(right));
            let greater = if unordered > 0 { FloatCC::UnorderedOrGreaterThan } else { FloatCC::GreaterThan };
            let less = if unordered < 0 { FloatCC::UnorderedOrLessThan } else { FloatCC::LessThan };
            (self.ins().fcmp(greater, a, b), self.ins().fcmp(less, a, b))
        } else {
            (self.condition(Cc::Gt, left, right), self.condition(Cc::Lt, left, right))
        };
        let order = self.ins().isub(greater, less);
        self.ins().sextend(I32, order)
    }

    pub fn binary(&mut self, op: BinOp, ty: Ty, left: Value, right: Value) -> clif::Value {
        let (a, b) = (self.get(left), self.get(right));
        if op == BinOp::Div && !ty.is_float() {
            return self.divide(ty, a, b, right);
        }
        let ins = self.ins();
        match (op, ty.is_float()) {
            (BinOp::Add, true) => ins.fadd(a, b),
            (BinOp::Sub, true) => ins.fsub(a, b),
            (BinOp::Mul, true) => ins.fmul(a, b),
            (BinOp::Div, _) => ins.fdiv(a, b),
            (BinOp::Min, true) => ins.fmin(a, b),
            (BinOp::Max, true) => ins.fmax(a, b),
            (BinOp::Add, _) => ins.iadd(a, b),
            (BinOp::Sub, _) => ins.isub(a, b),
            (BinOp::Mul, _) => ins.imul(a, b),
            (BinOp::Rem, _) => ins.srem(a, b),
            (BinOp::And, _) => ins.band(a, b),
            (BinOp::Or, _) => ins.bor(a, b),
            (BinOp::Xor, _) => ins.bxor(a, b),
            (BinOp::Shl, _) => ins.ishl(a, b),
            (BinOp::Shr, _) => ins.sshr(a, b),
            (BinOp::Ushr, _) => ins.ushr(a, b),
            (BinOp::RotateLeft, _) => ins.rotl(a, b),
            (BinOp::Min, _) => ins.smin(a, b),
            (BinOp::Max, _) => ins.smax(a, b),
            (BinOp::MulHigh, _) => ins.smulhi(a, b),
        }
    }

    /// The processor traps on `MIN / -1`, where Java wraps. Dividing the negation by one gives the same.
    fn divide(&mut self, ty: Ty, a: clif::Value, b: clif::Value, divisor: Value) -> clif::Value {
        let minus_one_possible = match self.graph.constant_of(divisor) {
            Some(constant) => constant == -1,
            None => ty != Ty::Int || fold::range(self.graph, divisor).0 < 0,
        };
        if !minus_one_possible {
            return self.ins().sdiv(a, b);
        }
        let minus_one = self.ins().icmp_imm_s(IntCC::Equal, b, -1);
        let (negated, one) = (self.ins().ineg(a), self.ins().iconst(clif_type(ty), 1));
        let (a, b) = (self.ins().select(minus_one, negated, a), self.ins().select(minus_one, one, b));
        self.ins().sdiv(a, b)
    }

    pub fn unary(&mut self, op: UnOp, ty: Ty, operand: Value) -> clif::Value {
        let (from, to, x) = (self.graph[operand].ty, clif_type(ty), self.get(operand));
        if let UnOp::ToByte | UnOp::ToShort = op {
            let narrow = self.ins().ireduce(if op == UnOp::ToByte { I8 } else { I16 }, x);
            return self.ins().sextend(I32, narrow);
        }
        let ins = self.ins();
        match op {
            UnOp::Neg if ty.is_float() => ins.fneg(x),
            UnOp::Neg => ins.ineg(x),
            UnOp::Abs if ty.is_float() => ins.fabs(x),
            UnOp::Abs => ins.iabs(x),
            UnOp::Sqrt => ins.sqrt(x),
            UnOp::Floor => ins.floor(x),
            UnOp::Ceil => ins.ceil(x),
            UnOp::Rint => ins.nearest(x),
            UnOp::Convert => match (from, ty) {
                (Ty::Int, Ty::Long) => ins.sextend(to, x),
                (Ty::Long, Ty::Int) => ins.ireduce(to, x),
                (Ty::Float, Ty::Double) => ins.fpromote(to, x),
                (Ty::Double, Ty::Float) => ins.fdemote(to, x),
                (_, Ty::Float | Ty::Double) => ins.fcvt_from_sint(to, x),
                _ => ins.fcvt_to_sint_sat(to, x),
            },
            UnOp::ZeroExtend => ins.uextend(I64, x),
            UnOp::Bits => ins.bitcast(to, MemFlagsData::new(), x),
            UnOp::LeadingZeros => ins.clz(x),
            UnOp::TrailingZeros => ins.ctz(x),
            UnOp::BitCount => ins.popcnt(x),
            UnOp::ReverseBytes => ins.bswap(x),
            UnOp::ToByte | UnOp::ToShort => unreachable!("handled above"),
        }
    }
}
