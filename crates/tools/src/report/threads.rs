//! A thread dump, read from the text that every JVM gives.

use std::collections::HashMap;

use serde::Serialize;

use crate::{Jvm, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Thread {
    pub name: String,
    /// `None` for a thread of the VM's own.
    pub id: Option<u64>,
    pub os_id: Option<u64>,
    pub daemon: bool,
    /// As `Thread.State` spells it.
    pub state: Option<String>,
    /// Innermost first.
    pub frames: Vec<String>,
    /// The lock that it waits for or on, as `<address> (a class)`.
    pub waiting_for: Option<String>,
    pub monitors: Vec<String>,
    /// `java.util.concurrent` locks, if they were asked for.
    pub synchronizers: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ThreadDump {
    pub threads: Vec<Thread>,
    /// Each cycle's threads, by name. Each waits for the next.
    pub deadlocks: Vec<Vec<String>>,
    /// As `jstack` prints it.
    #[serde(skip)]
    pub text: String,
}

const DEADLOCK_HEADING: &str = "Found one Java-level deadlock:";

impl Jvm {
    /// `synchronizers` is `jstack -l`, which walks the heap; `extended` is `jstack -e`.
    pub fn threads(&self, synchronizers: bool, extended: bool) -> Result<ThreadDump> {
        // JDK 8 compares the whole argument with `-l`, and later ones look for each letter.
        let option = [["", "-e"], ["-l", "-l -e"]][usize::from(synchronizers)][usize::from(extended)];
        self.execute("threaddump", &[option]).map(ThreadDump::parse)
    }
}

impl ThreadDump {
    pub fn parse(text: String) -> ThreadDump {
        let mut sections = text.split(DEADLOCK_HEADING);
        let mut threads: Vec<Thread> = Vec::new();
        for line in sections.next().unwrap_or_default().lines() {
            match (Thread::from_heading(line), threads.last_mut()) {
                (Some(thread), _) => threads.push(thread),
                (None, Some(thread)) => thread.add(line.trim_start()),
                (None, None) => {}
            }
        }
        let cycle = |section: &str| {
            let lines = section.lines().take_while(|line| !line.starts_with("Java stack information"));
            lines.filter_map(|line| Some(line.strip_prefix('"')?.strip_suffix("\":")?.to_owned())).collect()
        };
        let deadlocks = sections.map(cycle).collect();
        ThreadDump { threads, deadlocks, text }
    }

    /// The Java threads that have the same state and frames, the largest group first.
    pub fn groups(&self) -> Vec<Vec<&Thread>> {
        let (mut groups, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
        for thread in self.threads.iter().filter(|thread| thread.state.is_some()) {
            let frames: Vec<_> = thread.frames.iter().map(|frame| without_lambda_number(frame)).collect();
            let place = *places.entry((&thread.state, frames)).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(thread);
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        groups
    }

    /// The part of the text that describes deadlocks, which is empty if there are none.
    pub fn deadlock_report(&self) -> &str {
        self.text.find(DEADLOCK_HEADING).map_or("", |start| &self.text[start..])
    }
}

/// The frame above a lambda's class names the lambda better.
fn without_lambda_number(frame: &str) -> &str {
    frame.split("$$Lambda").next().unwrap_or(frame)
}

impl Thread {
    fn from_heading(line: &str) -> Option<Thread> {
        let (name, rest) = line.strip_prefix('"')?.rsplit_once("\" ")?;
        let field = |prefix| rest.split(' ').find_map(|word| word.strip_prefix(prefix));
        // Decimal since JDK 19.
        let os_id = field("nid=").and_then(|id| match id.strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16).ok(),
            None => id.parse().ok(),
        });
        let id = field("#").and_then(|id| id.parse().ok());
        Some(Thread {
            name: name.to_owned(),
            id,
            os_id,
            daemon: field("daemon").is_some(),
            ..Thread::default()
        })
    }

    fn add(&mut self, line: &str) {
        if let Some(frame) = line.strip_prefix("at ") {
            self.frames.push(frame.to_owned());
        } else if let Some(state) = line.strip_prefix("java.lang.Thread.State: ") {
            self.state = state.split(' ').next().map(str::to_owned);
        } else if let Some((verb, lock)) = line.strip_prefix("- ").and_then(|note| note.split_once("<0x")) {
            let lock = format!("<0x{lock}");
            match verb {
                "" => self.synchronizers.push(lock),
                // A monitor is listed where it was entered even while `wait` has released it.
                "locked " if self.waiting_for.as_ref() != Some(&lock) => self.monitors.push(lock),
                _ if verb.contains("wait") => self.waiting_for = Some(lock),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DUMP: &str = r#"Full thread dump

"a" b" #12 [31] daemon prio=5 nid=31 waiting for monitor entry
   java.lang.Thread.State: BLOCKED (on object monitor)
	at A.run(A.java:3)
	- waiting to lock <0x10> (a A)
	- locked <0x20> (a B)

   Locked ownable synchronizers:
	- <0x30> (a C)

"c" #13 prio=5 nid=0x20 waiting for monitor entry
   java.lang.Thread.State: BLOCKED (on object monitor)
	at A.run(A.java:3)

"VM Thread" nid=0x21 runnable

Found one Java-level deadlock:
"a" b":
  which is held by "c"
"c":
  which is held by "a" b"

Java stack information for the threads listed above:
"c":
"#;

    #[test]
    fn threads_locks_and_deadlocks_are_read() {
        let dump = ThreadDump::parse(DUMP.to_owned());
        let first = Thread {
            name: "a\" b".into(),
            id: Some(12),
            os_id: Some(31),
            daemon: true,
            state: Some("BLOCKED".into()),
            frames: vec!["A.run(A.java:3)".into()],
            waiting_for: Some("<0x10> (a A)".into()),
            monitors: vec!["<0x20> (a B)".into()],
            synchronizers: vec!["<0x30> (a C)".into()],
        };
        assert_eq!((&dump.threads[0], dump.threads[1].os_id, dump.threads.len()), (&first, Some(32), 3));
        assert_eq!(dump.deadlocks, [["a\" b", "c"]]);
        assert_eq!(dump.groups(), [[&dump.threads[0], &dump.threads[1]]]);
    }
}
