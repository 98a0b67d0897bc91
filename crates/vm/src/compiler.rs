//! What the VM needs of a compiler, and what passes between compiled code and the interpreter.
//!
//! A `pc` is a position in the method's register code ([`crate::code::register_code`]).

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use tenure_classfile::register_code::Pc;
use tenure_heap::raw::{Domain, RawRef, RootVisitor};

use crate::class::Method;
pub use crate::image::application::{Need, Needs, SavedCode, Version, find_by_key};
use crate::metaspace::Meta;
use crate::{JResult, JavaThread};

/// The entry point of every method that is not compiled. Set before the first class loads.
pub static INTERPRETER_ENTRY: AtomicUsize = AtomicUsize::new(0);

static COMPILER: OnceLock<Box<dyn Compiler>> = OnceLock::new();

pub fn install(compiler: Box<dyn Compiler>) {
    assert!(COMPILER.set(compiler).is_ok(), "a VM has one compiler");
}

/// `None` under `-Xint`.
#[inline]
pub fn get() -> Option<&'static dyn Compiler> {
    COMPILER.get().map(Box::as_ref)
}

pub trait Compiler: Send + Sync {
    /// Says that a method, or its loop at `osr_pc`, is hot; repeated while it stays interpreted.
    /// May wait for the code, and so reach a safepoint.
    fn request(&self, thread: &mut JavaThread, method: Meta<Method>, osr_pc: Option<Pc>) -> JResult<()>;

    /// Says that a method, or its loop at `osr_pc`, has run `heat` times, and that an earlier run saved code
    /// for it. Returns whether that code is on its way. May reach a safepoint.
    fn recall(
        &self,
        thread: &mut JavaThread,
        method: Meta<Method>,
        osr_pc: Option<Pc>,
        heat: u32,
    ) -> JResult<bool>;

    /// Calls the method's entry point. `arguments` are read before any safepoint.
    fn call(&self, thread: &mut JavaThread, method: Meta<Method>, arguments: &[u64]) -> JResult<u64>;

    /// The code that takes over at the loop header at `pc`, if there is any.
    fn osr_entry(&self, method: Meta<Method>, pc: Pc) -> Option<OsrEntry>;

    /// Finishes an interpreted frame in compiled code. `registers` are read before any safepoint.
    /// `lock` is the object that a synchronized method holds, which the code must release.
    fn enter_loop(
        &self,
        thread: &mut JavaThread,
        entry: OsrEntry,
        registers: &[u64],
        lock: RawRef,
    ) -> LoopExit;

    /// Visits the frames of the activation that left compiled code at `exit`, innermost first.
    /// Gives the exit of the next older activation.
    ///
    /// # Safety
    /// `exit` is the current or a stopped thread's `compiled_exit`, or came from the walk of a newer activation.
    unsafe fn frames(
        &self,
        exit: usize,
        visit: &mut dyn FnMut(CompiledFrame) -> ControlFlow<()>,
    ) -> ControlFlow<(), usize>;

    /// Reports an activation's references and keeps its methods' domains. Gives the next older exit.
    ///
    /// # Safety
    /// As for `frames`, in a collection.
    unsafe fn scan_roots(&self, exit: usize, roots: &mut RootVisitor) -> usize;

    /// A class that overrides `method` is about to get instances. May stop the world.
    fn method_overridden(&self, thread: &mut JavaThread, method: Meta<Method>);

    /// Called in the pause, before the domains' metadata is freed.
    fn domains_died(&self, domains: &[Domain]);

    /// The bytes of compiled code and its tables.
    fn code_cache_usage(&self) -> usize;
}

#[derive(Clone, Copy, Debug)]
pub struct OsrEntry(pub usize);

pub enum LoopExit {
    Returned(u64),
    Thrown,
    /// The interpreter goes on with these frames, in place of the one that entered the loop.
    Resume(Deoptimized),
}

#[derive(Clone, Copy, Debug)]
pub struct CompiledFrame {
    pub method: Meta<Method>,
    pub bci: u16,
    /// What a synchronized method holds.
    pub lock: Option<RawRef>,
}

/// Frames for the interpreter to finish. Their references are not roots: no safepoint may come
/// between making this and [`crate::interpreter::resume`].
#[derive(Debug)]
pub struct Deoptimized {
    /// Outermost first. All but the last stand at the call of the next.
    pub frames: Vec<ResumedFrame>,
    pub action: ResumeAction,
}

#[derive(Debug)]
pub struct ResumedFrame {
    pub method: Meta<Method>,
    pub pc: Pc,
    /// Dead ones are zero, and may be left off the end.
    pub registers: Vec<u64>,
    /// What a synchronized method already holds; otherwise null.
    pub lock: RawRef,
}

/// What has become of the instruction at the innermost frame's `pc`.
#[derive(Clone, Copy, Debug)]
pub enum ResumeAction {
    /// It has yet to run.
    Execute,
    /// It is a call, and returned this.
    Return(u64),
    /// It threw the thread's pending exception.
    Throw,
}
