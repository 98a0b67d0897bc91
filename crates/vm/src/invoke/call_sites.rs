//! Links `invokedynamic` and signature-polymorphic calls to adapters that the class library makes.

use std::sync::atomic::Ordering;

use tenure_heap::raw::SlotKind;

use super::constants::{bootstrap_arguments, method_type};
use super::{HandleIntrinsic, member_name};
use crate::class::{Class, Method, MethodTraits, ensure_initialized};
use crate::jdk::{self, KnownMethod};
use crate::link::{CallTarget, cached, resolve_once};
use crate::loader::{FailureSite, Unit};
use crate::metaspace::{AtomicMeta, Meta};
use crate::object::{Handle, Value, intern_modified_utf8, new_object_array};
use crate::{JResult, JavaThread, args, throw};

/// Instructions that share a constant are still linked one by one, so its cache holds a list of these.
struct CallSite {
    method: Meta<Method>,
    bci: u16,
    target: CallTarget,
    next: AtomicMeta<CallSite>,
}

fn first_site(bits: u32) -> Option<Meta<CallSite>> {
    // SAFETY: both callers read the cache of an `InvokeDynamic` constant, which holds a call site or zero.
    unsafe { Meta::from_bits(bits) }
}

pub fn peek_call_site(method: Meta<Method>, bci: u16, index: u16) -> Option<CallTarget> {
    let sites = std::iter::successors(first_site(cached(&method.class, index)), |site| site.next.get());
    // The last in the list was the first to be linked.
    sites.filter(|site| site.method == method && site.bci == bci).last().map(|site| site.target)
}

/// Links the `invokedynamic` at `bci`, whose operand is `index`.
pub fn resolve_call_site(
    thread: &mut JavaThread,
    method: Meta<Method>,
    bci: u16,
    index: u16,
) -> JResult<CallTarget> {
    if let Some(target) = peek_call_site(method, bci, index) {
        return Ok(target);
    }
    let class = method.class;
    let resolve = |thread: &mut JavaThread| {
        if let Some(target) = super::spin::link(thread, class, index)? {
            return Ok(target);
        }
        let arguments = bootstrap_arguments(thread, class, index, class.pool().dynamic(index))?;
        call_linker(thread, class, jdk::call_site_linker(), arguments)
    };
    let publish = |target| {
        let site = Unit::of(&class).arena.alloc(CallSite { method, bci, target, next: AtomicMeta::none() });
        let _ =
            class.resolved[usize::from(index)].fetch_update(Ordering::AcqRel, Ordering::Acquire, |head| {
                first_site(head).into_iter().for_each(|next| site.next.set(next));
                Some(site.bits())
            });
    };
    let peek = || peek_call_site(method, bci, index);
    resolve_once(thread, &class, FailureSite::CallSite(method, bci), resolve, publish, peek)
}

/// Whether a reference names a signature-polymorphic method that is not one of the VM's intrinsics.
pub(crate) fn needs_adapter(named: &Class, name: &[u8]) -> bool {
    polymorphic_holder(named, name).is_some()
}

fn polymorphic_holder(named: &Class, name: &[u8]) -> Option<Meta<Class>> {
    // Both classes extend `Object` directly.
    let holder =
        named.display[1].get().filter(|&class| jdk::METHOD_HANDLE.is(class) || jdk::VAR_HANDLE.is(class))?;
    let is_it = |method: &Method| method.has(MethodTraits::SIGNATURE_POLYMORPHIC) && *method.name == *name;
    (HandleIntrinsic::named(name).is_none() && holder.methods.iter().any(is_it)).then_some(holder)
}

pub(crate) fn link_adapter(
    thread: &mut JavaThread,
    class: Meta<Class>,
    named: Meta<Class>,
    name: &[u8],
    descriptor: &[u8],
) -> JResult<CallTarget> {
    let holder = polymorphic_holder(&named, name).unwrap_or(named).mirror_handle(thread);
    let call_type = method_type(thread, class, descriptor)?;
    let name = intern_modified_utf8(thread, name)?;
    let arguments = args![
        class.mirror_handle(thread),
        i32::from(member_name::kind::INVOKE_VIRTUAL),
        holder,
        name,
        call_type
    ];
    call_linker(thread, class, &jdk::LINK_METHOD, arguments.to_vec())
}

/// A linker returns the adapter, and stores the appendix in an array that is its last argument.
fn call_linker(
    thread: &mut JavaThread,
    class: Meta<Class>,
    linker: &KnownMethod,
    mut arguments: Vec<Value>,
) -> JResult<CallTarget> {
    let object = jdk::OBJECT.load(thread)?;
    let appendix = new_object_array(thread, object, [()], |_, ()| Ok(None::<Handle>))?;
    arguments.push(appendix.into());
    let member = linker.call(thread, &arguments)?.handle();
    let Some(method) = thread.deref(member).and_then(member_name::method) else {
        throw!(thread, LinkageError, "the class library linked a call in {class} to nothing");
    };
    ensure_initialized(thread, method.class)?;
    Unit::of(&class).keep(thread, &method.class);
    let appendix =
        appendix.get(thread).element(0).map(|appendix| appendix.into_slot(SlotKind::Owned(class.domain)));
    Ok(CallTarget { method, appendix })
}
