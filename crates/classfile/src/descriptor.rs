//! Field and method descriptors (JVMS 4.3).

use crate::names;

pub const MAX_ARRAY_DIMENSIONS: usize = 255;

/// The type of a field, an array element or a result. The values of the primitives are those of `newarray`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum BasicType {
    Boolean = 4,
    Char = 5,
    Float = 6,
    Double = 7,
    Byte = 8,
    Short = 9,
    Int = 10,
    Long = 11,
    Reference = 12,
    Void = 14,
}

impl BasicType {
    pub const PRIMITIVES: [Self; 8] = [
        Self::Boolean,
        Self::Char,
        Self::Float,
        Self::Double,
        Self::Byte,
        Self::Short,
        Self::Int,
        Self::Long,
    ];

    /// The type of a well-formed field or return descriptor.
    #[inline]
    pub fn of(descriptor: &[u8]) -> Self {
        match descriptor.first() {
            Some(b'Z') => Self::Boolean,
            Some(b'C') => Self::Char,
            Some(b'F') => Self::Float,
            Some(b'D') => Self::Double,
            Some(b'B') => Self::Byte,
            Some(b'S') => Self::Short,
            Some(b'I') => Self::Int,
            Some(b'J') => Self::Long,
            Some(b'V') => Self::Void,
            _ => Self::Reference,
        }
    }

    /// The element type that the operand of `newarray` names.
    #[inline]
    pub fn from_array_code(code: u8) -> Option<Self> {
        Self::PRIMITIVES.get(usize::from(code).wrapping_sub(4)).copied()
    }

    /// The descriptor's first character; `L` for any reference.
    pub const fn letter(self) -> u8 {
        b"ZCFDBSIJL[V"[self as usize - 4]
    }

    /// The name in Java source.
    pub const fn keyword(self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Char => "char",
            Self::Float => "float",
            Self::Double => "double",
            Self::Byte => "byte",
            Self::Short => "short",
            Self::Int => "int",
            Self::Long => "long",
            Self::Reference => "object",
            Self::Void => "void",
        }
    }

    /// Bytes in a field or an array element, with 32-bit references.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Boolean | Self::Byte => 1,
            Self::Char | Self::Short => 2,
            Self::Int | Self::Float | Self::Reference => 4,
            Self::Long | Self::Double => 8,
        }
    }

    /// Local variables or operand stack entries that bytecode spends on a value.
    #[inline]
    pub const fn slots(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Long | Self::Double => 2,
            _ => 1,
        }
    }
}

/// A well-formed method descriptor such as `(I[J)V`.
#[derive(Clone, Copy, Debug)]
pub struct MethodDescriptor<'a>(pub &'a [u8]);

impl<'a> MethodDescriptor<'a> {
    /// The descriptor of each parameter.
    #[inline]
    pub fn parameters(self) -> Parameters<'a> {
        Parameters(self.0.get(1..).unwrap_or_default())
    }

    #[inline]
    pub fn parameter_types(self) -> impl Iterator<Item = BasicType> + Clone + 'a {
        self.parameters().map(BasicType::of)
    }

    /// Local variables that the parameters take, without a receiver.
    pub fn parameter_slots(self) -> usize {
        self.parameter_types().map(BasicType::slots).sum()
    }

    pub fn return_descriptor(self) -> &'a [u8] {
        // A class name may contain `)`, so the parameters have to be walked.
        let mut parameters = self.parameters();
        parameters.by_ref().for_each(drop);
        parameters.return_descriptor()
    }

    pub fn return_type(self) -> BasicType {
        BasicType::of(self.return_descriptor())
    }
}

#[derive(Clone, Debug)]
pub struct Parameters<'a>(&'a [u8]);

impl<'a> Parameters<'a> {
    /// The return descriptor, once every parameter has been taken.
    #[inline]
    pub fn return_descriptor(&self) -> &'a [u8] {
        self.0.get(1..).unwrap_or_default()
    }
}

impl<'a> Iterator for Parameters<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (parameter, rest) = self.0.split_at(leading_field_len(self.0)?);
        self.0 = rest;
        Some(parameter)
    }
}

#[inline]
fn leading_field_len(text: &[u8]) -> Option<usize> {
    let dimensions = dimensions(text);
    match text.get(dimensions)? {
        b'L' => text.iter().position(|&byte| byte == b';').map(|end| end + 1),
        b'Z' | b'C' | b'F' | b'D' | b'B' | b'S' | b'I' | b'J' => Some(dimensions + 1),
        _ => None,
    }
}

#[inline]
pub fn dimensions(descriptor: &[u8]) -> usize {
    descriptor.iter().take_while(|&&byte| byte == b'[').count()
}

/// The name that a `Class` constant would give a reference type: `Lp/C;` is `p/C`, and an array is itself.
#[inline]
pub fn class_name(descriptor: &[u8]) -> &[u8] {
    match descriptor {
        [b'L', name @ .., b';'] => name,
        _ => descriptor,
    }
}

/// A field or return descriptor as Java source spells it, such as `java.lang.String[]`.
pub fn source_name(descriptor: &[u8]) -> String {
    let dimensions = dimensions(descriptor);
    let element = &descriptor[dimensions..];
    let name = match BasicType::of(element) {
        BasicType::Reference => names::dotted(class_name(element)),
        primitive => primitive.keyword().to_owned(),
    };
    name + &"[]".repeat(dimensions)
}

pub fn is_field_descriptor(text: &[u8]) -> bool {
    leading_field_len(text) == Some(text.len()) && has_legal_element(text)
}

fn has_legal_element(field: &[u8]) -> bool {
    let dimensions = dimensions(field);
    dimensions <= MAX_ARRAY_DIMENSIONS && names::is_binary_name(class_name(&field[dimensions..]))
}

pub fn is_method_descriptor(text: &[u8]) -> bool {
    let mut parameters = MethodDescriptor(text).parameters();
    text.starts_with(b"(")
        && parameters.by_ref().all(has_legal_element)
        && matches!(parameters.0, [b')', result @ ..] if result == b"V" || is_field_descriptor(result))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_descriptor_splits_into_its_parts() {
        let descriptor = MethodDescriptor(b"(J[[La)b;Z)[D");
        assert_eq!(descriptor.parameters().collect::<Vec<_>>(), [&b"J"[..], b"[[La)b;", b"Z"]);
        assert_eq!(descriptor.parameter_slots(), 4);
        assert_eq!(source_name(descriptor.return_descriptor()), "double[]");
    }

    #[test]
    fn malformed_descriptors_are_refused() {
        for text in ["", "()", "(V)V", "(L;)V", "(La//b;)V", "(I)VV", "I)V", "()[V", "(La.b;)V", "(La"] {
            assert!(!is_method_descriptor(text.as_bytes()), "{text}");
        }
        assert!(is_method_descriptor(b"([Ljava/lang/String;)V"));
    }
}
