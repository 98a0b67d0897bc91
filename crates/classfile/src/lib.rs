//! Parses and verifies Java class files, and decodes methods to register code.
//!
//! [`ClassFile::parse`] checks a file once and yields plain offsets into it. Everything else is a view
//! that is rebuilt from the bytes and those offsets, so a VM can keep a class as plain data.
//! Names are modified UTF-8, as in the file.
#![forbid(unsafe_code)]

pub mod attributes;
pub mod bytecode;
mod bytes;
pub mod constant_pool;
pub mod descriptor;
mod flags;
mod flow;
pub mod names;
pub mod null_pointer;
mod parse;
pub mod register_code;
pub mod verify;

pub use attributes::{Attributes, Code};
pub use constant_pool::{Constant, ConstantPool, MemberRef, Tag};
pub use descriptor::{BasicType, MethodDescriptor};
pub use flags::AccessFlags;
pub use parse::{ClassFile, Member, ParseError, Version};
