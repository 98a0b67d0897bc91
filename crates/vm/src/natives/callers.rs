//! Natives that ask who is calling: caller-sensitive methods and the security manager.

use std::cell::Cell;

use super::Native;
use super::class::{class_array, protection_domain};
use crate::class::{Class, ClassTraits, Method, MethodTraits};
use crate::jdk::{self, KnownMethod};
use crate::loader::Loader;
use crate::metaspace::Meta;
use crate::object::{Handle, new_instance, new_object_array};
use crate::stack::StackFrame;
use crate::{JResult, JavaThread, args, jvm_export, native, stack, throw};

const CONTROLLER: &str = "java/security/AccessController";

#[rustfmt::skip]
pub(super) const NATIVES: &[Native] = &[
    native!("jdk/internal/reflect/Reflection", "getCallerClass", "()Ljava/lang/Class;", caller_class),
    native!("jdk/internal/misc/VM", "latestUserDefinedLoader0", "()Ljava/lang/ClassLoader;", latest_user_loader),
    native!(CONTROLLER, "getProtectionDomain", "(Ljava/lang/Class;)Ljava/security/ProtectionDomain;", protection_domain),
    native!(CONTROLLER, "getStackAccessControlContext", "()Ljava/security/AccessControlContext;", stack_context),
    native!(CONTROLLER, "getInheritedAccessControlContext", "()Ljava/security/AccessControlContext;", inherited_context),
];

jvm_export! { JVM_GetClassContext => calling_classes }

/// Whether it only passes a call on, for reflection or a method handle.
pub fn is_intermediary(method: &Method) -> bool {
    method.has(MethodTraits::LAMBDA_FORM)
        || method.intrinsic.is_some()
        || method.is("java/lang/reflect/Method", "invoke")
        || (method.class.has(ClassTraits::MAGIC_ACCESSOR)
            && jdk::METHOD_ACCESSOR.if_loaded().is_some_and(|accessor| method.class.is_subtype_of(accessor)))
}

fn caller_class(thread: &mut JavaThread) -> JResult<Option<Meta<Class>>> {
    let mut depth = 0;
    let caller = stack::find(thread, |StackFrame { method, .. }| {
        depth += 1;
        match depth {
            1 => None,
            2 => (!method.has(MethodTraits::CALLER_SENSITIVE)).then_some(Err(())),
            _ => (!is_intermediary(&method)).then_some(Ok(method.class)),
        }
    });
    caller
        .transpose()
        .or_else(|()| throw!(thread, InternalError, "CallerSensitive annotation expected at frame 1"))
}

fn calling_classes(thread: &mut JavaThread) -> JResult<Handle> {
    let methods = stack::frames(thread).into_iter().map(|frame| frame.method);
    let visible = methods.filter(|method| !is_intermediary(method) && !method.flags.is_native());
    class_array(thread, &visible.map(|method| method.class).collect::<Vec<_>>())
}

fn latest_user_loader(thread: &mut JavaThread) -> JResult<Option<Handle>> {
    Ok(stack::find(thread, |StackFrame { method, .. }| {
        let loader = Loader::get(method.class.loader);
        let is_users = !loader.is_privileged && !method.class.has(ClassTraits::MAGIC_ACCESSOR);
        thread.root(loader.object(thread).filter(|_| is_users))
    }))
}

/// The arguments of a `doPrivileged`.
#[derive(Clone, Copy)]
struct Privilege {
    context: Option<Handle>,
    caller: Option<Meta<Class>>,
}

thread_local! {
    /// Of the innermost [`run_privileged`], whose scope holds the handles.
    static PRIVILEGE: Cell<Option<Privilege>> = const { Cell::new(None) };
}

/// Stands in for `executePrivileged`, so that no frame's variables need to be read.
pub(super) fn run_privileged(
    thread: &mut JavaThread,
    run: &KnownMethod,
    action: Handle,
    context: Option<Handle>,
    caller: Option<Meta<Class>>,
) -> JResult<Option<Handle>> {
    let outer = PRIVILEGE.replace(Some(Privilege { context, caller }));
    let result = run.call(thread, args![action]);
    PRIVILEGE.set(outer);
    result.map(|value| value.handle())
}

fn stack_context(thread: &mut JavaThread) -> JResult<Option<Handle>> {
    let mut domains: Vec<Handle> = Vec::new();
    let mut note = |class: Meta<Class>| {
        if let Some(domain) = jdk::CLASS_PROTECTION_DOMAIN.get(class.mirror(thread))
            && domains.last().is_none_or(|last| last.get(thread) != domain)
        {
            domains.push(domain.root(thread));
        }
    };
    let privilege = stack::find(thread, |StackFrame { method, .. }| {
        note(method.class);
        PRIVILEGE.get().filter(|_| method.is(CONTROLLER, "executePrivileged"))
    });
    privilege.and_then(|privilege| privilege.caller).map(note);
    if domains.is_empty() && privilege.is_some_and(|privilege| privilege.context.is_none()) {
        return Ok(None);
    }
    let class = jdk::ACCESS_CONTEXT.initialized(thread)?;
    let context = new_instance(thread, class)?;
    if !domains.is_empty() {
        let element = jdk::PROTECTION_DOMAIN.load(thread)?;
        let domains = new_object_array(thread, element, domains, |_, domain| Ok(domain))?;
        jdk::CONTEXT_DOMAINS.write(thread, context, domains);
    }
    jdk::CONTEXT_PRIVILEGED.write(thread, context, privilege.and_then(|privilege| privilege.context));
    jdk::CONTEXT_IS_PRIVILEGED.set(context.get(thread), privilege.is_some());
    jdk::CONTEXT_IS_AUTHORIZED.set(context.get(thread), true);
    Ok(Some(context))
}

fn inherited_context(thread: &mut JavaThread) -> JResult<Option<Handle>> {
    Ok(thread.root(thread.object().and_then(|object| jdk::THREAD_ACCESS_CONTEXT.get(object))))
}
