//! The fast path of every operation.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Rem, Sub};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use tenure_classfile::BasicType;

use super::dispatch::Stop;
use super::machine::{Machine, Step};
use crate::JavaThread;
use crate::class::{ClassTraits, primitive_array};
use crate::code::cell::{Cell, Op};
use crate::stack::FramePointer;

/// Runs instructions from the given one until something stops it, and saves the position.
///
/// # Safety
/// The frame is the thread's innermost, and the cell is an instruction of its method that suits this handler.
pub(super) type Handler = unsafe fn(*const Cell, FramePointer, &JavaThread) -> Stop;

/// By operation. Any byte is in bounds, which saves a check.
pub(super) static HANDLERS: [Handler; 256] = {
    let mut table = [handler_of(Op::Exit); _];
    let mut index = 0;
    while index < Op::COUNT {
        // SAFETY: operations are numbered from zero.
        table[index] = handler_of(unsafe { std::mem::transmute::<u8, Op>(index as u8) });
        index += 1;
    }
    table
};

/// Makes a function of each arm, named after its first operation for the sake of profilers.
macro_rules! handlers {
    (|$machine:ident| $($op:ident $(| $alias:ident)* => $step:expr,)*) => {
        #[allow(non_snake_case, unused_variables)]
        const fn handler_of(op: Op) -> Handler {
            match op {$(
                Op::$op $(| Op::$alias)* => {
                    #[inline(always)]
                    fn step($machine: &mut Machine<'_>) -> Step {
                        $step
                    }
                    unsafe fn $op(ip: *const Cell, frame: FramePointer, thread: &JavaThread) -> Stop {
                        let mut machine = Machine { ip, frame, thread };
                        let stop = match step(&mut machine) {
                            Ok(next) if cfg!(tail_calls) || next.is_continuation() => {
                                // SAFETY: a step leaves the machine at an instruction, and gives its operation.
                                return unsafe { HANDLERS[next as usize](machine.ip, machine.frame, thread) };
                            }
                            Ok(_) => Stop::Step,
                            Err(stop) => stop,
                        };
                        std::hint::cold_path();
                        machine.save();
                        stop
                    }
                    $op
                }
            )*}
        }
    };
}

handlers! { |m|
    LinkConstant | LinkGetStatic | LinkPutStatic | LinkGetField | LinkPutField | LinkVirtual | LinkSpecial
        | LinkStatic | LinkInterface | LinkDynamic | LinkNew | LinkNewArray | LinkCheckCast
        | LinkInstanceOf => Err(Stop::Link),
    Enter => Err(Stop::Enter),
    Exit => Err(Stop::Exit),
    Move => m.set_bits(m.bits(m.cell().b)),
    Constant => m.set_bits(m.cell().xy()),
    LoadRoot => m.set_bits(m.root(m.cell().x()).0.into()),

    AddInt => m.binary(i32::wrapping_add),
    SubtractInt => m.binary(i32::wrapping_sub),
    MultiplyInt => m.binary(i32::wrapping_mul),
    DivideInt => m.divide(i32::wrapping_div),
    RemainderInt => m.divide(i32::wrapping_rem),
    ShiftLeftInt => m.binary(i32::left),
    ShiftRightInt => m.binary(i32::right),
    UnsignedShiftRightInt => m.binary(i32::unsigned_right),
    AndInt => m.binary::<i32>(BitAnd::bitand),
    OrInt => m.binary::<i32>(BitOr::bitor),
    XorInt => m.binary::<i32>(BitXor::bitxor),
    AddLong => m.binary(i64::wrapping_add),
    SubtractLong => m.binary(i64::wrapping_sub),
    MultiplyLong => m.binary(i64::wrapping_mul),
    DivideLong => m.divide(i64::wrapping_div),
    RemainderLong => m.divide(i64::wrapping_rem),
    ShiftLeftLong => m.binary(i64::left),
    ShiftRightLong => m.binary(i64::right),
    UnsignedShiftRightLong => m.binary(i64::unsigned_right),
    AndLong => m.binary::<i64>(BitAnd::bitand),
    OrLong => m.binary::<i64>(BitOr::bitor),
    XorLong => m.binary::<i64>(BitXor::bitxor),
    AddIntConstant => m.with_constant(i32::wrapping_add),
    SubtractIntConstant => m.with_constant(i32::wrapping_sub),
    MultiplyIntConstant => m.with_constant(i32::wrapping_mul),
    DivideIntConstant => m.with_constant(i32::wrapping_div),
    RemainderIntConstant => m.with_constant(i32::wrapping_rem),
    ShiftLeftIntConstant => m.with_constant(i32::left),
    ShiftRightIntConstant => m.with_constant(i32::right),
    UnsignedShiftRightIntConstant => m.with_constant(i32::unsigned_right),
    AndIntConstant => m.with_constant::<i32>(BitAnd::bitand),
    OrIntConstant => m.with_constant::<i32>(BitOr::bitor),
    XorIntConstant => m.with_constant::<i32>(BitXor::bitxor),
    AddLongConstant => m.with_constant(i64::wrapping_add),
    SubtractLongConstant => m.with_constant(i64::wrapping_sub),
    MultiplyLongConstant => m.with_constant(i64::wrapping_mul),
    DivideLongConstant => m.with_constant(i64::wrapping_div),
    RemainderLongConstant => m.with_constant(i64::wrapping_rem),
    ShiftLeftLongConstant => m.with_constant(i64::left),
    ShiftRightLongConstant => m.with_constant(i64::right),
    UnsignedShiftRightLongConstant => m.with_constant(i64::unsigned_right),
    AndLongConstant => m.with_constant::<i64>(BitAnd::bitand),
    OrLongConstant => m.with_constant::<i64>(BitOr::bitor),
    XorLongConstant => m.with_constant::<i64>(BitXor::bitxor),
    AddFloat => m.binary::<f32>(Add::add),
    SubtractFloat => m.binary::<f32>(Sub::sub),
    MultiplyFloat => m.binary::<f32>(Mul::mul),
    DivideFloat => m.binary::<f32>(Div::div),
    RemainderFloat => m.binary::<f32>(Rem::rem),
    AddDouble => m.binary::<f64>(Add::add),
    SubtractDouble => m.binary::<f64>(Sub::sub),
    MultiplyDouble => m.binary::<f64>(Mul::mul),
    DivideDouble => m.binary::<f64>(Div::div),
    RemainderDouble => m.binary::<f64>(Rem::rem),
    NegateInt => m.unary(i32::wrapping_neg),
    NegateLong => m.unary(i64::wrapping_neg),
    NegateFloat => m.unary(f32::neg),
    NegateDouble => m.unary(f64::neg),
    IntToLong => m.unary(|value: i32| i64::from(value)),
    IntToFloat => m.unary(|value: i32| value as f32),
    IntToDouble => m.unary(|value: i32| f64::from(value)),
    IntToByte => m.unary(|value: i8| value),
    IntToChar => m.unary(|value: u16| value),
    IntToShort => m.unary(|value: i16| value),
    LongToFloat => m.unary(|value: i64| value as f32),
    LongToDouble => m.unary(|value: i64| value as f64),
    FloatToInt => m.unary(|value: f32| value as i32),
    FloatToLong => m.unary(|value: f32| value as i64),
    FloatToDouble => m.unary(|value: f32| f64::from(value)),
    DoubleToInt => m.unary(|value: f64| value as i32),
    DoubleToLong => m.unary(|value: f64| value as i64),
    DoubleToFloat => m.unary(|value: f64| value as f32),
    CompareLong => m.compare::<i64>(),
    CompareFloat => m.compare::<f32>(),
    CompareDouble => m.compare::<f64>(),

    IfEqual => m.branch(i32::eq),
    IfNotEqual => m.branch(i32::ne),
    IfLess => m.branch(i32::lt),
    IfGreaterOrEqual => m.branch(i32::ge),
    IfGreater => m.branch(i32::gt),
    IfLessOrEqual => m.branch(i32::le),
    IfEqualConstant => m.branch_on_constant(i32::eq),
    IfNotEqualConstant => m.branch_on_constant(i32::ne),
    IfLessConstant => m.branch_on_constant(i32::lt),
    IfGreaterOrEqualConstant => m.branch_on_constant(i32::ge),
    IfGreaterConstant => m.branch_on_constant(i32::gt),
    IfLessOrEqualConstant => m.branch_on_constant(i32::le),
    IfLongEqual => m.branch(i64::eq),
    IfLongNotEqual => m.branch(i64::ne),
    IfLongLess => m.branch(i64::lt),
    IfLongGreaterOrEqual => m.branch(i64::ge),
    IfLongGreater => m.branch(i64::gt),
    IfLongLessOrEqual => m.branch(i64::le),
    IfLongEqualConstant => m.branch_on_constant(i64::eq),
    IfLongNotEqualConstant => m.branch_on_constant(i64::ne),
    IfLongLessConstant => m.branch_on_constant(i64::lt),
    IfLongGreaterOrEqualConstant => m.branch_on_constant(i64::ge),
    IfLongGreaterConstant => m.branch_on_constant(i64::gt),
    IfLongLessOrEqualConstant => m.branch_on_constant(i64::le),
    Goto => m.jump(m.cell().x()),
    GotoLoop => m.jump(m.cell().x()).and_then(|_| m.pass_loop_header()),
    LoopHeader => m.pass_loop_header(),
    Switch => m.switch(),

    Return => m.leave(Some(m.bits(m.cell().b))),
    ReturnBoolean => m.leave(Some(m.bits(m.cell().b) & 1)),
    ReturnVoid => m.leave(None),
    ReturnSlowly => Err(Stop::ReturnSlowly),
    Throw => {
        m.thread.exception.set(m.object()?.bits());
        Err(Stop::Thrown)
    },

    GetByte => m.get_field::<i8>(m.object()?),
    GetChar => m.get_field::<u16>(m.object()?),
    GetShort => m.get_field::<i16>(m.object()?),
    GetWord => m.get_field::<i32>(m.object()?),
    GetLong => m.get_field::<i64>(m.object()?),
    GetStaticWord => m.get_field::<i32>(m.statics()),
    GetStatic => m.get_field_of_any_type(m.statics()),
    PutBoolean => m.put_field(m.object()?, BasicType::Boolean),
    PutByte => m.put_field(m.object()?, BasicType::Byte),
    PutShort => m.put_field(m.object()?, BasicType::Short),
    PutWord => m.put_field(m.object()?, BasicType::Int),
    PutLong => m.put_field(m.object()?, BasicType::Long),
    PutReference => m.put_field(m.object()?, BasicType::Reference),
    PutVolatile => m.put_field(m.object()?, m.ty()).inspect(|_| fence(SeqCst)),
    PutStatic => m.put_field(m.statics(), m.ty()),
    PutStaticVolatile => m.put_field(m.statics(), m.ty()).inspect(|_| fence(SeqCst)),

    LoadByte => m.load_element::<i8>(),
    LoadChar => m.load_element::<u16>(),
    LoadShort => m.load_element::<i16>(),
    LoadWord => m.load_element::<i32>(),
    LoadLong => m.load_element::<i64>(),
    StoreByte => m.store_element(BasicType::Byte),
    StoreShort => m.store_element(BasicType::Short),
    StoreWord => m.store_element(BasicType::Int),
    StoreLong => m.store_element(BasicType::Long),
    StoreReference => m.store_reference_element(),
    ArrayLength => m.set_bits(m.length_of(m.object()?).into()),

    CallStatic => m.call(m.linked(), None),
    CallDirect => {
        m.object()?;
        m.call(m.linked(), None)
    },
    CallVirtual | CallInterface => match m.cached(m.object()?) {
        Some(target) => m.call(target, None),
        None => Ok(Op::CallAfresh),
    },
    CallAfresh => m.call_afresh(),
    CallWithList => m.call_with_list(),
    CallAdapter => m.call(m.linked(), m.appendix()),
    CallHandle => {
        m.object()?;
        m.call(m.linked(), m.appendix())
    },
    InitializeObject => {
        if m.object()?.class().has(ClassTraits::FINALIZABLE) { Err(Stop::RegisterFinalizer) } else { m.advance(2) }
    },

    New => m.allocate(m.cell().y(), 0, Stop::Allocate),
    NewArray => m.allocate(m.cell().y(), m.get(m.cell().b), Stop::AllocateArray),
    NewPrimitiveArray => {
        let shape = primitive_array(m.ty()).shape().ok_or(Stop::AllocatePrimitiveArray)?;
        m.allocate(shape.0, m.get(m.cell().b), Stop::AllocatePrimitiveArray)
    },
    NewMultiArray => Err(Stop::AllocateMultiArray),
    CheckCast => m.cached_type_test(true).map_or(Ok(Op::CheckCastAfresh), |passed| m.finish_cast(passed)),
    CheckCastAfresh => m.finish_cast(m.type_test()?),
    InstanceOf => m.cached_type_test(false).map_or(Ok(Op::InstanceOfAfresh), |passed| m.finish_instance_of(passed)),
    InstanceOfAfresh => m.finish_instance_of(m.type_test()?),
    MonitorEnter => if m.thread.locks.try_enter(m.object()?) { m.advance(1) } else { Err(Stop::EnterMonitor) },
    MonitorExit => if m.thread.locks.try_exit(m.object()?) { m.advance(1) } else { Err(Stop::ExitMonitor) },
}

/// Java's shifts, which use only the low bits of the count.
trait Shift {
    fn left(self, count: Self) -> Self;
    fn right(self, count: Self) -> Self;
    fn unsigned_right(self, count: Self) -> Self;
}

macro_rules! shifts {
    ($($type:ty),*) => {$(
        impl Shift for $type {
            #[inline(always)]
            fn left(self, count: Self) -> Self {
                self.wrapping_shl(count as u32)
            }

            #[inline(always)]
            fn right(self, count: Self) -> Self {
                self.wrapping_shr(count as u32)
            }

            #[inline(always)]
            fn unsigned_right(self, count: Self) -> Self {
                self.cast_unsigned().wrapping_shr(count as u32).cast_signed()
            }
        }
    )*};
}

shifts!(i32, i64);
