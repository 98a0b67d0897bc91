//! The operand stack while a block is decoded.
//!
//! Loads, constants and stack shuffles emit nothing: an entry only records where its value can be found.
//! Between blocks each entry is at home, in the temporary numbered by its depth.

use smallvec::SmallVec;

use super::{Instruction, Kind, Operand, Register};

pub type Result<T> = std::result::Result<T, &'static str>;
pub type StackKinds = SmallVec<[Kind; 16]>;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Register(Register),
    Constant(u64),
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub kind: Kind,
    pub place: Place,
}

pub struct OperandStack {
    entries: SmallVec<[Entry; 16]>,
    /// How many entries are in each register. Its length is the number of registers so far.
    users: SmallVec<[u32; 32]>,
    first_temporary: usize,
    /// Instructions with their bytecode offsets.
    pub emitted: Vec<(Instruction, u16)>,
    block_start: usize,
    pub bci: u16,
}

impl OperandStack {
    pub fn new(local_count: usize, bytecode_len: usize) -> Self {
        Self {
            entries: SmallVec::new(),
            users: smallvec::smallvec![0; local_count + 1],
            first_temporary: local_count,
            emitted: Vec::with_capacity(bytecode_len / 2 + 2),
            block_start: 0,
            bci: 0,
        }
    }

    /// Register numbers wrap around if this exceeds `u16::MAX`, which the decoder must then refuse.
    pub fn register_count(&self) -> usize {
        self.users.len()
    }

    #[inline]
    pub fn emit(&mut self, instruction: Instruction) {
        self.emitted.push((instruction, self.bci));
    }

    pub fn start_block(&mut self, kinds: &[Kind]) {
        while self.pop().is_ok() {}
        self.block_start = self.emitted.len();
        kinds.iter().for_each(|&kind| _ = self.push_result(kind));
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.entries.iter().map(|entry| entry.kind)
    }

    #[inline]
    pub fn push(&mut self, kind: Kind, place: Place) {
        if let Place::Register(register) = place {
            self.users[register.index()] += 1;
        }
        self.entries.push(Entry { kind, place });
    }

    #[inline]
    pub fn pop(&mut self) -> Result<Entry> {
        let entry = self.entries.pop().ok_or("Operand stack underflow")?;
        if let Place::Register(register) = entry.place {
            self.users[register.index()] -= 1;
        }
        Ok(entry)
    }

    /// The first temporary that no entry is in, from the home of `depth` up.
    #[inline]
    fn free_temporary(&mut self, depth: usize) -> Register {
        let mut index = self.first_temporary + depth;
        while self.users.get(index).is_some_and(|&users| users != 0) {
            index += 1;
        }
        if index >= self.users.len() {
            self.users.resize(index + 1, 0);
        }
        Register(index as u16)
    }

    /// Pushes a value that the next instruction will write to the register returned.
    #[inline]
    pub fn push_result(&mut self, kind: Kind) -> Register {
        let register = self.free_temporary(self.entries.len());
        self.push(kind, Place::Register(register));
        register
    }

    fn emit_copy(&mut self, Entry { kind, place }: Entry, dst: Register) {
        self.emit(match place {
            Place::Register(src) => Instruction::Move { kind, dst, src },
            Place::Constant(bits) => Instruction::Constant { kind, dst, bits },
        });
    }

    fn relocate(&mut self, depth: usize, dst: Register) {
        self.emit_copy(self.entries[depth], dst);
        if let Place::Register(old) = std::mem::replace(&mut self.entries[depth].place, Place::Register(dst))
        {
            self.users[old.index()] -= 1;
        }
        self.users[dst.index()] += 1;
    }

    #[inline]
    fn depth_of_top(&self, count: usize) -> Result<usize> {
        self.entries.len().checked_sub(count).ok_or("Operand stack underflow")
    }

    #[inline]
    fn register_at(&mut self, depth: usize) -> Register {
        if let Place::Register(register) = self.entries[depth].place {
            return register;
        }
        let register = self.free_temporary(depth);
        self.relocate(depth, register);
        register
    }

    #[inline]
    pub fn peek_register(&mut self) -> Result<Register> {
        Ok(self.register_at(self.depth_of_top(1)?))
    }

    /// Pops `count` entries, and hands over their registers, the deepest first.
    #[inline]
    pub fn pop_each(&mut self, count: usize, mut take: impl FnMut(usize, Register)) -> Result<()> {
        let first = self.depth_of_top(count)?;
        (0..count).for_each(|position| take(position, self.register_at(first + position)));
        (0..count).try_for_each(|_| self.pop().map(drop))
    }

    #[inline]
    pub fn pop_registers<const N: usize>(&mut self) -> Result<[Register; N]> {
        let mut registers = [Register(0); N];
        self.pop_each(N, |position, register| registers[position] = register)?;
        Ok(registers)
    }

    /// The entry `below` the top, if it is a constant that fits in an instruction.
    #[inline]
    pub fn immediate(&self, below: usize) -> Option<i32> {
        match self.entries[self.depth_of_top(below + 1).ok()?] {
            Entry { kind: Kind::Int | Kind::Long | Kind::Reference, place: Place::Constant(bits) } => {
                bits.cast_signed().try_into().ok()
            }
            _ => None,
        }
    }

    /// Pops two operands, of which the second may stay a constant.
    #[inline]
    pub fn pop_operands(&mut self) -> Result<(Register, Operand)> {
        if let Some(constant) = self.immediate(0) {
            self.pop()?;
            self.pop_registers().map(|[lhs]| (lhs, Operand::Constant(constant)))
        } else {
            self.pop_registers().map(|[lhs, rhs]| (lhs, Operand::Register(rhs)))
        }
    }

    /// Moves every entry that is in `register` elsewhere, so that it can be written.
    #[inline]
    pub fn vacate(&mut self, register: Register) {
        let mut depth = self.entries.len();
        while self.users.get(register.index()).is_some_and(|&users| users != 0) {
            depth -= 1;
            if self.entries[depth].place == Place::Register(register) {
                // A temporary is vacated to make a home, so its entries must not take another's.
                let from = if register.index() < self.first_temporary { depth } else { self.entries.len() };
                let free = self.free_temporary(from);
                self.relocate(depth, free);
            }
        }
    }

    /// Pops into a local variable, by redirecting the instruction that made the value if possible.
    pub fn store(&mut self, local: Register) -> Result<()> {
        let top = self.depth_of_top(1)?;
        if self.entries[top].place == Place::Register(local) {
            return self.pop().map(drop);
        }
        self.vacate(local);
        let entry = self.pop()?;
        if let Place::Register(temporary) = entry.place
            && temporary.index() >= self.first_temporary
            && let Some((last, _)) = self.emitted[self.block_start..].last_mut()
            && let Some((dst, _)) = last.definition_mut()
            && *dst == temporary
        {
            let other_users = self.users[temporary.index()];
            // `dup` before a store leaves one more entry, on top, which can follow the value.
            let was_duplicated = other_users == 1 && self.entries[top - 1].place == entry.place;
            if other_users == 0 || was_duplicated {
                *dst = local;
                if was_duplicated {
                    self.pop()?;
                    self.push(entry.kind, Place::Register(local));
                }
                return Ok(());
            }
        }
        self.emit_copy(entry, local);
        Ok(())
    }

    /// Brings every entry home, but for the top `operands`, which the block's last instruction will pop.
    #[inline]
    pub fn settle(&mut self, operands: usize) -> Result<()> {
        for depth in 0..self.depth_of_top(operands)? {
            let home = Register((self.first_temporary + depth) as u16);
            if self.entries[depth].place != Place::Register(home) {
                self.vacate(home);
                self.free_temporary(depth);
                self.relocate(depth, home);
            }
        }
        Ok(())
    }

    /// How many entries below the top `skipped` make up `slots` bytecode slots.
    pub fn entries_in(&self, slots: usize, skipped: usize) -> Result<usize> {
        let (mut count, mut found) = (0, 0);
        while found < slots {
            count += 1;
            found += self.entries[self.depth_of_top(skipped + count)?].kind.slots();
        }
        if found == slots { Ok(count) } else { Err("Attempt to split long or double on the stack") }
    }

    pub fn dup(&mut self, slots: usize, under: usize) -> Result<()> {
        let copied = self.entries_in(slots, 0)?;
        let passed = self.entries_in(under, copied)?;
        let first = self.entries.len() - copied;
        for depth in first..first + copied {
            let Entry { kind, place } = self.entries[depth];
            self.push(kind, place);
        }
        if passed != 0 {
            self.entries[first - passed..first + copied].rotate_right(copied);
        }
        Ok(())
    }

    pub fn swap(&mut self) -> Result<()> {
        let first = self.depth_of_top(2)?;
        self.entries.swap(first, first + 1);
        Ok(())
    }
}
