//! The client's side of the attach protocol.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Gid, Pid, Signal, Uid, geteuid};
use tenure_formats::attach::{Reply, Request, socket_name, trigger_name};

use super::{Jvm, TempFolder};
use crate::{Error, Result};

const START_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a JVM that has just started may take to install its signal handler.
const HANDLER_TIMEOUT: Duration = Duration::from_secs(1);
/// How often to check on a JVM whose reply is due. A dump may rightly take any time.
const CHECK_INTERVAL: Duration = Duration::from_millis(200);

impl Jvm {
    /// Runs a diagnostic command, as `jcmd` does, and returns its output.
    pub fn command(&self, line: &str) -> Result<String> {
        self.execute("jcmd", &[line])
    }

    pub(crate) fn execute(&self, operation: &str, arguments: &[&str]) -> Result<String> {
        let stream = self.connect()?;
        let sent = Request::new(operation, arguments).write(&stream);
        sent.and_then(|()| stream.set_read_timeout(Some(CHECK_INTERVAL)))
            .map_err(|error| self.failure(error))?;
        let mut bytes = Vec::new();
        while let Err(error) = (&stream).read_to_end(&mut bytes) {
            self.check_running()?;
            if error.kind() != ErrorKind::WouldBlock {
                return Err(self.failure(error));
            }
        }
        let reply =
            Reply::parse(bytes).ok_or_else(|| self.failure("it closed the socket without a reply"))?;
        let text = String::from_utf8_lossy(&reply.body).into_owned();
        if reply.status != 0 {
            let first_line = text.lines().map(str::trim).find(|line| !line.is_empty());
            let reason = first_line.map_or_else(|| format!("status {}", reply.status), str::to_owned);
            return Err(Error::Refused { pid: self.pid, reason });
        }
        Ok(text)
    }

    fn failure(&self, reason: impl ToString) -> Error {
        Error::Attach { pid: self.pid, reason: reason.to_string() }
    }

    fn connect(&self) -> Result<UnixStream> {
        self.check_running()?;
        let temp = TempFolder::of(self).map_err(|error| self.failure(format!("its /tmp: {error}")))?;
        let socket = temp.join(socket_name(self.inner_pid()));
        if let Some(stream) = self.try_connect(&socket)? {
            return Ok(stream);
        }
        self.check_can_be_signalled()?;
        let trigger = temp.join(trigger_name(self.inner_pid()));
        let _trigger = Trigger::create(trigger, self.status.euid)
            .map_err(|error| self.failure(format!("cannot create a trigger file in its /tmp: {error}")))?;
        // Another tool may have held the trigger. A signal after its own would print a thread dump.
        if let Some(stream) = self.try_connect(&socket)? {
            return Ok(stream);
        }
        self.check_running()?;
        let pid = Pid::from_raw(self.process.pid).ok_or(Error::NoProcess(self.pid))?;
        rustix::process::kill_process(pid, Signal::QUIT).map_err(|error| self.failure(error))?;
        let stream = self.wait_for(START_TIMEOUT, || self.try_connect(&socket))?;
        stream.ok_or_else(|| self.failure(format!("it opened no socket in {} s", START_TIMEOUT.as_secs())))
    }

    /// SIGQUIT ends a process that does not catch it.
    fn check_can_be_signalled(&self) -> Result<()> {
        if self.library("libj9vm").is_some() {
            return Err(self.failure("it is OpenJ9, which has another protocol"));
        }
        if self.is_rust_heap() {
            return Err(self.failure("it is a Rust program, which only ps and stat can see"));
        }
        let disabled = match self.last_counters() {
            Ok(counters) => counters.text("sun.rt.jvmCapabilities").is_some_and(|bits| bits.starts_with('0')),
            Err(_) => {
                self.process.cmdline().is_ok_and(|words| words.iter().any(|word| word == DISABLING_OPTION))
            }
        };
        if disabled {
            return Err(self.failure(format!("it runs with {DISABLING_OPTION}")));
        }
        let quit = 1 << (Signal::QUIT.as_raw() - 1);
        let caught = self.wait_for(HANDLER_TIMEOUT, || {
            let status = self.process.status().map_err(|error| self.explain(error))?;
            Ok((status.sigcgt & quit != 0).then_some(()))
        })?;
        caught.ok_or_else(|| self.failure("it has no socket and does not catch SIGQUIT"))
    }

    /// Asks at growing intervals, so that a quick answer is seen at once.
    pub(super) fn wait_for<T>(
        &self,
        timeout: Duration,
        ask: impl Fn() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let start = Instant::now();
        while start.elapsed() < timeout {
            if let Some(answer) = ask()? {
                return Ok(Some(answer));
            }
            self.check_running()?;
            thread::sleep((start.elapsed() / 8).clamp(Duration::from_micros(100), CHECK_INTERVAL));
        }
        Ok(None)
    }

    /// `None` if the JVM is not listening.
    fn try_connect(&self, socket: &Path) -> Result<Option<UnixStream>> {
        let is_its_own = |file: fs::Metadata| file.file_type().is_socket() && file.uid() == self.status.euid;
        if !fs::symlink_metadata(socket).is_ok_and(is_its_own) {
            return Ok(None);
        }
        let stream = match self.as_its_user(|| UnixStream::connect(socket)) {
            Ok(stream) => stream,
            Err(error) if matches!(error.kind(), ErrorKind::ConnectionRefused | ErrorKind::NotFound) => {
                return Ok(None);
            }
            Err(error) => return Err(self.failure(error)),
        };
        match rustix::net::sockopt::socket_peercred(&stream) {
            Ok(peer) if peer.pid.as_raw_nonzero().get() == self.process.pid => Ok(Some(stream)),
            _ => Err(self.failure("another process listens on its socket")),
        }
    }

    /// JDK 8 serves only its own user and group, not root. Linux keeps these ids for each thread.
    fn as_its_user<T: Send>(&self, work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        let (uid, gid) = (Uid::from_raw(self.status.euid), Gid::from_raw(self.status.egid));
        if !geteuid().is_root() || (uid.is_root() && gid == rustix::process::getegid()) {
            return work();
        }
        let switched = move || {
            rustix::thread::set_thread_res_gid(gid, gid, gid)?;
            rustix::thread::set_thread_res_uid(uid, uid, uid)?;
            work()
        };
        thread::scope(|scope| scope.spawn(switched).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

const DISABLING_OPTION: &str = "-XX:+DisableAttachMechanism";

/// The file that makes SIGQUIT mean "listen". One tool holds it at a time.
struct Trigger {
    path: PathBuf,
    _lock: File,
}

impl Trigger {
    fn create(path: PathBuf, owner: u32) -> io::Result<Trigger> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let start = Instant::now();
        while start.elapsed() < START_TIMEOUT {
            let opened = match rustix::fs::open(&path, flags | OFlags::CREATE | OFlags::EXCL, Mode::RUSR) {
                Ok(new) => rustix::fs::fchown(&new, Some(Uid::from_raw(owner)), None).map(|()| new),
                Err(rustix::io::Errno::EXIST) => rustix::fs::open(&path, flags, Mode::empty()),
                Err(error) => return Err(error.into()),
            };
            let file = match opened {
                Err(rustix::io::Errno::NOENT) => continue,
                opened => File::from(opened?),
            };
            // The tool that held it before has removed it.
            if file.try_lock().is_ok() && file.metadata()?.nlink() > 0 {
                return Ok(Trigger { path, _lock: file });
            }
            thread::sleep(Duration::from_millis(1));
        }
        Err(io::Error::other("another tool holds it"))
    }
}

impl Drop for Trigger {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
