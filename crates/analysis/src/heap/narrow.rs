//! A number for each object, in less room than the largest would need.

use rustc_hash::FxHashMap;

use crate::large::filled;

pub trait Cell: Copy + Eq + Default + Into<u64> + TryFrom<u64> {
    const WIDE: Self;
}

impl Cell for u16 {
    const WIDE: u16 = u16::MAX;
}

impl Cell for u32 {
    const WIDE: u32 = u32::MAX;
}

/// Numbers of which nearly all fit in a `T`. The others are kept aside.
pub struct Narrow<T> {
    cells: Vec<T>,
    wide: FxHashMap<u32, u64>,
}

impl<T: Cell> Narrow<T> {
    pub fn zeros(length: usize) -> Self {
        Narrow { cells: filled(T::default(), length), wide: FxHashMap::default() }
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    #[inline]
    pub fn get(&self, at: u32) -> u64 {
        let cell = self.cells[at as usize];
        if cell == T::WIDE { self.wide[&at] } else { cell.into() }
    }

    #[inline]
    pub fn set(&mut self, at: u32, value: u64) {
        let cell = T::try_from(value).unwrap_or(T::WIDE);
        self.cells[at as usize] = cell;
        if cell == T::WIDE {
            self.wide.insert(at, value);
        }
    }

    #[inline]
    pub fn add(&mut self, at: u32, amount: u64) {
        self.set(at, self.get(at) + amount);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_may_outgrow_its_cell() {
        let mut numbers = Narrow::<u16>::zeros(2);
        let sums = [65_534, 1, 1, 1 << 40].map(|amount| {
            numbers.add(1, amount);
            numbers.get(1)
        });
        assert_eq!((sums, numbers.get(0)), ([65_534, 65_535, 65_536, 65_536 + (1 << 40)], 0));
    }
}
