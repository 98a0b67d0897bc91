//! Walks the stack of the current thread, or of one that is stopped.

use std::ops::ControlFlow;

use tenure_heap::raw::{RawRef, RootVisitor};

use super::{Frame, FramePointer, Role};
use crate::JavaThread;
use crate::class::Method;

use crate::compiler::{self, CompiledFrame, Compiler};
use crate::metaspace::Meta;

/// One running method, whether or not it was inlined.
#[derive(Clone, Copy, Debug)]
pub struct StackFrame {
    pub method: Meta<Method>,
    /// `None` in a native method.
    pub bci: Option<u16>,
    /// What a synchronized method holds, or is waiting for. Stale after a safepoint.
    pub lock: Option<RawRef>,
    pub is_compiled: bool,
}

fn headers(thread: &JavaThread) -> impl Iterator<Item = *mut Frame> {
    let non_null = |frame: *mut Frame| (!frame.is_null()).then_some(frame);
    // SAFETY: every frame from the top down is complete.
    std::iter::successors(non_null(thread.stack.top().0), move |&frame| non_null(unsafe { (*frame).caller }))
}

fn installed_compiler() -> &'static dyn Compiler {
    compiler::get().expect("only a compiler makes compiled frames")
}

/// Visits the running methods, innermost first.
pub fn walk(thread: &JavaThread, mut visit: impl FnMut(StackFrame) -> ControlFlow<()>) {
    let mut exit = thread.compiled_exit.get();
    _ = headers(thread).try_for_each(|frame| {
        // SAFETY: the thread is not running Java code, so its frames stay as they are.
        let frame = unsafe { &*frame };
        let bci = match frame.role {
            Role::Entry => return ControlFlow::Continue(()),
            Role::Native => None,
            Role::Interpreted => Some(frame.code().pc_of(frame.ip).map_or(0, |pc| frame.code().bci_at(pc))),
            Role::Compiled => {
                let mut visit_compiled = |CompiledFrame { method, bci, lock }| {
                    visit(StackFrame { method, bci: Some(bci), lock, is_compiled: true })
                };
                // SAFETY: each marker stands for one activation, and they are met in order.
                exit = unsafe { installed_compiler().frames(exit, &mut visit_compiled) }?;
                return ControlFlow::Continue(());
            }
        };
        let lock = Some(frame.lock).filter(|lock| !lock.is_null());
        visit(StackFrame { method: frame.method, bci, lock, is_compiled: false })
    });
}

/// The running methods, innermost first.
pub fn frames(thread: &JavaThread) -> Vec<StackFrame> {
    let mut frames = Vec::new();
    walk(thread, |frame| {
        frames.push(frame);
        ControlFlow::Continue(())
    });
    frames
}

/// The first result that `test` gives for a running method, innermost first.
pub fn find<R>(thread: &JavaThread, mut test: impl FnMut(StackFrame) -> Option<R>) -> Option<R> {
    let mut found = None;
    walk(thread, |frame| {
        found = test(frame);
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}

/// Whether one of the innermost `depth` methods passes `test`.
pub fn any_within(thread: &JavaThread, depth: usize, test: impl Fn(&Method) -> bool) -> bool {
    let mut deeper = 1..depth;
    find(thread, |frame| match test(&frame.method) {
        false if deeper.next().is_some() => None,
        verdict => Some(verdict),
    }) == Some(true)
}

/// Whether a method of this name is among the innermost few.
pub fn is_running(thread: &JavaThread, class: &str, name: &str) -> bool {
    any_within(thread, 9, |method| method.is(class, name))
}

/// Reports the references in a thread's frames, and keeps their classes loaded.
///
/// # Safety
/// The thread is stopped for the collection that `roots` belongs to.
pub unsafe fn scan_roots(thread: &JavaThread, roots: &mut RootVisitor) {
    let mut exit = thread.compiled_exit.get();
    let wants_domains = roots.wants_domains();
    let mut inner = Role::Entry;
    for frame in headers(thread) {
        // SAFETY: the frames stay in place until the pause ends. A reference is the low half of its register.
        unsafe {
            let Frame { ip, method, role, .. } = *frame;
            let is_in_call = std::mem::replace(&mut inner, role) != Role::Entry;
            match role {
                Role::Entry => continue,
                Role::Native => {}
                Role::Compiled => exit = installed_compiler().scan_roots(exit, roots),
                Role::Interpreted => {
                    let code = (*frame).code();
                    for register in code.references_at(code.pc_of(ip).unwrap_or(0), is_in_call).iter() {
                        roots.visit(FramePointer(frame).register(register.0).cast());
                    }
                }
            }
            roots.visit(&raw mut (*frame).lock.0);
            if wants_domains {
                roots.keep_domain(method.class.domain);
            }
        }
    }
}
