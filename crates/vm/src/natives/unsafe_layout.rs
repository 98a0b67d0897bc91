//! The rest of `Unsafe`: layouts, classes and parking; and closing memory scopes.

use std::time::{Duration, SystemTime};

use tenure_heap::raw::header::ELEMENTS_OFFSET;

use super::unsafe_memory::UNSAFE;
use super::{Native, nothing};
use crate::class::{Class, Field, MethodTraits, ensure_initialized};
use crate::metaspace::Meta;
use crate::object::{Handle, new_unconstructed};
use crate::{JResult, JavaThread, jdk, native, stack, sync, throw};

const SCOPED: &str = "jdk/internal/misc/ScopedMemoryAccess";

pub(super) const NATIVES: &[Native] = &[
    native!(UNSAFE, "registerNatives", "()V", nothing),
    native!(UNSAFE, "objectFieldOffset0", "(Ljava/lang/reflect/Field;)J", field_offset::<false>),
    native!(UNSAFE, "staticFieldOffset0", "(Ljava/lang/reflect/Field;)J", field_offset::<true>),
    native!(UNSAFE, "objectFieldOffset1", "(Ljava/lang/Class;Ljava/lang/String;)J", named_field_offset),
    native!(UNSAFE, "staticFieldBase0", "(Ljava/lang/reflect/Field;)Ljava/lang/Object;", static_field_base),
    native!(UNSAFE, "arrayBaseOffset0", "(Ljava/lang/Class;)I", array_base_offset),
    native!(UNSAFE, "arrayIndexScale0", "(Ljava/lang/Class;)I", array_index_scale),
    native!(UNSAFE, "shouldBeInitialized0", "(Ljava/lang/Class;)Z", should_be_initialized),
    native!(UNSAFE, "ensureClassInitialized0", "(Ljava/lang/Class;)V", initialize),
    native!(UNSAFE, "allocateInstance", "(Ljava/lang/Class;)Ljava/lang/Object;", allocate_instance),
    native!(UNSAFE, "throwException", "(Ljava/lang/Throwable;)V", throw_exception),
    native!(UNSAFE, "park", "(ZJ)V", park),
    native!(UNSAFE, "unpark", "(Ljava/lang/Object;)V", unpark),
    native!(UNSAFE, "getLoadAverage0", "([DI)I", load_average),
    native!(SCOPED, "registerNatives", "()V", nothing),
    native!(
        SCOPED,
        "closeScope0",
        "(Ljdk/internal/misc/ScopedMemoryAccess$Scope;Ljdk/internal/misc/ScopedMemoryAccess$Scope$ScopedAccessError;)Z",
        close_scope
    ),
    native!(SCOPED, "closeScope0", "(Ljdk/internal/foreign/MemorySessionImpl;)Z", close_scope),
];

fn reflected_field(thread: &mut JavaThread, reflected: Handle, is_static: bool) -> JResult<Meta<Field>> {
    match reflected.get(thread).reflected_field().filter(|field| field.is_static() == is_static) {
        Some(field) => Ok(field),
        None => throw!(thread, IllegalArgumentException),
    }
}

fn field_offset<const STATIC: bool>(thread: &mut JavaThread, _this: Handle, field: Handle) -> JResult<i64> {
    Ok(reflected_field(thread, field, STATIC)?.offset().into())
}

fn named_field_offset(
    thread: &mut JavaThread,
    _this: Handle,
    class: Meta<Class>,
    name: Handle,
) -> JResult<i64> {
    let name = name.get(thread).string_modified_utf8();
    match class.declared_fields().find(|field| *field.name == *name) {
        Some(field) => Ok(field.offset().into()),
        None => {
            throw!(thread, InternalError, "{class} has no field {}", tenure_classfile::names::display(&name))
        }
    }
}

fn static_field_base(thread: &mut JavaThread, _this: Handle, field: Handle) -> JResult<Meta<Class>> {
    Ok(reflected_field(thread, field, true)?.class)
}

fn array_base_offset(thread: &mut JavaThread, this: Handle, class: Meta<Class>) -> JResult<i32> {
    array_index_scale(thread, this, class).map(|_| ELEMENTS_OFFSET as i32)
}

fn array_index_scale(thread: &mut JavaThread, _this: Handle, class: Meta<Class>) -> JResult<i32> {
    match class.element_type() {
        Some(kind) => Ok(kind.size() as i32),
        None => throw!(thread, IllegalArgumentException, "{class} is not an array class"),
    }
}

fn should_be_initialized(_thread: &mut JavaThread, _this: Handle, class: Meta<Class>) -> JResult<bool> {
    Ok(!class.is_initialized())
}

fn initialize(thread: &mut JavaThread, _this: Handle, class: Meta<Class>) -> JResult<()> {
    ensure_initialized(thread, class)
}

fn allocate_instance(thread: &mut JavaThread, _this: Handle, class: Meta<Class>) -> JResult<Handle> {
    new_unconstructed(thread, class)
}

fn throw_exception(thread: &mut JavaThread, _this: Handle, throwable: Handle) -> JResult<()> {
    Err(thread.throw_object(throwable))
}

/// An absolute time is in milliseconds since the epoch, a relative one in nanoseconds.
fn park(thread: &mut JavaThread, _this: Handle, is_absolute: bool, time: i64) -> JResult<()> {
    let amount = time.max(0) as u64;
    let timeout = match is_absolute {
        true => Some(
            Duration::from_millis(amount)
                .saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()),
        ),
        false => (time != 0).then(|| Duration::from_nanos(amount)),
    };
    sync::park(thread, timeout);
    thread.check_async()
}

fn unpark(thread: &mut JavaThread, _this: Handle, target: Option<Handle>) -> JResult<()> {
    thread
        .deref(target)
        .into_iter()
        .filter(|&target| jdk::THREAD.has_instance(target))
        .for_each(sync::unpark);
    Ok(())
}

fn load_average(thread: &mut JavaThread, _this: Handle, target: Handle, count: i32) -> JResult<i32> {
    let mut averages = [0.0; 3];
    // SAFETY: there is room for the three that it can give.
    let found = unsafe { libc::getloadavg(averages.as_mut_ptr(), count.clamp(0, 3)) };
    target.get(thread).write_elements(0, &averages[..found.max(0) as usize]);
    Ok(found)
}

/// Succeeds at a moment when no thread is between checking a scope and using its memory.
fn close_scope(thread: &mut JavaThread) -> JResult<bool> {
    const ATTEMPTS: usize = 1000;
    let is_in_access = |thread: &JavaThread| {
        stack::any_within(thread, usize::MAX, |method| method.has(MethodTraits::SCOPED))
    };
    // The access may be to another scope, so give each a chance to end.
    Ok((0..ATTEMPTS).any(|_| {
        let is_clear = thread.mutator().stop_the_world(|pause| !JavaThread::stopped(pause).any(is_in_access));
        thread.blocking(std::thread::yield_now);
        is_clear
    }))
}
