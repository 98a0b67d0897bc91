//! `MethodHandleNatives`.

use tenure_classfile::BasicType;

use super::{Native, nothing};
use crate::class::{Class, Dispatch, Field};
use crate::invoke::member_name;
use crate::metaspace::Meta;
use crate::object::{Handle, box_value, new_object_array};
use crate::{JResult, JavaThread, jdk, native, throw};

const NATIVES_CLASS: &str = "java/lang/invoke/MethodHandleNatives";

pub(super) const NATIVES: &[Native] = &[
    native!(NATIVES_CLASS, "registerNatives", "()V", nothing),
    native!(NATIVES_CLASS, "init", "(Ljava/lang/invoke/MemberName;Ljava/lang/Object;)V", member_name::init),
    native!(NATIVES_CLASS, "expand", "(Ljava/lang/invoke/MemberName;)V", member_name::expand),
    native!(
        NATIVES_CLASS,
        "resolve",
        "(Ljava/lang/invoke/MemberName;Ljava/lang/Class;IZ)Ljava/lang/invoke/MemberName;",
        resolve
    ),
    native!(NATIVES_CLASS, "objectFieldOffset", "(Ljava/lang/invoke/MemberName;)J", field_offset),
    native!(NATIVES_CLASS, "staticFieldOffset", "(Ljava/lang/invoke/MemberName;)J", field_offset),
    native!(
        NATIVES_CLASS,
        "staticFieldBase",
        "(Ljava/lang/invoke/MemberName;)Ljava/lang/Object;",
        static_field_base
    ),
    native!(
        NATIVES_CLASS,
        "getMemberVMInfo",
        "(Ljava/lang/invoke/MemberName;)Ljava/lang/Object;",
        describe_member
    ),
    native!(
        NATIVES_CLASS,
        "setCallSiteTargetNormal",
        "(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V",
        set_target
    ),
    native!(
        NATIVES_CLASS,
        "setCallSiteTargetVolatile",
        "(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V",
        set_target
    ),
    native!(NATIVES_CLASS, "getNamedCon", "(I[Ljava/lang/Object;)I", named_constant),
    // The VM keeps nothing in a call site's context.
    native!(
        NATIVES_CLASS,
        "clearCallSiteContext",
        "(Ljava/lang/invoke/MethodHandleNatives$CallSiteContext;)V",
        nothing
    ),
];

fn resolve(
    thread: &mut JavaThread,
    member: Handle,
    caller: Option<Meta<Class>>,
    mode: i32,
    is_speculative: bool,
) -> JResult<Option<Handle>> {
    // `publicLookup` names `Object` as its caller but reads every module. The library checks its access.
    const UNCONDITIONAL: i32 = 0x20;
    let caller = caller.filter(|_| mode != UNCONDITIONAL);
    match member_name::resolve(thread, member, caller) {
        Err(thrown) if is_speculative => thread.catch_only(thrown, &jdk::LINKAGE_ERROR).map(|_| None),
        outcome => outcome.map(|()| Some(member)),
    }
}

fn resolved_field(thread: &mut JavaThread, member: Handle) -> JResult<Meta<Field>> {
    match member_name::field(member.get(thread)) {
        Some(field) => Ok(field),
        None => throw!(thread, InternalError, "the member is not a resolved field"),
    }
}

fn field_offset(thread: &mut JavaThread, member: Handle) -> JResult<i64> {
    Ok(resolved_field(thread, member)?.offset().into())
}

fn static_field_base(thread: &mut JavaThread, member: Handle) -> JResult<Meta<Class>> {
    Ok(resolved_field(thread, member)?.class)
}

/// For the library's assertions: an offset or a dispatch index, negative if there is none, and a target.
fn describe_member(thread: &mut JavaThread, member: Handle) -> JResult<Handle> {
    let object = member.get(thread);
    let (index, target) = match (member_name::field(object), member_name::method(object)) {
        (Some(field), _) => (field.offset().into(), field.class.mirror_handle(thread)),
        (_, Some(method)) if member_name::dispatches(object) => {
            (if let Dispatch::Virtual(index) = method.dispatch { index } else { method.index }.into(), member)
        }
        _ => (-1_i64, member),
    };
    let (class, index) = (jdk::OBJECT.load(thread)?, box_value(thread, BasicType::Long, index as u64)?);
    new_object_array(thread, class, [index, target], |_, item| Ok(item))
}

fn set_target(thread: &mut JavaThread, site: Handle, target: Handle) -> JResult<()> {
    jdk::CALL_SITE_TARGET.write(thread, site, target);
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
    Ok(())
}

/// Leaves the name null, which tells the library's assertions that there is nothing to compare.
fn named_constant(_thread: &mut JavaThread) -> JResult<i32> {
    Ok(0)
}
