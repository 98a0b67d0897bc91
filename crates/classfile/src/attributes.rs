//! Lazy readers of the standard attributes (JVMS 4.7). Every `u16` they yield is a constant pool index,
//! unless its name says otherwise.

use crate::bytes::{rows, slice_at, u8_at, u16_at, u32_at};
use crate::{AccessFlags, ConstantPool};

/// The attribute table of a class, field, method, `Code` attribute or record component.
#[derive(Clone, Copy, Debug)]
pub struct Attributes<'a> {
    pool: ConstantPool<'a>,
    offset: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    pub name: &'a [u8],
    pub data: &'a [u8],
    /// Where `data` starts in the file.
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InnerClass {
    pub inner: u16,
    /// Zero for a local or anonymous class.
    pub outer: u16,
    /// Zero for an anonymous class.
    pub simple_name: u16,
    pub flags: AccessFlags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EnclosingMethod {
    pub class: u16,
    /// Zero outside a method or constructor.
    pub name_and_type: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct RecordComponent<'a> {
    pub name: u16,
    pub descriptor: u16,
    pub attributes: Attributes<'a>,
}

#[derive(Clone, Debug)]
pub struct BootstrapMethod<'a> {
    pub method_handle: u16,
    pub arguments: Indexes<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodParameter {
    /// Zero for a parameter without a name. Not checked: reflection reports a bad one.
    pub name: u16,
    pub flags: u16,
}

/// A list of constant pool indexes.
#[derive(Clone, Debug)]
pub struct Indexes<'a>(std::slice::ChunksExact<'a, u8>);

impl<'a> Indexes<'a> {
    pub(crate) fn counted(table: &'a [u8]) -> Self {
        Self(rows(table, 2))
    }
}

impl Iterator for Indexes<'_> {
    type Item = u16;

    fn next(&mut self) -> Option<u16> {
        self.0.next().map(|row| u16_at(row, 0))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Indexes<'_> {}

impl<'a> Attributes<'a> {
    /// `offset` is that of the table's count, as in [`crate::Member::attributes`].
    #[inline]
    pub fn new(pool: ConstantPool<'a>, offset: u32) -> Self {
        Self { pool, offset }
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Attribute<'a>> {
        let file = self.pool.file();
        let mut at = self.offset as usize + 2;
        (0..u16_at(file, self.offset as usize)).map(move |_| {
            let name = self.pool.utf8(u16_at(file, at));
            let data = slice_at(file, at + 6, u32_at(file, at + 2) as usize);
            let offset = (at + 6) as u32;
            at += 6 + data.len();
            Attribute { name, data, offset }
        })
    }

    #[inline]
    pub fn find(self, name: &str) -> Option<Attribute<'a>> {
        self.iter().find(|attribute| attribute.name == name.as_bytes())
    }

    /// Attributes are ignored in files older than the version that introduced them.
    fn data_since(self, major_version: u16, name: &str) -> Option<&'a [u8]> {
        self.data(name).filter(|_| u16_at(self.pool.file(), 6) >= major_version)
    }

    #[inline]
    fn data(self, name: &str) -> Option<&'a [u8]> {
        self.find(name).map(|attribute| attribute.data)
    }

    fn all(self, name: &'static str) -> impl Iterator<Item = &'a [u8]> {
        self.iter().filter(move |attribute| attribute.name == name.as_bytes()).map(|attribute| attribute.data)
    }

    pub fn code(self) -> Option<Code<'a>> {
        self.find("Code").map(|attribute| Code::new(self.pool, attribute.offset))
    }

    /// Meaningful on static fields only.
    pub fn constant_value(self) -> Option<u16> {
        self.data("ConstantValue").map(|data| u16_at(data, 0))
    }

    pub fn exceptions(self) -> Indexes<'a> {
        Indexes::counted(self.data("Exceptions").unwrap_or_default())
    }

    pub fn signature(self) -> Option<&'a [u8]> {
        self.data_since(49, "Signature").map(|data| self.pool.utf8(u16_at(data, 0)))
    }

    pub fn source_file(self) -> Option<&'a [u8]> {
        self.data("SourceFile").map(|data| self.pool.utf8(u16_at(data, 0)))
    }

    pub fn inner_classes(self) -> impl ExactSizeIterator<Item = InnerClass> + 'a {
        rows(self.data("InnerClasses").unwrap_or_default(), 8).map(|row| InnerClass {
            inner: u16_at(row, 0),
            outer: u16_at(row, 2),
            simple_name: u16_at(row, 4),
            flags: AccessFlags::from_bits_retain(u16_at(row, 6)) & AccessFlags::OF_INNER_CLASS,
        })
    }

    pub fn enclosing_method(self) -> Option<EnclosingMethod> {
        self.data_since(49, "EnclosingMethod")
            .map(|data| EnclosingMethod { class: u16_at(data, 0), name_and_type: u16_at(data, 2) })
    }

    pub fn nest_host(self) -> Option<u16> {
        self.data_since(55, "NestHost").map(|data| u16_at(data, 0))
    }

    pub fn nest_members(self) -> Indexes<'a> {
        Indexes::counted(self.data_since(55, "NestMembers").unwrap_or_default())
    }

    /// `None` unless the class is sealed.
    pub fn permitted_subclasses(self) -> Option<Indexes<'a>> {
        self.data_since(61, "PermittedSubclasses").map(Indexes::counted)
    }

    /// `None` without a `Record` attribute.
    pub fn record_components(self) -> Option<impl ExactSizeIterator<Item = RecordComponent<'a>>> {
        let file = self.pool.file();
        let record = self.find("Record").filter(|_| u16_at(file, 6) >= 60)?;
        let mut at = record.offset as usize + 2;
        Some((0..u16_at(record.data, 0)).map(move |_| {
            let attributes = Self::new(self.pool, at as u32 + 4);
            let component =
                RecordComponent { name: u16_at(file, at), descriptor: u16_at(file, at + 2), attributes };
            at = attributes.iter().last().map_or(at + 6, |last| last.offset as usize + last.data.len());
            component
        }))
    }

    pub fn bootstrap_methods(self) -> impl ExactSizeIterator<Item = BootstrapMethod<'a>> {
        let data = self.data("BootstrapMethods").unwrap_or_default();
        let mut at = 2;
        (0..u16_at(data, 0)).map(move |_| {
            let arguments = Indexes::counted(data.get(at + 2..).unwrap_or_default());
            let method_handle = u16_at(data, at);
            at += 4 + 2 * arguments.len();
            BootstrapMethod { method_handle, arguments }
        })
    }

    pub fn method_parameters(self) -> Option<impl ExactSizeIterator<Item = MethodParameter> + 'a> {
        let data = self.data("MethodParameters")?;
        let rows = slice_at(data, 1, usize::from(u8_at(data, 0)) * 4).chunks_exact(4);
        Some(rows.map(|row| MethodParameter { name: u16_at(row, 0), flags: u16_at(row, 2) }))
    }

    /// The raw bytes of `RuntimeVisibleAnnotations`, as reflection wants them.
    pub fn annotations(self) -> Option<&'a [u8]> {
        self.data_since(49, "RuntimeVisibleAnnotations")
    }

    pub fn parameter_annotations(self) -> Option<&'a [u8]> {
        self.data_since(49, "RuntimeVisibleParameterAnnotations")
    }

    pub fn type_annotations(self) -> Option<&'a [u8]> {
        self.data_since(49, "RuntimeVisibleTypeAnnotations")
    }

    pub fn annotation_default(self) -> Option<&'a [u8]> {
        self.data_since(49, "AnnotationDefault")
    }

    /// The descriptor of each visible annotation, up to the first malformed one.
    pub fn annotation_types(self) -> impl Iterator<Item = &'a [u8]> {
        let data = self.annotations().unwrap_or_default();
        let mut next = Some(2);
        (0..u16_at(data, 0)).map_while(move |_| {
            let at = next.filter(|&at| at + 4 <= data.len())?;
            next = annotation_end(data, at, 0);
            Some(self.pool.utf8(u16_at(data, at)))
        })
    }
}

const MAX_ANNOTATION_DEPTH: u32 = 64;

fn annotation_end(data: &[u8], at: usize, depth: u32) -> Option<usize> {
    (0..u16_at(data, at + 2)).try_fold(at + 4, |at, _| element_end(data, at + 2, depth + 1))
}

fn element_end(data: &[u8], at: usize, depth: u32) -> Option<usize> {
    match data.get(at).filter(|_| depth < MAX_ANNOTATION_DEPTH)? {
        b'e' => Some(at + 5),
        b'@' => annotation_end(data, at + 1, depth),
        b'[' => (0..u16_at(data, at + 1)).try_fold(at + 3, |at, _| element_end(data, at, depth + 1)),
        _ => Some(at + 3),
    }
}

/// A method's `Code` attribute.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytecode: &'a [u8],
    pub attributes: Attributes<'a>,
    exception_table: &'a [u8],
}

/// A row of the exception table; `start`, `end` and `handler` are bytecode offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExceptionHandler {
    pub start: u16,
    pub end: u16,
    pub handler: u16,
    /// Zero catches everything.
    pub catch_type: u16,
}

impl ExceptionHandler {
    #[inline]
    pub fn covers(&self, bci: u16) -> bool {
        (self.start..self.end).contains(&bci)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalVariable<'a> {
    pub start: u16,
    pub length: u16,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub slot: u16,
}

impl<'a> Code<'a> {
    fn new(pool: ConstantPool<'a>, offset: u32) -> Self {
        let (file, at) = (pool.file(), offset as usize);
        let bytecode = slice_at(file, at + 8, u32_at(file, at + 4) as usize);
        let table_at = at + 8 + bytecode.len();
        let exception_table = slice_at(file, table_at, 2 + 8 * usize::from(u16_at(file, table_at)));
        let attributes = Attributes::new(pool, (table_at + exception_table.len()) as u32);
        Self {
            max_stack: u16_at(file, at),
            max_locals: u16_at(file, at + 2),
            bytecode,
            attributes,
            exception_table,
        }
    }

    pub fn handlers(&self) -> impl ExactSizeIterator<Item = ExceptionHandler> + Clone + use<'a> {
        rows(self.exception_table, 8).map(|row| ExceptionHandler {
            start: u16_at(row, 0),
            end: u16_at(row, 2),
            handler: u16_at(row, 4),
            catch_type: u16_at(row, 6),
        })
    }

    /// Pairs of a bytecode offset and the source line that starts there, in no particular order.
    pub fn line_numbers(&self) -> impl Iterator<Item = (u16, u16)> + use<'a> {
        let tables = self.attributes.all("LineNumberTable");
        tables.flat_map(|table| rows(table, 4)).map(|row| (u16_at(row, 0), u16_at(row, 2)))
    }

    /// The source line of the instruction at `bci`.
    pub fn line_at(&self, bci: u16) -> Option<u16> {
        let exact = self.line_numbers().find(|&(start, _)| start == bci);
        let nearest =
            || self.line_numbers().filter(|&(start, _)| start < bci).max_by_key(|&(start, _)| start);
        exact.or_else(nearest).map(|(_, line)| line)
    }

    pub fn local_variables(&self) -> impl Iterator<Item = LocalVariable<'a>> + use<'a> {
        self.variables_in("LocalVariableTable")
    }

    /// Those of generic type again, with a signature in place of the descriptor.
    pub fn generic_variables(&self) -> impl Iterator<Item = LocalVariable<'a>> + use<'a> {
        self.variables_in("LocalVariableTypeTable")
    }

    fn variables_in(&self, table: &'static str) -> impl Iterator<Item = LocalVariable<'a>> + use<'a> {
        let pool = self.attributes.pool;
        self.attributes.all(table).flat_map(|table| rows(table, 10)).map(move |row| LocalVariable {
            start: u16_at(row, 0),
            length: u16_at(row, 2),
            name: pool.utf8(u16_at(row, 4)),
            descriptor: pool.utf8(u16_at(row, 6)),
            slot: u16_at(row, 8),
        })
    }

    pub fn stack_map_table(&self) -> Option<&'a [u8]> {
        self.attributes.data("StackMapTable")
    }
}
