//! `java.lang.StackWalker`, which takes frames in batches from inside a call that the VM makes.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::ControlFlow;

use super::Native;
use crate::class::{Class, MethodTraits};
use crate::invoke::member_name;
use crate::object::Handle;
use crate::thread::backtrace::Position;
use crate::{JResult, JavaThread, args, jdk, native, stack, throw, vm};

const TRAVERSER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";

pub(super) const NATIVES: &[Native] = &[
    native!(TRAVERSER, "callStackWalk", "(JIII[Ljava/lang/Object;)Ljava/lang/Object;", begin),
    native!(
        TRAVERSER,
        "callStackWalk",
        "(JILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)Ljava/lang/Object;",
        |thread: &mut JavaThread,
         walker: Handle,
         mode: i64,
         skipped: i32,
         _: Option<Handle>,
         _: Option<Handle>,
         count: i32,
         start: i32,
         buffer: Handle| begin(thread, walker, mode, skipped, count, start, buffer)
    ),
    native!(TRAVERSER, "fetchStackFrames", "(JJII[Ljava/lang/Object;)I", fetch),
];

const CLASSES_ONLY: i64 = 0x2;
const FINDS_CALLER: i64 = 0x4;
const SHOWS_HIDDEN: i64 = 0x20;
const WANTS_VARIABLES: i64 = 0x100;

/// Most walks end within their first batch, so the other frames are listed only on demand.
enum Walk {
    /// This many frames have been delivered.
    Begun(usize),
    Listed(VecDeque<Position>),
}

thread_local! {
    /// The open walks, outermost first. A walk's anchor is its position plus one.
    static WALKS: RefCell<Vec<Walk>> = const { RefCell::new(Vec::new()) };
}

fn is_walker(class: &Class) -> bool {
    jdk::STACK_WALKER.is(class.meta()) || class.ancestry().take(2).any(|class| jdk::STACK_TRAVERSER.is(class))
}

/// Up to `limit` frames that a walk shows, which began outside `inner_walks` others.
fn visible_frames(thread: &JavaThread, mode: i64, inner_walks: usize, limit: usize) -> VecDeque<Position> {
    let shows_hidden =
        mode & FINDS_CALLER == 0 && (mode & SHOWS_HIDDEN != 0 || vm().launch.flags.show_hidden_frames);
    let (mut frames, mut starts_left, mut is_outside) = (VecDeque::new(), inner_walks + 1, false);
    stack::walk(thread, |frame| {
        if starts_left > 0 {
            starts_left -= usize::from(frame.method.is(TRAVERSER, "callStackWalk"));
            return ControlFlow::Continue(());
        }
        is_outside = is_outside || !is_walker(&frame.method.class);
        if is_outside && (shows_hidden || !frame.method.has(MethodTraits::HIDDEN)) {
            frames.push_back((frame.method, frame.bci));
        }
        if frames.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    frames
}

/// Returns the index after the last frame.
fn deliver(
    thread: &JavaThread,
    mode: i64,
    frames: impl Iterator<Item = Position>,
    buffer: Handle,
    start: i32,
) -> i32 {
    let (buffer, mut end) = (buffer.get(thread), start as usize);
    for (method, bci) in frames {
        if mode & CLASSES_ONLY != 0 {
            buffer.set_element(end, Some(method.class.mirror(thread)));
        } else {
            let frame = buffer.element(end).expect("the library fills the buffer");
            member_name::set_method(
                thread,
                jdk::FRAME_INFO_MEMBER.get(frame).expect("made with the frame"),
                method,
            );
            jdk::FRAME_INFO_BCI.set(frame, bci.unwrap_or(0).into());
        }
        end += 1;
    }
    end as i32
}

fn begin(
    thread: &mut JavaThread,
    walker: Handle,
    mode: i64,
    skipped: i32,
    count: i32,
    start: i32,
    buffer: Handle,
) -> JResult<Option<Handle>> {
    if mode & WANTS_VARIABLES != 0 {
        throw!(thread, UnsupportedOperationException, "Tenure does not support LiveStackFrame");
    }
    let frames = visible_frames(thread, mode, 0, (skipped + count) as usize);
    if let Some((method, _)) = frames.front().filter(|_| mode & FINDS_CALLER != 0)
        && method.has(MethodTraits::CALLER_SENSITIVE)
    {
        throw!(
            thread,
            UnsupportedOperationException,
            "StackWalker::getCallerClass called from @CallerSensitive '{method}' method"
        );
    }
    let anchor = WALKS.with_borrow_mut(|walks| {
        walks.push(Walk::Begun(frames.len()));
        walks.len() as i64
    });
    let end = deliver(thread, mode, frames.into_iter().skip(skipped as usize), buffer, start);
    let result = jdk::TRAVERSER_CONSUME.call(thread, args![walker, anchor, skipped, count, start, end]);
    WALKS.with_borrow_mut(Vec::pop);
    result.map(|value| value.handle())
}

fn fetch(
    thread: &mut JavaThread,
    _walker: Handle,
    mode: i64,
    anchor: i64,
    count: i32,
    start: i32,
    buffer: Handle,
) -> JResult<i32> {
    let end = WALKS.with_borrow_mut(|walks| {
        let (walk, inner) = walks.get_mut((anchor as usize).wrapping_sub(1)..)?.split_first_mut()?;
        if let Walk::Begun(delivered) = *walk {
            *walk = Walk::Listed(visible_frames(thread, mode, inner.len(), usize::MAX).split_off(delivered));
        }
        let Walk::Listed(frames) = walk else { return None };
        Some(deliver(thread, mode, frames.drain(..frames.len().min(count as usize)), buffer, start))
    });
    end.ok_or_else(|| thread.throw("java/lang/InternalError", "this stack walk is not open"))
}
