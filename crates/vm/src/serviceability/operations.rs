//! The attach protocol's operations. Most are an older way to ask for a diagnostic command.

use tenure_formats::attach::{FAILED, Reply, Request};

use super::commands::{self, Failure, Output, heap, settings};
use crate::{JavaThread, diagnostics, thread};

pub(super) fn perform(thread: &mut JavaThread, request: &Request) -> Reply {
    let mut reply = Reply { status: 0, body: Vec::new() };
    thread.scope(|thread| {
        (reply.status, reply.body) = match dispatch(thread, request) {
            Ok(text) => (0, text.into()),
            Err(Failure::Refused(why)) => (FAILED, (why + "\n").into()),
            Err(Failure::Thrown(thrown)) => {
                (FAILED, (thread::summarize(thread.catch(thrown).get(thread)) + "\n").into())
            }
        }
    });
    reply
}

fn dispatch(thread: &mut JavaThread, request: &Request) -> Output {
    let [first, second, third] = request.arguments.each_ref().map(String::as_str);
    match request.operation.as_str() {
        "jcmd" => commands::run(thread, first),
        "properties" => settings::properties(thread),
        "agentProperties" => settings::agent_properties(thread),
        "printflag" => settings::print_flag(first),
        "setflag" => settings::set_flag(first, second),
        "threaddump" => Ok(diagnostics::dump_threads(thread, first.contains('l'), first.contains('e'))),
        "datadump" => {
            diagnostics::print_threads(thread);
            Ok(String::new())
        }
        "inspectheap" if second.is_empty() || second.parse::<u32>().is_ok() => {
            Ok(heap::histogram(thread, first != "-all"))
        }
        "inspectheap" => heap::save_histogram(thread, first != "-all", second),
        "dumpheap" => {
            let options = diagnostics::DumpOptions { only_live: second != "-all", ..Default::default() };
            heap::dump(thread, first, options, Some(third).filter(|level| !level.is_empty()))
        }
        "load" => Err("Tenure cannot load an agent into a running program; start it with -javaagent".into()),
        other => Err(format!("there is no operation '{other}'").into()),
    }
}
