//! Verification types, and how they relate (JVMS 4.10.1.2).

use std::fmt;

use super::{Checked, Hierarchy, Verifier, require};
use crate::bytecode::Kind;
use crate::descriptor::{self, MAX_ARRAY_DIMENSIONS};
use crate::{BasicType, ConstantPool, Tag, names};

pub const OBJECT: &[u8] = b"java/lang/Object";
pub const THROWABLE: Type<'static> = Type::class(b"java/lang/Throwable");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type<'a> {
    Top,
    Int,
    Float,
    Long,
    Double,
    /// The slot after a `long` or a `double`.
    SecondHalf,
    Null,
    UninitializedThis,
    /// Made by the `new` at this offset.
    Uninitialized(u16),
    /// Made by this subroutine call.
    ReturnAddress(u32),
    /// A class or an array. `name` is empty if the innermost element is primitive.
    Reference {
        dimensions: u8,
        element: BasicType,
        name: &'a [u8],
    },
}

impl<'a> Type<'a> {
    pub const fn class(name: &'a [u8]) -> Self {
        Self::Reference { dimensions: 0, element: BasicType::Reference, name }
    }

    /// A reference is null.
    pub const fn of_kind(kind: Kind) -> Self {
        [Self::Int, Self::Long, Self::Float, Self::Double, Self::Null][kind as usize]
    }

    fn nested(dimensions: u8, element: BasicType, name: &'a [u8]) -> Self {
        if dimensions == 0 && element != BasicType::Reference {
            return Self::of_kind(Kind::of_value(element));
        }
        Self::Reference { dimensions, element, name }
    }

    pub fn primitive_array(element: BasicType) -> Self {
        Self::nested(1, element, b"")
    }

    #[inline]
    pub fn of_descriptor(descriptor: &'a [u8]) -> Self {
        let (brackets, element) = descriptor.split_at(descriptor::dimensions(descriptor));
        let name = if element.len() > 1 { descriptor::class_name(element) } else { b"" };
        Self::nested(brackets.len() as u8, BasicType::of(element), name)
    }

    pub fn of_constant(pool: ConstantPool<'a>, index: u16) -> Result<Self, &'static str> {
        require(pool.tag(index) == Tag::Class, "Illegal type at constant pool entry")?;
        let name = pool.class_name(index);
        Ok(if name.starts_with(b"[") { Self::of_descriptor(name) } else { Self::class(name) })
    }

    #[inline]
    pub fn slots(self) -> usize {
        if matches!(self, Self::Long | Self::Double) { 2 } else { 1 }
    }

    #[inline]
    pub fn is_reference(self) -> bool {
        matches!(self, Self::Null | Self::UninitializedThis | Self::Uninitialized(_) | Self::Reference { .. })
    }

    pub fn dimensions(self) -> u8 {
        if let Self::Reference { dimensions, .. } = self { dimensions } else { 0 }
    }

    /// The declared type of an array's elements, and their verification type.
    pub fn component(self) -> Option<(BasicType, Self)> {
        let Self::Reference { dimensions: dimensions @ 1.., element, name } = self else { return None };
        let declared = if dimensions > 1 { BasicType::Reference } else { element };
        Some((declared, Self::nested(dimensions - 1, element, name)))
    }

    pub fn array(self) -> Result<Self, &'static str> {
        match self {
            Self::Reference { dimensions, element, name }
                if usize::from(dimensions) < MAX_ARRAY_DIMENSIONS =>
            {
                Ok(Self::Reference { dimensions: dimensions + 1, element, name })
            }
            _ => Err("Illegal anewarray instruction, array has more than 255 dimensions"),
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Reference { dimensions, element, name } = *self else { return write!(out, "{self:?}") };
        let element = if name.is_empty() { element.keyword().into() } else { names::display(name) };
        write!(out, "'{element}{}'", "[]".repeat(dimensions.into()))
    }
}

impl<'a, H: Hierarchy<'a>> Verifier<'a, '_, H> {
    pub(super) fn load(&mut self, name: &[u8]) -> Checked<'a, H, H::Class> {
        if name == self.class.name {
            return Ok(self.hierarchy.current());
        }
        self.hierarchy.load(name).map_err(super::Fault::Loading)
    }

    /// `class` and its superclasses.
    pub(super) fn lineage(&self, class: H::Class) -> impl Iterator<Item = H::Class> {
        std::iter::successors(Some(class), |&class| self.hierarchy.superclass(class))
    }

    #[inline]
    pub(super) fn is_assignable(&mut self, from: Type<'a>, to: Type<'a>) -> Checked<'a, H, bool> {
        if from == to || to == Type::Top { Ok(true) } else { self.is_proper_subtype(from, to) }
    }

    /// As in the specification, any class counts as implementing any interface: calls check that later.
    fn is_proper_subtype(&mut self, from: Type<'a>, to: Type<'a>) -> Checked<'a, H, bool> {
        let Type::Reference { dimensions: to_dimensions, element: to_element, name: to_name } = to else {
            return Ok(false);
        };
        let Type::Reference { dimensions, element, name } = from else { return Ok(from == Type::Null) };
        if to_element != BasicType::Reference || dimensions < to_dimensions {
            return Ok(false);
        }
        if dimensions > to_dimensions {
            return Ok(matches!(to_name, OBJECT | b"java/lang/Cloneable" | b"java/io/Serializable"));
        }
        if element != BasicType::Reference || to_name == OBJECT {
            return Ok(element == BasicType::Reference);
        }
        let target = self.load(to_name)?;
        if self.hierarchy.is_interface(target) {
            return Ok(true);
        }
        let source = self.load(name)?;
        Ok(self.lineage(source).any(|class| class == target))
    }

    /// The most specific type that both are assignable to.
    pub(super) fn merge(&mut self, a: Type<'a>, b: Type<'a>) -> Checked<'a, H, Type<'a>> {
        // A primitive array is an object with one dimension less.
        let as_classes = |ty: Type<'a>| match ty {
            Type::Reference { dimensions, element: BasicType::Reference, name } => (dimensions, name),
            _ => (ty.dimensions() - 1, OBJECT),
        };
        let ((a_dimensions, a_name), (b_dimensions, b_name)) = match (a, b) {
            _ if a == b => return Ok(a),
            (Type::Null, other @ Type::Reference { .. }) | (other @ Type::Reference { .. }, Type::Null) => {
                return Ok(other);
            }
            (Type::Reference { .. }, Type::Reference { .. }) => (as_classes(a), as_classes(b)),
            _ => return Ok(Type::Top),
        };
        let mut name = OBJECT;
        if a_dimensions == b_dimensions && a_name != OBJECT && b_name != OBJECT {
            let (a, b) = (self.load(a_name)?, self.load(b_name)?);
            let common = self.lineage(a).find(|&candidate| self.lineage(b).any(|class| class == candidate));
            let is_current = common == Some(self.hierarchy.current());
            name = if is_current {
                self.class.name
            } else {
                common.map_or(OBJECT, |class| self.hierarchy.name(class))
            };
        }
        Ok(Type::nested(a_dimensions.min(b_dimensions), BasicType::Reference, name))
    }
}
