//! The members that reflection's objects stand for. Each names its class and its place there.

use super::Obj;
use crate::class::{Class, Field, Method};
use crate::jdk::{self, KnownField, Object};
use crate::metaspace::Meta;

impl Obj<'_> {
    /// `None` unless this is a `Method` or a `Constructor`.
    pub fn reflected_method(self) -> Option<Meta<Method>> {
        let (class, slot) = if jdk::REFLECT_METHOD.has_instance(self) {
            self.place(&jdk::REFLECT_METHOD_CLASS, &jdk::REFLECT_METHOD_SLOT)?
        } else if jdk::REFLECT_CONSTRUCTOR.has_instance(self) {
            self.place(&jdk::REFLECT_CONSTRUCTOR_CLASS, &jdk::REFLECT_CONSTRUCTOR_SLOT)?
        } else {
            return None;
        };
        class.methods.get().get(slot).map(Meta::of)
    }

    /// `None` unless this is a `Field`.
    pub fn reflected_field(self) -> Option<Meta<Field>> {
        if !jdk::REFLECT_FIELD.has_instance(self) {
            return None;
        }
        let (class, slot) = self.place(&jdk::REFLECT_FIELD_CLASS, &jdk::REFLECT_FIELD_SLOT)?;
        class.fields.get().get(slot).map(Meta::of)
    }

    fn place(self, class: &KnownField<Object>, slot: &KnownField<i32>) -> Option<(Meta<Class>, usize)> {
        Some((class.get(self)?.as_class()?, slot.get(self) as usize))
    }
}
