//! Resolving classes, and the cache that every kind of constant shares.

use std::sync::atomic::Ordering;

use crate::class::Class;
use crate::loader::{Failure, FailureSite, Unit, load_class};
use crate::metaspace::Meta;
use crate::object::Unrooted;
use crate::{JResult, JavaThread, args, jdk};

/// What a constant has resolved to. Its tag says what the bits mean.
#[inline]
pub(crate) fn cached(class: &Class, index: u16) -> u32 {
    class.resolved[usize::from(index)].load(Ordering::Acquire)
}

impl Class {
    /// Stores what a constant resolved to, unless another thread came first. Returns the winner's.
    pub(crate) fn cache(&self, index: u16, bits: u32) -> u32 {
        let cell = &self.resolved[usize::from(index)];
        cell.compare_exchange(0, bits, Ordering::AcqRel, Ordering::Acquire).err().unwrap_or(bits)
    }
}

/// Resolves a site so that every thread sees one outcome for ever: what `peek` finds once `publish` has been
/// given the result of `resolve`, or else the `LinkageError` of the first failure. `publish` runs under a lock.
pub(crate) fn resolve_once<T: Unrooted, R>(
    thread: &mut JavaThread,
    class: &Class,
    site: FailureSite,
    resolve: impl FnOnce(&mut JavaThread) -> JResult<T>,
    publish: impl FnOnce(T),
    peek: impl Fn() -> Option<R>,
) -> JResult<R> {
    let unit = Unit::of(class);
    thread.scope(|thread| {
        if let Some(failure) = unit.failure(site) {
            return Err(failure.throw(thread));
        }
        match resolve(thread) {
            Ok(result) => unit.succeed(site, || publish(result)).map_err(|failure| failure.throw(thread)),
            Err(thrown) => {
                let error =
                    thread.pending_exception().filter(|&error| jdk::LINKAGE_ERROR.has_instance(error));
                if error.is_none_or(|error| unit.fail(site, Failure::of(error), || peek().is_some())) {
                    return Err(thrown);
                }
                thread.catch(thrown);
                Ok(())
            }
        }
    })?;
    Ok(peek().expect("some thread has resolved it"))
}

/// `index` is that of a `Class` constant.
#[inline]
pub fn peek_class(class: Meta<Class>, index: u16) -> Option<Meta<Class>> {
    debug_assert_eq!(class.pool().tag(index), tenure_classfile::Tag::Class);
    // SAFETY: a class constant resolves to a class, which this one's loader keeps loaded.
    unsafe { Meta::from_bits(cached(&class, index)) }
}

#[inline]
pub fn resolve_class(thread: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<Meta<Class>> {
    peek_class(class, index).map_or_else(|| link_class(thread, class, index), Ok)
}

/// `None` if it fails, unless that is for lack of memory or stack, which says nothing about the class.
pub fn try_resolve_class(
    thread: &mut JavaThread,
    class: Meta<Class>,
    index: u16,
) -> JResult<Option<Meta<Class>>> {
    match resolve_class(thread, class, index) {
        Err(_) if !thread.pending_is(&jdk::VIRTUAL_MACHINE_ERROR) => {
            thread.exception.set(0);
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

#[cold]
fn link_class(thread: &mut JavaThread, class: Meta<Class>, index: u16) -> JResult<Meta<Class>> {
    let resolve = |thread: &mut JavaThread| {
        let target = load_class(thread, class.loader, class.pool().class_name(index))?;
        check_package_access(thread, &class, &target)?;
        class.check_access_to(thread, &target)?;
        Ok(target.bits())
    };
    let site = FailureSite::Constant(class, index);
    resolve_once(
        thread,
        &class,
        site,
        resolve,
        |bits| _ = class.cache(index, bits),
        || peek_class(class, index),
    )
}

/// Lets a security manager veto a reference that leaves the protection domain of `class`.
pub fn check_package_access(thread: &mut JavaThread, class: &Class, target: &Class) -> JResult<()> {
    let mirror = class.mirror(thread);
    if let Some(loader) = jdk::CLASS_CLASS_LOADER.get(mirror)
        && let Some(domain) = jdk::CLASS_PROTECTION_DOMAIN.get(mirror)
        && jdk::SYSTEM_SECURITY.get(jdk::SYSTEM_SECURITY.statics(thread)).is_some()
        && jdk::CLASS_PROTECTION_DOMAIN.get(target.innermost().mirror(thread)) != Some(domain)
    {
        let arguments =
            args![loader.root(thread), target.innermost().mirror_handle(thread), domain.root(thread)];
        jdk::LOADER_CHECK_PACKAGE_ACCESS.call(thread, arguments)?;
    }
    Ok(())
}
