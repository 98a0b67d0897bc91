//! What the launcher does once the VM is up: run `main`, wait for the other threads, and shut down.

use tenure_options::{Main, Stream};

use crate::class::ensure_initialized;
use crate::object::{Handle, new_array_of, new_object_array, new_string};
use crate::thread::{Attached, await_last_user_thread};
use crate::{JResult, JavaThread, args, heap, jdk, throw, vm};

pub(super) fn run(mut thread: Attached) -> ! {
    let status = i32::from(thread.scope(act).is_err());
    thread.end_java_thread();
    // The hooks run on a thread of their own, which the program can see while it waits.
    let has_thread = thread.adopt(Some("DestroyJavaVM"), None, false).is_ok();
    await_last_user_thread(&mut thread);
    if has_thread {
        // The status stands whatever the hooks do.
        let _ = jdk::SHUTDOWN_SHUTDOWN.call(&mut thread, &[]);
    }
    crate::vm::exit(status)
}

fn act(thread: &mut JavaThread) -> JResult<()> {
    let launch = &vm().launch;
    if launch.flags.dump_shared_spaces {
        return crate::image::dump(thread);
    }
    if let Some(option) = &launch.show_settings {
        let option = new_string(thread, option)?;
        let sizes = [heap().config().initial_size, heap().config().max_size, launch.stack_size()]
            .map(|size| size as i64);
        jdk::LAUNCHER_SHOW_SETTINGS.call(thread, args![true, option, sizes[0], sizes[1], sizes[2]])?;
    }
    if let Some(stream) = launch.show_version {
        jdk::VERSION_PRINT.call(thread, args![stream == Stream::Stderr])?;
    }
    match (&launch.main, launch.main.entry()) {
        (_, Some((mode, what))) => run_main(thread, mode, what)?,
        (Main::ListModules, _) => drop(jdk::LAUNCHER_LIST_MODULES.call(thread, &[])?),
        (Main::DescribeModule(name), _) => {
            let name = platform_string(thread, name)?;
            jdk::LAUNCHER_DESCRIBE_MODULE.call(thread, args![name])?;
        }
        _ => {}
    }
    Ok(())
}

/// Decodes as the library decodes file names, so that an argument can name a file.
fn platform_string(thread: &mut JavaThread, text: &str) -> JResult<Option<Handle>> {
    if text.is_ascii() {
        return new_string(thread, text).map(Some);
    }
    let bytes = new_array_of(thread, text.as_bytes())?;
    Ok(jdk::LAUNCHER_PLATFORM_STRING.call(thread, args![true, bytes])?.handle())
}

fn run_main(thread: &mut JavaThread, mode: i32, what: &str) -> JResult<()> {
    let launch = &vm().launch;
    let what = platform_string(thread, what)?;
    let mirror = jdk::LAUNCHER_LOAD_MAIN.call(thread, args![true, mode, what])?.handle();
    let class =
        thread.deref(mirror).and_then(|mirror| mirror.as_class()).expect("it exits rather than give null");
    if launch.dry_run {
        return Ok(());
    }
    ensure_initialized(thread, class)?;
    let (is_static, takes_arguments) = jdk::form_of_main(thread)?;
    let descriptor: &[u8] = if takes_arguments { b"([Ljava/lang/String;)V" } else { b"()V" };
    let Some(main) =
        class.find_class_method(b"main", descriptor).filter(|main| main.is_static() == is_static)
    else {
        throw!(thread, NoSuchMethodError, "main");
    };
    let mut arguments = Vec::new();
    if !is_static {
        let Some(constructor) = class.find_method(b"<init>", b"()V") else {
            throw!(thread, NoSuchMethodError, "{class}.<init>()V");
        };
        arguments.push(thread.construct(constructor, &[])?.into());
    }
    if takes_arguments {
        let string = jdk::STRING.load(thread)?;
        let texts =
            new_object_array(thread, string, &launch.args, |thread, text| platform_string(thread, text))?;
        arguments.push(texts.into());
    }
    thread.call(main, &arguments).map(drop)
}

/// The launcher's Java side halts the VM when it cannot load the main class. Adds what it does not say.
pub(crate) fn explain_halt(thread: &JavaThread) {
    let launch = &vm().launch;
    if let Main::Class(name) = &launch.main
        && crate::stack::is_running(thread, "sun/launcher/LauncherHelper", "loadMainClass")
    {
        let class_path = launch.property("java.class.path").unwrap_or_default();
        crate::logging::print_error(
            &(tenure_options::explain_missing_class(name, class_path).join("\n") + "\n"),
        );
    }
}
