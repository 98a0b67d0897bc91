//! `java.lang.reflect.Array`.

use tenure_classfile::BasicType;
use tenure_classfile::descriptor::{MAX_ARRAY_DIMENSIONS, dimensions};
use tenure_heap::raw::header::ELEMENTS_OFFSET;

use super::Native;
use super::invocation::{unbox_as, widen};
use crate::class::{Class, array_of};
use crate::metaspace::Meta;
use crate::object::{Handle, Primitive, box_value, new_array, new_multi_array};
use crate::{JResult, JavaThread, native, throw};

const ARRAY: &str = "java/lang/reflect/Array";

pub(super) const NATIVES: &[Native] = &[
    native!(ARRAY, "getLength", "(Ljava/lang/Object;)I", length),
    native!(ARRAY, "newArray", "(Ljava/lang/Class;I)Ljava/lang/Object;", new),
    native!(ARRAY, "multiNewArray", "(Ljava/lang/Class;[I)Ljava/lang/Object;", new_nested),
    native!(ARRAY, "get", "(Ljava/lang/Object;I)Ljava/lang/Object;", get_boxed),
    native!(ARRAY, "getBoolean", "(Ljava/lang/Object;I)Z", get::<bool>),
    native!(ARRAY, "getByte", "(Ljava/lang/Object;I)B", get::<i8>),
    native!(ARRAY, "getChar", "(Ljava/lang/Object;I)C", get::<u16>),
    native!(ARRAY, "getShort", "(Ljava/lang/Object;I)S", get::<i16>),
    native!(ARRAY, "getInt", "(Ljava/lang/Object;I)I", get::<i32>),
    native!(ARRAY, "getLong", "(Ljava/lang/Object;I)J", get::<i64>),
    native!(ARRAY, "getFloat", "(Ljava/lang/Object;I)F", get::<f32>),
    native!(ARRAY, "getDouble", "(Ljava/lang/Object;I)D", get::<f64>),
    native!(ARRAY, "set", "(Ljava/lang/Object;ILjava/lang/Object;)V", set_boxed),
    native!(ARRAY, "setBoolean", "(Ljava/lang/Object;IZ)V", set::<bool>),
    native!(ARRAY, "setByte", "(Ljava/lang/Object;IB)V", set::<i8>),
    native!(ARRAY, "setChar", "(Ljava/lang/Object;IC)V", set::<u16>),
    native!(ARRAY, "setShort", "(Ljava/lang/Object;IS)V", set::<i16>),
    native!(ARRAY, "setInt", "(Ljava/lang/Object;II)V", set::<i32>),
    native!(ARRAY, "setLong", "(Ljava/lang/Object;IJ)V", set::<i64>),
    native!(ARRAY, "setFloat", "(Ljava/lang/Object;IF)V", set::<f32>),
    native!(ARRAY, "setDouble", "(Ljava/lang/Object;ID)V", set::<f64>),
];

fn element_type(thread: &mut JavaThread, array: Handle) -> JResult<BasicType> {
    match array.class(thread).element_type() {
        Some(kind) => Ok(kind),
        None => throw!(thread, IllegalArgumentException, "Argument is not an array"),
    }
}

pub(crate) fn length(thread: &mut JavaThread, array: Handle) -> JResult<i32> {
    element_type(thread, array).map(|_| array.get(thread).length() as i32)
}

fn array_class(thread: &mut JavaThread, element: Meta<Class>, depth: usize) -> JResult<Meta<Class>> {
    if element.basic_type() == BasicType::Void || dimensions(&element.name) + depth > MAX_ARRAY_DIMENSIONS {
        throw!(thread, IllegalArgumentException);
    }
    (0..depth).try_fold(element, |class, _| array_of(thread, class))
}

fn new(thread: &mut JavaThread, element: Meta<Class>, length: i32) -> JResult<Handle> {
    let class = element.array_if_created().map_or_else(|| array_class(thread, element, 1), Ok)?;
    new_array(thread, class, length)
}

fn new_nested(thread: &mut JavaThread, element: Meta<Class>, lengths: Handle) -> JResult<Handle> {
    let lengths = lengths.get(thread).elements::<i32>().to_vec();
    if !(1..=MAX_ARRAY_DIMENSIONS).contains(&lengths.len()) {
        throw!(thread, IllegalArgumentException, "Wrong number of dimensions");
    }
    let class = array_class(thread, element, lengths.len())?;
    new_multi_array(thread, class, &lengths)
}

/// An element that exists.
struct Element {
    array: Handle,
    index: usize,
    kind: BasicType,
}

impl Element {
    fn at(thread: &mut JavaThread, array: Handle, index: i32) -> JResult<Self> {
        let kind = element_type(thread, array)?;
        if index as usize >= array.get(thread).length() {
            throw!(thread, ArrayIndexOutOfBoundsException);
        }
        Ok(Self { array, index: index as usize, kind })
    }

    fn of_primitives(thread: &mut JavaThread, array: Handle, index: i32) -> JResult<Self> {
        if element_type(thread, array)? == BasicType::Reference {
            throw!(thread, IllegalArgumentException, "Argument is not an array of primitive type");
        }
        Self::at(thread, array, index)
    }

    fn offset(&self) -> usize {
        assert!(self.kind != BasicType::Reference, "only for primitives");
        ELEMENTS_OFFSET + self.index * self.kind.size()
    }

    fn load(&self, thread: &JavaThread) -> u64 {
        // SAFETY: the element exists, and has this type.
        unsafe { self.array.get(thread).load_register(self.offset(), self.kind) }
    }

    fn store(&self, thread: &JavaThread, bits: u64) {
        // SAFETY: the element exists, and has this type, which is a primitive.
        unsafe { self.array.get(thread).store_register(self.offset(), self.kind, bits) }
    }
}

fn widened(thread: &mut JavaThread, from: BasicType, bits: u64, to: BasicType) -> JResult<u64> {
    widen(from, bits, to)
        .ok_or_else(|| thread.throw("java/lang/IllegalArgumentException", "argument type mismatch"))
}

fn get<T: Primitive>(thread: &mut JavaThread, array: Handle, index: i32) -> JResult<T> {
    let element = Element::of_primitives(thread, array, index)?;
    widened(thread, element.kind, element.load(thread), T::KIND).map(T::from_register)
}

fn set<T: Primitive>(thread: &mut JavaThread, array: Handle, index: i32, value: T) -> JResult<()> {
    let element = Element::of_primitives(thread, array, index)?;
    widened(thread, T::KIND, value.to_register(), element.kind).map(|bits| element.store(thread, bits))
}

fn get_boxed(thread: &mut JavaThread, array: Handle, index: i32) -> JResult<Option<Handle>> {
    let element = Element::at(thread, array, index)?;
    match element.kind {
        BasicType::Reference => Ok(thread.root(array.get(thread).element(element.index))),
        kind => box_value(thread, kind, element.load(thread)).map(Some),
    }
}

fn set_boxed(thread: &mut JavaThread, array: Handle, index: i32, value: Option<Handle>) -> JResult<()> {
    let element = Element::at(thread, array, index)?;
    if element.kind != BasicType::Reference {
        return unbox_as(thread, value, element.kind).map(|bits| element.store(thread, bits));
    } else if !array.get(thread).accepts(thread.deref(value)) {
        throw!(thread, IllegalArgumentException, "array element type mismatch");
    }
    array.get(thread).set_element(element.index, thread.deref(value));
    Ok(())
}
