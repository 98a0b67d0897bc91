//! HPROF, the format of heap dumps.
//!
//! A dump is a sequence of big-endian records. Names, classes and stack traces come first; roots and
//! objects follow inside *segments*.

pub mod reader;
mod window;
mod writer;

pub use writer::{Class, Frame, Name, Root, Thread, Writer};

/// Names an object. A class is named by its `Class` object, and 0 is null.
pub type Id = u64;

/// A value's type and its bits, or its [`Id`].
pub type Value = (Type, u64);

mod tag {
    pub const NAME: u8 = 0x01;
    pub const LOAD_CLASS: u8 = 0x02;
    pub const FRAME: u8 = 0x04;
    pub const TRACE: u8 = 0x05;
    /// The whole heap in one segment, with no `END` after it.
    pub const HEAP: u8 = 0x0c;
    pub const SEGMENT: u8 = 0x1c;
    pub const END: u8 = 0x2c;

    pub const ROOT_UNKNOWN: u8 = 0xff;
    pub const ROOT_GLOBAL: u8 = 0x01;
    pub const ROOT_NATIVE_LOCAL: u8 = 0x02;
    pub const ROOT_FRAME: u8 = 0x03;
    pub const ROOT_NATIVE_STACK: u8 = 0x04;
    pub const ROOT_CLASS: u8 = 0x05;
    pub const ROOT_THREAD_BLOCK: u8 = 0x06;
    pub const ROOT_MONITOR: u8 = 0x07;
    pub const ROOT_THREAD: u8 = 0x08;
    pub const CLASS: u8 = 0x20;
    pub const INSTANCE: u8 = 0x21;
    pub const OBJECT_ARRAY: u8 = 0x22;
    pub const PRIMITIVE_ARRAY: u8 = 0x23;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Object = 2,
    Boolean = 4,
    Char = 5,
    Float = 6,
    Double = 7,
    Byte = 8,
    Short = 9,
    Int = 10,
    Long = 11,
}

impl Type {
    /// Each primitive type, with its letter in a descriptor and its name in Java.
    pub const PRIMITIVES: [(Type, char, &str); 8] = [
        (Type::Boolean, 'Z', "boolean"),
        (Type::Char, 'C', "char"),
        (Type::Float, 'F', "float"),
        (Type::Double, 'D', "double"),
        (Type::Byte, 'B', "byte"),
        (Type::Short, 'S', "short"),
        (Type::Int, 'I', "int"),
        (Type::Long, 'J', "long"),
    ];

    /// The bytes that a value takes in a dump with eight-byte identifiers.
    pub fn size(self) -> usize {
        self.size_with(size_of::<Id>())
    }

    /// The bytes that a value takes where a reference takes `reference`.
    #[inline]
    pub fn size_with(self, reference: usize) -> usize {
        match self {
            Type::Boolean | Type::Byte => 1,
            Type::Char | Type::Short => 2,
            Type::Float | Type::Int => 4,
            Type::Double | Type::Long => 8,
            Type::Object => reference,
        }
    }

    #[inline]
    fn from_code(code: u8) -> Option<Type> {
        match code {
            2 => Some(Type::Object),
            4..=11 => Some(Type::PRIMITIVES[usize::from(code) - 4].0),
            _ => None,
        }
    }
}
