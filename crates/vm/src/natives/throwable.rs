//! Stack traces, and the messages of null-pointer exceptions.

use super::Native;
use crate::invoke::member_name;
use crate::loader::modules;
use crate::object::{Handle, intern_modified_utf8, new_instance, new_object_array, new_string};
use crate::thread::backtrace::{self, Position};
use crate::{JResult, JavaThread, jdk, link, native, throw, vm};

const ELEMENT: &str = "java/lang/StackTraceElement";

pub(super) const NATIVES: &[Native] = &[
    native!("java/lang/Throwable", "fillInStackTrace", "(I)Ljava/lang/Throwable;", fill_in),
    native!(
        ELEMENT,
        "initStackTraceElements",
        "([Ljava/lang/StackTraceElement;Ljava/lang/Throwable;)V",
        |thread: &mut JavaThread, elements: Handle, throwable: Handle| {
            describe_all(thread, elements, backtrace::positions(throwable.get(thread)))
        }
    ),
    native!(
        ELEMENT,
        "initStackTraceElements",
        "([Ljava/lang/StackTraceElement;Ljava/lang/Object;I)V",
        |thread: &mut JavaThread, elements: Handle, backtrace: Handle, depth: i32| {
            describe_all(thread, elements, backtrace::positions_in(backtrace.get(thread), depth))
        }
    ),
    native!(
        ELEMENT,
        "initStackTraceElement",
        "(Ljava/lang/StackTraceElement;Ljava/lang/StackFrameInfo;)V",
        describe_frame
    ),
    native!("java/lang/NullPointerException", "getExtendedNPEMessage", "()Ljava/lang/String;", explain_null),
];

fn fill_in(thread: &mut JavaThread, throwable: Handle) -> JResult<Handle> {
    // The library makes this error itself, and has not yet given it its message.
    if jdk::OUT_OF_MEMORY_ERROR.is(throwable.class(thread))
        && super::runtime::is_reserving_direct_memory(thread)
    {
        crate::diagnostics::explain_shortage(thread, crate::diagnostics::Area::Direct);
        crate::diagnostics::out_of_memory(thread, "Cannot reserve direct buffer memory");
    }
    backtrace::record(thread, throwable).map(|()| throwable)
}

/// The caller keeps the methods loaded.
pub fn new_stack_trace(
    thread: &mut JavaThread,
    positions: impl ExactSizeIterator<Item = Position>,
) -> JResult<Handle> {
    let class = jdk::STACK_TRACE_ELEMENT.initialized(thread)?;
    new_object_array(thread, class, positions, |thread, position| {
        let element = new_instance(thread, class)?;
        describe(thread, element, position).map(|()| element)
    })
}

fn describe(thread: &mut JavaThread, element: Handle, position: Position) -> JResult<()> {
    let (method, class) = (position.0, position.0.class);
    let module =
        modules().read().get(class.module).map(|module| (module.name.clone(), module.version.clone()));
    let class_name = class.external_name();
    let texts = [
        (&jdk::ELEMENT_CLASS_NAME, Some(&class_name[..])),
        (&jdk::ELEMENT_METHOD_NAME, Some(method.name.bytes())),
        (&jdk::ELEMENT_FILE_NAME, class.attributes().and_then(|attributes| attributes.source_file())),
        (&jdk::ELEMENT_MODULE_NAME, module.as_ref().map(|(name, _)| name.as_bytes())),
        (
            &jdk::ELEMENT_MODULE_VERSION,
            module.as_ref().and_then(|(_, version)| Some(version.as_ref()?.as_bytes())),
        ),
    ];
    for (field, text) in texts {
        let string = text.map(|text| intern_modified_utf8(thread, text)).transpose()?;
        field.write(thread, element, string);
    }
    let (element, mirror) = (element.get(thread), class.mirror(thread));
    jdk::ELEMENT_CLASS.set(element, mirror);
    jdk::ELEMENT_LOADER_NAME
        .set(element, jdk::CLASS_CLASS_LOADER.get(mirror).and_then(|loader| jdk::LOADER_NAME.get(loader)));
    jdk::ELEMENT_LINE.set(element, backtrace::line_number(position));
    Ok(())
}

fn describe_all(thread: &mut JavaThread, elements: Handle, positions: Vec<Position>) -> JResult<()> {
    if positions.len() != elements.get(thread).length() {
        throw!(thread, IndexOutOfBoundsException);
    }
    positions.into_iter().enumerate().try_for_each(|(index, position)| {
        thread.scope(|thread| match thread.root(elements.get(thread).element(index)) {
            Some(element) => describe(thread, element, position),
            None => Err(thread.throw_null_pointer()),
        })
    })
}

fn describe_frame(thread: &mut JavaThread, element: Handle, frame: Handle) -> JResult<()> {
    let bci = u16::try_from(jdk::FRAME_INFO_BCI.get(frame.get(thread))).ok();
    match jdk::FRAME_INFO_MEMBER.get(frame.get(thread)).and_then(member_name::method) {
        Some(method) => describe(thread, element, (method, bci)),
        None => throw!(thread, InternalError, "the frame has no method"),
    }
}

fn explain_null(thread: &mut JavaThread, exception: Handle) -> JResult<Option<Handle>> {
    let origin = backtrace::origin(exception.get(thread))
        .filter(|_| vm().launch.flags.show_code_details_in_exception_messages);
    let message = origin.and_then(|(method, bci)| link::null_pointer_message(method, bci?));
    message.map(|message| new_string(thread, &message)).transpose()
}
