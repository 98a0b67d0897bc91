//! The sizes that objects had in the dumped VM, which a dump does not record.
//!
//! Identifiers are addresses, so the gap from an object to its neighbour is usually its size. The layout
//! that explains the most gaps is the VM's.

use tenure_formats::hprof::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Layout {
    pub header: u8,
    /// With the length.
    pub array_header: u8,
    pub reference: u8,
    pub alignment: u16,
    /// The fields that HotSpot adds to a `Class` object and leaves out of the dump.
    #[serde(skip)]
    hidden_in_class: u8,
}

/// What a size is computed from.
#[derive(Clone, Copy)]
pub enum Extent {
    Fields(FieldBytes),
    Array(Type, u32),
}

#[derive(Clone, Copy, Default)]
pub struct FieldBytes {
    primitive: u64,
    references: u64,
}

impl FieldBytes {
    pub fn of(kinds: impl Iterator<Item = Type>) -> Self {
        kinds.fold(Self::default(), |sum, kind| {
            sum.plus(FieldBytes {
                primitive: kind.size_with(0) as u64,
                references: (kind == Type::Object).into(),
            })
        })
    }

    pub fn plus(self, other: Self) -> Self {
        FieldBytes {
            primitive: self.primitive + other.primitive,
            references: self.references + other.references,
        }
    }

    pub fn total(self, reference: usize) -> u64 {
        self.primitive + self.references * reference as u64
    }
}

const fn layout(header: u8, array_header: u8, reference: u8, hidden_in_class: u8) -> Layout {
    Layout { header, array_header, reference, alignment: 8, hidden_in_class }
}

const HOTSPOT_32_BIT: Layout = layout(8, 12, 4, 28);
/// HotSpot's default comes first, and wins a tie.
const LAYOUTS_64_BIT: [Layout; 9] = [
    layout(12, 16, 4, 36),
    // Tenure.
    layout(4, 8, 4, 0),
    // HotSpot without compressed references, class pointers or both. JDK 23 stopped padding the length.
    layout(12, 16, 8, 48),
    layout(16, 24, 4, 36),
    layout(16, 24, 8, 48),
    layout(16, 20, 4, 36),
    layout(16, 20, 8, 48),
    // HotSpot's compact headers.
    layout(8, 12, 4, 36),
    layout(8, 12, 8, 48),
];

impl Layout {
    /// `gaps` are some objects, each with the distance to the next in the file.
    pub fn infer(id_size: usize, gaps: &[(Extent, u64)]) -> Layout {
        let candidates: &[Layout] = if id_size == 4 { &[HOTSPOT_32_BIT] } else { &LAYOUTS_64_BIT };
        let aligned = [8, 16, 32, 64, 128, 256]
            .into_iter()
            .flat_map(|alignment| candidates.iter().map(move |layout| Layout { alignment, ..*layout }));
        let unexplained =
            |layout: &Layout| gaps.iter().filter(|(extent, gap)| layout.size(*extent) != *gap).count();
        aligned.min_by_key(unexplained).unwrap_or(candidates[0])
    }

    pub fn size(&self, extent: Extent) -> u64 {
        let reference = self.reference.into();
        let bytes = match extent {
            Extent::Fields(fields) => u64::from(self.header) + fields.total(reference),
            Extent::Array(kind, length) => {
                u64::from(self.array_header) + u64::from(length) * kind.size_with(reference) as u64
            }
        };
        let slack = u64::from(self.alignment) - 1;
        (bytes + slack) & !slack
    }

    /// A `Class` object holds the class's statics after its own fields.
    pub fn class_size(&self, own: FieldBytes, statics: FieldBytes) -> u64 {
        let own = (u64::from(self.hidden_in_class) + own.total(self.reference.into())).next_multiple_of(4);
        self.size(Extent::Fields(FieldBytes { primitive: own, references: 0 }.plus(statics)))
    }
}
