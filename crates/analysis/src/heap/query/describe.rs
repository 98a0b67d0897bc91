//! How an object, a slot and a value are named in every answer.

use std::fmt;

use serde::Serialize;
use tenure_formats::hprof::{Type, Value};
use tenure_formats::text::{count, printable};

use crate::heap::contents::Slot;
use crate::heap::{Heap, Object};

#[derive(Clone, Serialize)]
pub struct Described {
    pub id: String,
    /// `class X` for a `Class` object.
    pub class: String,
    pub shallow: u64,
    /// With the native memory of direct buffers.
    pub retained: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length: Option<u32>,
    /// A string's text, or a thread's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl Heap {
    pub(super) fn describe(&self, object: Object) -> Described {
        let shape = self.shape(object);
        Described {
            id: format!("{:#x}", self.index.id(object)),
            class: self.class_label(object),
            shallow: shape.size,
            retained: self.retained(object),
            length: shape.length,
            text: if self.is_string(object) { self.text(object) } else { self.thread_name(object) },
        }
    }

    pub(super) fn class_label(&self, object: Object) -> String {
        let mirrored = self.shape(object).mirrors;
        mirrored.map_or_else(
            || self.class(object).name.clone(),
            |class| format!("class {}", self.classes[class].name),
        )
    }

    pub(super) fn thread_name(&self, object: Object) -> Option<String> {
        let is_thread = self.classes.extends(self.shape(object).class, "java.lang.Thread");
        self.text(is_thread.then(|| self.reference(object, "name"))??)
    }
}

impl fmt::Display for Described {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", printable(&self.class), self.id)?;
        if let Some(length) = self.length {
            write!(f, " (length {})", count(length.into()))?;
        }
        self.text.iter().try_for_each(|text| write!(f, " \"{}\"", printable(text)))
    }
}

impl fmt::Display for Slot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Slot::Field { name, is_weak: false } => f.write_str(name),
            Slot::Field { name, is_weak: true } => write!(f, "{name} (not strong)"),
            Slot::Static(name) if name.starts_with('<') => f.write_str(name),
            Slot::Static(name) => write!(f, "static {name}"),
            Slot::Element(index) => write!(f, "[{index}]"),
            Slot::Local(Some(frame)) => write!(f, "local in {frame}"),
            Slot::Local(None) => f.write_str("local"),
            Slot::Class => f.write_str("<class>"),
            Slot::Defined => f.write_str("<defined class>"),
        }
    }
}

/// A value as Java would print it; a reference as its address.
pub fn literal((kind, bits): Value) -> String {
    match kind {
        Type::Object if bits == 0 => "null".to_owned(),
        Type::Object => format!("{bits:#x}"),
        Type::Boolean => (bits != 0).to_string(),
        Type::Char => char::from_u32(bits as u32).unwrap_or(char::REPLACEMENT_CHARACTER).to_string(),
        Type::Float => format!("{:?}", f32::from_bits(bits as u32)),
        Type::Double => format!("{:?}", f64::from_bits(bits)),
        Type::Byte => (bits as i8).to_string(),
        Type::Short => (bits as i16).to_string(),
        Type::Int => (bits as i32).to_string(),
        Type::Long => (bits as i64).to_string(),
    }
}
