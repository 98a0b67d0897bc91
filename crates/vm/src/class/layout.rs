//! Places fields in an object: no gaps that a field could fill, and references side by side.

use std::ops::Range;

const REFERENCE: u32 = 4;

/// What a field needs: a reference, or a primitive of 1, 2, 4 or 8 bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Width {
    Reference,
    Bytes(u8),
}

/// The part of an object that is spoken for.
#[derive(Clone)]
pub struct Space {
    end: u32,
    gaps: Vec<Range<u32>>,
}

#[derive(Debug)]
pub struct Layout {
    /// One for each field, in the order given.
    pub offsets: Vec<u32>,
    pub references: Range<u32>,
    pub end: u32,
}

impl Space {
    /// The first `end` bytes, all taken.
    pub fn full(end: u32) -> Self {
        Self { end, gaps: Vec::new() }
    }

    /// The first `end` bytes, with gaps wherever nothing in `taken` lies.
    pub fn around(mut taken: Vec<Range<u32>>, end: u32) -> Self {
        taken.sort_unstable_by_key(|range| range.start);
        let gaps = taken.windows(2).map(|pair| pair[0].end..pair[1].start).filter(|gap| !gap.is_empty());
        Self { end, gaps: gaps.collect() }
    }

    fn take(&mut self, size: u32, align: u32) -> u32 {
        let fits = |gap: &Range<u32>| gap.start.next_multiple_of(align) + size <= gap.end;
        let gap = match self.gaps.iter().position(fits) {
            Some(index) => self.gaps.swap_remove(index),
            None => {
                let start = self.end;
                self.end = start.next_multiple_of(align) + size;
                start..self.end
            }
        };
        let offset = gap.start.next_multiple_of(align);
        self.gaps
            .extend([gap.start..offset, offset + size..gap.end].into_iter().filter(|gap| !gap.is_empty()));
        offset
    }

    /// Lays out `fields`. With `join_references`, they prefer to continue the inherited references.
    pub fn place(self, fields: &[Width], join_references: bool) -> Layout {
        let preferred = self.clone().place_in_order(fields, join_references);
        if !fields.contains(&Width::Reference)
            || preferred.end.next_multiple_of(8) == self.end.next_multiple_of(8)
        {
            return preferred;
        }
        let other = self.place_in_order(fields, !join_references);
        if other.end.next_multiple_of(8) < preferred.end.next_multiple_of(8) { other } else { preferred }
    }

    fn place_in_order(mut self, fields: &[Width], references_first: bool) -> Layout {
        let mut offsets = vec![0; fields.len()];
        let mut references = 0..0;
        let mut order =
            [Width::Bytes(8), Width::Bytes(4), Width::Bytes(2), Width::Bytes(1), Width::Reference];
        order.rotate_right(references_first.into());
        for width in order {
            let slots =
                offsets.iter_mut().zip(fields).filter(|(_, field)| **field == width).map(|(slot, _)| slot);
            if let Width::Bytes(size) = width {
                slots.for_each(|slot| *slot = self.take(size.into(), size.into()));
            } else if let size @ 1.. =
                fields.iter().filter(|field| **field == width).count() as u32 * REFERENCE
            {
                let start = self.take(size, REFERENCE);
                references = start..start + size;
                slots
                    .zip(references.clone().step_by(REFERENCE as usize))
                    .for_each(|(slot, offset)| *slot = offset);
            }
        }
        Layout { offsets, references, end: self.end }
    }
}

#[cfg(test)]
mod tests {
    use super::Width::{Bytes, Reference};
    use super::*;

    #[test]
    fn a_reference_fills_the_word_before_a_long() {
        let layout = Space::full(4).place(&[Bytes(8), Reference], false);
        assert_eq!((layout.offsets, layout.end), (vec![8, 4], 16));
    }

    #[test]
    fn a_string_takes_sixteen_bytes() {
        let layout = Space::full(4).place(&[Reference, Bytes(1), Bytes(4), Bytes(1)], false);
        assert_eq!((layout.offsets, layout.references), (vec![12, 8, 4, 9], 12..16));
    }

    #[test]
    fn a_subclass_fills_gaps_and_continues_the_references() {
        let inherited = Space::around(vec![0..4, 4..5, 8..12], 12);
        let layout = inherited.place(&[Bytes(2), Reference, Bytes(1)], true);
        assert_eq!((layout.offsets, layout.end), (vec![6, 12, 5], 16));
    }
}
