//! A set of small integers.

#[derive(Clone, PartialEq, Eq)]
pub struct BitSet(Vec<u64>);

impl BitSet {
    pub fn new(capacity: usize) -> Self {
        Self(vec![0; capacity.div_ceil(64)])
    }

    pub fn contains(&self, member: usize) -> bool {
        self.0[member / 64] >> (member % 64) & 1 != 0
    }

    pub fn insert(&mut self, member: usize) {
        self.0[member / 64] |= 1 << (member % 64);
    }

    pub fn remove(&mut self, member: usize) {
        self.0[member / 64] &= !(1 << (member % 64));
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    /// Returns whether this set grew.
    pub fn add_all(&mut self, other: &Self) -> bool {
        let mut grown = 0;
        for (word, &more) in self.0.iter_mut().zip(&other.0) {
            grown |= more & !*word;
            *word |= more;
        }
        grown != 0
    }

    /// Visits the members that `other` has too.
    pub fn each_shared(&self, other: &Self, mut visit: impl FnMut(usize)) {
        for (index, (&word, &mask)) in self.0.iter().zip(&other.0).enumerate() {
            let mut bits = word & mask;
            while bits != 0 {
                visit(index * 64 + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }
}
