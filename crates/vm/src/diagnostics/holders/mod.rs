//! Explains an `OutOfMemoryError`: the few largest holders of what ran out, their paths, and the option that
//! sets the limit. It prints names and sizes, and reads no value but a thread's name.

mod objects;
mod walk;

use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use tenure_formats::text::{count, printable, size};
use tenure_heap::raw::{Domain, Pause, SlotKind};
use tenure_options::Flag;

use crate::class::Class;
use crate::logging::print_error;
use crate::object::Obj;
use crate::{JavaThread, heap, jdk, loader, metaspace, vm};
use objects::{Link, Objects};
use walk::{Holder, Walk};

const HOLDERS_SHOWN: usize = 4;
const CLASSES_SHOWN: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Area {
    Heap,
    Metadata,
    Direct,
}

static IS_EXPLAINED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

/// Does nothing after the first time for each area. Stops the world.
#[cold]
pub fn explain_shortage(thread: &mut JavaThread, area: Area) {
    if vm().launch.flags.explain_out_of_memory_error
        && !IS_EXPLAINED[area as usize].swap(true, Ordering::Relaxed)
    {
        print_error(&thread.stop_the_world(|pause, thread| explanation(pause, thread, area)));
    }
}

fn headline(area: Area) -> String {
    let flags = &vm().launch.flags;
    let (what, limit, option) = match area {
        Area::Heap => ("heap", heap().config().max_size, "-Xmx"),
        Area::Metadata if flags.max_metaspace_size == usize::MAX => {
            ("class metadata", metaspace::usage().committed, "the VM itself")
        }
        Area::Metadata if flags.max_metaspace_size == flags.max_perm_size => {
            ("class metadata", flags.max_perm_size, "-XX:MaxPermSize")
        }
        Area::Metadata => ("class metadata", flags.max_metaspace_size, "-XX:MaxMetaspaceSize"),
        Area::Direct if !flags.is_explicit(Flag::MaxDirectMemorySize) => {
            ("direct memory", heap().max_capacity(), "-XX:MaxDirectMemorySize, or else -Xmx")
        }
        Area::Direct => ("direct memory", flags.max_direct_memory_size, "-XX:MaxDirectMemorySize"),
    };
    format!("Tenure: out of {what}. The limit is {}, set by {option}.\n", size(limit as u64))
}

/// Whether a path may begin at this class's static fields.
fn is_permanent(class: &Class, thread: &JavaThread) -> bool {
    let is_built_in = |loader: Obj<'_>| loader.class().name.starts_with(b"jdk/internal/loader/ClassLoaders$");
    class.domain == Domain::IMMORTAL
        || !class.is_hidden() && jdk::CLASS_CLASS_LOADER.get(class.mirror(thread)).is_some_and(is_built_in)
}

fn explanation<'a>(pause: &'a Pause<'_>, thread: &'a JavaThread, area: Area) -> String {
    let mut walk = Walk::new(Objects::new(thread, area));
    let threads = || JavaThread::stopped(pause);
    // The roots that tell most come first, and are charged with whatever they share with the others.
    let classes = loader::all_classes().into_iter().filter(|class| is_permanent(class, thread));
    let running = threads().filter_map(|thread| Some((thread.object()?, Link::Thread(thread))));
    walk.explore(classes.map(|class| (class.mirror(thread), Link::PermanentClass)).chain(running));
    for thread in threads() {
        walk.explore(thread.held_objects(pause).into_iter().map(|local| (local, Link::Local(thread))));
    }
    pause.for_each_slot(|_, kind, object| {
        if matches!(kind, SlotKind::Strong | SlotKind::Owned(Domain::IMMORTAL)) {
            walk.explore(Obj::in_pause(pause, object).map(|object| (object, Link::Global)).into_iter());
        }
    });

    let (total, mut text) = (walk.total(), headline(area));
    let scope = if walk.is_partial { " in the part that there was time to look at" } else { "" };
    let _ = writeln!(text, "  The program holds {}{scope}.", size(total));
    for holder in walk.holders().iter().take(HOLDERS_SHOWN) {
        let _ = writeln!(text, "  {:>10}  {}", size(holder.weight), printable(&describe(holder)));
    }
    let largest = walk.objects.largest_classes().into_iter().take(CLASSES_SHOWN);
    let largest: Vec<_> = largest
        .map(|(name, number, weight)| format!("{} in {} × {name}", size(weight), count(number)))
        .collect();
    if !largest.is_empty() {
        let _ = writeln!(text, "  Mostly {}.", printable(&largest.join(", ")));
    }
    text + "  `tenure hat` tells more from a heap dump. -XX:-ExplainOutOfMemoryError turns this off.\n"
}

/// `class App, static cache → java.util.HashMap`.
fn describe(holder: &Holder<'_>) -> String {
    let steps = holder.path.iter().map(|(link, object)| {
        let name = object
            .as_class()
            .map_or_else(|| object.class().source_name(), |class| format!("class {}", class.source_name()));
        match link {
            Link::PermanentClass => name,
            Link::Thread(thread) => format!("thread \"{}\"", thread.name()),
            Link::Local(thread) => format!("a local of thread \"{}\" → {name}", thread.name()),
            Link::Global => format!("native code or the VM → {name}"),
            Link::Field(field) if field.is_static() => format!(", static {} → {name}", field.name),
            Link::Field(field) => format!(", {} → {name}", field.name),
            Link::Element(index) => format!(", [{index}] → {name}"),
            Link::Class | Link::Defined => format!(", its {name}"),
            Link::Distant => format!(", … → {name}"),
        }
    });
    steps.collect()
}
