//! Java's arithmetic and conversions, with division by a constant turned into multiplication.

use tenure_classfile::BasicType;
use tenure_classfile::register_code::{BinaryOp, Kind};

use super::{Builder, Go, ty_of};
use crate::ir::{BinOp, Cc, Reason, Ty, UnOp, Value};
use crate::runtime::leaves;

/// For `divisor >= 2` and any `n` of `width` bits, `n * multiplier >> shift` is `n / divisor` rounded down,
/// or one less than an exact negative quotient. The multiplier lies below `1 << width`.
fn reciprocal(divisor: u64, width: u32) -> (u64, u32) {
    let shift = width - 1 + divisor.next_power_of_two().ilog2();
    (((1u128 << shift) / u128::from(divisor) + 1) as u64, shift)
}

impl Builder<'_, '_> {
    pub fn arithmetic(&mut self, op: BinaryOp, a: Value, b: Value) -> Go<Value> {
        let ty = self.graph[a].ty;
        let op = match op {
            BinaryOp::Add => BinOp::Add,
            BinaryOp::Subtract => BinOp::Sub,
            BinaryOp::Multiply => BinOp::Mul,
            BinaryOp::Divide => BinOp::Div,
            BinaryOp::Remainder if ty == Ty::Float => {
                return Ok(self.leaf(leaves::float_remainder as _, ty, &[a, b]));
            }
            BinaryOp::Remainder if ty == Ty::Double => {
                return Ok(self.leaf(leaves::double_remainder as _, ty, &[a, b]));
            }
            BinaryOp::Remainder => BinOp::Rem,
            BinaryOp::ShiftLeft => BinOp::Shl,
            BinaryOp::ShiftRight => BinOp::Shr,
            BinaryOp::UnsignedShiftRight => BinOp::Ushr,
            BinaryOp::And => BinOp::And,
            BinaryOp::Or => BinOp::Or,
            BinaryOp::Xor => BinOp::Xor,
        };
        if ty.is_float() {
            return Ok(self.binary(op, a, b));
        }
        let constant = self.graph.constant_of(b).filter(|_| self.graph.constant_of(a).is_none());
        Ok(match (op, constant) {
            (BinOp::Mul, Some(factor @ 2..)) if factor.count_ones() == 1 => {
                self.with_constant(BinOp::Shl, a, factor.ilog2().into())
            }
            (BinOp::Div, Some(divisor @ 2..)) => self.divide(a, divisor),
            (BinOp::Rem, Some(divisor @ 2..)) => {
                let quotient = self.divide(a, divisor);
                let whole = self.arithmetic(BinaryOp::Multiply, quotient, b)?;
                self.binary(BinOp::Sub, a, whole)
            }
            (BinOp::Div | BinOp::Rem, _) => {
                let nonzero = self.compare(Cc::Ne, b, 0);
                self.guard(nonzero, Reason::Expected)?;
                self.binary(op, a, b)
            }
            _ => self.binary(op, a, b),
        })
    }

    fn divide(&mut self, value: Value, divisor: i64) -> Value {
        let width = if self.graph[value].ty == Ty::Int { 32 } else { 64 };
        let sign = self.with_constant(BinOp::Shr, value, width - 1);
        if divisor.count_ones() == 1 {
            let bias = self.with_constant(BinOp::Ushr, sign, width - i64::from(divisor.ilog2()));
            let biased = self.binary(BinOp::Add, value, bias);
            return self.with_constant(BinOp::Shr, biased, divisor.ilog2().into());
        }
        let (multiplier, shift) = reciprocal(divisor as u64, width as u32);
        let floor = if width == 32 {
            let wide = self.unary(UnOp::Convert, Ty::Long, value);
            let product = self.with_constant(BinOp::Mul, wide, multiplier as i64);
            let shifted = self.with_constant(BinOp::Shr, product, shift.into());
            self.unary(UnOp::Convert, Ty::Int, shifted)
        } else {
            // As a signed number the multiplier is 2⁶⁴ too small, which adding the value makes up for.
            let high = self.with_constant(BinOp::MulHigh, value, multiplier as i64);
            let high = self.binary(BinOp::Add, high, value);
            self.with_constant(BinOp::Shr, high, i64::from(shift) - 64)
        };
        self.binary(BinOp::Sub, floor, sign)
    }

    /// What is left of a value once it has been stored as a `ty`.
    pub fn narrow(&mut self, value: Value, ty: BasicType) -> Value {
        match ty {
            BasicType::Boolean => self.with_constant(BinOp::And, value, 1),
            BasicType::Char => self.with_constant(BinOp::And, value, 0xffff),
            BasicType::Byte => self.unary(UnOp::ToByte, Ty::Int, value),
            BasicType::Short => self.unary(UnOp::ToShort, Ty::Int, value),
            _ => value,
        }
    }

    pub fn convert(&mut self, value: Value, to: BasicType) -> Value {
        let ty = ty_of(Kind::of_value(to));
        if ty == self.graph[value].ty { self.narrow(value, to) } else { self.unary(UnOp::Convert, ty, value) }
    }
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn reciprocals_divide_the_extremes_exactly() {
        for width in [32, 64] {
            let max = (1i128 << (width - 1)) - 1;
            for divisor in [3, 5, 7, 10, 641, 1_000_000_007, max / 2, max - 1, max] {
                let (multiplier, shift) = reciprocal(divisor as u64, width);
                let multiple = max / divisor * divisor;
                for n in [0, 1, divisor - 1, divisor, multiple - 1, multiple, max, -max - 1] {
                    for n in [n, (-n).min(max)] {
                        let quotient = ((n * i128::from(multiplier)) >> shift) + i128::from(n < 0);
                        assert_eq!(quotient, n / divisor, "{n} / {divisor}");
                    }
                }
            }
        }
    }
}
