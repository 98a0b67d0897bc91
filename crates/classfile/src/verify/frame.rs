//! The types of the local variables and the operand stack at one instruction.

use super::require;
use super::types::Type;
use crate::Code;

type Result<T> = std::result::Result<T, &'static str>;

#[derive(Clone, Debug)]
pub struct Frame<'a> {
    /// Those past the end are `Top`.
    pub locals: Vec<Type<'a>>,
    pub stack: Vec<Type<'a>>,
    /// In a constructor, until another constructor has been called on `this`.
    pub is_this_uninitialized: bool,
    /// Set by every change to the locals, so that handlers need not be checked after other instructions.
    pub locals_changed: bool,
    max_locals: u16,
    max_stack: u16,
}

impl<'a> Frame<'a> {
    pub fn new(code: &Code<'_>) -> Self {
        Self {
            locals: Vec::with_capacity(code.max_locals.min(64).into()),
            stack: Vec::with_capacity(code.max_stack.min(64).into()),
            is_this_uninitialized: false,
            locals_changed: true,
            max_locals: code.max_locals,
            max_stack: code.max_stack,
        }
    }

    #[inline]
    pub fn local(&self, slot: usize) -> Type<'a> {
        self.locals.get(slot).copied().unwrap_or(Type::Top)
    }

    pub fn store(&mut self, slot: usize, ty: Type<'a>) -> Result<()> {
        let end = slot + ty.slots();
        require(end <= self.max_locals.into(), "Local variable table overflow")?;
        if self.locals.len() < end {
            self.locals.resize(end, Type::Top);
        }
        if self.locals[slot] == Type::SecondHalf {
            self.locals[slot - 1] = Type::Top;
        }
        if self.local(end) == Type::SecondHalf {
            self.locals[end] = Type::Top;
        }
        self.locals[end - 1] = Type::SecondHalf;
        self.locals[slot] = ty;
        self.locals_changed = true;
        Ok(())
    }

    #[inline]
    pub fn push(&mut self, ty: Type<'a>) -> Result<()> {
        self.stack.push(ty);
        if ty.slots() == 2 {
            self.stack.push(Type::SecondHalf);
        }
        self.check_depth()
    }

    #[inline]
    fn check_depth(&self) -> Result<()> {
        require(self.stack.len() <= self.max_stack.into(), "Operand stack overflow")
    }

    /// Pops one value, of one slot or two.
    #[inline]
    pub fn pop(&mut self) -> Result<Type<'a>> {
        match self.stack.pop() {
            Some(Type::SecondHalf) => self.stack.pop(),
            other => other,
        }
        .ok_or("Operand stack underflow")
    }

    /// Where the top `slots` begin, provided that they are whole, usable values.
    pub fn start_of_top(&self, slots: usize) -> Result<usize> {
        let start = self.stack.len().checked_sub(slots).ok_or("Operand stack underflow")?;
        let values = &self.stack[start..];
        require(
            values.first() != Some(&Type::SecondHalf) && !values.contains(&Type::Top),
            "Bad type on operand stack",
        )?;
        Ok(start)
    }

    pub fn dup(&mut self, slots: usize, under: usize) -> Result<()> {
        let (copied, passed) = (self.start_of_top(slots)?, self.start_of_top(slots + under)?);
        self.stack.extend_from_within(copied..);
        self.stack[passed..copied + slots].rotate_right(slots);
        self.check_depth()
    }

    pub fn replace(&mut self, old: Type<'a>, new: Type<'a>) {
        self.stack.iter_mut().filter(|ty| **ty == old).for_each(|ty| *ty = new);
        for local in self.locals.iter_mut().filter(|ty| **ty == old) {
            *local = new;
            self.locals_changed = true;
        }
    }
}
