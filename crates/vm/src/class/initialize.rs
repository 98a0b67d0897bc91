//! Linking and initialising classes (JVMS 5.4, 5.5).

use std::sync::atomic::Ordering;

use parking_lot::{Condvar, Mutex};
use tenure_classfile::Constant;

use super::{Class, ClassState, ClassTraits};
use crate::loader::{Failure, FailureSite, Unit};
use crate::metaspace::Meta;
use crate::object::{Handle, intern_modified_utf8};
use crate::{JResult, JavaThread, Thrown, args, jdk, link};

/// Guards every class's change of state. Never held across a safepoint.
static TRANSITIONS: Mutex<()> = Mutex::new(());
static FINISHED: Condvar = Condvar::new();

/// Verifies the class and its supertypes. Threads that race here each do the work.
#[inline]
pub fn ensure_linked(thread: &mut JavaThread, class: Meta<Class>) -> JResult<()> {
    if class.state() == ClassState::Loaded {
        thread.scope(|thread| link_class(thread, class))
    } else {
        Ok(())
    }
}

fn link_class(thread: &mut JavaThread, class: Meta<Class>) -> JResult<()> {
    thread.check_stack()?;
    let _loaded = class.mirror_handle(thread);
    for &supertype in class.superclass.iter().chain(class.interfaces.get()) {
        ensure_linked(thread, supertype)?;
    }
    if class.has(ClassTraits::UNTRUSTED) {
        link::verify_class(thread, class)?;
    }
    link::constrain_overrides(thread, class)?;
    let (loaded, linked) = (ClassState::Loaded as u8, ClassState::Linked as u8);
    let _ = class.state.compare_exchange(loaded, linked, Ordering::AcqRel, Ordering::Acquire);
    Ok(())
}

/// Returns once the class is initialised, or at once if this very thread is initialising it.
#[inline]
pub fn ensure_initialized(thread: &mut JavaThread, class: Meta<Class>) -> JResult<()> {
    if class.is_initialized() || class.initializer.load(Ordering::Relaxed) == thread.id() {
        return Ok(());
    }
    thread.scope(|thread| initialize(thread, class))
}

#[cold]
fn initialize(thread: &mut JavaThread, class: Meta<Class>) -> JResult<()> {
    // Overflowing inside the initialiser would leave the class unusable for good.
    thread.check_stack()?;
    let _loaded = class.mirror_handle(thread);
    ensure_linked(thread, class)?;
    loop {
        let guard = TRANSITIONS.lock();
        match class.state() {
            ClassState::Initialized => return Ok(()),
            ClassState::Failed => {
                drop(guard);
                return Err(report_earlier_failure(thread, class));
            }
            ClassState::Initializing => drop(guard),
            ClassState::Loaded | ClassState::Linked => {
                class.initializer.store(thread.id(), Ordering::Relaxed);
                class.state.store(ClassState::Initializing as u8, Ordering::Release);
                break;
            }
        }
        thread.blocking(|| {
            FINISHED.wait_while(&mut TRANSITIONS.lock(), |()| class.state() == ClassState::Initializing)
        });
    }

    thread.initializing += 1;
    let outcome = run_initializers(thread, class);
    thread.initializing -= 1;
    let failure = outcome.err().map(|thrown| thread.catch(thrown));
    if let Some(exception) = failure {
        remember_failure(thread, class, exception);
    }
    let guard = TRANSITIONS.lock();
    let state = if failure.is_some() { ClassState::Failed } else { ClassState::Initialized };
    class.state.store(state as u8, Ordering::Release);
    class.initializer.store(0, Ordering::Relaxed);
    drop(guard);
    FINISHED.notify_all();

    let Some(mut exception) = failure else { return Ok(()) };
    if !jdk::ERROR.has_instance(exception.get(thread)) {
        exception = jdk::INITIALIZER_ERROR_NEW.construct(thread, args![exception])?;
    }
    Err(thread.throw_object(exception))
}

fn run_initializers(thread: &mut JavaThread, class: Meta<Class>) -> JResult<()> {
    assign_constants(thread, class)?;
    if !class.is_interface() {
        if let Some(superclass) = class.superclass {
            ensure_initialized(thread, superclass)?;
        }
        initialize_interfaces(thread, class)?;
    }
    match class.declared_method(b"<clinit>", b"()V") {
        Some(initializer) => thread.call(initializer, &[]).map(drop),
        None => Ok(()),
    }
}

/// Those that declare default methods, each after its own superinterfaces.
fn initialize_interfaces(thread: &mut JavaThread, class: Meta<Class>) -> JResult<()> {
    let is_due =
        |interface: &Class| interface.has(ClassTraits::DEFAULT_METHODS) && !interface.is_initialized();
    for &interface in class.interfaces.get() {
        if interface.all_interfaces.iter().any(|row| is_due(&row.interface)) {
            initialize_interfaces(thread, interface)?;
        }
        if is_due(&interface) {
            ensure_initialized(thread, interface)?;
        }
    }
    Ok(())
}

fn assign_constants(thread: &mut JavaThread, class: Meta<Class>) -> JResult<()> {
    for field in class.declared_fields().filter(|field| field.is_static()) {
        let bits = match field.attributes().constant_value().and_then(|index| class.pool().constant(index)) {
            Some(Constant::Integer(value)) => value as u64,
            Some(Constant::Long(value)) => value as u64,
            Some(Constant::Float(value)) => value.to_bits().into(),
            Some(Constant::Double(value)) => value.to_bits(),
            Some(Constant::String(text)) => {
                let string = intern_modified_utf8(thread, text)?;
                class.mirror(thread).set_reference_field(&field, Some(string.get(thread)));
                continue;
            }
            _ => continue,
        };
        class.mirror(thread).set_primitive_field(&field, bits);
    }
    Ok(())
}

fn remember_failure(thread: &JavaThread, class: Meta<Class>, exception: Handle) {
    let thread_name = thread.name();
    let summary = crate::thread::summarize(exception.get(thread));
    let message = format!("Exception {summary} [in thread \"{thread_name}\"]");
    let failure = Failure {
        class: "java/lang/NoClassDefFoundError".into(),
        message: Some(format!("Could not initialize class {class}")),
        cause: Some(("java/lang/ExceptionInInitializerError".into(), Some(message))),
    };
    Unit::of(&class).fail(FailureSite::Initializer(class), failure, || false);
}

fn report_earlier_failure(thread: &mut JavaThread, class: Meta<Class>) -> Thrown {
    Unit::of(&class)
        .failure(FailureSite::Initializer(class))
        .expect("recorded before the state changed")
        .throw(thread)
}
