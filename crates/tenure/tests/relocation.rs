//! Metadata holds no addresses of its own kind, so a saved image of it could be mapped anywhere.

use std::fmt::Write;
use std::sync::mpsc;
use std::time::Duration;

use tenure_options::{Environment, Request};
use tenure_vm::loader::all_classes;
use tenure_vm::object::new_string;
use tenure_vm::{JavaThread, args, known, metaspace};

known! {
    PATTERN = "java/util/regex/Pattern" {
        methods { PATTERN_MATCHES = "matches" "(Ljava/lang/String;Ljava/lang/CharSequence;)Z" }
    }
}

/// Follows every link between classes, members and constants.
fn describe_metadata(thread: &JavaThread) -> String {
    let mut text = String::new();
    for class in all_classes() {
        assert_eq!(class.mirror(thread).as_class(), Some(class));
        let interfaces: Vec<_> = class.all_interfaces.iter().map(|row| row.interface).collect();
        let fields: Vec<_> =
            class.fields.metas().map(|field| (field, field.descriptor, field.offset())).collect();
        let methods: Vec<_> = class
            .methods
            .metas()
            .map(|method| (method, method.bytecode().map(|code| code.bytecode)))
            .collect();
        let relatives = (class.superclass, class.component, class.array_if_created());
        writeln!(
            text,
            "{class} {relatives:?} {interfaces:?} {fields:?} {methods:?} {:?}",
            class.vtable.get()
        )
        .unwrap();
    }
    text
}

fn matches(thread: &mut JavaThread, pattern: &str, text: &str) -> bool {
    let [pattern, text] = [pattern, text].map(|text| new_string(thread, text).unwrap());
    PATTERN_MATCHES.call(thread, args![pattern, text]).unwrap().primitive()
}

fn relocate_a_booted_vm() {
    let arguments = ["-Xint", "-Xmx64m", "-version"].map(String::from).to_vec();
    let Ok(Request::Launch(launch)) = tenure_options::parse(arguments, &Environment::of_process()) else {
        panic!("no JDK 17 is installed");
    };
    tenure_vm::with_booted_vm(
        *launch,
        |_| None,
        |mut thread| {
            // In a pause, the library's own threads are waiting and read no metadata.
            thread.mutator().stop_the_world(|pause| {
                let any = JavaThread::stopped(pause).next().unwrap();
                let (before, old_base) = (describe_metadata(any), metaspace::base());
                assert!(before.lines().any(|line| line.starts_with("java.lang.Module ")));

                // SAFETY: this thread has no frames, and the others are never woken again.
                unsafe { metaspace::relocate() }.unwrap();

                assert_ne!(metaspace::base(), old_base);
                assert!(describe_metadata(any) == before);
            });
            // Loads, links and runs new classes, lambdas included, on top of the moved ones.
            assert!(matches(&mut thread, "[a-c]+\\d", "abc1"));
            assert!(!matches(&mut thread, "[a-c]+\\d", "abcd"));
        },
    );
}

#[test]
fn boot_metadata_works_at_another_address() {
    let (done, finished) = mpsc::channel();
    std::thread::spawn(move || {
        relocate_a_booted_vm();
        done.send(())
    });
    finished.recv_timeout(Duration::from_secs(120)).expect("the VM failed or hung");
}
