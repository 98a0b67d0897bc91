//! Starting, attaching and ending threads.

use std::cell::Cell;
use std::io;
use std::marker::PhantomPinned;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use tenure_heap::raw::MutatorLocal;

use super::{Shortage, Status, backtrace, registry, summarize};
use crate::logging::print_error;
use crate::object::{Handle, new_instance, new_string};
use crate::stack::JavaStack;
use crate::sync::{self, Signal};
use crate::{JResult, JavaThread, args, heap, jdk, throw, vm};

/// Native stack below the limit, for the runtime, the collector and JNI code.
const NATIVE_STACK_RESERVE: usize = 256 << 10;
const SMALLEST_STACK: usize = 128 << 10;
const NORMAL_PRIORITY: i32 = 5;

thread_local! {
    pub(super) static CURRENT: Cell<Option<NonNull<JavaThread>>> = const { Cell::new(None) };
}

static NEXT_ID: AtomicU32 = AtomicU32::new(1);
static IDLE_SIGNALS: Mutex<Vec<&'static Signal>> = Mutex::new(Vec::new());

/// What other threads need of a thread before it runs.
#[derive(Clone, Copy)]
struct Identity {
    id: u32,
    signal: &'static Signal,
}

impl Identity {
    fn new() -> Self {
        let signal = IDLE_SIGNALS.lock().pop().unwrap_or_else(|| Box::leak(Box::default()));
        signal.take(!0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), signal }
    }

    /// Makes `object` alive.
    fn publish(self, thread: &JavaThread, object: Handle) {
        let object = object.get(thread);
        jdk::THREAD_CONTROL.set(object, std::ptr::from_ref(self.signal) as i64);
        jdk::THREAD_STATUS.set(object, Status::Runnable as i32);
        registry::add(self.id, object, jdk::THREAD_DAEMON.get(object));
    }
}

/// The calling OS thread's place in the VM. Dropping it ends the Java thread and detaches.
pub struct Attached(NonNull<JavaThread>);

/// The lowest address and the size of the calling thread's stack.
fn native_stack() -> (usize, usize) {
    let (mut attributes, mut low, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are initialised by the first call before the others use them.
    unsafe {
        assert_eq!(
            libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()),
            0,
            "no stack bounds"
        );
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    (low as usize, size)
}

impl Attached {
    /// Attaches the calling thread, as yet without a `java.lang.Thread`.
    pub fn attach() -> Self {
        Self::attach_as(Identity::new(), vm().launch.stack_size())
    }

    fn attach_as(identity: Identity, stack_size: usize) -> Self {
        let (low, size) = native_stack();
        let thread = NonNull::from(Box::leak(Box::new(JavaThread {
            local: MutatorLocal::new(),
            exception: 0.into(),
            object: 0.into(),
            compiled_exit: 0.into(),
            locks: Default::default(),
            stack: JavaStack::new(stack_size),
            handles: Default::default(),
            jni: Default::default(),
            compiled_args: [const { Cell::new(0) }; 256],
            signal: identity.signal,
            monitor: 0.into(),
            async_exception: 0.into(),
            suspension: Default::default(),
            times_blocked: 0.into(),
            times_waited: 0.into(),
            contention: Default::default(),
            initializing: 0,
            os_id: rustix::thread::gettid().as_raw_nonzero().get(),
            native_stack: low..low + size,
            defining: Vec::new(),
            id: identity.id,
            mutator: None,
            _aliased: PhantomPinned,
        })));
        // SAFETY: the thread starts with its `MutatorLocal`, and is freed only after the mutator is dropped.
        let mutator = unsafe { heap().attach(thread.cast()) };
        // The C library may hand out a cached stack that is larger than asked for.
        mutator.set_stack_limit(
            (low + NATIVE_STACK_RESERVE.min(size / 2)).max((low + size).saturating_sub(stack_size)),
        );
        let mut attached = Self(thread);
        attached.mutator = Some(mutator);
        CURRENT.set(Some(thread));
        attached
    }

    /// Gives the thread a `java.lang.Thread`, by default in the main group.
    pub fn adopt(&mut self, name: Option<&str>, group: Option<Handle>, is_daemon: bool) -> JResult<()> {
        self.scope(|thread| {
            let class = jdk::THREAD.initialized(thread)?;
            let object = new_instance(thread, class)?;
            let group = group.unwrap_or_else(|| vm().groups().main.local(thread));
            // The constructor inherits from the current thread, which is to be this one.
            jdk::THREAD_PRIORITY.set(object.get(thread), NORMAL_PRIORITY);
            let name = name.map(|name| new_string(thread, name)).transpose()?;
            thread.object.store(object.get(thread).bits(), Ordering::Relaxed);
            let constructor = if name.is_some() { &jdk::THREAD_NEW_NAMED } else { &jdk::THREAD_NEW_UNNAMED };
            if let Err(thrown) = constructor.call(thread, args![object, group, name]) {
                // The VM's own threads carry on without one, and must not run Java code on half of one.
                thread.object.store(0, Ordering::Relaxed);
                return Err(thrown);
            }
            jdk::THREAD_DAEMON.set(object.get(thread), is_daemon);
            Identity { id: thread.id, signal: thread.signal }.publish(thread, object);
            registry::end_start(thread.id);
            // The library adds the main thread to its group itself.
            if vm().is_booted() {
                jdk::join_group(thread, group, object)?;
            }
            Ok(())
        })
    }

    /// Reports the pending exception, if any, and lets the `java.lang.Thread` die.
    pub fn end_java_thread(&mut self) {
        self.scope(|thread| {
            let Some(object) = thread.root(thread.object()) else { return };
            if let Err(thrown) = thread.check() {
                let exception = thread.catch(thrown);
                if let Err(thrown) = jdk::THREAD_DISPATCH_UNCAUGHT.call(thread, args![object, exception]) {
                    report_without_java(thread, exception, thread.catch(thrown));
                }
            }
            // What `exit` throws has nowhere to go.
            let _ = jdk::THREAD_EXIT.call(thread, args![object]);
            thread.exception.set(0);
            sync::release_all(thread);
            registry::remove(thread.id);
            let _ = sync::with_lock(thread, object, |thread| {
                thread.set_status(Status::Terminated);
                jdk::THREAD_CONTROL.set(object.get(thread), 0);
                sync::notify(thread, object, sync::Notify::All)
            });
            thread.object.store(0, Ordering::Relaxed);
        });
    }

    /// For a thread that stays attached between calls from native code.
    pub fn leak(self) -> NonNull<JavaThread> {
        std::mem::ManuallyDrop::new(self).0
    }

    /// # Safety
    /// `thread` came from [`leak`](Self::leak) on this OS thread, and is not in native state.
    pub unsafe fn reclaim(thread: NonNull<JavaThread>) -> Self {
        Self(thread)
    }
}

/// The handler has failed, most likely because the heap is full, so the VM prints the trace itself.
fn report_without_java(thread: &JavaThread, exception: Handle, failure: Handle) {
    let (name, failure) = (thread.name(), failure.get(thread));
    let mut text = String::new();
    if jdk::OUT_OF_MEMORY_ERROR.has_instance(failure) {
        let exception = exception.get(thread);
        let frames = backtrace::lines(backtrace::positions(exception));
        text = format!("Exception in thread \"{name}\" {}\n{frames}", summarize(exception));
    }
    let class = failure.class();
    print_error(&format!(
        "\n{text}Exception: {class} thrown from the UncaughtExceptionHandler in thread \"{name}\"\n"
    ));
}

impl Drop for Attached {
    fn drop(&mut self) {
        self.end_java_thread();
        CURRENT.set(None);
        IDLE_SIGNALS.lock().push(self.signal);
        self.mutator = None;
        // SAFETY: leaked in `attach_as`; the heap has just let go of it.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

impl Deref for Attached {
    type Target = JavaThread;

    fn deref(&self) -> &JavaThread {
        // SAFETY: this value owns the thread.
        unsafe { self.0.as_ref() }
    }
}

impl DerefMut for Attached {
    fn deref_mut(&mut self) -> &mut JavaThread {
        // SAFETY: this value owns the thread.
        unsafe { self.0.as_mut() }
    }
}

/// Starts an OS thread with `stack_size` bytes for Java code.
pub(crate) fn spawn_os_thread<R: Send + 'static>(
    name: &str,
    stack_size: usize,
    run: impl FnOnce() -> R + Send + 'static,
) -> io::Result<std::thread::JoinHandle<R>> {
    std::thread::Builder::new()
        .name(name.replace('\0', " "))
        .stack_size(stack_size.saturating_add(NATIVE_STACK_RESERVE))
        .spawn(run)
}

/// `Thread.start`.
pub fn start(thread: &mut JavaThread, object: Handle) -> JResult<()> {
    if jdk::THREAD_CONTROL.get(object.get(thread)) != 0 {
        throw!(thread, IllegalThreadStateException);
    }
    let stack_size = match jdk::THREAD_STACK_SIZE.get(object.get(thread)) {
        ..=0 => vm().launch.stack_size(),
        asked => (asked as usize).max(SMALLEST_STACK),
    };
    let name = jdk::THREAD_NAME.get(object.get(thread)).map(|name| name.string_text()).unwrap_or_default();
    let identity = Identity::new();
    identity.publish(thread, object);
    let run = move || {
        let mut thread = Attached::attach_as(identity, stack_size);
        let object = registry::object(&thread, identity.id).expect("published before the start");
        thread.object.store(object.get(&thread).bits(), Ordering::Relaxed);
        registry::end_start(identity.id);
        // An exception stays pending, for the end of the thread to report.
        let _ = jdk::THREAD_RUN.call(&mut thread, args![object]);
    };
    if thread.blocking(|| spawn_os_thread(&name, stack_size, run)).is_ok() {
        return Ok(());
    }
    registry::end_start(identity.id);
    registry::remove(identity.id);
    jdk::THREAD_CONTROL.set(object.get(thread), 0);
    jdk::THREAD_STATUS.set(object.get(thread), 0);
    IDLE_SIGNALS.lock().push(identity.signal);
    Err(thread.throw_out_of_memory(Shortage::Thread))
}

/// Starts a thread that may read objects, but has no `java.lang.Thread` and runs no Java code.
pub fn spawn_internal(
    name: &str,
    stack_size: usize,
    run: impl FnOnce(&mut JavaThread) + Send + 'static,
) -> io::Result<()> {
    spawn_os_thread(name, stack_size, move || run(&mut Attached::attach_as(Identity::new(), stack_size)))
        .map(drop)
}

/// Starts a daemon of the system group, whose body is Rust.
pub fn spawn_daemon(
    name: &'static str,
    run: impl FnOnce(&mut JavaThread) + Send + 'static,
) -> io::Result<()> {
    let body = move || {
        let mut thread = Attached::attach();
        let group = vm().groups().system.local(&thread);
        if thread.adopt(Some(name), Some(group), true).is_ok() {
            run(&mut thread);
        }
    };
    spawn_os_thread(name, vm().launch.stack_size(), body).map(drop)
}
