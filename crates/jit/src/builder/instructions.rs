//! Translates one instruction.

use tenure_classfile::register_code::{Instruction, RegisterCode};
use tenure_vm::class::primitive_array;
use tenure_vm::link::{self, Resolved};

use super::{Builder, Ended, Go, ty_of};
use crate::ir::{Args, Op, Ty, UnOp};

impl Builder<'_, '_> {
    pub fn instruction(&mut self, code: &RegisterCode, instruction: Instruction) -> Go {
        use Instruction as I;
        if self.tape.has_failed() {
            return Err(Ended);
        }
        self.divert_ignored_failures()?;
        let holder = self.scope.method.class;
        let (dst, value) = match instruction {
            I::Move { dst, src, .. } => (dst, self.get(src)),
            I::Constant { kind, dst, bits } => (dst, self.graph.constant(ty_of(kind), bits as i64)),
            I::LoadConstant { kind, dst, index } => {
                match self.resolved(self.linked(index, link::peek_constant(holder, index)))? {
                    Resolved::Object(root) => (dst, self.root_constant(root)),
                    Resolved::Primitive(bits) => (dst, self.graph.constant(ty_of(kind), bits as i64)),
                }
            }
            I::Binary { op, kind, dst, lhs, rhs } => {
                let rhs = self.operand(rhs, if op.is_shift() { Ty::Int } else { ty_of(kind) });
                (dst, self.arithmetic(op, self.get(lhs), rhs)?)
            }
            I::Negate { kind, dst, src } => (dst, self.unary(UnOp::Neg, ty_of(kind), self.get(src))),
            I::Convert { to, dst, src, .. } => (dst, self.convert(self.get(src), to)),
            I::Compare { unordered, dst, lhs, rhs, .. } => {
                (dst, self.pure(Op::Compare { unordered }, Ty::Int, &[self.get(lhs), self.get(rhs)]))
            }
            I::GetStatic { dst, field, .. } => (dst, self.get_field(None, field)?),
            I::GetField { dst, object, field, .. } => (dst, self.get_field(Some(self.get(object)), field)?),
            I::ArrayLoad { ty, dst, array, index } => {
                (dst, self.array_load(ty, self.get(array), self.get(index))?)
            }
            I::ArrayLength { dst, array } => (dst, self.array_length(self.get(array))?),
            I::New { dst, class } => {
                let class = self.resolved(self.linked_class(class))?;
                (dst, self.new_instance(class)?)
            }
            I::NewArray { element, dst, length } => {
                (dst, self.new_array(primitive_array(element), self.get(length)))
            }
            I::NewReferenceArray { dst, length, class } => {
                let class =
                    self.resolved(self.linked_class(class).and_then(|element| self.array_class(element)))?;
                (dst, self.new_array(class, self.get(length)))
            }
            I::NewMultiArray { dst, class, lengths } => {
                let class = self.resolved(self.linked_class(class))?;
                let lengths: Args = code.registers(lengths).iter().map(|&length| self.get(length)).collect();
                (dst, self.new_multi_array(class, &lengths)?)
            }
            _ => return self.statement(code, instruction),
        };
        self.set(dst, value);
        Ok(())
    }

    fn statement(&mut self, code: &RegisterCode, instruction: Instruction) -> Go {
        use Instruction as I;
        match instruction {
            I::Branch { condition, kind, lhs, rhs, target } => {
                let condition = self.condition(condition, kind, lhs, rhs);
                self.branch(condition, target)
            }
            I::Goto { target } => Err(self.goto(target)),
            I::Switch { key, table } => Err(self.switch(self.get(key), &code.switches[table as usize])),
            I::LoopHeader => {
                // Resuming before a header could enter this code again without progress.
                self.path.checkpoint = None;
                Ok(())
            }
            I::Return { ty, src } => {
                let result = self.narrow(self.get(src), ty);
                Err(self.leave(Some(result)))
            }
            I::ReturnVoid => Err(self.leave(None)),
            I::Throw { exception } => {
                let exception = self.null_check(self.get(exception))?;
                Err(self.throw(exception))
            }
            I::PutStatic { src, field, .. } => self.put_field(None, field, self.get(src)),
            I::PutField { object, src, field, .. } => {
                self.put_field(Some(self.get(object)), field, self.get(src))
            }
            I::ArrayStore { ty, array, index, src } => {
                self.array_store(ty, self.get(array), self.get(index), self.get(src))
            }
            I::Invoke { kind, result, dst, method, arguments } => {
                let arguments =
                    code.registers(arguments).iter().map(|&argument| self.get(argument)).collect();
                self.invoke(kind, method, arguments, super::calls::Destination { result, dst })
            }
            I::CheckCast { object, class } => self.check_cast(self.get(object), self.linked_class(class)),
            I::InstanceOf { dst, object, class } => {
                self.instance_of(dst, self.get(object), self.linked_class(class))
            }
            I::MonitorEnter { object } => {
                let object = self.null_check(self.get(object))?;
                self.lock(object, self.scope.pc + 1);
                Ok(())
            }
            I::MonitorExit { object } => self.null_check(self.get(object)).map(|object| self.unlock(object)),
            _ => unreachable!("{instruction:?} has a value"),
        }
    }
}
