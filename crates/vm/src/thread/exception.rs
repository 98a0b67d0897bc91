//! Java exceptions, as values.

use std::fmt::Display;
use std::sync::atomic::Ordering;

use super::backtrace;
use crate::class::ensure_initialized;
use crate::jdk::{self, KnownClass};
use crate::loader::{LoaderId, load_class};
use crate::object::{Handle, Obj, new_instance, new_string};
use crate::vm::fatal;
use crate::{JavaThread, args, vm};

/// Says that the thread has a pending exception.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Thrown;

pub type JResult<T> = Result<T, Thrown>;

/// Returns from the function with a new exception: `throw!(thread, IllegalStateException, "at {x}")`.
/// A class outside `java.lang` is given by its internal name, in quotes.
#[macro_export]
macro_rules! throw {
    ($thread:expr, $class:ident $(, $($message:tt)+)?) => {
        $crate::throw!($thread, concat!("java/lang/", stringify!($class)) $(, $($message)+)?)
    };
    ($thread:expr, $class:expr) => {
        return Err($thread.throw_caused($class, None, None))
    };
    ($thread:expr, $class:expr, $($message:tt)+) => {{
        let message = format!($($message)+);
        return Err($thread.throw($class, message));
    }};
}

/// The class and the message of a throwable, found without running Java code.
pub fn summarize(throwable: Obj<'_>) -> String {
    match jdk::THROWABLE_MESSAGE.get(throwable) {
        Some(message) => format!("{}: {}", throwable.class(), message.string_text()),
        None => throwable.class().to_string(),
    }
}

impl JavaThread {
    #[inline]
    pub fn pending_exception(&self) -> Option<Obj<'_>> {
        // SAFETY: a root, and no collection runs while the thread is borrowed.
        unsafe { Obj::from_bits(self.exception.get()) }
    }

    /// `Err` if an exception is pending.
    #[inline]
    pub fn check(&self) -> JResult<()> {
        if self.exception.get() == 0 { Ok(()) } else { Err(Thrown) }
    }

    /// `Err` if another thread has asked this one to throw.
    #[inline]
    pub fn check_async(&self) -> JResult<()> {
        if self.async_exception.load(Ordering::Relaxed) != 0 {
            self.exception.set(self.async_exception.swap(0, Ordering::Relaxed));
            self.withdraw_idle_poll();
            return Err(Thrown);
        }
        Ok(())
    }

    #[inline]
    pub fn throw_object(&self, throwable: Handle) -> Thrown {
        self.exception.set(throwable.get(self).bits());
        Thrown
    }

    /// Takes the pending exception.
    pub fn catch(&self, _thrown: Thrown) -> Handle {
        let exception = self.pending_exception().expect("an exception is pending").root(self);
        self.exception.set(0);
        exception
    }

    /// Takes the pending exception if it is a `class`, and otherwise passes it on.
    pub fn catch_only(&self, thrown: Thrown, class: &KnownClass) -> JResult<Handle> {
        if self.pending_is(class) { Ok(self.catch(thrown)) } else { Err(thrown) }
    }

    pub fn pending_is(&self, class: &KnownClass) -> bool {
        self.pending_exception().is_some_and(|exception| class.has_instance(exception))
    }

    /// Throws a new instance of a boot class, given by its internal name.
    #[cold]
    pub fn throw(&mut self, class: &str, message: impl Display) -> Thrown {
        self.throw_caused(class, Some(&message.to_string()), None)
    }

    #[cold]
    pub fn throw_null_pointer(&mut self) -> Thrown {
        self.throw_caused("java/lang/NullPointerException", None, None)
    }

    /// If making the exception fails, that failure is thrown instead.
    #[cold]
    pub fn throw_caused(&mut self, class: &str, message: Option<&str>, cause: Option<Handle>) -> Thrown {
        self.exception.set(0);
        self.scope(|thread| match thread.new_throwable(class, message) {
            Ok(throwable) => {
                if cause.is_some() {
                    jdk::THROWABLE_CAUSE.write(thread, throwable, cause);
                }
                thread.throw_object(throwable)
            }
            Err(thrown) => thrown,
        })
    }

    pub fn new_throwable(&mut self, class: &str, message: Option<&str>) -> JResult<Handle> {
        if !vm().can_throw() {
            fatal(format_args!("cannot start: {}: {}", class.replace('/', "."), message.unwrap_or_default()));
        }
        let class = load_class(self, LoaderId::BOOT, class.as_bytes())?;
        ensure_initialized(self, class)?;
        let with_message = class.declared_method(b"<init>", b"(Ljava/lang/String;)V");
        match (message, with_message, class.declared_method(b"<init>", b"()V")) {
            (None, _, Some(constructor)) => self.construct(constructor, &[]),
            (_, Some(constructor), _) => {
                let message = message.map(|text| new_string(self, text)).transpose()?;
                self.construct(constructor, args![message])
            }
            _ => throw!(self, NoSuchMethodError, "{class} has no constructor that takes a message"),
        }
    }

    /// Runs no Java code, since there is no stack to run it on.
    #[cold]
    pub fn throw_stack_overflow(&mut self) -> Thrown {
        let Some(class) = jdk::STACK_OVERFLOW_ERROR.if_loaded() else {
            fatal(format_args!("cannot start: the stack is too small; raise -Xss"))
        };
        let made = self.scope(|thread| {
            let error = new_instance(thread, class)?;
            jdk::THROWABLE_CAUSE.write(thread, error, error);
            backtrace::record(thread, error)?;
            Err::<(), _>(thread.throw_object(error))
        });
        made.expect_err("it always throws")
    }
}
