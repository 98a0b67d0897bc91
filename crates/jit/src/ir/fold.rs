//! Constant folding and algebraic identities, with Java's results.

use super::{BinOp, Cc, Graph, Op, Ty, UnOp, Value};

/// An existing value, or a constant, that equals the operation.
pub fn fold(graph: &mut Graph, op: Op, ty: Ty, args: &[Value]) -> Option<Value> {
    match op {
        Op::Binary(op) if !ty.is_float() => binary(graph, op, ty, args[0], args[1]),
        Op::Unary(op) => unary(graph, op, ty, args[0]),
        Op::Test(cc) => decide(graph, cc, args[0], args[1]).map(|holds| graph.int(holds.into())),
        Op::Select(cc) => decide(graph, cc, args[0], args[1]).map(|holds| args[if holds { 2 } else { 3 }]),
        Op::Compare { .. } if !graph[args[0]].ty.is_float() => {
            let order = graph.constant_of(args[0])?.cmp(&graph.constant_of(args[1])?);
            Some(graph.int(order as i32))
        }
        _ => None,
    }
}

/// The outcome of a comparison, if the operands' ranges settle it.
pub fn decide(graph: &Graph, cc: Cc, a: Value, b: Value) -> Option<bool> {
    if a == b {
        return Some(cc.holds(0, 0));
    }
    if let (Some(a), Some(b)) = (graph.constant_of(a), graph.constant_of(b)) {
        return Some(cc.holds(a, b));
    }
    if let (Op::Symbol(_), Op::Symbol(_), Cc::Eq | Cc::Ne) = (graph[a].op, graph[b].op, cc) {
        return Some(cc == Cc::Ne);
    }
    if graph[a].ty != Ty::Int {
        return None;
    }
    let ((a_low, a_high), (b_low, b_high)) = (range(graph, a), range(graph, b));
    if matches!(cc, Cc::Eq | Cc::Ne) {
        return (a_high < b_low || b_high < a_low).then_some(cc == Cc::Ne);
    }
    let signed = matches!(cc, Cc::Lt | Cc::Ge | Cc::Gt | Cc::Le);
    let at_one_extreme = cc.holds(a_high, b_low);
    ((signed || (a_low >= 0 && b_low >= 0)) && at_one_extreme == cc.holds(a_low, b_high))
        .then_some(at_one_extreme)
}

/// The least and greatest value of an `int`, judging by its own node.
pub fn range(graph: &Graph, value: Value) -> (i64, i64) {
    use super::{Mem, Region};
    const ANY: (i64, i64) = (i32::MIN as i64, i32::MAX as i64);
    let node = &graph[value];
    match node.op {
        Op::Const(bits) => (bits, bits),
        Op::Test(_) | Op::Less { .. } => (0, 1),
        Op::Unary(UnOp::ToByte) => (-0x80, 0x7f),
        Op::Unary(UnOp::ToShort) => (-0x8000, 0x7fff),
        Op::Binary(BinOp::And) => {
            graph.constant_of(node.args[1]).filter(|&mask| mask >= 0).map_or(ANY, |mask| (0, mask))
        }
        Op::Binary(BinOp::Ushr) => match graph.constant_of(node.args[1]) {
            Some(count) if count & 31 != 0 => (0, i64::from(u32::MAX >> (count & 31))),
            _ => ANY,
        },
        Op::Load(access) => match access.mem {
            Mem::I8 => (-0x80, 0x7f),
            Mem::U8 => (0, 0xff),
            Mem::I16 => (-0x8000, 0x7fff),
            Mem::U16 => (0, 0xffff),
            // The only immutable `int` in an object is an array's length.
            _ if access.region == Region::Immutable && graph[node.args[0]].ty == Ty::Ref => (0, ANY.1),
            _ => ANY,
        },
        _ => ANY,
    }
}

fn binary(graph: &mut Graph, op: BinOp, ty: Ty, a: Value, b: Value) -> Option<Value> {
    let right = graph.constant_of(b)?;
    let count_mask = if ty == Ty::Int { 31 } else { 63 };
    if let Some(left) = graph.constant_of(a) {
        return evaluate(op, ty, left, right).map(|bits| graph.constant(ty, bits));
    }
    match (op, right) {
        (BinOp::Add | BinOp::Sub | BinOp::Or | BinOp::Xor, 0)
        | (BinOp::Mul | BinOp::Div, 1)
        | (BinOp::And, -1) => Some(a),
        (BinOp::Shl | BinOp::Shr | BinOp::Ushr, count) if count & count_mask == 0 => Some(a),
        (BinOp::Mul | BinOp::And, 0) | (BinOp::Rem, 1 | -1) => Some(graph.constant(ty, 0)),
        (BinOp::And, mask) if ty == Ty::Int && mask & (mask + 1) == 0 => {
            let (low, high) = range(graph, a);
            (low >= 0 && high <= mask).then_some(a)
        }
        _ => None,
    }
}

/// The result for two integers; an `int` result is still to be truncated.
pub fn evaluate(op: BinOp, ty: Ty, a: i64, b: i64) -> Option<i64> {
    let narrow = ty == Ty::Int;
    let count = b as u32 & if narrow { 31 } else { 63 };
    Some(match op {
        BinOp::Add => a.wrapping_add(b),
        BinOp::Sub => a.wrapping_sub(b),
        BinOp::Mul => a.wrapping_mul(b),
        BinOp::Div | BinOp::Rem if b == 0 => return None,
        BinOp::Div => a.wrapping_div(b),
        BinOp::Rem => a.wrapping_rem(b),
        BinOp::And => a & b,
        BinOp::Or => a | b,
        BinOp::Xor => a ^ b,
        BinOp::Shl => a << count,
        BinOp::Shr => a >> count,
        BinOp::Ushr if narrow => i64::from(a as u32 >> count),
        BinOp::Ushr => (a as u64 >> count) as i64,
        BinOp::RotateLeft if narrow => i64::from((a as u32).rotate_left(count)),
        BinOp::RotateLeft => a.rotate_left(count),
        BinOp::Min => a.min(b),
        BinOp::Max => a.max(b),
        BinOp::MulHigh if narrow => (a * b) >> 32,
        BinOp::MulHigh => ((i128::from(a) * i128::from(b)) >> 64) as i64,
    })
}

fn unary(graph: &mut Graph, op: UnOp, ty: Ty, value: Value) -> Option<Value> {
    let from = graph[value].ty;
    let Some(bits) = graph.constant_of(value) else {
        let fits = |limit: i64| {
            let (low, high) = range(graph, value);
            low >= -limit && high < limit
        };
        return match (op, graph[value].op) {
            (UnOp::ToByte, _) => fits(0x80).then_some(value),
            (UnOp::ToShort, _) => fits(0x8000).then_some(value),
            (UnOp::Bits, Op::Unary(UnOp::Bits)) => Some(graph[value].args[0]),
            (UnOp::Convert, Op::Unary(UnOp::Convert | UnOp::ZeroExtend))
                if ty == Ty::Int && from == Ty::Long =>
            {
                Some(graph[value].args[0]).filter(|&original| graph[original].ty == Ty::Int)
            }
            _ => None,
        };
    };
    let result = match op {
        UnOp::Bits => bits,
        _ if from.is_float() => return None,
        UnOp::Neg => bits.wrapping_neg(),
        UnOp::Abs => bits.wrapping_abs(),
        UnOp::Convert if ty == Ty::Float => i64::from((bits as f32).to_bits()),
        UnOp::Convert if ty == Ty::Double => (bits as f64).to_bits() as i64,
        UnOp::Convert => bits,
        UnOp::ZeroExtend => i64::from(bits as u32),
        UnOp::ToByte => i64::from(bits as i8),
        UnOp::ToShort => i64::from(bits as i16),
        _ => return None,
    };
    Some(graph.constant(ty, result))
}
