//! Keeps machine code free of what differs from run to run, so that it can be saved.
//!
//! Cranelift has no relocation for a 32-bit immediate. So it is given a placeholder, which is then found in
//! its output: an index, and a marker that is rare in code.

use serde::{Deserialize, Serialize};
use tenure_heap::raw::Shape;

use crate::Refusal;
use crate::ir::Symbol;

/// If a program's own constants look like placeholders, the next marker is tried.
pub const MARKERS: [u16; 3] = [0x6df1, 0x37d6, 0x1e9b];
/// Keeps a wide placeholder from being taken for a 32-bit immediate or displacement.
const HIGH_HALF: u32 = 0x5ac3_62e7;

/// A value that is known only once the code is installed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Late {
    Symbol(Symbol),
    /// The header of a new object of this shape.
    Header(Symbol),
    /// The address of the root that holds a constant object.
    Root(u32),
    /// The lowest reference that needs no write barrier.
    YoungStart,
}

/// This run's values.
pub struct Bindings {
    pub symbols: Vec<u64>,
    pub roots: Vec<usize>,
    pub young_start: u32,
}

impl Bindings {
    pub fn value(&self, late: Late) -> u64 {
        match late {
            Late::Symbol(symbol) => self.symbols[symbol.0 as usize],
            Late::Header(shape) => Shape(self.symbols[shape.0 as usize] as u32).header().into(),
            Late::Root(object) => self.roots[object as usize] as u64,
            Late::YoungStart => self.young_start.into(),
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Relocation {
    offset: u32,
    is_wide: bool,
    late: Late,
}

impl Relocation {
    pub fn apply(self, code: &mut [u8], bindings: &Bindings) {
        let size = if self.is_wide { 8 } else { 4 };
        code[self.offset as usize..][..size]
            .copy_from_slice(&bindings.value(self.late).to_le_bytes()[..size]);
    }
}

pub struct Placeholders {
    marker: u16,
    /// One for each use.
    uses: Vec<(Late, bool)>,
}

impl Placeholders {
    pub fn new(marker: u16) -> Self {
        Self { marker, uses: Vec::new() }
    }

    /// The constant to emit, for one use.
    pub fn next(&mut self, late: Late, is_wide: bool) -> i64 {
        let low = i64::from(self.marker) << 16 | i64::from(self.uses.len() as u16);
        self.uses.push((late, is_wide));
        if is_wide { i64::from(HIGH_HALF) << 32 | low } else { low }
    }

    /// Finds them in `code`, which will lie at `start`. The real one always matches, so a sole match is it.
    /// Only a wide one may be missing, as the address of a load whose result went unused.
    pub fn find(&self, code: &[u8], start: usize) -> Result<Vec<Relocation>, Refusal> {
        if self.uses.len() > u16::MAX.into() {
            return Err(Refusal::TooLarge);
        }
        let (mut relocations, mut counts) = (Vec::new(), vec![0_u32; self.uses.len()]);
        for offset in
            memchr::memmem::find_iter(code, &self.marker.to_le_bytes()).filter_map(|at| at.checked_sub(2))
        {
            let index = usize::from(u16::from_le_bytes([code[offset], code[offset + 1]]));
            if let Some(&(late, is_wide)) = self.uses.get(index)
                && (!is_wide || code[offset + 4..].starts_with(&HIGH_HALF.to_le_bytes()))
            {
                counts[index] += 1;
                relocations.push(Relocation { offset: (start + offset) as u32, is_wide, late });
            }
        }
        let is_clear = |(&count, &(_, is_wide)): (&u32, &(Late, bool))| count == 1 || (count == 0 && is_wide);
        counts.iter().zip(&self.uses).all(is_clear).then_some(relocations).ok_or(Refusal::Ambiguous)
    }
}
