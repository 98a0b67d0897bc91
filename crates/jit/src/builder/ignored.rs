//! Failed checks whose exception a handler in the same method names and ignores. They become plain jumps, and
//! no exception is made. Every other failed check goes through the interpreter.

use smallvec::SmallVec;
use tenure_classfile::register_code::{
    BinaryOp, Instruction, Kind, Operand, Pc, Register, RegisterCode, RegisterSets,
};
use tenure_vm::class::Method;

use super::emit::Condition;
use super::{Builder, Go};
use crate::ir::Cc;

/// How often such a check is taken to fail.
const FAILURE_SHARE: f32 = 0.05;

#[derive(Clone, Copy)]
pub enum Check {
    NotNull(Register),
    InBounds { array: Register, index: Register },
    NotZero(Register),
}

impl Check {
    /// In the order in which the instruction makes them.
    fn of(instruction: Instruction) -> SmallVec<[Check; 2]> {
        use Instruction as I;
        match instruction {
            I::ArrayLoad { array, index, .. } | I::ArrayStore { array, index, .. } => {
                [Check::NotNull(array), Check::InBounds { array, index }].into()
            }
            I::ArrayLength { array, .. } => [Check::NotNull(array)].into_iter().collect(),
            I::Binary {
                op: BinaryOp::Divide | BinaryOp::Remainder,
                kind: Kind::Int | Kind::Long,
                rhs: Operand::Register(divisor),
                ..
            } => [Check::NotZero(divisor)].into_iter().collect(),
            _ => SmallVec::new(),
        }
    }

    fn throws(self, class: &[u8]) -> bool {
        match self {
            Check::NotNull(_) => class == b"java/lang/NullPointerException",
            Check::InBounds { .. } => {
                matches!(
                    class,
                    b"java/lang/ArrayIndexOutOfBoundsException" | b"java/lang/IndexOutOfBoundsException"
                )
            }
            Check::NotZero(_) => class == b"java/lang/ArithmeticException",
        }
    }
}

/// A check, and the handler that its failure jumps to.
#[derive(Clone, Copy)]
pub struct Ignored {
    pub pc: Pc,
    check: Check,
    pub handler: Pc,
}

/// All of a method's, in order.
pub fn find(method: &Method, code: &RegisterCode, live: &RegisterSets) -> Vec<Ignored> {
    let exception = code.exception_register();
    let ignores = |target: Pc| match code.instructions[target as usize] {
        Instruction::Move { dst, src, .. } if src == exception => {
            [dst, src].into_iter().all(|register| !live.at(target + 1).contains(register))
        }
        _ => !live.at(target).contains(exception),
    };
    let handler_for = |pc: Pc, check: Check| {
        let named = |catch_type| (catch_type != 0).then(|| method.class.pool().class_name(catch_type));
        // Only a class of the library is sure to resolve, and only these three are above the exceptions here.
        let passes = |class: &[u8]| {
            let is_general = matches!(
                class,
                b"java/lang/RuntimeException" | b"java/lang/Exception" | b"java/lang/Throwable"
            );
            class.starts_with(b"java/lang/") && !is_general && !check.throws(class)
        };
        let first = code.handlers_at(pc).find(|handler| !named(handler.catch_type).is_some_and(passes))?;
        (check.throws(named(first.catch_type)?) && ignores(first.target)).then_some(first.target)
    };
    let covered = (0..).zip(&code.instructions).take_while(|_| !code.handlers.is_empty());
    let checks = covered
        .flat_map(|(pc, &instruction)| Check::of(instruction).into_iter().map(move |check| (pc, check)));
    checks.filter_map(|(pc, check)| Some(Ignored { pc, check, handler: handler_for(pc, check)? })).collect()
}

/// Those of one instruction.
pub fn at(all: &[Ignored], pc: Pc) -> &[Ignored] {
    &all[all.partition_point(|ignored| ignored.pc < pc)..all.partition_point(|ignored| ignored.pc <= pc)]
}

impl Builder<'_, '_> {
    /// Call before an instruction. Its own checks then find the answers known.
    pub fn divert_ignored_failures(&mut self) -> Go {
        if self.scope.body.blocks.ignored.is_empty() {
            return Ok(());
        }
        let body = self.scope.body.clone();
        for &Ignored { check, handler, .. } in at(&body.blocks.ignored, self.scope.pc) {
            let fails = match check {
                Check::NotNull(value) | Check::NotZero(value) => self.compare(Cc::Eq, self.get(value), 0),
                Check::InBounds { array, index } => {
                    Condition(Cc::Below, self.get(index), self.array_length(self.get(array))?).negated()
                }
            };
            self.divert(fails, FAILURE_SHARE, |this| {
                let unused = this.null();
                this.path.checkpoint = None;
                this.set(body.code.exception_register(), unused);
                this.goto(handler)
            })?;
        }
        Ok(())
    }
}
