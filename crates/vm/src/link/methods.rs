//! Resolving methods.

use tenure_classfile::{AccessFlags, MethodDescriptor, Tag};
use tenure_heap::raw::Slot;

use super::access::constrain_types;
use super::errors::throw_member_denied;
use super::{cached, may_use_member, peek_class, resolve_class, throw_no_target};
use crate::class::{Class, ClassTraits, Dispatch, Method, NoTarget, ensure_linked, method_text};
use crate::loader::{LoaderId, Unit};
use crate::metaspace::Meta;
use crate::object::Unrooted;
use crate::{JResult, JavaThread, invoke, throw};

/// Marks a cached constant as a [`CallTarget`] rather than a method. Both are aligned, so the bit is free.
const ADAPTED: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InvokeKind {
    Static,
    Special,
    Virtual,
    Interface,
}

/// What a call instruction calls. A signature-polymorphic or dynamic call gives a static adapter, which
/// takes all the instruction's arguments and then the appendix, if there is one.
#[derive(Clone, Copy, Debug)]
pub struct CallTarget {
    pub method: Meta<Method>,
    pub appendix: Option<Slot>,
}

impl Unrooted for CallTarget {}

impl From<Meta<Method>> for CallTarget {
    fn from(method: Meta<Method>) -> Self {
        Self { method, appendix: None }
    }
}

/// The target, and whether it is an adapter.
fn cached_target(class: &Class, index: u16) -> Option<(CallTarget, bool)> {
    let bits = cached(class, index);
    // SAFETY: a method constant resolves to what the bit says, which this class keeps loaded.
    unsafe {
        match bits & ADAPTED {
            0 => Meta::<Method>::from_bits(bits).map(|method| (method.into(), false)),
            _ => Meta::<CallTarget>::from_bits(bits & !ADAPTED).map(|target| (*target, true)),
        }
    }
}

/// The target, if it is resolved and suits `kind`.
pub fn peek_method(class: Meta<Class>, index: u16, kind: InvokeKind) -> Option<CallTarget> {
    let (target, is_adapter) = cached_target(&class, index)?;
    if (target.method.is_static() && !is_adapter) != (kind == InvokeKind::Static) {
        return None;
    } else if kind != InvokeKind::Special || is_adapter {
        return Some(target);
    }
    let named = peek_class(class, class.pool().operands(index).0)?;
    select_special(Some(class), named, target.method).ok().map(CallTarget::from)
}

/// Does not initialise the class of a static method. For `invokespecial` it gives the method to run.
pub fn resolve_method(
    thread: &mut JavaThread,
    class: Meta<Class>,
    index: u16,
    kind: InvokeKind,
) -> JResult<CallTarget> {
    if let Some(target) = peek_method(class, index, kind) {
        return Ok(target);
    }
    let member = class.pool().member(index);
    let named = resolve_class(thread, class, member.class)?;
    let is_interface = class.pool().tag(index) == Tag::InterfaceMethodRef;
    let bits = thread.scope(|thread| {
        if kind == InvokeKind::Virtual && !is_interface && invoke::needs_adapter(&named, member.name) {
            let target = invoke::link_adapter(thread, class, named, member.name, member.descriptor)?;
            return Ok(Unit::of(&class).arena.alloc(target).bits() | ADAPTED);
        }
        let method = look_up_constant(thread, class, named, index)?;
        finish(thread, Some(class), named, method, kind).map(|_| method.bits())
    })?;
    class.cache(index, bits);
    match peek_method(class, index, kind) {
        Some(target) => Ok(target),
        None => throw!(
            thread,
            IncompatibleClassChangeError,
            "'{}' is called in two ways",
            method_text(named, member.name, member.descriptor)
        ),
    }
}

/// Resolves a method as `kind` would. With an `accessor`, checks access and imposes loading constraints.
pub fn link_method(
    thread: &mut JavaThread,
    accessor: Option<Meta<Class>>,
    named: Meta<Class>,
    kind: InvokeKind,
    name: &[u8],
    descriptor: &[u8],
) -> JResult<Meta<Method>> {
    let is_interface = kind == InvokeKind::Interface || (kind != InvokeKind::Virtual && named.is_interface());
    let method = look_up(thread, accessor, named, is_interface, name, descriptor)?;
    finish(thread, accessor, named, method, kind)
}

/// The method that a constant means, whatever instruction uses it.
pub(super) fn look_up_constant(
    thread: &mut JavaThread,
    class: Meta<Class>,
    named: Meta<Class>,
    index: u16,
) -> JResult<Meta<Method>> {
    let (member, is_interface) =
        (class.pool().member(index), class.pool().tag(index) == Tag::InterfaceMethodRef);
    look_up(thread, Some(class), named, is_interface, member.name, member.descriptor)
}

fn look_up(
    thread: &mut JavaThread,
    accessor: Option<Meta<Class>>,
    named: Meta<Class>,
    is_interface: bool,
    name: &[u8],
    descriptor: &[u8],
) -> JResult<Meta<Method>> {
    if named.is_interface() != is_interface {
        let (found, expected) = if is_interface { ("class", "interface") } else { ("interface", "class") };
        throw!(thread, IncompatibleClassChangeError, "Found {found} {named}, but {expected} was expected");
    }
    // An interface inherits only the public instance methods of `Object`, and nobody a constructor.
    let is_inherited = |method: &Meta<Method>| {
        method.class == named
            || (!method.is_constructor()
                && (!is_interface || (method.flags.is_public() && !method.is_static())))
    };
    let found = (invoke::intrinsic_method(&named, name, descriptor))
        .or_else(|| named.find_class_method(name, descriptor).filter(is_inherited))
        .or_else(|| named.find_interface_method(name, descriptor));
    let Some(method) = found else {
        throw!(thread, NoSuchMethodError, "'{}'", method_text(named, name, descriptor))
    };

    if let Some(accessor) = accessor {
        let flags = if named.is_array() && name == b"clone" { AccessFlags::PUBLIC } else { method.flags };
        if !may_use_member(thread, accessor, named, method.class, flags)? {
            return Err(throw_member_denied(
                thread,
                &accessor,
                &method.class,
                flags,
                format!("method '{method}'"),
            ));
        }
        constrain_types(thread, [&accessor, &method.class], types_in(descriptor), || {
            format!("resolving method '{method}'")
        })?;
    }
    Ok(method)
}

fn types_in(descriptor: &[u8]) -> impl Iterator<Item = &[u8]> {
    let signature = MethodDescriptor(descriptor);
    signature.parameters().chain(std::iter::once_with(move || signature.return_descriptor()))
}

/// The checks that depend on the instruction.
fn finish(
    thread: &mut JavaThread,
    accessor: Option<Meta<Class>>,
    named: Meta<Class>,
    method: Meta<Method>,
    kind: InvokeKind,
) -> JResult<Meta<Method>> {
    match kind {
        InvokeKind::Static if !method.is_static() => {
            throw!(thread, IncompatibleClassChangeError, "Expected static method '{method}'")
        }
        InvokeKind::Static => Ok(method),
        _ if method.is_static() => {
            throw!(thread, IncompatibleClassChangeError, "Expecting non-static method '{method}'")
        }
        InvokeKind::Special => {
            if let Some(accessor) =
                accessor.filter(|accessor| named.is_interface() && !accessor.has(ClassTraits::MAGIC_ACCESSOR))
                && accessor != named
                && !accessor.interfaces.contains(&named)
            {
                throw!(
                    thread,
                    IncompatibleClassChangeError,
                    "Interface method reference: '{method}', is in an indirect superinterface of {accessor}"
                );
            }
            // Its code may run without any instance having initialised its class.
            ensure_linked(thread, named)?;
            select_special(accessor, named, method).map_err(|reason| match reason {
                NoTarget::Abstract => thread.throw("java/lang/AbstractMethodError", format!("'{method}'")),
                _ => throw_no_target(thread, named, method, reason),
            })
        }
        InvokeKind::Virtual | InvokeKind::Interface => Ok(method),
    }
}

/// The method that `invokespecial` runs (JVMS 6.5).
fn select_special(
    accessor: Option<Meta<Class>>,
    named: Meta<Class>,
    resolved: Meta<Method>,
) -> Result<Meta<Method>, NoTarget> {
    let is_super_call = |accessor: &Meta<Class>| {
        !resolved.is_constructor()
            && !named.is_interface()
            && *accessor != named
            && accessor.is_subtype_of(named)
    };
    let start = accessor.filter(is_super_call).and_then(|accessor| accessor.superclass).unwrap_or(named);
    let (name, descriptor) = (&*resolved.name, &*resolved.descriptor);
    let selected = if start == named && (resolved.class == named || resolved.dispatch != Dispatch::Interface)
    {
        resolved
    } else {
        let declared =
            |class: Meta<Class>| class.declared_method(name, descriptor).filter(|method| !method.is_static());
        let in_classes = start.ancestry().filter(|_| !start.is_interface()).find_map(declared);
        in_classes.map_or_else(|| start.default_method(name, descriptor), Ok)?
    };
    if selected.flags.is_abstract() { Err(NoTarget::Abstract) } else { Ok(selected) }
}

/// Imposes the loading constraints between each method and those that it overrides (JVMS 5.4.2).
pub(crate) fn constrain_overrides(thread: &mut JavaThread, class: Meta<Class>) -> JResult<()> {
    if class.loader == LoaderId::BOOT || class.is_interface() {
        return Ok(());
    }
    // The signatures of these name only classes that every loader must take from the JDK.
    let may_differ = |other: &Class| !other.name.starts_with(b"java/");
    let inherited = class.superclass.map_or(&[][..], |superclass| superclass.vtable.get());
    let overridden =
        inherited.iter().zip(class.vtable.get()).filter(|(old, new)| old != new && may_differ(&old.class));
    let mut pairs: Vec<_> = overridden.map(|(&old, &new)| (old, new)).collect();
    for row in class.all_interfaces.iter().filter(|row| may_differ(&row.interface)) {
        let supertypes = class.ancestry().chain(class.all_interfaces.iter().map(|row| row.interface));
        if supertypes.filter(|class| may_differ(class)).any(|class| class.loader != row.interface.loader) {
            let methods =
                row.interface.methods.metas().filter(|method| method.dispatch == Dispatch::Interface);
            pairs.extend(
                methods.filter_map(|method| Some((method, class.select_for_interface(&method).ok()?))),
            );
        }
    }
    for (old, new) in pairs {
        let action = || format!("selecting overriding method '{new}' for {class}");
        constrain_types(thread, [&new.class, &old.class], types_in(&new.descriptor), action)?;
    }
    Ok(())
}
