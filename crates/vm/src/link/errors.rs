//! The errors of casts and calls that meet the wrong class at run time.

use crate::class::{Class, Method, NoTarget, method_text};
use crate::metaspace::Meta;
use crate::{JavaThread, Thrown};

/// "class", "abstract class" or "interface".
pub fn kind_of(class: &Class) -> &'static str {
    match class.flags {
        flags if flags.is_interface() => "interface",
        flags if flags.is_abstract() => "abstract class",
        _ => "class",
    }
}

#[cold]
pub fn throw_class_cast(thread: &mut JavaThread, class: Meta<Class>, target: Meta<Class>) -> Thrown {
    let places = class.describe_places(thread, &target);
    thread.throw(
        "java/lang/ClassCastException",
        format!("class {class} cannot be cast to class {target} ({places})"),
    )
}

/// For a failed [`Class::select`].
#[cold]
pub fn throw_no_target(
    thread: &mut JavaThread,
    receiver: Meta<Class>,
    resolved: Meta<Method>,
    reason: NoTarget,
) -> Thrown {
    let (class, message) = match reason {
        NoTarget::NotImplemented => (
            "java/lang/IncompatibleClassChangeError",
            format!("Class {receiver} does not implement the requested interface {}", resolved.class),
        ),
        NoTarget::Abstract => (
            "java/lang/AbstractMethodError",
            format!(
                "Receiver class {receiver} does not define or inherit an implementation of the resolved method '{}{}' of {} {}.",
                if resolved.flags.is_abstract() { "abstract " } else { "" },
                method_text("", &resolved.name, &resolved.descriptor),
                kind_of(&resolved.class),
                resolved.class
            ),
        ),
        NoTarget::NotPublic(method) => ("java/lang/IllegalAccessError", format!("'{method}'")),
        NoTarget::ConflictingDefaults(first, second) => (
            "java/lang/IncompatibleClassChangeError",
            format!(
                "Conflicting default methods: {}.{} {}.{}",
                first.class.name, first.name, second.class.name, second.name
            ),
        ),
    };
    thread.throw(class, message)
}

/// The error for a member that `accessor` may not use. `member` is like "private field a.B.c".
#[cold]
pub(super) fn throw_member_denied(
    thread: &mut JavaThread,
    accessor: &Class,
    holder: &Class,
    flags: tenure_classfile::AccessFlags,
    member: String,
) -> Thrown {
    let modifiers = [
        (flags.is_abstract(), "abstract "),
        (flags.is_protected(), "protected "),
        (flags.is_private(), "private "),
    ];
    let modifiers: String =
        modifiers.into_iter().filter_map(|(applies, word)| applies.then_some(word)).collect();
    let places = accessor.describe_places(thread, holder);
    thread.throw(
        "java/lang/IllegalAccessError",
        format!("class {accessor} tried to access {modifiers}{member} ({places})"),
    )
}
