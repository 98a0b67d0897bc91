//! What is known of the insides of the JDK's collections.

use super::classes::{ClassIndex, Field};
use super::{Heap, Object};

const BASES: [&str; 6] = [
    "java.util.AbstractCollection",
    "java.util.AbstractMap",
    "java.util.Hashtable",
    "java.util.concurrent.CopyOnWriteArrayList",
    "java.lang.ThreadLocal$ThreadLocalMap",
    "javax.swing.event.EventListenerList",
];

/// The fields that tell how full a collection backed by one array is.
pub struct Gauge<'a> {
    array: Field<'a>,
    count: Count<'a>,
}

enum Count<'a> {
    Field(Field<'a>),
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

    pub(super) fn gauge(&self, class: ClassIndex) -> Option<Gauge<'_>> {
        let field = |names: &[&str]| names.iter().find_map(|name| self.classes.field(class, name));
        if !self.is_collection(class) {
            return None;
        }
        let array = field(&["elementData", "table", "elements", "queue", "items", "array"])?;
        let count = match (
            field(&["size", "elementCount", "count", "baseCount"]),
            field(&["head"]),
            field(&["tail"]),
        ) {
            (Some(count), ..) => Count::Field(count),
            (None, Some(head), Some(tail)) => Count::Ring(head, tail),
            _ => Count::Full,
        };
        Some(Gauge { array, count })
    }

    pub(super) fn fill(&self, gauge: &Gauge<'_>, values: &[u8]) -> Fill {
        let array = self.index.object(gauge.array.read(values));
        let capacity = u64::from(array.and_then(|array| self.shape(array).length).unwrap_or(0));
        let elements = match &gauge.count {
            Count::Field(count) => count.read(values) as u32 as u64,
            Count::Ring(head, tail) => {
                tail.read(values).wrapping_add(capacity).wrapping_sub(head.read(values)) % capacity.max(1)
            }
            Count::Full => capacity,
        };
        Fill { elements, array }
    }

    /// How many elements a collection has, if it keeps count.
    pub(super) fn element_count(&self, collection: Object) -> Option<u64> {
        let wrapped =
            |outer: &Object| ["map", "m", "c", "al"].iter().find_map(|name| self.reference(*outer, name));
        std::iter::successors(Some(collection), wrapped).take(4).find_map(|object| {
            let class = self.shape(object).class;
            let Some(gauge) = self.gauge(class) else {
                return self.is_collection(class).then(|| self.field(object, "size"))?;
            };
            self.with_contents(object, |contents| match contents {
                super::contents::Contents::Fields(values) => Some(self.fill(&gauge, values).elements),
                super::contents::Contents::Elements(..) => None,
            })?
        })
    }
}
