//! The commands as operations of the `DiagnosticCommand` bean, through the management function table.

use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use super::{COMMANDS, Command, Failure};
use crate::natives::string_array;
use crate::object::{Handle, Obj, new_string};
use crate::{JResult, JavaThread, throw};

/// A `dcmdInfo`.
#[repr(C)]
pub(crate) struct CommandInfo {
    name: *const c_char,
    description: *const c_char,
    impact: *const c_char,
    /// Its class, name and action.
    permission: [*const c_char; 3],
    argument_count: i32,
    is_enabled: bool,
}

/// A `dcmdArgInfo`.
#[repr(C)]
pub(crate) struct ArgumentInfo {
    name: *const c_char,
    description: *const c_char,
    kind: *const c_char,
    default: *const c_char,
    is_mandatory: bool,
    is_option: bool,
    may_repeat: bool,
    position: i32,
}

/// A command's texts, which C goes on pointing to.
struct Operation {
    name: CString,
    help: CString,
    /// Each argument's name, and its part of the syntax.
    arguments: Vec<(CString, CString)>,
}

static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    let in_c = |text: &str| CString::new(text).expect("the table has no NUL");
    let argument = |part: &str| {
        (in_c(part.trim_matches(['[', '<', '>', ']']).split('=').next().unwrap_or(part)), in_c(part))
    };
    let describe = |command: &Command| Operation {
        name: in_c(command.name),
        help: in_c(command.help),
        arguments: command.syntax.split_whitespace().map(argument).collect(),
    };
    COMMANDS.iter().filter(|command| is_offered(command)).map(describe).collect()
});

/// A client of the bean may be remote, so it writes no file and opens no port.
fn is_offered(command: &Command) -> bool {
    command.name != "GC.heap_dump" && !command.name.starts_with("ManagementAgent.")
}

fn find(thread: &mut JavaThread, name: Option<String>) -> JResult<&'static Operation> {
    let Some(name) = name else { throw!(thread, NullPointerException) };
    match OPERATIONS.iter().find(|operation| operation.name.as_bytes() == name.as_bytes()) {
        Some(operation) => Ok(operation),
        None => throw!(thread, IllegalArgumentException, "Unknown diagnostic command '{name}'"),
    }
}

pub(crate) fn names(thread: &mut JavaThread) -> JResult<Handle> {
    string_array(thread, OPERATIONS.iter().map(|operation| operation.name.as_bytes()))
}

pub(crate) fn describe(thread: &mut JavaThread, names: Handle, infos: *mut CommandInfo) -> JResult<()> {
    for index in 0..names.get(thread).length() {
        let operation = find(thread, names.get(thread).element(index).map(Obj::string_text))?;
        let info = CommandInfo {
            name: operation.name.as_ptr(),
            description: operation.help.as_ptr(),
            impact: c"".as_ptr(),
            permission: [
                c"java.lang.management.ManagementPermission".as_ptr(),
                c"control".as_ptr(),
                std::ptr::null(),
            ],
            argument_count: operation.arguments.len() as i32,
            is_enabled: true,
        };
        // SAFETY: C passes room for one structure for each name.
        unsafe { infos.add(index).write(info) };
    }
    Ok(())
}

pub(crate) fn describe_arguments(
    thread: &mut JavaThread,
    name: Handle,
    infos: *mut ArgumentInfo,
) -> JResult<()> {
    let mut positions = 0..;
    for (index, (name, syntax)) in
        find(thread, Some(name.get(thread).string_text()))?.arguments.iter().enumerate()
    {
        let has = |byte| syntax.as_bytes().contains(&byte);
        let info = ArgumentInfo {
            name: name.as_ptr(),
            description: syntax.as_ptr(),
            kind: if has(b'<') || has(b'=') { c"STRING" } else { c"BOOLEAN" }.as_ptr(),
            default: std::ptr::null(),
            is_mandatory: !has(b'['),
            is_option: !has(b'<'),
            may_repeat: false,
            position: has(b'<').then(|| positions.next()).flatten().unwrap_or(-1),
        };
        // SAFETY: C passes room for as many as `describe` counted.
        unsafe { infos.add(index).write(info) };
    }
    Ok(())
}

pub(crate) fn execute(thread: &mut JavaThread, line: Handle) -> JResult<Handle> {
    match super::run_if(thread, &line.get(thread).string_text(), is_offered) {
        Ok(text) => new_string(thread, &text),
        Err(Failure::Thrown(thrown)) => Err(thrown),
        Err(Failure::Refused(why)) => throw!(thread, IllegalArgumentException, "{why}"),
    }
}
