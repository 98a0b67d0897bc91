//! Reads a command line in `java`'s two stages: the launcher's own options, then the VM's.

mod hotspot;
mod launcher;
mod vm_options;
mod words;

use crate::machine::Machine;
use crate::properties::Properties;
use crate::{Environment, Error, Jdk, Launch, Main, Origin, Stream, sizing};
use launcher::{Goal, LauncherOptions};
use vm_options::VmOptions;
pub use words::split_words;

/// What a command line asks for.
#[derive(Debug)]
pub enum Request {
    Launch(Box<Launch>),
    /// Print this text and exit; no VM is needed.
    Print {
        text: String,
        stream: Stream,
        status: u8,
    },
}

/// Reads the arguments that follow `java`.
pub fn parse(args: Vec<String>, environment: &Environment) -> Result<Request, Error> {
    let mut notices = Vec::new();
    let mut picked_up = |name: &str, prefix: &str| match environment.var(name) {
        Some(text) => {
            notices.push(format!("{prefix}Picked up {name}: {text}"));
            words::of_variable(name, text)
        }
        None => Ok(Vec::new()),
    };
    let launcher_defaults = picked_up("JDK_JAVA_OPTIONS", "NOTE: ")?;
    let tool_options = picked_up("JAVA_TOOL_OPTIONS", "")?;
    let overrides = picked_up("_JAVA_OPTIONS", "")?;

    let (options, goal, args) = LauncherOptions::read(launcher_defaults, args)?;
    let jdk = Jdk::find(environment)?;
    let main = match goal {
        Goal::Start(main) => main,
        Goal::Help(stream) => return Ok(Request::Print { text: crate::help::text(), stream, status: 0 }),
        Goal::Nothing if options.for_vm.iter().any(|option| option == "-Xshare:dump") => Main::Version,
        Goal::Nothing => {
            return Ok(Request::Print { text: crate::help::USAGE.into(), stream: Stream::Stderr, status: 1 });
        }
    };

    let mut vm = VmOptions::new(Properties::standard(&jdk, &main, environment));
    vm.read(tool_options, Origin::Environment, Some("JAVA_TOOL_OPTIONS"))?;
    vm.read(options.for_vm, Origin::CommandLine, None)?;
    vm.read(overrides, Origin::Environment, Some("_JAVA_OPTIONS"))?;
    vm.finish(&mut notices)?;

    let machine = Machine::detect(environment, vm.flags.use_container_support);
    sizing::resolve(&mut vm.flags, &machine, &mut notices)?;
    vm.properties.describe(&vm.flags);
    if let Some(command) = command_of(&main, &args) {
        vm.properties.set("sun.java.command", &command);
    }
    Ok(Request::Launch(Box::new(Launch {
        jdk,
        flags: vm.flags,
        properties: vm.properties.into_pairs(),
        assertions: vm.assertions,
        vm_arguments: vm.arguments,
        main,
        args,
        log: vm.log,
        enable_preview: vm.enable_preview,
        patched_modules: vm.patched_modules,
        boot_class_path: vm.boot_class_path,
        agents: vm.agents,
        show_version: options.show_version,
        show_settings: options.show_settings,
        dry_run: options.dry_run,
        address_space_limit: machine.address_space,
        notices,
    })))
}

fn command_of(main: &Main, args: &[String]) -> Option<String> {
    let (_, what) = main.entry()?;
    Some(args.iter().fold(what.to_owned(), |command, arg| command + " " + arg))
}
