//! What each instruction needs of the frame, and what it does to it (JVMS 4.10.1.9).

use super::types::{OBJECT, THROWABLE, Type};
use super::{Checked, Fault, Hierarchy, Verifier, require};
use crate::bytecode::{Bytecode, Kind};
use crate::{BasicType, MethodDescriptor, Tag};

const FIRST_VERSION_WITH_CLASS_CONSTANTS: u16 = 49;

impl<'a, H: Hierarchy<'a>> Verifier<'a, '_, H> {
    #[inline]
    pub(super) fn pop_as(&mut self, expected: Type<'a>) -> Checked<'a, H, Type<'a>> {
        let actual = self.frame.pop()?;
        self.expect(actual, expected, "Bad type on operand stack").map(|()| actual)
    }

    #[inline]
    pub(super) fn expect(&mut self, actual: Type<'a>, expected: Type<'a>, problem: &str) -> Checked<'a, H> {
        if self.is_assignable(actual, expected)? { Ok(()) } else { Err(mismatch(problem, actual, expected)) }
    }

    /// A reference may be uninitialised.
    #[inline]
    fn pop_kind(&mut self, kind: Kind) -> Checked<'a, H, Type<'a>> {
        let actual = self.frame.pop()?;
        require(is_of_kind(actual, kind), "Bad type on operand stack")?;
        Ok(actual)
    }

    fn compute(&mut self, operands: &[Kind], result: Kind) -> Checked<'a, H> {
        operands.iter().rev().try_for_each(|&kind| self.pop_kind(kind).map(drop))?;
        Ok(self.frame.push(Type::of_kind(result))?)
    }

    /// Pops an index and an array of `declared` elements, and gives their type.
    fn pop_element(&mut self, declared: BasicType) -> Checked<'a, H, Type<'a>> {
        self.pop_kind(Kind::Int)?;
        let array = self.frame.pop()?;
        match array.component() {
            Some((actual, ty))
                if actual == declared || (actual, declared) == (BasicType::Boolean, BasicType::Byte) =>
            {
                Ok(ty)
            }
            None if array == Type::Null => Ok(Type::of_kind(Kind::of_value(declared))),
            _ => Err("Bad type on operand stack in array access".into()),
        }
    }

    fn class_at(&self, index: u16) -> Result<Type<'a>, &'static str> {
        Type::of_constant(self.class.pool, index)
    }

    /// Control flow is left to the caller, and so are `jsr` and `ret`.
    #[inline(always)]
    pub(super) fn execute(&mut self, bytecode: Bytecode<'_>) -> Checked<'a, H> {
        use Bytecode as B;
        let object = Type::class(OBJECT);
        match bytecode {
            B::Nop | B::Goto(_) | B::Jsr(_) | B::Ret { .. } => {}
            B::Push { kind, .. } => self.frame.push(Type::of_kind(kind))?,
            B::LoadConstant { index, slots } => self.load_constant(index, slots)?,
            B::Load { kind, slot } => {
                let ty = self.frame.local(slot.into());
                require(is_of_kind(ty, kind), "Bad local variable type")?;
                self.frame.push(ty)?;
            }
            B::Store { kind, slot } => {
                let ty = self.frame.pop()?;
                let is_address = kind == Kind::Reference && matches!(ty, Type::ReturnAddress(_));
                require(is_of_kind(ty, kind) || is_address, "Bad type on operand stack")?;
                self.frame.store(slot.into(), ty)?;
            }
            B::Increment { slot, .. } => {
                require(self.frame.local(slot.into()) == Type::Int, "Bad local variable type")?
            }
            B::ArrayLoad(declared) => {
                let element = self.pop_element(declared)?;
                self.frame.push(element)?;
            }
            B::ArrayStore(declared) => {
                let kind = Kind::of_value(declared);
                self.pop_as(if kind == Kind::Reference { object } else { Type::of_kind(kind) })?;
                self.pop_element(declared)?;
            }
            B::Pop { slots } => self.frame.stack.truncate(self.frame.start_of_top(slots)?),
            B::Dup { slots, under } => self.frame.dup(slots, under)?,
            B::Swap => {
                let (upper, lower) = (self.frame.start_of_top(1)?, self.frame.start_of_top(2)?);
                self.frame.stack.swap(upper, lower);
            }
            B::Binary(kind, op) => {
                self.compute(&[kind, if op.is_shift() { Kind::Int } else { kind }], kind)?
            }
            B::Negate(kind) => self.compute(&[kind], kind)?,
            B::Convert { from, to } => self.compute(&[from], Kind::of_value(to))?,
            B::Compare { kind, .. } => self.compute(&[kind, kind], Kind::Int)?,
            B::If { kind, operands, .. } => (0..operands).try_for_each(|_| self.pop_kind(kind).map(drop))?,
            B::Switch(_) => drop(self.pop_kind(Kind::Int)?),
            B::Return(kind) => self.check_return(kind)?,
            B::GetStatic(index) => self.get_field(index, true)?,
            B::PutStatic(index) => self.put_field(index, true)?,
            B::GetField(index) => self.get_field(index, false)?,
            B::PutField(index) => self.put_field(index, false)?,
            B::Invoke { kind, index } => self.invoke(kind, index)?,
            B::New(index) => {
                require(self.class_at(index)?.dimensions() == 0, "Illegal new instruction")?;
                // An object that an earlier round of a loop left uninitialised must not pass for this one.
                self.frame.replace(Type::Uninitialized(self.bci), Type::Top);
                self.frame.push(Type::Uninitialized(self.bci))?;
            }
            B::NewArray(element) => self.new_array(Type::primitive_array(element), 1)?,
            B::NewReferenceArray(index) => self.new_array(self.class_at(index)?.array()?, 1)?,
            B::NewMultiArray { index, dimensions } => self.new_array(self.class_at(index)?, dimensions)?,
            B::ArrayLength => {
                let array = self.frame.pop()?;
                require(
                    array == Type::Null || array.dimensions() > 0,
                    "Bad type on operand stack in arraylength",
                )?;
                self.frame.push(Type::Int)?;
            }
            B::Throw => drop(self.pop_as(THROWABLE)?),
            B::CheckCast(index) | B::InstanceOf(index) => {
                let class = self.class_at(index)?;
                self.pop_as(object)?;
                self.frame.push(if matches!(bytecode, B::CheckCast(_)) { class } else { Type::Int })?;
            }
            B::MonitorEnter | B::MonitorExit => drop(self.pop_kind(Kind::Reference)?),
        }
        Ok(())
    }

    fn load_constant(&mut self, index: u16, slots: usize) -> Checked<'a, H> {
        let pool = self.class.pool;
        let ty = match pool.tag(index) {
            Tag::Integer => Type::Int,
            Tag::Float => Type::Float,
            Tag::Long => Type::Long,
            Tag::Double => Type::Double,
            Tag::String => Type::class(b"java/lang/String"),
            Tag::Class if self.class.major_version >= FIRST_VERSION_WITH_CLASS_CONSTANTS => {
                Type::class(b"java/lang/Class")
            }
            Tag::MethodHandle => Type::class(b"java/lang/invoke/MethodHandle"),
            Tag::MethodType => Type::class(b"java/lang/invoke/MethodType"),
            Tag::Dynamic => Type::of_descriptor(pool.dynamic(index).descriptor),
            _ => return Err("Illegal type at constant pool entry".into()),
        };
        require(ty.slots() == slots, "Invalid type size in ldc")?;
        Ok(self.frame.push(ty)?)
    }

    fn new_array(&mut self, array: Type<'a>, lengths: u8) -> Checked<'a, H> {
        require(
            (1..=array.dimensions()).contains(&lengths),
            "Illegal dimension in multianewarray instruction",
        )?;
        (0..lengths).try_for_each(|_| self.pop_kind(Kind::Int).map(drop))?;
        Ok(self.frame.push(array)?)
    }

    fn check_return(&mut self, kind: Option<Kind>) -> Checked<'a, H> {
        let declared = MethodDescriptor(self.method.descriptor).return_descriptor();
        require(Kind::of(BasicType::of(declared)) == kind, "Bad return type")?;
        require(!self.frame.is_this_uninitialized, "Constructor must call super() or this() before return")?;
        if kind.is_some() {
            let value = self.frame.pop()?;
            self.expect(value, Type::of_descriptor(declared), "Bad return type")?;
        }
        Ok(())
    }
}

#[inline]
fn is_of_kind(ty: Type<'_>, kind: Kind) -> bool {
    if kind == Kind::Reference { ty.is_reference() } else { ty == Type::of_kind(kind) }
}

#[cold]
fn mismatch<E>(problem: &str, actual: Type<'_>, expected: Type<'_>) -> Fault<E> {
    Fault::Rejected(format!("{problem}: type {actual} is not assignable to {expected}").into())
}
