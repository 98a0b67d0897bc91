//! `StringConcatFactory.makeConcatWithConstants`: measure the pieces, then fill one array from its end.

use std::sync::atomic::{AtomicU64, Ordering};

use tenure_classfile::{AccessFlags, BasicType, Constant, MethodDescriptor, Tag};

use super::writer::{ClassWriter, MAX_SLOTS, op};
use super::{ADAPTER, Site};
use crate::link::CallTarget;
use crate::{JResult, JavaThread, jdk};

/// What a recipe has in place of an argument, and of a further constant.
const ARGUMENT: u8 = 1;
const CONSTANT: u8 = 2;
const STRING: &str = "Ljava/lang/String;";

static COUNT: AtomicU64 = AtomicU64::new(1);

#[derive(Clone, Copy)]
enum Piece {
    Text(&'static [u8]),
    /// A local variable that holds a string, a boolean, a char, an int or a long.
    Local(BasicType, usize),
}

pub(super) fn link(thread: &mut JavaThread, mut site: Site) -> JResult<Option<CallTarget>> {
    let signature = MethodDescriptor(site.descriptor);
    let recipe = site.arguments.next().and_then(|index| site.caller.pool().constant(index));
    let Some(Constant::String(recipe)) = recipe else { return Ok(None) };
    let texts: Vec<&[u8]> = recipe.split(|&byte| byte == ARGUMENT).collect();
    let is_plain = site.arguments.len() == 0
        && !recipe.contains(&CONSTANT)
        && texts.len() == signature.parameters().count() + 1
        && signature.return_descriptor() == STRING.as_bytes()
        && signature.parameter_slots() <= MAX_SLOTS;
    if !is_plain {
        return Ok(None);
    }

    let mut class = ClassWriter::new(&site.class_name("Concat", COUNT.fetch_add(1, Ordering::Relaxed)));
    let mut pieces = vec![Piece::Text(texts[0])];
    let mut slot = 0;
    for (parameter, text) in signature.parameters().zip(&texts[1..]) {
        let kind = site.load(thread, parameter)?.basic_type();
        pieces.extend([Piece::Local(simplify(&mut class, kind, slot), slot), Piece::Text(text)]);
        slot += kind.slots();
    }
    pieces.retain(|piece| !matches!(piece, Piece::Text([])));
    let buffer = slot;

    // A long on the stack carries the length and the coder, and then the position.
    class.emit(op::LCONST_0);
    pieces.iter().for_each(|&piece| pass(&mut class, piece, "mix", "J"));
    class.emit(op::DUP2);
    class.invoke_known(op::INVOKESTATIC, &jdk::CONCAT_NEW_ARRAY);
    class.store_reference(buffer);
    for &piece in pieces.iter().rev() {
        class.load(BasicType::Reference, buffer);
        pass(&mut class, piece, "prepend", "J[B");
    }
    class.load(BasicType::Reference, buffer);
    class.emit(op::DUP_X2);
    class.emit(op::POP);
    class.invoke_known(op::INVOKESTATIC, &jdk::CONCAT_NEW_STRING);
    class.finish_method(AccessFlags::STATIC, ADAPTER.as_bytes(), site.descriptor, 0);
    let Some(bytes) = class.finish() else { return Ok(None) };
    site.define(thread, &bytes).map(|adapter| Some(adapter.into()))
}

/// Turns an argument into a string, unless the helper can write its type directly. Returns the new type.
fn simplify(class: &mut ClassWriter, kind: BasicType, slot: usize) -> BasicType {
    let to_string = match kind {
        BasicType::Reference => &jdk::CONCAT_STRING_OF,
        BasicType::Float => &jdk::STRING_OF_FLOAT,
        BasicType::Double => &jdk::STRING_OF_DOUBLE,
        BasicType::Byte | BasicType::Short => return BasicType::Int,
        _ => return kind,
    };
    class.load(kind, slot);
    class.invoke_known(op::INVOKESTATIC, to_string);
    class.store_reference(slot);
    BasicType::Reference
}

/// Calls the helper's `method` on a piece, after the arguments of types `leading` that are on the stack.
fn pass(class: &mut ClassWriter, piece: Piece, method: &str, leading: &str) {
    match piece {
        Piece::Text(text) => class.push_string(text),
        Piece::Local(kind, slot) => class.load(kind, slot),
    }
    let descriptor = match piece {
        Piece::Text(_) | Piece::Local(BasicType::Reference, _) => format!("({leading}{STRING})J"),
        Piece::Local(kind, _) => format!("({leading}{})J", char::from(kind.letter())),
    };
    class.invoke(
        op::INVOKESTATIC,
        Tag::MethodRef,
        jdk::CONCAT_HELPER.name().as_bytes(),
        method.as_bytes(),
        descriptor.as_bytes(),
    );
}
