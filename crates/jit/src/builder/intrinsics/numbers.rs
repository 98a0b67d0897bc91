//! `Math` and the bit operations of the wrapper classes.

use tenure_vm::natives;

use super::{Call, Outcome};
use crate::builder::Builder;
use crate::ir::{Args, BinOp, Ty, UnOp};

impl Builder<'_, '_> {
    pub(super) fn math(&mut self, call: Call<'_>) -> Outcome {
        let unary = |this: &mut Self, op| this.unary(op, this.graph[call.args[0]].ty, call.args[0]);
        Outcome::Gives(match (call.name, call.args) {
            (b"abs", [_]) => unary(self, UnOp::Abs),
            (b"sqrt", [_]) => unary(self, UnOp::Sqrt),
            (b"floor", [_]) if is_x86_feature_detected!("sse4.1") => unary(self, UnOp::Floor),
            (b"ceil", [_]) if is_x86_feature_detected!("sse4.1") => unary(self, UnOp::Ceil),
            (b"rint", [_]) if is_x86_feature_detected!("sse4.1") => unary(self, UnOp::Rint),
            (b"min", &[a, b]) => self.binary(BinOp::Min, a, b),
            (b"max", &[a, b]) => self.binary(BinOp::Max, a, b),
            (b"multiplyHigh", &[a, b]) => self.binary(BinOp::MulHigh, a, b),
            // These C functions use neither of JNI's first two arguments.
            _ if call.method.flags.is_native()
                && let Some(function) = natives::c_function(&call.method) =>
            {
                let unused = self.graph.long(0);
                let args: Args = [unused, unused].into_iter().chain(call.args.iter().copied()).collect();
                self.pure_leaf(function as _, Ty::Double, &args)
            }
            _ => return Outcome::NotIntrinsic,
        })
    }

    pub(super) fn bits(&mut self, call: Call<'_>) -> Outcome {
        let (&[value, ..], true) = (call.args, call.method.is_static()) else { return Outcome::NotIntrinsic };
        let ty = self.graph[value].ty;
        let count = |this: &mut Self, op| {
            let count = this.unary(op, ty, value);
            if ty == Ty::Int { count } else { this.unary(UnOp::Convert, Ty::Int, count) }
        };
        Outcome::Gives(match call.name {
            b"numberOfLeadingZeros" => count(self, UnOp::LeadingZeros),
            b"numberOfTrailingZeros" => count(self, UnOp::TrailingZeros),
            b"bitCount" => count(self, UnOp::BitCount),
            b"reverseBytes" => self.unary(UnOp::ReverseBytes, ty, value),
            b"rotateLeft" => self.binary(BinOp::RotateLeft, value, call.args[1]),
            b"rotateRight" => {
                let distance = self.unary(UnOp::Neg, Ty::Int, call.args[1]);
                self.binary(BinOp::RotateLeft, value, distance)
            }
            b"floatToRawIntBits" => self.unary(UnOp::Bits, Ty::Int, value),
            b"intBitsToFloat" => self.unary(UnOp::Bits, Ty::Float, value),
            b"doubleToRawLongBits" => self.unary(UnOp::Bits, Ty::Long, value),
            b"longBitsToDouble" => self.unary(UnOp::Bits, Ty::Double, value),
            _ => return Outcome::NotIntrinsic,
        })
    }
}
