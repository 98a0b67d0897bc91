//! What a throwable remembers of the stack.
//!
//! `Throwable.backtrace` is an `int[]` with a method and a bytecode index for each frame. If a method
//! could be unloaded, it is an `Object[]` instead: that array, and then the mirrors that keep them loaded.

use std::ops::ControlFlow;

use smallvec::SmallVec;
use tenure_heap::raw::Domain;

use crate::class::{Class, Method, MethodTraits, array_of};
use crate::metaspace::Meta;
use crate::object::{Handle, Obj, new_array, new_array_of};
use crate::{JResult, JavaThread, jdk, stack, vm};

const NATIVE: i32 = 1 << 16;
/// Set in the first frame's index if a hidden frame lay above it.
const UNDER_HIDDEN: i32 = 1 << 17;
/// Frames that an error made in advance has room for.
const SPARE_DEPTH: usize = 32;

/// A method and the bytecode index in it; none for a native method.
pub type Position = (Meta<Method>, Option<u16>);

/// The visible frames of a thread, innermost first.
#[derive(Default)]
pub struct Capture {
    words: SmallVec<[i32; 512]>,
    unloadable: SmallVec<[Meta<Class>; 4]>,
}

impl Capture {
    /// Leaves out the frames that are constructing an instance of `throwable`.
    /// `thread` is the caller, or is stopped in a pause.
    pub fn of(thread: &JavaThread, throwable: Option<Meta<Class>>, limit: usize) -> Self {
        let show_hidden = vm().launch.flags.show_hidden_frames;
        let mut capture = Self::default();
        let mut marks = 0;
        let mut skippable: &[&str] = &["fillInStackTrace", "<init>"];
        stack::walk(thread, |frame| {
            let method = frame.method;
            while let [name, later @ ..] = skippable {
                if method.name == *name && throwable.is_some_and(|class| class.is_subtype_of(method.class)) {
                    return ControlFlow::Continue(());
                }
                skippable = later;
            }
            if show_hidden || !method.has(MethodTraits::HIDDEN) {
                capture.words.push(method.bits() as i32);
                capture.words.push(frame.bci.map_or(NATIVE, i32::from) | std::mem::take(&mut marks));
                if method.class.domain != Domain::IMMORTAL
                    && capture.unloadable.iter().all(|kept| kept.domain != method.class.domain)
                {
                    capture.unloadable.push(method.class);
                }
            } else if capture.words.is_empty() {
                marks = UNDER_HIDDEN;
            }
            if capture.depth() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        capture
    }

    pub fn depth(&self) -> usize {
        self.words.len() / 2
    }

    /// Handles that keep every method loaded. Take them before the next safepoint if the frames may end.
    pub fn keep_loaded(&self, thread: &JavaThread) -> Vec<Handle> {
        self.unloadable.iter().map(|class| class.mirror_handle(thread)).collect()
    }

    pub fn positions(&self) -> impl ExactSizeIterator<Item = Position> {
        self.words.as_chunks().0.iter().map(position)
    }

    /// Writes into a backtrace of the second form.
    fn store(&self, thread: &JavaThread, holder: Obj<'_>) {
        holder.element(0).expect("the frames come first").write_elements(0, &self.words);
        for (index, class) in self.unloadable.iter().enumerate() {
            holder.set_element(1 + index, Some(class.mirror(thread)));
        }
    }
}

fn position(&[method, bci]: &[i32; 2]) -> Position {
    // SAFETY: written from a running method, which the backtrace or the capture's user keeps loaded.
    (unsafe { Meta::from_bits_unchecked(method as u32) }, u16::try_from(bci & !UNDER_HIDDEN).ok())
}

fn new_holder(thread: &mut JavaThread, frames: Handle, mirrors: usize) -> JResult<Handle> {
    let object = jdk::OBJECT.load(thread)?;
    let class = array_of(thread, object)?;
    let holder = new_array(thread, class, 1 + mirrors as i32)?;
    holder.get(thread).set_element(0, Some(frames.get(thread)));
    Ok(holder)
}

/// `Throwable.fillInStackTrace`.
pub fn record(thread: &mut JavaThread, throwable: Handle) -> JResult<()> {
    let limit = match vm().launch.flags.max_java_stack_trace_depth {
        0 => usize::MAX,
        depth => depth as usize,
    };
    let capture = Capture::of(thread, Some(throwable.class(thread)), limit);
    let mut backtrace = new_array_of(thread, &capture.words)?;
    if !capture.unloadable.is_empty() {
        backtrace = new_holder(thread, backtrace, capture.unloadable.len())?;
        capture.store(thread, backtrace.get(thread));
    }
    jdk::THROWABLE_BACKTRACE.write(thread, throwable, backtrace);
    jdk::THROWABLE_DEPTH.set(throwable.get(thread), capture.depth() as i32);
    Ok(())
}

/// Gives a throwable room for [`record_in_spare`].
pub(super) fn reserve_spare(thread: &mut JavaThread, throwable: Handle) -> JResult<()> {
    let frames = new_array_of(thread, &[0_i32; 2 * SPARE_DEPTH])?;
    let holder = new_holder(thread, frames, SPARE_DEPTH)?;
    jdk::THROWABLE_BACKTRACE.write(thread, throwable, holder);
    Ok(())
}

/// Records the innermost frames without allocating.
pub(super) fn record_in_spare(thread: &JavaThread, throwable: Obj<'_>) {
    let capture = Capture::of(thread, None, SPARE_DEPTH);
    capture.store(thread, jdk::THROWABLE_BACKTRACE.get(throwable).expect("room was reserved"));
    jdk::THROWABLE_DEPTH.set(throwable, capture.depth() as i32);
}

/// The frames of a throwable, whose methods stay loaded for as long as it lives.
pub fn positions(throwable: Obj<'_>) -> Vec<Position> {
    recorded(throwable).iter().map(position).collect()
}

/// The same, from the throwable's own fields.
pub fn positions_in(backtrace: Obj<'_>, depth: i32) -> Vec<Position> {
    frames_of(backtrace, depth).iter().map(position).collect()
}

/// Where a throwable was made, unless that was in a hidden frame.
pub fn origin(throwable: Obj<'_>) -> Option<Position> {
    recorded(throwable).first().filter(|[_, bci]| bci & UNDER_HIDDEN == 0).map(position)
}

fn recorded(throwable: Obj<'_>) -> &[[i32; 2]] {
    let backtrace = jdk::THROWABLE_BACKTRACE.get(throwable);
    backtrace.map_or(&[], |backtrace| frames_of(backtrace, jdk::THROWABLE_DEPTH.get(throwable)))
}

fn frames_of(mut frames: Obj<'_>, depth: i32) -> &[[i32; 2]] {
    if frames.class().component.is_some_and(|component| !component.is_primitive()) {
        frames = frames.element(0).expect("the frames come first");
    }
    frames.elements::<i32>().as_chunks().0.get(..depth as usize).unwrap_or_default()
}

/// The source line of a position, as `StackTraceElement` has it.
pub fn line_number((method, bci): Position) -> i32 {
    if method.flags.is_native() {
        return -2;
    }
    method.bytecode().and_then(|code| code.line_at(bci?)).map_or(-1, i32::from)
}

/// A position as a stack trace shows it, without the module.
pub fn describe(position: Position) -> String {
    let method = position.0;
    let file = method
        .class
        .attributes()
        .and_then(|attributes| attributes.source_file())
        .map(tenure_classfile::names::display);
    let place = match (file, line_number(position)) {
        (_, -2) => "Native Method".to_owned(),
        (Some(file), line @ 0..) => format!("{file}:{line}"),
        (Some(file), _) => file.into_owned(),
        (None, _) => "Unknown Source".to_owned(),
    };
    format!("{}.{}({place})", method.class, method.name)
}

/// The lines of a stack trace that follow its heading.
pub fn lines(positions: impl IntoIterator<Item = Position>) -> String {
    positions.into_iter().map(|position| format!("\tat {}\n", describe(position))).collect()
}
