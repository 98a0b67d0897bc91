//! The bracketed decorations before a message.

use std::fmt::{self, Write as _};

use chrono::{Local, Utc};
use tenure_options::{Decorator, Level};

use crate::natives::runtime::monotonic_nanos;
use crate::vm;

const TIME: &str = "%Y-%m-%dT%H:%M:%S%.3f%z";

/// Pads each decoration to the widest that it has been, so that messages line up.
#[derive(Default)]
pub(super) struct LineFormat {
    widths: [usize; Decorator::Tags as usize + 1],
}

impl LineFormat {
    pub fn line(
        &mut self,
        decorators: &[Decorator],
        tags: &[&str],
        level: Level,
        message: fmt::Arguments<'_>,
    ) -> String {
        let mut line = String::with_capacity(128);
        for &decorator in decorators {
            let text = decoration(decorator, tags, level);
            let width = &mut self.widths[decorator as usize];
            *width = text.len().max(*width);
            let _ = write!(line, "[{text:<0$}]", *width);
        }
        let _ = writeln!(line, "{}{message}", if decorators.is_empty() { "" } else { " " });
        line
    }
}

fn decoration(decorator: Decorator, tags: &[&str], level: Level) -> String {
    match decorator {
        Decorator::Time => Local::now().format(TIME).to_string(),
        Decorator::UtcTime => Utc::now().format(TIME).to_string(),
        Decorator::Uptime => format!("{:.3}s", vm().started.elapsed().as_secs_f64()),
        Decorator::TimeMillis => format!("{}ms", Utc::now().timestamp_millis()),
        Decorator::UptimeMillis => format!("{}ms", vm().started.elapsed().as_millis()),
        Decorator::TimeNanos => format!("{}ns", monotonic_nanos()),
        Decorator::UptimeNanos => format!("{}ns", vm().started.elapsed().as_nanos()),
        Decorator::Hostname => rustix::system::uname().nodename().to_string_lossy().into_owned(),
        Decorator::Pid => std::process::id().to_string(),
        Decorator::Tid => rustix::thread::gettid().as_raw_nonzero().to_string(),
        Decorator::Level => level.name().to_owned(),
        Decorator::Tags => tags.join(","),
    }
}
