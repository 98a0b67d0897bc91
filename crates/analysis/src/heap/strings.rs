//! The text of `java.lang.String`s: a slice of a `char[]` up to JDK 6, a whole one up to JDK 8, and since
//! then a `byte[]` of Latin-1 or of little-endian UTF-16.

use tenure_formats::hprof::Type;
use tenure_formats::hprof::reader::{Elements, Reader};

use super::classes::{ClassIndex, Field};
use super::contents::Contents;
use super::graph::NodeSet;
use super::{Heap, Object};

/// How many characters of a string are shown.
const SHOWN: usize = 120;

/// Where a string's characters are.
#[derive(Clone, Copy)]
pub struct Characters {
    pub array: Object,
    is_wide: bool,
    offset: u32,
    count: u32,
}

/// `value`, `coder`, `offset` and `count`.
struct StringFields<'a>([Option<Field<'a>>; 4]);

impl Heap {
    pub(super) fn is_string(&self, object: Object) -> bool {
        self.class(object).name == "java.lang.String"
    }

    fn string_fields(&self, class: ClassIndex) -> StringFields<'_> {
        StringFields(["value", "coder", "offset", "count"].map(|name| self.classes.field(class, name)))
    }

    fn characters(&self, fields: &StringFields<'_>, contents: Contents<'_, '_>) -> Option<Characters> {
        let Contents::Fields(values) = contents else { return None };
        let [value, coder, offset, count] = fields.0.map(|field| field.map(|field| field.read(values)));
        Some(Characters {
            array: self.index.object(value?)?,
            is_wide: coder == Some(1),
            offset: offset.unwrap_or(0) as u32,
            count: count.map_or(u32::MAX, |count| count as u32),
        })
    }

    fn decode(&self, at: Characters, reader: &mut Reader<'_>, elements: Elements, limit: u32) -> String {
        let (count, mut bytes) = (at.count.min(limit), Vec::new());
        let end = at.offset.saturating_add(count).saturating_mul(1 + u32::from(at.is_wide));
        self.checked(reader.read_elements(elements.first(end), |chunk| bytes.extend_from_slice(chunk)));
        let pairs = bytes.as_chunks().0.iter().skip(at.offset as usize).copied();
        match elements.kind {
            Type::Char => String::from_utf16_lossy(&pairs.map(u16::from_be_bytes).collect::<Vec<_>>()),
            _ if at.is_wide => String::from_utf16_lossy(&pairs.map(u16::from_le_bytes).collect::<Vec<_>>()),
            _ => bytes.into_iter().map(char::from).collect(),
        }
    }

    /// The start of a `String` or a `char[]`, with an ellipsis if there is more.
    pub(super) fn text(&self, object: Object) -> Option<String> {
        let at = match self.class(object).name.as_str() {
            "char[]" => Characters { array: object, is_wide: false, offset: 0, count: u32::MAX },
            "java.lang.String" => {
                let fields = self.string_fields(self.shape(object).class);
                self.with_contents(object, |contents| self.characters(&fields, contents))??
            }
            _ => return None,
        };
        let text = self.with_contents(at.array, |contents| match contents {
            Contents::Elements(reader, elements) => {
                Some(self.decode(at, reader, elements, 2 * SHOWN as u32 + 1))
            }
            Contents::Fields(_) => None,
        })??;
        Some(text.char_indices().nth(SHOWN).map_or(text.clone(), |(end, _)| format!("{}…", &text[..end])))
    }

    /// Hands over each wanted string with its first `limit` characters, in two passes over the file.
    pub(super) fn for_each_text(
        &self,
        wanted: impl Fn(Object) -> bool,
        limit: u32,
        mut each: impl FnMut(Object, Characters, &str),
    ) {
        let fields = self.classes.table(|class| {
            (self.classes[class].name == "java.lang.String").then(|| self.string_fields(class))
        });
        let (mut strings, mut arrays) = (Vec::new(), NodeSet::new(self.objects().len()));
        self.for_each_contents(|object, contents| {
            if let Some(fields) =
                fields[self.shape(object).class as usize].as_ref().filter(|_| wanted(object))
                && let Some(at) = self.characters(fields, contents)
            {
                arrays.insert(at.array);
                strings.push((object, at));
            }
        });
        strings.sort_unstable_by_key(|(_, at)| at.array);
        self.for_each_contents(|array, contents| {
            if let (true, Contents::Elements(reader, elements)) = (arrays.contains(array), contents) {
                let sharing = strings[strings.partition_point(|(_, at)| at.array < array)..].iter();
                for (string, at) in sharing.take_while(|(_, at)| at.array == array) {
                    each(*string, *at, &self.decode(*at, reader, elements, limit));
                }
            }
        });
    }
}
