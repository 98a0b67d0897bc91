//! What is known of the insides of the JDK's collections.

use tenure_formats::hprof::Type;

use super::classes::{ClassIndex, Field};
use super::contents::{Contents, Slot};
use super::{Heap, Object};

const BASES: [&str; 6] = [
    "java.util.AbstractCollection",
    "java.util.AbstractMap",
    "java.util.Hashtable",
    "java.util.concurrent.CopyOnWriteArrayList",
    "java.lang.ThreadLocal$ThreadLocalMap",
    "javax.swing.event.EventListenerList",
];
/// Where a collection keeps another that holds its elements.
const WRAPPED: [&str; 4] = ["map", "m", "c", "al"];
/// A `ConcurrentHashMap` has about one for each processor.
const MAX_COUNTER_CELLS: u32 = 4096;

/// The fields that tell how full a collection backed by one array is.
pub struct Gauge<'a> {
    array: Field<'a>,
    count: Count<'a>,
}

enum Count<'a> {
    /// With the cells to which a contended `ConcurrentHashMap` adds instead.
    Field(Field<'a>, Option<Field<'a>>),
    /// A ring buffer's head and tail.
    Ring(Field<'a>, Field<'a>),
    Full,
}

pub struct Fill {
    pub elements: u64,
    pub array: Option<Object>,
}

impl Heap {
    pub(super) fn is_collection(&self, class: ClassIndex) -> bool {
        let name = &self.classes[class].name;
        BASES.iter().any(|base| self.classes.extends(class, base))
            || name.starts_with("java.util.Collections$")
    }

    /// Whether the object is a collection's array, node or entry.
    pub(super) fn is_collection_part(&self, object: Object) -> bool {
        let name = &self.class(object).name;
        let is_node = name.starts_with("java.")
            && ["Node", "Entry", "Segment", "Index", "Bin"].iter().any(|end| name.ends_with(end));
        is_node || name.ends_with("[]") && name.contains('.')
    }

    fn typed_field(&self, class: ClassIndex, names: &[&str], kinds: &[Type]) -> Option<Field<'_>> {
        let mut fields = names.iter().filter_map(|name| self.classes.field(class, name));
        fields.find(|field| kinds.contains(&field.kind))
    }

    pub(super) fn gauge(&self, class: ClassIndex) -> Option<Gauge<'_>> {
        let reference = |names: &[&str]| self.typed_field(class, names, &[Type::Object]);
        let number = |names: &[&str]| self.typed_field(class, names, &[Type::Int, Type::Long]);
        // `Properties` wraps a map, and leaves the table that it inherits unused.
        if !self.is_collection(class) || reference(&WRAPPED).is_some() {
            return None;
        }
        let array = reference(&["elementData", "table", "elements", "queue", "items", "array"])?;
        let count = number(&["size", "elementCount", "count", "baseCount"]);
        let count = match (count, number(&["head"]), number(&["tail"])) {
            (Some(count), ..) => Count::Field(count, reference(&["counterCells"])),
            (None, Some(head), Some(tail)) => Count::Ring(head, tail),
            _ => Count::Full,
        };
        Some(Gauge { array, count })
    }

    /// `None` if what was taken for its array is none.
    pub(super) fn fill(&self, gauge: &Gauge<'_>, values: &[u8]) -> Option<Fill> {
        let array = self.index.object(gauge.array.read(values));
        let capacity = u64::from(array.map_or(Some(0), |array| self.shape(array).length)?);
        let elements = match &gauge.count {
            Count::Field(count, cells) => {
                let cells = cells.and_then(|cells| self.index.object(cells.read(values)));
                let contended = cells.map_or(0, |cells| self.sum_of_cells(cells));
                count.read(values).wrapping_add(contended) as u32 as u64
            }
            Count::Ring(head, tail) => {
                tail.read(values).wrapping_add(capacity).wrapping_sub(head.read(values)) % capacity.max(1)
            }
            Count::Full => capacity,
        };
        Some(Fill { elements, array })
    }

    /// Any one may be negative.
    fn sum_of_cells(&self, cells: Object) -> u64 {
        let mut sum = 0u64;
        self.for_each_slot(cells, MAX_COUNTER_CELLS, |slot, (_, id)| {
            if let (Slot::Element(_), Some(cell)) = (slot, self.index.object(id)) {
                sum = sum.wrapping_add(self.field(cell, "value").unwrap_or(0));
            }
        });
        sum
    }

    /// How many elements a collection has, if it keeps count.
    pub(super) fn element_count(&self, collection: Object) -> Option<u64> {
        let wrapped = |outer: &Object| WRAPPED.iter().find_map(|name| self.reference(*outer, name));
        std::iter::successors(Some(collection), wrapped).take(4).find_map(|object| {
            let class = Some(self.shape(object).class).filter(|class| self.is_collection(*class))?;
            self.with_contents(object, |contents| {
                let Contents::Fields(values) = contents else { return None };
                match self.gauge(class).and_then(|gauge| self.fill(&gauge, values)) {
                    Some(fill) => Some(fill.elements),
                    None => Some(self.typed_field(class, &["size"], &[Type::Int, Type::Long])?.read(values)),
                }
            })?
        })
    }
}
