//! Reflection's objects for fields, methods, constructors, parameters and record components.

use tenure_classfile::attributes::RecordComponent;
use tenure_classfile::{Attributes, Tag};

use super::Native;
use super::class::CLASS;
use crate::class::{Class, Field, Method, ensure_linked};
use crate::jdk::{self, KnownClass, KnownField, Object};
use crate::loader::{load_class, load_type};
use crate::metaspace::Meta;
use crate::object::{
    Handle, intern_modified_utf8, new_array_of, new_instance, new_object_array, string_from_modified_utf8,
};
use crate::{JResult, JavaThread, args, native, throw};

const EXECUTABLE: &str = "java/lang/reflect/Executable";

#[rustfmt::skip]
pub(super) const NATIVES: &[Native] = &[
    native!(CLASS, "getDeclaredFields0", "(Z)[Ljava/lang/reflect/Field;", declared_fields),
    native!(CLASS, "getDeclaredMethods0", "(Z)[Ljava/lang/reflect/Method;", declared_methods::<false>),
    native!(CLASS, "getDeclaredConstructors0", "(Z)[Ljava/lang/reflect/Constructor;", declared_methods::<true>),
    native!(CLASS, "getRecordComponents0", "()[Ljava/lang/reflect/RecordComponent;", record_components),
    native!(EXECUTABLE, "getParameters0", "()[Ljava/lang/reflect/Parameter;", parameters),
    native!(EXECUTABLE, "getTypeAnnotationBytes0", "()[B", method_type_annotations),
    native!("java/lang/reflect/Field", "getTypeAnnotationBytes0", "()[B", field_type_annotations),
];

pub(super) fn text_or_null(thread: &mut JavaThread, text: Option<&[u8]>) -> JResult<Option<Handle>> {
    text.map(|text| string_from_modified_utf8(thread, text)).transpose()
}

pub(super) fn bytes_or_null(thread: &mut JavaThread, bytes: Option<&[u8]>) -> JResult<Option<Handle>> {
    bytes.map(|bytes| new_array_of(thread, bytes)).transpose()
}

/// The method of a `Method` or a `Constructor`.
pub(crate) fn method_of(thread: &mut JavaThread, reflected: Handle) -> JResult<Meta<Method>> {
    let Some(method) = reflected.get(thread).reflected_method() else {
        throw!(thread, IllegalArgumentException, "this {} stands for no method", reflected.class(thread));
    };
    Ok(method)
}

/// The field of a `Field`.
pub(crate) fn field_of(thread: &mut JavaThread, reflected: Handle) -> JResult<Meta<Field>> {
    let Some(field) = reflected.get(thread).reflected_field() else {
        throw!(thread, IllegalArgumentException, "this {} stands for no field", reflected.class(thread));
    };
    Ok(field)
}

/// An instance with these fields set, and no constructor run.
fn assemble(
    thread: &mut JavaThread,
    class: &KnownClass,
    fields: &[(&KnownField<Object>, Option<Handle>)],
) -> JResult<Handle> {
    let class = class.initialized(thread)?;
    let object = new_instance(thread, class)?;
    fields.iter().for_each(|&(field, value)| field.write(thread, object, value));
    Ok(object)
}

fn type_mirror(thread: &mut JavaThread, class: &Class, descriptor: &[u8]) -> JResult<Option<Handle>> {
    Ok(Some(load_type(thread, class.loader, descriptor)?.mirror_handle(thread)))
}

pub(crate) fn reflect_field(thread: &mut JavaThread, field: Meta<Field>) -> JResult<Handle> {
    let parts = [
        (&jdk::REFLECT_FIELD_CLASS, Some(field.class.mirror_handle(thread))),
        (&jdk::REFLECT_FIELD_NAME, Some(intern_modified_utf8(thread, &field.name)?)),
        (&jdk::REFLECT_FIELD_TYPE, type_mirror(thread, &field.class, &field.descriptor)?),
        (&jdk::REFLECT_FIELD_SIGNATURE, text_or_null(thread, field.attributes().signature())?),
        (&jdk::REFLECT_FIELD_ANNOTATIONS, bytes_or_null(thread, field.attributes().annotations())?),
    ];
    let reflected = assemble(thread, &jdk::REFLECT_FIELD, &parts)?;
    let object = reflected.get(thread);
    jdk::REFLECT_FIELD_SLOT.set(object, field.index() as i32);
    jdk::REFLECT_FIELD_MODIFIERS.set(object, field.flags.bits().into());
    jdk::REFLECT_FIELD_TRUSTED_FINAL.set(object, field.is_immutable_to_reflection());
    Ok(reflected)
}

/// A `Method` or a `Constructor`.
pub(crate) fn reflect_method(thread: &mut JavaThread, method: Meta<Method>) -> JResult<Handle> {
    let (class, attributes, element) = (method.class, method.attributes(), jdk::CLASS.load(thread)?);
    let declarer = Some(class.mirror_handle(thread));
    let types: Vec<_> = method.signature().parameters().collect();
    let parameters =
        Some(new_object_array(thread, element, types, |thread, kind| type_mirror(thread, &class, kind))?);
    let exceptions = Some(new_object_array(thread, element, attributes.exceptions(), |thread, index| {
        Ok(load_class(thread, class.loader, class.pool().class_name(index))?.mirror_handle(thread))
    })?);
    let signature = text_or_null(thread, attributes.signature())?;
    let annotations = bytes_or_null(thread, attributes.annotations())?;
    let parameter_annotations = bytes_or_null(thread, attributes.parameter_annotations())?;

    let (reflected, slot, modifiers) = if method.is_constructor() {
        let parts = [
            (&jdk::REFLECT_CONSTRUCTOR_CLASS, declarer),
            (&jdk::REFLECT_CONSTRUCTOR_PARAMETERS, parameters),
            (&jdk::REFLECT_CONSTRUCTOR_EXCEPTIONS, exceptions),
            (&jdk::REFLECT_CONSTRUCTOR_SIGNATURE, signature),
            (&jdk::REFLECT_CONSTRUCTOR_ANNOTATIONS, annotations),
            (&jdk::REFLECT_CONSTRUCTOR_PARAMETER_ANNOTATIONS, parameter_annotations),
        ];
        let reflected = assemble(thread, &jdk::REFLECT_CONSTRUCTOR, &parts)?;
        (reflected, &jdk::REFLECT_CONSTRUCTOR_SLOT, &jdk::REFLECT_CONSTRUCTOR_MODIFIERS)
    } else {
        let parts = [
            (&jdk::REFLECT_METHOD_CLASS, declarer),
            (&jdk::REFLECT_METHOD_NAME, Some(intern_modified_utf8(thread, &method.name)?)),
            (
                &jdk::REFLECT_METHOD_RETURN_TYPE,
                type_mirror(thread, &class, method.signature().return_descriptor())?,
            ),
            (&jdk::REFLECT_METHOD_PARAMETERS, parameters),
            (&jdk::REFLECT_METHOD_EXCEPTIONS, exceptions),
            (&jdk::REFLECT_METHOD_SIGNATURE, signature),
            (&jdk::REFLECT_METHOD_ANNOTATIONS, annotations),
            (&jdk::REFLECT_METHOD_PARAMETER_ANNOTATIONS, parameter_annotations),
            (
                &jdk::REFLECT_METHOD_ANNOTATION_DEFAULT,
                bytes_or_null(thread, attributes.annotation_default())?,
            ),
        ];
        (
            assemble(thread, &jdk::REFLECT_METHOD, &parts)?,
            &jdk::REFLECT_METHOD_SLOT,
            &jdk::REFLECT_METHOD_MODIFIERS,
        )
    };
    slot.set(reflected.get(thread), method.index.into());
    modifiers.set(reflected.get(thread), method.flags.bits().into());
    Ok(reflected)
}

fn declared_fields(thread: &mut JavaThread, class: Meta<Class>, only_public: bool) -> JResult<Handle> {
    ensure_linked(thread, class)?;
    let fields: Vec<_> =
        class.declared_fields().filter(|field| !only_public || field.flags.is_public()).collect();
    let element = jdk::REFLECT_FIELD.load(thread)?;
    new_object_array(thread, element, fields, reflect_field)
}

fn declared_methods<const CONSTRUCTORS: bool>(
    thread: &mut JavaThread,
    class: Meta<Class>,
    only_public: bool,
) -> JResult<Handle> {
    ensure_linked(thread, class)?;
    let methods: Vec<_> = (class.methods.metas())
        .filter(|method| if CONSTRUCTORS { method.is_constructor() } else { !method.name.starts_with(b"<") })
        .filter(|method| !only_public || method.flags.is_public())
        .collect();
    let element = if CONSTRUCTORS { &jdk::REFLECT_CONSTRUCTOR } else { &jdk::REFLECT_METHOD }.load(thread)?;
    new_object_array(thread, element, methods, reflect_method)
}

fn record_components(thread: &mut JavaThread, class: Meta<Class>) -> JResult<Option<Handle>> {
    let Some(components) = class.attributes().and_then(Attributes::record_components) else {
        return Ok(None);
    };
    let element = jdk::RECORD_COMPONENT.load(thread)?;
    new_object_array(thread, element, components, |thread, component| {
        reflect_component(thread, class, component)
    })
    .map(Some)
}

fn reflect_component(
    thread: &mut JavaThread,
    class: Meta<Class>,
    component: RecordComponent<'_>,
) -> JResult<Handle> {
    let (name, descriptor) = (class.pool().utf8(component.name), class.pool().utf8(component.descriptor));
    let accessor = class.declared_method(name, &[b"()", descriptor].concat());
    let parts = [
        (&jdk::COMPONENT_CLASS, Some(class.mirror_handle(thread))),
        (&jdk::COMPONENT_NAME, Some(intern_modified_utf8(thread, name)?)),
        (&jdk::COMPONENT_TYPE, type_mirror(thread, &class, descriptor)?),
        (&jdk::COMPONENT_ACCESSOR, accessor.map(|method| reflect_method(thread, method)).transpose()?),
        (
            &jdk::COMPONENT_SIGNATURE,
            component.attributes.signature().map(|text| intern_modified_utf8(thread, text)).transpose()?,
        ),
        (&jdk::COMPONENT_ANNOTATIONS, bytes_or_null(thread, component.attributes.annotations())?),
        (&jdk::COMPONENT_TYPE_ANNOTATIONS, bytes_or_null(thread, component.attributes.type_annotations())?),
    ];
    assemble(thread, &jdk::RECORD_COMPONENT, &parts)
}

fn parameters(thread: &mut JavaThread, executable: Handle) -> JResult<Option<Handle>> {
    let method = method_of(thread, executable)?;
    let Some(rows) = method.attributes().method_parameters() else { return Ok(None) };
    let (pool, element) = (method.class.pool(), jdk::PARAMETER.load(thread)?);
    let array = new_object_array(thread, element, rows.enumerate(), |thread, (index, row)| {
        let name = match pool.tag(row.name) {
            _ if row.name == 0 => None,
            Tag::Utf8 => text_or_null(thread, Some(pool.utf8(row.name)))?,
            _ => throw!(thread, IllegalArgumentException, "Wrong type at constant pool index"),
        };
        jdk::PARAMETER_NEW.construct(thread, args![name, i32::from(row.flags), executable, index as i32])
    });
    array.map(Some)
}

fn method_type_annotations(thread: &mut JavaThread, executable: Handle) -> JResult<Option<Handle>> {
    let method = method_of(thread, executable)?;
    bytes_or_null(thread, method.attributes().type_annotations())
}

fn field_type_annotations(thread: &mut JavaThread, field: Handle) -> JResult<Option<Handle>> {
    let field = field_of(thread, field)?;
    bytes_or_null(thread, field.attributes().type_annotations())
}
