//! What JDK 17 and JDK 21 keep in different places, or take different arguments for.

use super::{KnownField, KnownMethod, LAUNCHER_HELPER, Object, THREAD, THREAD_GROUP};
use crate::object::{Handle, Obj, Primitive, Value};
use crate::{JResult, JavaThread, args, known, vm};

#[inline]
pub fn is_21() -> bool {
    vm().launch.jdk.release == 21
}

known! {
    FIELD_HOLDER = "java/lang/Thread$FieldHolder" {}
    DIRECT_BYTE_BUFFER = "java/nio/DirectByteBuffer" {
        methods { BUFFER_NEW_17 = "<init>" "(JI)V", BUFFER_NEW_21 = "<init>" "(JJ)V" }
    }
    HANDLE_NATIVES = "java/lang/invoke/MethodHandleNatives" {
        methods {
            LINK_CALL_SITE_17 = "linkCallSite"
                "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;\
                 [Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
            LINK_CALL_SITE_21 = "linkCallSite"
                "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;\
                 [Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
            LINK_CONSTANT_17 = "linkDynamicConstant"
                "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)\
                 Ljava/lang/Object;",
            LINK_CONSTANT_21 = "linkDynamicConstant"
                "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)\
                 Ljava/lang/Object;",
        }
    }
}

/// A field of a `Thread` that JDK 21 keeps in a second object, which the constructor makes.
pub struct ThreadField<T> {
    own: KnownField<T>,
    held: KnownField<T>,
}

pub static THREAD_PRIORITY: ThreadField<i32> = ThreadField::new("priority");
pub static THREAD_DAEMON: ThreadField<bool> = ThreadField::new("daemon");
pub static THREAD_STACK_SIZE: ThreadField<i64> = ThreadField::new("stackSize");
pub static THREAD_STATUS: ThreadField<i32> = ThreadField::new("threadStatus");

impl<T: Primitive> ThreadField<T> {
    const fn new(name: &'static str) -> Self {
        Self { own: KnownField::new(&THREAD, name), held: KnownField::new(&FIELD_HOLDER, name) }
    }

    fn place<'t>(&self, thread: Obj<'t>) -> Option<(&KnownField<T>, Obj<'t>)> {
        static HOLDER: KnownField<Object> = KnownField::new(&THREAD, "holder");
        Some(if is_21() { (&self.held, HOLDER.get(thread)?) } else { (&self.own, thread) })
    }

    pub fn get(&self, thread: Obj<'_>) -> T {
        self.place(thread).map_or(T::from_register(0), |(field, holder)| field.get(holder))
    }

    pub fn set(&self, thread: Obj<'_>, value: T) {
        self.place(thread).inspect(|(field, holder)| field.set(*holder, value));
    }
}

/// Tells a group of a thread that attached itself. Those of JDK 21 keep no list.
pub fn join_group(thread: &mut JavaThread, group: Handle, member: Handle) -> JResult<()> {
    static ADD: KnownMethod = KnownMethod::new(&THREAD_GROUP, "add", "(Ljava/lang/Thread;)V");
    if is_21() { Ok(()) } else { ADD.call(thread, args![group, member]).map(drop) }
}

/// Whether the `main` that the launcher has found is static, and whether it takes the arguments.
pub fn form_of_main(thread: &mut JavaThread) -> JResult<(bool, bool)> {
    static MAIN_TYPE: KnownMethod = KnownMethod::new(&LAUNCHER_HELPER, "getMainType", "()I");
    let form = if is_21() { MAIN_TYPE.call(thread, &[])?.primitive::<i32>() } else { 0 };
    Ok((form & 2 == 0, form & 1 == 0))
}

pub fn wrap_memory(thread: &mut JavaThread, address: i64, capacity: i32) -> JResult<Handle> {
    if is_21() {
        BUFFER_NEW_21.construct(thread, args![address, i64::from(capacity)])
    } else {
        BUFFER_NEW_17.construct(thread, args![address, capacity])
    }
}

pub fn call_site_linker() -> &'static KnownMethod {
    if is_21() { &LINK_CALL_SITE_21 } else { &LINK_CALL_SITE_17 }
}

pub fn constant_linker() -> &'static KnownMethod {
    if is_21() { &LINK_CONSTANT_21 } else { &LINK_CONSTANT_17 }
}

/// The arguments by which both linkers are told who asks.
pub fn linker_caller(mirror: Handle, constant: u16) -> Vec<Value> {
    args![mirror, i32::from(constant)][..if is_21() { 1 } else { 2 }].to_vec()
}
