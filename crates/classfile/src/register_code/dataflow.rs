//! Which registers are live, and which hold references, before each instruction.

use super::{Kind, Pc, Register, RegisterCode};

/// A set of registers for each instruction of a method.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterSets {
    words_per_set: usize,
    words: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterSet<'a>(&'a [u64]);

impl RegisterSet<'_> {
    #[inline]
    pub fn contains(self, register: Register) -> bool {
        self.0[register.index() / 64] >> (register.index() % 64) & 1 != 0
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Register> {
        self.0.iter().zip((0..).step_by(64)).flat_map(|(&word, first): (_, u32)| {
            let nonzero = |bits: u64| (bits != 0).then_some(bits);
            std::iter::successors(nonzero(word), move |bits| nonzero(bits & (bits - 1)))
                .map(move |bits| Register((first + bits.trailing_zeros()) as u16))
        })
    }
}

#[inline]
fn assign(set: &mut [u64], register: Register, member: bool) {
    let (word, bit) = (&mut set[register.index() / 64], register.index() % 64);
    *word = *word & !(1 << bit) | u64::from(member) << bit;
}

impl RegisterSets {
    fn filled(code: &RegisterCode, word: u64) -> Self {
        let words_per_set = usize::from(code.register_count).div_ceil(64);
        Self { words_per_set, words: vec![word; words_per_set * code.instructions.len()] }
    }

    /// The set as it is before the instruction at `pc`.
    #[inline]
    pub fn at(&self, pc: Pc) -> RegisterSet<'_> {
        RegisterSet(&self.words[pc as usize * self.words_per_set..][..self.words_per_set])
    }

    #[inline]
    fn at_mut(&mut self, pc: Pc) -> &mut [u64] {
        &mut self.words[pc as usize * self.words_per_set..][..self.words_per_set]
    }

    pub fn size_in_bytes(&self) -> usize {
        size_of_val(&self.words[..])
    }

    /// The registers that an instruction, a later one or a handler may read before they are written.
    pub fn live(code: &RegisterCode) -> Self {
        let mut live = Self::filled(code, 0);
        let mut set = vec![0; live.words_per_set];
        let has_cycles =
            !code.handlers.is_empty() || code.instructions.contains(&super::Instruction::LoopHeader);
        loop {
            let mut changed = false;
            for pc in (0..code.instructions.len() as Pc).rev() {
                live.compute_across(code, pc, &mut set);
                code.each_use(pc, |register| assign(&mut set, register, true));
                for (old, &new) in live.at_mut(pc).iter_mut().zip(&set) {
                    changed |= std::mem::replace(old, new) != new;
                }
            }
            if !(changed && has_cycles) {
                return live;
            }
        }
    }

    /// Given the [`live`](Self::live) sets: the registers whose values are still needed once the instruction
    /// at `pc` has read its operands. They are what a frame must keep during a call.
    pub fn live_across(&self, code: &RegisterCode, pc: Pc) -> Vec<Register> {
        let mut set = vec![0; self.words_per_set];
        self.compute_across(code, pc, &mut set);
        RegisterSet(&set).iter().collect()
    }

    #[inline]
    fn compute_across(&self, code: &RegisterCode, pc: Pc, set: &mut [u64]) {
        let add =
            |set: &mut [u64], pc| set.iter_mut().zip(self.at(pc).0).for_each(|(word, more)| *word |= more);
        set.fill(0);
        code.each_successor(pc, |successor| add(set, successor));
        if let Some((dst, _)) = code.instructions[pc as usize].definition() {
            assign(set, dst, false);
        }
        let exception = code.exception_register();
        for handler in code.handlers_at(pc) {
            let was_live = RegisterSet(set).contains(exception);
            add(set, handler.target);
            assign(set, exception, was_live);
        }
    }

    /// The registers that hold a value of `kind` on every path. In code that verifies, every live register
    /// is in the set of exactly one kind.
    pub fn holding(code: &RegisterCode, kind: Kind) -> Self {
        let mut sets = Self::filled(code, u64::MAX);
        let mut set = vec![0; sets.words_per_set];
        for (register, &parameter) in (0..).zip(&code.parameters) {
            assign(&mut set, Register(register), parameter == kind);
        }
        sets.at_mut(0).copy_from_slice(&set);
        let exception = code.exception_register();
        let mut again = true;
        while std::mem::take(&mut again) {
            for (pc, instruction) in (0..).zip(&code.instructions) {
                set.copy_from_slice(sets.at(pc).0);
                let mut flow = |set: &[u64], target: Pc| {
                    for (word, &incoming) in sets.at_mut(target).iter_mut().zip(set) {
                        again |= target <= pc && *word & !incoming != 0;
                        *word &= incoming;
                    }
                };
                for handler in code.handlers_at(pc) {
                    let held = RegisterSet(&set).contains(exception);
                    assign(&mut set, exception, kind == Kind::Reference);
                    flow(&set, handler.target);
                    assign(&mut set, exception, held);
                }
                if let Some((dst, defined)) = instruction.definition() {
                    assign(&mut set, dst, defined == kind);
                }
                code.each_successor(pc, |successor| flow(&set, successor));
            }
        }
        sets
    }

    /// The roots of an interpreted frame. A local variable keeps its object until it is overwritten, even if
    /// it is never read again: programs that watch the collector rely on that. A temporary does not.
    pub fn references(code: &RegisterCode) -> Self {
        Self::roots(code, Self::live(code))
    }

    /// The [`references`](Self::references) of a frame whose callee has taken over the arguments.
    pub fn references_in_calls(code: &RegisterCode) -> Self {
        let (live, mut across) = (Self::live(code), Self::filled(code, 0));
        (0..code.instructions.len() as Pc).for_each(|pc| live.compute_across(code, pc, across.at_mut(pc)));
        Self::roots(code, across)
    }

    fn roots(code: &RegisterCode, live: Self) -> Self {
        let mut roots = Self::holding(code, Kind::Reference);
        let mut locals = vec![0; roots.words_per_set];
        (0..code.local_count).for_each(|local| assign(&mut locals, Register(local), true));
        for ((word, live), locals) in roots.words.iter_mut().zip(live.words).zip(locals.iter().cycle()) {
            *word &= live | locals;
        }
        roots
    }
}
