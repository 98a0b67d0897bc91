//! Register code computes what its bytecode does, however the operand stack is shuffled.

use proptest::prelude::*;
use tenure_classfile::register_code::{BinaryOp, Instruction, Operand, RegisterCode};
use tenure_classfile::{ClassFile, MethodDescriptor};

use super::assembled::class_with;
use super::assembled::op::*;

const ARGUMENTS: [i32; 3] = [1009, -20011, 300_007];

/// Writes a method, and runs it on a stack machine as it goes.
struct Program {
    code: Vec<u8>,
    stack: Vec<i32>,
    locals: [i32; 3],
}

impl Program {
    /// Adds an instruction if the stack allows it.
    fn add(&mut self, choice: u8, operand: u8) {
        let (depth, slot) = (self.stack.len(), operand % 3);
        let (copied, under) = (1 + usize::from(operand % 6 / 3), usize::from(slot));
        match choice {
            0 => {
                self.code.extend([BIPUSH, operand]);
                self.stack.push(operand.cast_signed().into());
            }
            1 | 2 => {
                self.code.extend([ILOAD, slot]);
                self.stack.push(self.locals[usize::from(slot)]);
            }
            3 => {
                self.code.extend([IINC, slot, 7]);
                self.locals[usize::from(slot)] = self.locals[usize::from(slot)].wrapping_add(7);
            }
            4 => self.code.extend([GOTO, 0, 3]),
            5 if depth >= 1 => {
                self.code.extend([ISTORE, slot]);
                self.locals[usize::from(slot)] = self.stack.pop().unwrap();
            }
            6 if depth >= 1 => {
                // Skips an increment when the value is zero.
                self.code.extend([IFEQ, 0, 6, IINC, slot, 1]);
                let local = &mut self.locals[usize::from(slot)];
                *local = local.wrapping_add((self.stack.pop() != Some(0)).into());
            }
            7 if depth >= copied + under => {
                self.code.push(DUP + operand % 6);
                let copies = self.stack[depth - copied..].to_vec();
                self.stack.splice(depth - copied - under..depth - copied - under, copies);
            }
            8 if depth >= 2 => {
                self.code.push(SWAP);
                self.stack.swap(depth - 1, depth - 2);
            }
            9 | 10 if depth >= 2 => {
                self.code.push(if choice == 9 { IADD } else { ISUB });
                let rhs = self.stack.pop().unwrap();
                let lhs = &mut self.stack[depth - 2];
                *lhs = if choice == 9 { lhs.wrapping_add(rhs) } else { lhs.wrapping_sub(rhs) };
            }
            _ => {}
        }
    }

    /// Folds the locals and the stack into the result, giving each place its own weight.
    fn finish(&mut self) -> i32 {
        (0..3).for_each(|slot| self.add(1, slot));
        while self.stack.len() > 1 {
            [(7, 0), (9, 0), (10, 0)].into_iter().for_each(|(choice, operand)| self.add(choice, operand));
        }
        self.code.push(IRETURN);
        self.stack[0]
    }
}

fn evaluate(code: &RegisterCode) -> i32 {
    let mut registers = ARGUMENTS.to_vec();
    registers.resize(code.register_count.into(), 0);
    let mut pc = 0;
    loop {
        let value = |operand| match operand {
            Operand::Register(register) => registers[register.index()],
            Operand::Constant(constant) => constant,
        };
        pc += 1;
        match code.instructions[pc - 1] {
            Instruction::Move { dst, src, .. } => registers[dst.index()] = registers[src.index()],
            Instruction::Constant { dst, bits, .. } => registers[dst.index()] = bits as i32,
            Instruction::Binary { op, dst, lhs, rhs, .. } => {
                let rhs = if op == BinaryOp::Add { value(rhs) } else { value(rhs).wrapping_neg() };
                registers[dst.index()] = registers[lhs.index()].wrapping_add(rhs);
            }
            Instruction::Branch { lhs, rhs, .. } if registers[lhs.index()] != value(rhs) => {}
            Instruction::Branch { target, .. } | Instruction::Goto { target } => pc = target as usize,
            Instruction::Return { src, .. } => return registers[src.index()],
            Instruction::LoopHeader => {}
            other => panic!("{other:?}"),
        }
    }
}

fn decode(bytecode: &[u8]) -> RegisterCode {
    let bytes = class_with(49, bytecode, &[]);
    let class = ClassFile::parse(&bytes, false).unwrap();
    let code = class.attributes_of(&class.methods[0]).code().unwrap();
    RegisterCode::decode(class.pool(), &code, MethodDescriptor(b"(III)I"), true).unwrap()
}

#[test]
fn loads_and_stores_cost_no_instruction() {
    let code = decode(&[ILOAD, 0, ILOAD, 1, IADD, DUP, ISTORE, 2, BIPUSH, 5, ISUB, IRETURN]);
    assert_eq!(code.instructions.len(), 3);
    assert_eq!(evaluate(&code), ARGUMENTS[0] + ARGUMENTS[1] - 5);
}

#[test]
fn a_subroutine_runs_once_for_each_call() {
    let code = decode(&[JSR, 0, 9, JSR, 0, 6, ILOAD, 0, IRETURN, ASTORE, 3, IINC, 0, 1, RET, 3]);
    assert_eq!(evaluate(&code), ARGUMENTS[0] + 2);
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn register_code_agrees_with_a_stack_machine(steps in prop::collection::vec((0..11u8, any::<u8>()), 0..60)) {
        let mut program = Program { code: Vec::new(), stack: Vec::new(), locals: ARGUMENTS };
        steps.into_iter().for_each(|(choice, operand)| program.add(choice, operand));
        let expected = program.finish();
        prop_assert_eq!(evaluate(&decode(&program.code)), expected);
    }
}
