//! A view of a constant pool (JVMS 4.4).
//!
//! The typed accessors expect an entry of their kind, which parsing has checked for every reference
//! but those in bytecode. Given another kind they return nonsense, and never panic.

use crate::bytes::{slice_at, u8_at, u16_at, u32_at, u64_at};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Tag {
    /// Index zero, the entry after a long or a double, or an index past the end.
    Unusable = 0,
    Utf8 = 1,
    Integer = 3,
    Float = 4,
    Long = 5,
    Double = 6,
    Class = 7,
    String = 8,
    FieldRef = 9,
    MethodRef = 10,
    InterfaceMethodRef = 11,
    NameAndType = 12,
    MethodHandle = 15,
    MethodType = 16,
    Dynamic = 17,
    InvokeDynamic = 18,
    Module = 19,
    Package = 20,
}

impl Tag {
    #[inline]
    pub(crate) fn from_byte(byte: u8) -> Self {
        match byte {
            1 => Self::Utf8,
            3 => Self::Integer,
            4 => Self::Float,
            5 => Self::Long,
            6 => Self::Double,
            7 => Self::Class,
            8 => Self::String,
            9 => Self::FieldRef,
            10 => Self::MethodRef,
            11 => Self::InterfaceMethodRef,
            12 => Self::NameAndType,
            15 => Self::MethodHandle,
            16 => Self::MethodType,
            17 => Self::Dynamic,
            18 => Self::InvokeDynamic,
            19 => Self::Module,
            20 => Self::Package,
            _ => Self::Unusable,
        }
    }

    /// Whether `ldc` or a bootstrap argument may name such an entry.
    pub fn is_loadable(self) -> bool {
        matches!(self as u8, 3..=8 | 15..=17)
    }
}

/// A `Fieldref`, `Methodref` or `InterfaceMethodref`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberRef<'a> {
    /// Index of a `Class` entry.
    pub class: u16,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// A `Dynamic` or `InvokeDynamic`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DynamicRef<'a> {
    /// Index into the `BootstrapMethods` attribute.
    pub bootstrap: u16,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// An entry that `ldc`, a bootstrap argument or a `ConstantValue` may name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(&'a [u8]),
    String(&'a [u8]),
    /// `kind` is a `REF_` constant of JVMS 5.4.3.5; `member` indexes a member reference.
    MethodHandle {
        kind: u8,
        member: u16,
    },
    MethodType(&'a [u8]),
    Dynamic(DynamicRef<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct ConstantPool<'a> {
    bytes: &'a [u8],
    offsets: &'a [u32],
}

impl<'a> ConstantPool<'a> {
    /// `bytes` is the whole class file, and `offsets` is [`crate::ClassFile::constant_offsets`].
    #[inline]
    pub fn new(bytes: &'a [u8], offsets: &'a [u32]) -> Self {
        Self { bytes, offsets }
    }

    /// The whole class file.
    #[inline]
    pub fn file(self) -> &'a [u8] {
        self.bytes
    }

    /// One more than the highest index.
    #[inline]
    pub fn count(self) -> u16 {
        self.offsets.len() as u16
    }

    /// Unusable entries have offset zero, where the magic number gives no valid tag.
    #[inline]
    fn offset(self, index: u16) -> usize {
        self.offsets.get(usize::from(index)).map_or(0, |&offset| offset as usize)
    }

    #[inline]
    pub fn tag(self, index: u16) -> Tag {
        Tag::from_byte(u8_at(self.bytes, self.offset(index)))
    }

    /// The two 16-bit operands of an entry; the second is meaningless where there is only one.
    #[inline]
    pub fn operands(self, index: u16) -> (u16, u16) {
        let at = self.offset(index);
        (u16_at(self.bytes, at + 1), u16_at(self.bytes, at + 3))
    }

    #[inline]
    pub fn utf8(self, index: u16) -> &'a [u8] {
        let at = self.offset(index);
        slice_at(self.bytes, at + 3, u16_at(self.bytes, at + 1).into())
    }

    /// The text of a `Class`, `String` or `MethodType`.
    #[inline]
    pub fn text(self, index: u16) -> &'a [u8] {
        self.utf8(self.operands(index).0)
    }

    #[inline]
    pub fn class_name(self, index: u16) -> &'a [u8] {
        self.text(index)
    }

    /// The bits of an `Integer` or `Float`.
    #[inline]
    pub fn bits32(self, index: u16) -> u32 {
        u32_at(self.bytes, self.offset(index) + 1)
    }

    /// The bits of a `Long` or `Double`.
    #[inline]
    pub fn bits64(self, index: u16) -> u64 {
        u64_at(self.bytes, self.offset(index) + 1)
    }

    #[inline]
    pub fn name_and_type(self, index: u16) -> (&'a [u8], &'a [u8]) {
        let (name, descriptor) = self.operands(index);
        (self.utf8(name), self.utf8(descriptor))
    }

    #[inline]
    pub fn member(self, index: u16) -> MemberRef<'a> {
        let (class, name_and_type) = self.operands(index);
        let (name, descriptor) = self.name_and_type(name_and_type);
        MemberRef { class, name, descriptor }
    }

    /// The descriptor of a member reference, a `Dynamic` or an `InvokeDynamic`.
    #[inline]
    pub fn descriptor(self, index: u16) -> &'a [u8] {
        self.utf8(self.operands(self.operands(index).1).1)
    }

    #[inline]
    pub fn dynamic(self, index: u16) -> DynamicRef<'a> {
        let MemberRef { class: bootstrap, name, descriptor } = self.member(index);
        DynamicRef { bootstrap, name, descriptor }
    }

    /// The reference kind and the index of the member.
    pub fn method_handle(self, index: u16) -> (u8, u16) {
        let at = self.offset(index);
        (u8_at(self.bytes, at + 1), u16_at(self.bytes, at + 2))
    }

    /// `None` if the entry is not loadable.
    pub fn constant(self, index: u16) -> Option<Constant<'a>> {
        Some(match self.tag(index) {
            Tag::Integer => Constant::Integer(self.bits32(index).cast_signed()),
            Tag::Float => Constant::Float(f32::from_bits(self.bits32(index))),
            Tag::Long => Constant::Long(self.bits64(index).cast_signed()),
            Tag::Double => Constant::Double(f64::from_bits(self.bits64(index))),
            Tag::Class => Constant::Class(self.text(index)),
            Tag::String => Constant::String(self.text(index)),
            Tag::MethodType => Constant::MethodType(self.text(index)),
            Tag::Dynamic => Constant::Dynamic(self.dynamic(index)),
            Tag::MethodHandle => {
                let (kind, member) = self.method_handle(index);
                Constant::MethodHandle { kind, member }
            }
            _ => return None,
        })
    }
}
