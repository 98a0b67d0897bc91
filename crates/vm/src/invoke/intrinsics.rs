//! `MethodHandle.invokeBasic` and the four `linkTo*` methods.

use std::sync::LazyLock;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tenure_classfile::{BasicType, MethodDescriptor};

use super::member_name;
use crate::class::{Class, Method, NoTarget};
use crate::loader::Unit;
use crate::metaspace::{Meta, Symbol};
use crate::object::Obj;
use crate::{JavaThread, Thrown, jdk, link};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HandleIntrinsic {
    /// Calls the lambda form of its receiver, with all its arguments.
    InvokeBasic,
    /// Each of these calls the `MemberName` in its last argument, with the others.
    LinkToStatic,
    LinkToSpecial,
    LinkToVirtual,
    LinkToInterface,
}

type Specialization = (HandleIntrinsic, Vec<u8>);

/// One method for each intrinsic and erased signature, so that every method knows its arguments.
static SPECIALIZED: LazyLock<Mutex<FxHashMap<Specialization, Meta<Method>>>> = LazyLock::new(Mutex::default);

impl HandleIntrinsic {
    pub(super) fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"invokeBasic" => Self::InvokeBasic,
            b"linkToStatic" => Self::LinkToStatic,
            b"linkToSpecial" => Self::LinkToSpecial,
            b"linkToVirtual" => Self::LinkToVirtual,
            b"linkToInterface" => Self::LinkToInterface,
            _ => return None,
        })
    }

    /// Whether the last argument is left out of the call to the target.
    pub fn takes_member(self) -> bool {
        self != Self::InvokeBasic
    }
}

fn erase(descriptor: &[u8]) -> Vec<u8> {
    let erased = |kind: BasicType| -> &[u8] {
        match kind {
            BasicType::Reference => b"Ljava/lang/Object;",
            BasicType::Long => b"J",
            BasicType::Float => b"F",
            BasicType::Double => b"D",
            BasicType::Void => b"V",
            _ => b"I",
        }
    };
    let signature = MethodDescriptor(descriptor);
    let parameters = signature.parameter_types().flat_map(erased);
    b"(".iter().chain(parameters).chain(b")").chain(erased(signature.return_type())).copied().collect()
}

/// The intrinsic that a reference names, if it names one.
pub(crate) fn intrinsic_method(named: &Class, name: &[u8], descriptor: &[u8]) -> Option<Meta<Method>> {
    let intrinsic = HandleIntrinsic::named(name)?;
    let declared = named
        .ancestry()
        .find(|&class| jdk::METHOD_HANDLE.is(class))?
        .methods
        .metas()
        .find(|method| *method.name == *name)?;
    let mut methods = SPECIALIZED.lock();
    Some(*methods.entry((intrinsic, erase(descriptor))).or_insert_with_key(|(_, erased)| {
        let arena = &Unit::permanent().arena;
        arena.alloc(declared.specialized(Symbol::new(arena, erased), intrinsic))
    }))
}

#[derive(Clone, Copy, Debug)]
pub enum TargetError {
    Null,
    Unselectable { receiver: Meta<Class>, method: Meta<Method>, reason: NoTarget },
}

impl TargetError {
    pub fn throw(self, thread: &mut JavaThread) -> Thrown {
        match self {
            Self::Null => thread.throw_null_pointer(),
            Self::Unselectable { receiver, method, reason } => {
                link::throw_no_target(thread, receiver, method, reason)
            }
        }
    }
}

/// The method that an intrinsic passes its arguments to, which may be an intrinsic itself. Never collects.
/// `first` is not looked at for `linkToStatic`, nor `last` for `invokeBasic`.
#[inline]
pub fn target_of(
    intrinsic: HandleIntrinsic,
    first: Option<Obj<'_>>,
    last: Option<Obj<'_>>,
) -> Result<Meta<Method>, TargetError> {
    let member = match intrinsic {
        HandleIntrinsic::InvokeBasic => {
            first.and_then(|handle| jdk::FORM_ENTRY.get(jdk::HANDLE_FORM.get(handle)?))
        }
        _ => last,
    };
    let method = member.and_then(member_name::method).ok_or(TargetError::Null)?;
    match intrinsic {
        HandleIntrinsic::InvokeBasic | HandleIntrinsic::LinkToStatic => Ok(method),
        HandleIntrinsic::LinkToSpecial => first.map(|_| method).ok_or(TargetError::Null),
        HandleIntrinsic::LinkToVirtual | HandleIntrinsic::LinkToInterface => {
            let receiver = first.ok_or(TargetError::Null)?.class();
            receiver.select(method).map_err(|reason| TargetError::Unselectable { receiver, method, reason })
        }
    }
}
