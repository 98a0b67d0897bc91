//! `LambdaMetafactory`: a class that holds the captured values and forwards its interface's method.

use std::sync::atomic::{AtomicU64, Ordering};

use tenure_classfile::{AccessFlags, BasicType, Constant, MethodDescriptor, Tag};
use tenure_heap::raw::SlotKind;

use super::writer::{ClassWriter, MAX_SLOTS, op};
use super::{ADAPTER, Site};
use crate::class::{Class, Method, MethodTraits};
use crate::invoke::member_name::kind;
use crate::link::{CallTarget, InvokeKind, link_method, resolve_class};
use crate::metaspace::Meta;
use crate::object::new_instance;
use crate::{JResult, JavaThread, jdk};

/// The flags of `altMetafactory`.
const SERIALIZABLE: i32 = 1;
const MARKERS: i32 = 2;
const BRIDGES: i32 = 4;

const IDENTITY: &[u8] = b"(Ljava/lang/Object;)Ljava/lang/Object;";

static COUNT: AtomicU64 = AtomicU64::new(1);

/// The static arguments of a call site.
struct Request {
    /// The descriptors of the interface's method and its bridges.
    erased: Vec<&'static [u8]>,
    /// The descriptor that this lambda gives the method.
    instantiated: &'static [u8],
    body_kind: u8,
    body_index: u16,
    markers: Vec<&'static [u8]>,
    is_serializable: bool,
}

/// A method descriptor's classes.
struct Signature {
    parameters: Vec<Meta<Class>>,
    result: Meta<Class>,
}

/// The method that the lambda calls.
struct Body {
    method: Meta<Method>,
    /// The class that the call names.
    named: Meta<Class>,
    opcode: u8,
    /// With the receiver, or with the new instance as its result.
    signature: Signature,
}

impl Request {
    fn read(site: &Site, is_extended: bool) -> Option<Self> {
        let mut constants = site.arguments.clone().map(|index| site.caller.pool().constant(index));
        let mut next = || constants.next().flatten();
        let (
            Constant::MethodType(erased),
            Constant::MethodHandle { kind, member },
            Constant::MethodType(instantiated),
        ) = (next()?, next()?, next()?)
        else {
            return None;
        };
        let Constant::Integer(flags) = (if is_extended { next()? } else { Constant::Integer(0) }) else {
            return None;
        };
        let mut list = |flag: i32| {
            let Constant::Integer(count) = (if flags & flag != 0 { next()? } else { Constant::Integer(0) })
            else {
                return None;
            };
            let item = |constant| match (flag, constant) {
                (MARKERS, Constant::Class(text)) | (BRIDGES, Constant::MethodType(text)) => Some(text),
                _ => None,
            };
            (0..u8::try_from(count).ok()?).map(|_| item(next()?)).collect::<Option<Vec<_>>>()
        };
        let (markers, bridges) = (list(MARKERS)?, list(BRIDGES)?);
        let erased = [vec![erased], bridges].concat();
        let are_distinct =
            erased.iter().enumerate().all(|(index, descriptor)| !erased[..index].contains(descriptor));
        let is_serializable = flags & SERIALIZABLE != 0;
        (next().is_none() && are_distinct).then_some(Self {
            erased,
            instantiated,
            body_kind: kind,
            body_index: member,
            markers,
            is_serializable,
        })
    }
}

impl Signature {
    fn load(thread: &mut JavaThread, site: &Site, descriptor: &[u8]) -> JResult<Self> {
        let descriptor = MethodDescriptor(descriptor);
        let parameters =
            descriptor.parameters().map(|parameter| site.load(thread, parameter)).collect::<JResult<_>>()?;
        Ok(Self { parameters, result: site.load(thread, descriptor.return_descriptor())? })
    }

    /// Each parameter with the local variable that holds it, from `first` on.
    fn locals(&self, first: usize) -> impl Iterator<Item = (BasicType, usize)> {
        let kinds = self.parameters.iter().map(|class| class.basic_type());
        kinds.scan(first, |slot, kind| Some((kind, std::mem::replace(slot, *slot + kind.slots()))))
    }
}

impl Body {
    fn resolve(thread: &mut JavaThread, site: &Site, request: &Request) -> JResult<Option<Self>> {
        let pool = site.caller.pool();
        let member = pool.member(request.body_index);
        let named = resolve_class(thread, site.caller, member.class)?;
        let virtual_call = if named.is_interface() { op::INVOKEINTERFACE } else { op::INVOKEVIRTUAL };
        let (invoke, opcode) = match request.body_kind {
            kind::INVOKE_STATIC => (InvokeKind::Static, op::INVOKESTATIC),
            kind::INVOKE_VIRTUAL => (InvokeKind::Virtual, virtual_call),
            kind::INVOKE_INTERFACE => (InvokeKind::Interface, virtual_call),
            kind::INVOKE_SPECIAL => (InvokeKind::Special, virtual_call),
            kind::NEW_INVOKE_SPECIAL => (InvokeKind::Special, op::INVOKESPECIAL),
            _ => return Ok(None),
        };
        let mut signature = Signature::load(thread, site, member.descriptor)?;
        let method = link_method(thread, Some(site.caller), named, invoke, member.name, member.descriptor)?;
        match opcode {
            op::INVOKESTATIC => {}
            op::INVOKESPECIAL => signature.result = named,
            _ => signature.parameters.insert(0, named),
        }
        let is_plain = named.is_interface() == (pool.tag(request.body_index) == Tag::InterfaceMethodRef)
            && named.is_instance_class()
            && !named.is_hidden()
            && method.intrinsic.is_none()
            && (!request.is_serializable || (method.class == named && !site.caller.is_hidden()))
            && !method.has(MethodTraits::CALLER_SENSITIVE)
            && (!method.flags.is_protected() || method.class.same_package(&site.caller))
            && (request.body_kind != kind::INVOKE_SPECIAL
                || (method.flags.is_private() && named == site.caller));
        Ok(is_plain.then_some(Self { method, named, opcode, signature }))
    }
}

pub(super) fn link(thread: &mut JavaThread, site: Site, is_extended: bool) -> JResult<Option<CallTarget>> {
    let Some(request) = Request::read(&site, is_extended) else { return Ok(None) };
    let factory = Signature::load(thread, &site, site.descriptor)?;
    let instantiated = Signature::load(thread, &site, request.instantiated)?;
    let Some(body) = Body::resolve(thread, &site, &request)? else { return Ok(None) };
    let Some(interfaces) = interfaces(thread, &site, &request, factory.result)? else { return Ok(None) };
    let slots = MethodDescriptor(site.descriptor).parameter_slots();
    let is_receiver =
        |index: usize| index == 0 && matches!(body.opcode, op::INVOKEVIRTUAL | op::INVOKEINTERFACE);
    let captures_fit = (factory.parameters.iter().zip(&body.signature.parameters).enumerate()).all(
        |(index, (&given, &wanted))| given == wanted || (is_receiver(index) && given.is_subtype_of(wanted)),
    );
    let is_plain = captures_fit
        && factory.parameters.len() + instantiated.parameters.len() == body.signature.parameters.len()
        && slots + 2 * instantiated.parameters.len() <= MAX_SLOTS
        && tenure_classfile::names::is_method_name(site.name)
        && !site.name.starts_with(b"<");
    if !is_plain {
        return Ok(None);
    }

    let mut class = ClassWriter::new(&site.class_name("Lambda", COUNT.fetch_add(1, Ordering::Relaxed)));
    interfaces.iter().for_each(|interface| class.implement(&interface.name));
    let captured = MethodDescriptor(site.descriptor).parameters().zip(1..);
    let private_final = AccessFlags::PRIVATE | AccessFlags::FINAL;
    let fields: Vec<u16> = captured
        .map(|(descriptor, number)| {
            class.field(private_final, format!("arg${number}").as_bytes(), descriptor)
        })
        .collect();
    for descriptor in &request.erased {
        let erased = Signature::load(thread, &site, descriptor)?;
        if forward(&mut class, &fields, &erased, &instantiated, &body).is_none() {
            return Ok(None);
        }
        let bridge =
            if *descriptor == request.erased[0] { AccessFlags::empty() } else { AccessFlags::BRIDGE };
        class.finish_method(AccessFlags::PUBLIC | bridge, site.name, descriptor, slots);
    }
    if request.is_serializable {
        describe_for_serialization(&mut class, &site, &request, &factory, &body, &fields);
    }
    construct(&mut class, &site, &factory, &fields);

    let Some(bytes) = class.finish() else { return Ok(None) };
    let adapter = site.define(thread, &bytes)?;
    if !fields.is_empty() {
        return Ok(Some(adapter.into()));
    }
    let instance = new_instance(thread, adapter.class)?;
    Ok(Some(CallTarget {
        method: adapter,
        appendix: Some(instance.get(thread).into_slot(SlotKind::Owned(site.caller.domain))),
    }))
}

fn interfaces(
    thread: &mut JavaThread,
    site: &Site,
    request: &Request,
    main: Meta<Class>,
) -> JResult<Option<Vec<Meta<Class>>>> {
    let mut interfaces = vec![main];
    for marker in request.markers.iter().filter(|marker| !marker.starts_with(b"[")) {
        let marker = site.load(thread, &[b"L", *marker, b";"].concat())?;
        if !interfaces.contains(&marker) {
            interfaces.push(marker);
        }
    }
    let serializable = jdk::SERIALIZABLE.load(thread)?;
    let inherits_serializable = interfaces.iter().any(|interface| interface.is_subtype_of(serializable));
    if request.is_serializable && !inherits_serializable {
        interfaces.push(serializable);
    }
    let is_open = |class: &Meta<Class>| {
        class.is_interface()
            && class.attributes().is_some_and(|attributes| attributes.permitted_subclasses().is_none())
    };
    let is_plain = interfaces.iter().all(is_open)
        && (request.is_serializable || !inherits_serializable)
        && request.markers.len() < interfaces.len();
    Ok(is_plain.then_some(interfaces))
}

/// The body of the interface's method. `None` if a type needs more than a cast, boxing or unboxing.
fn forward(
    class: &mut ClassWriter,
    fields: &[u16],
    erased: &Signature,
    instantiated: &Signature,
    body: &Body,
) -> Option<()> {
    let narrows = |narrow: Meta<Class>, wide: Meta<Class>| narrow.is_subtype_of(wide).then_some(());
    (erased.parameters.len() == instantiated.parameters.len()).then_some(())?;
    narrows(instantiated.result, erased.result)?;
    if body.opcode == op::INVOKESPECIAL {
        class.emit_with_class(op::NEW, &body.named.name);
        class.emit(op::DUP);
    }
    for &field in fields {
        class.load(BasicType::Reference, 0);
        class.emit_with(op::GETFIELD, field);
    }
    for (index, (kind, slot)) in erased.locals(1).enumerate() {
        let (given, actual) = (erased.parameters[index], instantiated.parameters[index]);
        narrows(actual, given)?;
        class.load(kind, slot);
        if actual != given {
            class.emit_with_class(op::CHECKCAST, &actual.name);
        }
        convert(class, actual, body.signature.parameters[fields.len() + index])?;
    }
    let tag = if body.named.is_interface() { Tag::InterfaceMethodRef } else { Tag::MethodRef };
    class.invoke(body.opcode, tag, &body.named.name, &body.method.name, &body.method.descriptor);

    let result = body.signature.result;
    match (result.basic_type(), erased.result.basic_type()) {
        // A return discards whatever else is on the stack.
        (_, BasicType::Void) => {}
        (BasicType::Reference, BasicType::Reference) if result.is_subtype_of(erased.result) => {}
        (BasicType::Reference, BasicType::Reference) => {
            class.emit_with_class(op::CHECKCAST, &erased.result.name)
        }
        _ => convert(class, result, instantiated.result)?,
    }
    Some(())
}

fn wrapper(kind: BasicType) -> Option<&'static jdk::KnownClass> {
    jdk::WRAPPERS.iter().find(|(wrapped, _)| *wrapped == kind).map(|(_, wrapper)| wrapper)
}

fn box_top(class: &mut ClassWriter, kind: BasicType) {
    if let Some(name) = wrapper(kind).map(jdk::KnownClass::name) {
        let descriptor = format!("({})L{name};", char::from(kind.letter()));
        class.invoke(op::INVOKESTATIC, Tag::MethodRef, name.as_bytes(), b"valueOf", descriptor.as_bytes());
    }
}

fn convert(class: &mut ClassWriter, from: Meta<Class>, to: Meta<Class>) -> Option<()> {
    match (from.basic_type(), to.basic_type()) {
        _ if from.is_subtype_of(to) => {}
        (kind, BasicType::Reference) if wrapper(kind)?.is(to) || jdk::OBJECT.is(to) => box_top(class, kind),
        (BasicType::Reference, kind) if wrapper(kind)?.is(from) => {
            let (name, descriptor) = (format!("{}Value", kind.keyword()), [b'(', b')', kind.letter()]);
            class.invoke(op::INVOKEVIRTUAL, Tag::MethodRef, &from.name, name.as_bytes(), &descriptor);
        }
        _ => return None,
    }
    Some(())
}

/// The constructor and the adapter. With nothing captured, the adapter returns the call site's one instance.
fn construct(class: &mut ClassWriter, site: &Site, factory: &Signature, fields: &[u16]) {
    let parameters = &site.descriptor
        [..site.descriptor.len() - MethodDescriptor(site.descriptor).return_descriptor().len()];
    let descriptor = [parameters, b"V"].concat();
    // `Object`'s constructor has nothing to do here, and nothing verifies that it is called.
    for ((kind, slot), &field) in factory.locals(1).zip(fields) {
        class.load(BasicType::Reference, 0);
        class.load(kind, slot);
        class.emit_with(op::PUTFIELD, field);
    }
    class.finish_method(AccessFlags::PRIVATE, b"<init>", &descriptor, 0);

    if fields.is_empty() {
        class.load(BasicType::Reference, 0);
        return class.finish_method(AccessFlags::STATIC, ADAPTER.as_bytes(), IDENTITY, 0);
    }
    class.emit_with(op::NEW, class.this);
    class.emit(op::DUP);
    factory.locals(0).for_each(|(kind, slot)| class.load(kind, slot));
    let constructor = class.member(Tag::MethodRef, class.this, b"<init>", &descriptor);
    class.emit_with(op::INVOKESPECIAL, constructor);
    class.finish_method(AccessFlags::STATIC, ADAPTER.as_bytes(), site.descriptor, 0);
}

/// `writeReplace`, which gives a `SerializedLambda`.
fn describe_for_serialization(
    class: &mut ClassWriter,
    site: &Site,
    request: &Request,
    factory: &Signature,
    body: &Body,
    fields: &[u16],
) {
    class.emit_with_class(op::NEW, jdk::SERIALIZED_LAMBDA.name().as_bytes());
    class.emit(op::DUP);
    class.emit_with_class(op::LDC_W, &site.caller.name);
    [&factory.result.name, site.name, request.erased[0]].into_iter().for_each(|text| class.push_string(text));
    class.emit_with(op::SIPUSH, request.body_kind.into());
    [&body.method.class.name, &body.method.name, &body.method.descriptor, request.instantiated]
        .into_iter()
        .for_each(|text| class.push_string(text));
    class.emit_with(op::SIPUSH, fields.len() as u16);
    class.emit_with_class(op::ANEWARRAY, jdk::OBJECT.name().as_bytes());
    for ((index, &field), captured) in (0..).zip(fields).zip(&factory.parameters) {
        class.emit(op::DUP);
        class.emit_with(op::SIPUSH, index);
        class.load(BasicType::Reference, 0);
        class.emit_with(op::GETFIELD, field);
        box_top(class, captured.basic_type());
        class.emit(op::AASTORE);
    }
    class.invoke_known(op::INVOKESPECIAL, &jdk::SERIALIZED_LAMBDA_NEW);
    class.finish_method(
        AccessFlags::PRIVATE | AccessFlags::FINAL,
        b"writeReplace",
        b"()Ljava/lang/Object;",
        0,
    );
}
