//! The suspects in words: their titles, their advice, and the report for a terminal.

use std::fmt;

use tenure_formats::text::{count, printable, size};

use super::{Kind, Report};

impl Kind {
    pub(super) fn title(self, class: &str, number: Option<u64>, holder: &str) -> String {
        let counted = |noun: &str| match number {
            Some(1) => format!("1 {noun}"),
            Some(number) => format!("{} {noun}s", count(number)),
            None => format!("{noun}s"),
        };
        match self {
            Kind::Collection if number.is_some() => {
                format!("{class} of {}, held by {holder}", counted("element"))
            }
            Kind::Object if let Some(name) = class.strip_prefix("class ") => {
                format!("The static fields of {name}")
            }
            Kind::Collection | Kind::Object => format!("{class}, held by {holder}"),
            Kind::Listeners => format!("{class} of {}, held by {holder}", counted("listener")),
            Kind::DirectBuffers => format!("{}, held by {holder}", counted("direct buffer")),
            Kind::ThreadLocalLoaders => {
                format!("{} ({class}) pinned by a ThreadLocal", counted("class loader"))
            }
            Kind::ClassLoaders => format!("{} ({class}), held by {holder}", counted("class loader")),
            Kind::FinalizerBacklog => {
                format!("Finalizer backlog: {} waiting, mostly {class}", counted("object"))
            }
            Kind::Instances => format!("{} of {class}, most of them held by {holder}", counted("instance")),
        }
    }

    pub(super) fn advice(self) -> &'static str {
        match self {
            Kind::Collection => "If it keeps growing, remove what is no longer needed or give it a bound.",
            Kind::Listeners => {
                "Each listener keeps its owner alive. Remove a listener when its owner is finished."
            }
            Kind::DirectBuffers => {
                "Their native memory is freed only after they are collected. Let go of them, or reuse a few."
            }
            Kind::ThreadLocalLoaders => {
                "A value whose class is the loader's keeps all its classes loaded while the thread lives. Call ThreadLocal.remove()."
            }
            Kind::ClassLoaders => {
                "Each loader keeps its classes' metadata too, which a dump does not show. Drop the references to old ones."
            }
            Kind::FinalizerBacklog => {
                "finalize() is blocked or too slow: see the Finalizer thread's stack. Close these objects explicitly."
            }
            Kind::Instances => {
                "Each has more than one holder, and all must let go. `paths` lists those of the one above."
            }
            Kind::Object => "Look at what it dominates to see which of its fields matter.",
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {} objects", size(self.bytes), count(self.objects))?;
        if self.garbage > self.bytes / 100 {
            write!(f, ", of which {} is unreachable", size(self.garbage))?;
        }
        if self.native > 0 {
            write!(f, "; direct buffers own {} more", size(self.native))?;
        }
        writeln!(f, ".")?;
        if self.suspects.is_empty() {
            writeln!(f, "\nNo leak suspects: nothing accumulates {} in one place.", size(self.threshold))?;
            writeln!(f, "`tree` and `histogram` show what there is.")?;
        }
        for (suspect, rank) in self.suspects.iter().zip(1..) {
            let (retained, share) = (size(suspect.retained), 100.0 * suspect.share);
            writeln!(
                f,
                "\n{rank}. {retained} ({share:.0}%): {}\n\n{}",
                printable(&suspect.title),
                suspect.path
            )?;
            for content in &suspect.contents {
                writeln!(
                    f,
                    "   {:>10} in {} × {}",
                    size(content.bytes),
                    count(content.objects),
                    printable(&content.class)
                )?;
            }
            writeln!(f, "\n   {}", suspect.advice)?;
        }
        Ok(())
    }
}
