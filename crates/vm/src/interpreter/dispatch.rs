//! The interpreter's loop. Its whole state is the thread, the frame and the instruction pointer,
//! which the compiler can keep in machine registers because everything rare is out of line.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Rem, Sub};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

use tenure_classfile::BasicType;
use tenure_heap::raw::header::ELEMENTS_OFFSET;
use tenure_heap::raw::{RawRef, Shape, Slot};

use super::Running;
use super::objects::Fault;
use super::operations::{
    Register, Shift, accepts, compare, jump, length, linked, pass_arguments, select, statics, switch,
    test_type, type_of,
};
use crate::class::{ClassKind, ClassTraits, Method, primitive_array};
use crate::code::cell::{Cell, Op, saturating_count};
use crate::code::tiering::ROUNDS_PER_TICK;
use crate::metaspace::Meta;
use crate::object::{Obj, Primitive};
use crate::stack::{FramePointer, Role};
use crate::{JResult, JavaThread, Thrown, heap};

/// Interprets from the top frame until an entry frame is on top again.
///
/// # Safety
/// The top frame is an interpreted one, and its `ip` is current.
#[inline(never)]
pub(super) unsafe fn run(thread: &mut JavaThread) -> JResult<()> {
    // SAFETY: see the invariant of the parent module. `ip` is always at an instruction of `frame`'s method,
    // and no `Obj` is used after a slow path.
    unsafe {
        let mut frame = thread.stack.top();
        let mut ip: *const Cell = frame.header().ip;
        let mut op = (*ip).op();
        'dispatch: loop {
            let cell = &*ip;
            let outcome: JResult<()> = 'slow: {
                macro_rules! go {
                    ($target:expr) => {{
                        ip = $target;
                        op = (*ip).op();
                        continue 'dispatch;
                    }};
                }
                macro_rules! running {
                    () => {{
                        frame.header().ip = ip;
                        thread.stack.set_top(frame);
                        Running::new(thread)
                    }};
                }
                macro_rules! slow {
                    ($($call:tt)*) => {{
                        std::hint::cold_path();
                        break 'slow running!().$($call)*
                    }};
                }
                macro_rules! get {
                    ($register:expr) => {
                        Primitive::from_register(frame.register($register).read())
                    };
                }
                // Writes the result and goes on.
                macro_rules! set {
                    ($value:expr) => {{
                        let value = Register::bits($value);
                        frame.register(cell.a).write(value);
                        go!(ip.add(1))
                    }};
                }
                macro_rules! nullable {
                    ($register:expr) => {
                        Obj::from_bits(frame.register($register).read() as u32)
                    };
                }
                macro_rules! object {
                    ($register:expr) => {
                        match nullable!($register) {
                            Some(object) => object,
                            None => slow!(raise(Fault::NullPointer)),
                        }
                    };
                }
                macro_rules! unary {
                    (|$value:ident: $type:ty| $result:expr) => {{
                        let $value: $type = get!(cell.b);
                        set!($result)
                    }};
                }
                macro_rules! binary {
                    ($type:ty, $operation:expr) => {{
                        let (lhs, rhs): ($type, $type) = (get!(cell.b), get!(cell.c));
                        set!($operation(lhs, rhs))
                    }};
                }
                macro_rules! with_constant {
                    ($type:ty, $operation:expr) => {{
                        let lhs: $type = get!(cell.b);
                        set!($operation(lhs, cell.x().cast_signed().into()))
                    }};
                }
                macro_rules! divide {
                    ($type:ty, $operation:ident) => {{
                        let (lhs, rhs): ($type, $type) = (get!(cell.b), get!(cell.c));
                        if rhs == 0 {
                            slow!(raise(Fault::DivisionByZero));
                        }
                        set!(lhs.$operation(rhs))
                    }};
                }
                macro_rules! branch {
                    ($type:ty, $comparison:tt, $rhs:expr) => {{
                        let (lhs, rhs): ($type, $type) = (get!(cell.a), $rhs);
                        if lhs $comparison rhs {
                            saturating_count(&cell.halves()[0]);
                            go!(jump(ip, cell.x()))
                        }
                        saturating_count(&cell.halves()[1]);
                        go!(ip.add(1))
                    }};
                    ($type:ty, $comparison:tt register) => {
                        branch!($type, $comparison, get!(cell.b))
                    };
                    ($type:ty, $comparison:tt constant) => {
                        branch!($type, $comparison, cell.bc().cast_signed().into())
                    };
                }
                macro_rules! loop_header {
                    () => {{
                        let rounds = (*ip).count();
                        if rounds.is_multiple_of(ROUNDS_PER_TICK) || thread.local.is_armed() {
                            slow!(tick_loop(rounds));
                        }
                        go!(ip.add(1))
                    }};
                }
                macro_rules! leave {
                    ($($result:expr)?) => {{
                        let caller = FramePointer(frame.header().caller);
                        let call = caller.header().ip;
                        $(caller.register((*call).a).write($result);)?
                        frame = caller;
                        go!(call.add(2))
                    }};
                }
                macro_rules! get_field {
                    ($type:ty) => {
                        set!(object!(cell.b).load::<$type>(cell.x() as usize))
                    };
                }
                macro_rules! put_field {
                    ($type:ty $(, $mask:literal)?) => {{
                        let value: $type = get!(cell.a);
                        object!(cell.b).store(cell.x() as usize, value $(& $mask)?);
                        go!(ip.add(1))
                    }};
                }
                // The array and the element's offset.
                macro_rules! element {
                    ($type:ty) => {{
                        let index = frame.register(cell.c).read() as u32;
                        match nullable!(cell.b) {
                            Some(array) if index < length(array) => {
                                (array, ELEMENTS_OFFSET + index as usize * size_of::<$type>())
                            }
                            _ => slow!(raise(Fault::Element)),
                        }
                    }};
                }
                macro_rules! load_element {
                    ($type:ty) => {{
                        let (array, offset) = element!($type);
                        set!(array.load::<$type>(offset))
                    }};
                }
                macro_rules! store_element {
                    ($type:ty) => {{
                        let (array, offset) = element!($type);
                        array.store::<$type>(offset, get!(cell.a));
                        go!(ip.add(1))
                    }};
                }
                macro_rules! site {
                    () => {
                        (*ip.add(1)).as_site()
                    };
                }
                macro_rules! call {
                    ($method:expr $(, $appendix:expr)?) => {{
                        let (method, callee): (Meta<Method>, _) = ($method, frame.next());
                        pass_arguments(cell, frame, callee);
                        $(if let slot @ 1.. = $appendix {
                            callee.register(cell.n).write(heap().slot(Slot(slot)).0.into());
                        })?
                        let Some(start) = method.state.start().as_ref() else { break 'slow running!().call(method) };
                        let size = start.bc();
                        if !thread.stack.has_room(callee, size) {
                            slow!(raise(Fault::StackOverflow));
                        }
                        frame.header().ip = ip;
                        let header = callee.0;
                        ((*header).caller, (*header).method, (*header).lock) = (frame.0, method, RawRef::NULL);
                        ((*header).size, (*header).role) = (size, Role::Interpreted);
                        frame = callee;
                        ip = start;
                        if start.count() & start.y() == 0 || thread.local.is_armed() {
                            slow!(enter());
                        }
                        go!(ip.add(1))
                    }};
                }
                macro_rules! new_array {
                    ($class:expr, $shape:expr) => {{
                        let length: i32 = get!(cell.b);
                        let fitting = u32::try_from(length).ok();
                        match fitting.and_then(|length| thread.mutator_ref().try_allocate($shape, length)) {
                            Some(array) => set!(array),
                            None => slow!(allocate_array($class, length)),
                        }
                    }};
                }

                match op {
                    Op::LinkConstant
                    | Op::LinkGetStatic
                    | Op::LinkPutStatic
                    | Op::LinkGetField
                    | Op::LinkPutField
                    | Op::LinkVirtual
                    | Op::LinkSpecial
                    | Op::LinkStatic
                    | Op::LinkInterface
                    | Op::LinkDynamic
                    | Op::LinkNew
                    | Op::LinkNewArray
                    | Op::LinkCheckCast
                    | Op::LinkInstanceOf => match running!().link(op) {
                        Ok(linked) => {
                            op = linked;
                            continue 'dispatch;
                        }
                        Err(thrown) => Err(thrown),
                    },
                    Op::Enter => running!().enter(),
                    Op::Exit => return Ok(()),
                    Op::Move => unary!(|value: i64| value),
                    Op::Constant => set!(cell.xy().cast_signed()),
                    Op::LoadRoot => set!(heap().slot(Slot(cell.x()))),

                    Op::AddInt => binary!(i32, i32::wrapping_add),
                    Op::SubtractInt => binary!(i32, i32::wrapping_sub),
                    Op::MultiplyInt => binary!(i32, i32::wrapping_mul),
                    Op::DivideInt => divide!(i32, wrapping_div),
                    Op::RemainderInt => divide!(i32, wrapping_rem),
                    Op::ShiftLeftInt => binary!(i32, Shift::left),
                    Op::ShiftRightInt => binary!(i32, Shift::right),
                    Op::UnsignedShiftRightInt => binary!(i32, Shift::unsigned_right),
                    Op::AndInt => binary!(i32, BitAnd::bitand),
                    Op::OrInt => binary!(i32, BitOr::bitor),
                    Op::XorInt => binary!(i32, BitXor::bitxor),
                    Op::AddLong => binary!(i64, i64::wrapping_add),
                    Op::SubtractLong => binary!(i64, i64::wrapping_sub),
                    Op::MultiplyLong => binary!(i64, i64::wrapping_mul),
                    Op::DivideLong => divide!(i64, wrapping_div),
                    Op::RemainderLong => divide!(i64, wrapping_rem),
                    Op::ShiftLeftLong => binary!(i64, Shift::left),
                    Op::ShiftRightLong => binary!(i64, Shift::right),
                    Op::UnsignedShiftRightLong => binary!(i64, Shift::unsigned_right),
                    Op::AndLong => binary!(i64, BitAnd::bitand),
                    Op::OrLong => binary!(i64, BitOr::bitor),
                    Op::XorLong => binary!(i64, BitXor::bitxor),
                    Op::AddIntConstant => with_constant!(i32, i32::wrapping_add),
                    Op::SubtractIntConstant => with_constant!(i32, i32::wrapping_sub),
                    Op::MultiplyIntConstant => with_constant!(i32, i32::wrapping_mul),
                    Op::DivideIntConstant => with_constant!(i32, i32::wrapping_div),
                    Op::RemainderIntConstant => with_constant!(i32, i32::wrapping_rem),
                    Op::ShiftLeftIntConstant => with_constant!(i32, Shift::left),
                    Op::ShiftRightIntConstant => with_constant!(i32, Shift::right),
                    Op::UnsignedShiftRightIntConstant => with_constant!(i32, Shift::unsigned_right),
                    Op::AndIntConstant => with_constant!(i32, <i32 as BitAnd>::bitand),
                    Op::OrIntConstant => with_constant!(i32, <i32 as BitOr>::bitor),
                    Op::XorIntConstant => with_constant!(i32, <i32 as BitXor>::bitxor),
                    Op::AddLongConstant => with_constant!(i64, i64::wrapping_add),
                    Op::SubtractLongConstant => with_constant!(i64, i64::wrapping_sub),
                    Op::MultiplyLongConstant => with_constant!(i64, i64::wrapping_mul),
                    Op::DivideLongConstant => with_constant!(i64, i64::wrapping_div),
                    Op::RemainderLongConstant => with_constant!(i64, i64::wrapping_rem),
                    Op::ShiftLeftLongConstant => with_constant!(i64, Shift::left),
                    Op::ShiftRightLongConstant => with_constant!(i64, Shift::right),
                    Op::UnsignedShiftRightLongConstant => with_constant!(i64, Shift::unsigned_right),
                    Op::AndLongConstant => with_constant!(i64, <i64 as BitAnd>::bitand),
                    Op::OrLongConstant => with_constant!(i64, <i64 as BitOr>::bitor),
                    Op::XorLongConstant => with_constant!(i64, <i64 as BitXor>::bitxor),
                    Op::AddFloat => binary!(f32, Add::add),
                    Op::SubtractFloat => binary!(f32, Sub::sub),
                    Op::MultiplyFloat => binary!(f32, Mul::mul),
                    Op::DivideFloat => binary!(f32, Div::div),
                    Op::RemainderFloat => binary!(f32, Rem::rem),
                    Op::AddDouble => binary!(f64, Add::add),
                    Op::SubtractDouble => binary!(f64, Sub::sub),
                    Op::MultiplyDouble => binary!(f64, Mul::mul),
                    Op::DivideDouble => binary!(f64, Div::div),
                    Op::RemainderDouble => binary!(f64, Rem::rem),
                    Op::NegateInt => unary!(|value: i32| value.wrapping_neg()),
                    Op::NegateLong => unary!(|value: i64| value.wrapping_neg()),
                    Op::NegateFloat => unary!(|value: f32| -value),
                    Op::NegateDouble => unary!(|value: f64| -value),
                    Op::IntToLong => unary!(|value: i32| i64::from(value)),
                    Op::IntToFloat => unary!(|value: i32| value as f32),
                    Op::IntToDouble => unary!(|value: i32| f64::from(value)),
                    Op::IntToByte => unary!(|value: i8| value),
                    Op::IntToChar => unary!(|value: u16| value),
                    Op::IntToShort => unary!(|value: i16| value),
                    Op::LongToFloat => unary!(|value: i64| value as f32),
                    Op::LongToDouble => unary!(|value: i64| value as f64),
                    Op::FloatToInt => unary!(|value: f32| value as i32),
                    Op::FloatToLong => unary!(|value: f32| value as i64),
                    Op::FloatToDouble => unary!(|value: f32| f64::from(value)),
                    Op::DoubleToInt => unary!(|value: f64| value as i32),
                    Op::DoubleToLong => unary!(|value: f64| value as i64),
                    Op::DoubleToFloat => unary!(|value: f64| value as f32),
                    Op::CompareLong => binary!(i64, |lhs, rhs| compare(lhs, rhs, cell)),
                    Op::CompareFloat => binary!(f32, |lhs, rhs| compare(lhs, rhs, cell)),
                    Op::CompareDouble => binary!(f64, |lhs, rhs| compare(lhs, rhs, cell)),

                    Op::IfEqual => branch!(i32, == register),
                    Op::IfNotEqual => branch!(i32, != register),
                    Op::IfLess => branch!(i32, < register),
                    Op::IfGreaterOrEqual => branch!(i32, >= register),
                    Op::IfGreater => branch!(i32, > register),
                    Op::IfLessOrEqual => branch!(i32, <= register),
                    Op::IfEqualConstant => branch!(i32, == constant),
                    Op::IfNotEqualConstant => branch!(i32, != constant),
                    Op::IfLessConstant => branch!(i32, < constant),
                    Op::IfGreaterOrEqualConstant => branch!(i32, >= constant),
                    Op::IfGreaterConstant => branch!(i32, > constant),
                    Op::IfLessOrEqualConstant => branch!(i32, <= constant),
                    Op::IfLongEqual => branch!(i64, == register),
                    Op::IfLongNotEqual => branch!(i64, != register),
                    Op::IfLongLess => branch!(i64, < register),
                    Op::IfLongGreaterOrEqual => branch!(i64, >= register),
                    Op::IfLongGreater => branch!(i64, > register),
                    Op::IfLongLessOrEqual => branch!(i64, <= register),
                    Op::IfLongEqualConstant => branch!(i64, == constant),
                    Op::IfLongNotEqualConstant => branch!(i64, != constant),
                    Op::IfLongLessConstant => branch!(i64, < constant),
                    Op::IfLongGreaterOrEqualConstant => branch!(i64, >= constant),
                    Op::IfLongGreaterConstant => branch!(i64, > constant),
                    Op::IfLongLessOrEqualConstant => branch!(i64, <= constant),
                    Op::Goto => go!(jump(ip, cell.x())),
                    Op::GotoLoop => {
                        ip = jump(ip, cell.x());
                        loop_header!()
                    }
                    Op::LoopHeader => loop_header!(),
                    Op::Switch => go!(jump(ip, switch(frame.header(), cell, get!(cell.b)))),

                    Op::Return => leave!(frame.register(cell.b).read()),
                    Op::ReturnBoolean => leave!(frame.register(cell.b).read() & 1),
                    Op::ReturnVoid => leave!(),
                    Op::ReturnSlowly => running!().return_slowly(),
                    Op::Throw => {
                        let exception = object!(cell.b).bits();
                        running!().thread.exception.set(exception);
                        Err(Thrown)
                    }

                    Op::GetByte => get_field!(i8),
                    Op::GetChar => get_field!(u16),
                    Op::GetShort => get_field!(i16),
                    Op::GetWord => get_field!(i32),
                    Op::GetLong => get_field!(i64),
                    Op::GetStaticWord => set!(statics(cell).load::<i32>(cell.x() as usize)),
                    Op::GetStatic => {
                        set!(statics(cell).load_register(cell.x() as usize, type_of(cell)).cast_signed())
                    }
                    Op::PutBoolean => put_field!(i8, 1),
                    Op::PutByte => put_field!(i8),
                    Op::PutShort => put_field!(i16),
                    Op::PutWord => put_field!(i32),
                    Op::PutLong => put_field!(i64),
                    Op::PutReference => {
                        object!(cell.b).store_ref(cell.x() as usize, nullable!(cell.a));
                        go!(ip.add(1))
                    }
                    Op::PutVolatile | Op::PutStatic | Op::PutStaticVolatile => {
                        let holder = if op == Op::PutVolatile { object!(cell.b) } else { statics(cell) };
                        holder.store_register(
                            cell.x() as usize,
                            type_of(cell),
                            frame.register(cell.a).read(),
                        );
                        if op != Op::PutStatic {
                            fence(SeqCst);
                        }
                        go!(ip.add(1))
                    }

                    Op::LoadByte => load_element!(i8),
                    Op::LoadChar => load_element!(u16),
                    Op::LoadShort => load_element!(i16),
                    Op::LoadWord => load_element!(i32),
                    Op::LoadLong => load_element!(i64),
                    Op::StoreByte => {
                        let ((array, offset), value): (_, i8) = (element!(i8), get!(cell.a));
                        let is_boolean = array.class().kind == ClassKind::Array(BasicType::Boolean);
                        array.store(offset, if is_boolean { value & 1 } else { value });
                        go!(ip.add(1))
                    }
                    Op::StoreShort => store_element!(i16),
                    Op::StoreWord => store_element!(i32),
                    Op::StoreLong => store_element!(i64),
                    Op::StoreReference => {
                        let ((array, offset), value) = (element!(i32), nullable!(cell.a));
                        if value.is_some_and(|value| !accepts(site!(), array, value)) {
                            slow!(raise(Fault::ArrayStore));
                        }
                        array.store_ref(offset, value);
                        go!(ip.add(2))
                    }
                    Op::ArrayLength => set!(length(object!(cell.b)).cast_signed()),

                    Op::CallStatic => call!(linked(cell)),
                    Op::CallDirect => {
                        object!(cell.b);
                        call!(linked(cell))
                    }
                    Op::CallVirtual | Op::CallInterface => {
                        let receiver = object!(cell.b);
                        call!(match site!().hit(receiver.header().load(Relaxed)) {
                            Some(target) => Meta::from_bits_unchecked(target.get()),
                            None => match select(frame.header(), cell, site!(), receiver) {
                                Ok(target) => target,
                                Err(why) => slow!(fail_dispatch(receiver.class(), linked(cell), why)),
                            },
                        })
                    }
                    Op::CallAdapter | Op::CallHandle => {
                        if op == Op::CallHandle {
                            object!(cell.b);
                        }
                        call!(linked(cell), site!().target.load(Relaxed))
                    }
                    Op::InitializeObject => {
                        if object!(cell.b).class().has(ClassTraits::FINALIZABLE) {
                            slow!(register_finalizer());
                        }
                        go!(ip.add(2))
                    }

                    Op::New => match thread.mutator_ref().try_allocate(Shape(cell.y()), 0) {
                        Some(object) => set!(object),
                        None => slow!(allocate(linked(cell))),
                    },
                    Op::NewArray => new_array!(linked(cell), Shape(cell.y())),
                    Op::NewPrimitiveArray => {
                        let class = primitive_array(type_of(cell));
                        new_array!(class, class.shape().unwrap_unchecked())
                    }
                    Op::NewMultiArray => running!().allocate_multi_array(),
                    Op::CheckCast => {
                        if test_type(cell, site!(), nullable!(cell.b)) == Some(false) {
                            slow!(raise(Fault::ClassCast));
                        }
                        go!(ip.add(2))
                    }
                    Op::InstanceOf => {
                        let passed = test_type(cell, site!(), nullable!(cell.b)) == Some(true);
                        frame.register(cell.a).write(passed.into());
                        go!(ip.add(2))
                    }
                    Op::MonitorEnter => match object!(cell.b) {
                        object if thread.locks.try_enter(object) => go!(ip.add(1)),
                        object => slow!(enter_monitor(object.raw())),
                    },
                    Op::MonitorExit => match object!(cell.b) {
                        object if thread.locks.try_exit(object) => go!(ip.add(1)),
                        _ => slow!(exit_monitor()),
                    },
                }
            };
            if let Err(thrown) = outcome {
                Running::new(thread).unwind(thrown)?;
            }
            frame = thread.stack.top();
            ip = frame.header().ip;
            op = (*ip).op();
        }
    }
}
