//! The attach socket, and the thread that serves it.

use std::fs::{self, Permissions};
use std::io::{self, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{getegid, geteuid};
use tenure_formats::attach::{self, Reply, Request};

use super::{counters, operations};
use crate::thread::{Attached, spawn_os_thread};
use crate::{JavaThread, diagnostics, logging, vm};

pub(super) const TEMP_FOLDER: &str = "/tmp";
/// Clients are served in turn, so one that stalls is dropped.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

static STATE: Mutex<State> = Mutex::new(State::Idle);

enum State {
    Idle,
    Listening(Socket),
    Closed,
}

struct Socket {
    listener: Arc<UnixListener>,
    inode: u64,
}

fn socket_path() -> PathBuf {
    Path::new(TEMP_FOLDER).join(attach::socket_name(std::process::id()))
}

impl Socket {
    /// It gets its name only once it is private and listening.
    fn bind() -> io::Result<Socket> {
        let bound = tempfile::Builder::new()
            .prefix(".tenure")
            .make_in(TEMP_FOLDER, |path| UnixListener::bind(path))?;
        fs::set_permissions(bound.path(), Permissions::from_mode(0o600))?;
        // Clients check the group, which a set-group-id folder would choose.
        std::os::unix::fs::lchown(bound.path(), None, Some(getegid().as_raw()))?;
        let inode = bound.path().symlink_metadata()?.ino();
        Ok(Socket { listener: Arc::new(bound.persist(socket_path())?), inode })
    }

    fn is_in_place(&self) -> bool {
        socket_path().symlink_metadata().is_ok_and(|file| file.ino() == self.inode)
    }
}

/// SIGQUIT asks for a thread dump, unless a tool has left a trigger file and needs the socket.
pub fn on_quit_signal(thread: &mut JavaThread) {
    let name = attach::trigger_name(std::process::id());
    let is_trusted = |file: fs::Metadata| file.uid() == 0 || file.uid() == geteuid().as_raw();
    let is_asked = [".", TEMP_FOLDER]
        .iter()
        .any(|folder| Path::new(folder).join(&name).symlink_metadata().is_ok_and(is_trusted));
    if !(is_asked && thread.blocking(start)) {
        diagnostics::print_threads(thread);
    }
}

/// Listens, if that is allowed and not yet so. Returns whether it tried.
pub(super) fn start() -> bool {
    let mut state = STATE.lock();
    match &*state {
        State::Closed => return false,
        State::Listening(socket) if socket.is_in_place() => return false,
        _ if vm().launch.flags.disable_attach_mechanism => return false,
        _ => {}
    }
    let started = Socket::bind().and_then(|socket| {
        let listener = socket.listener.clone();
        spawn_os_thread("Attach Listener", vm().launch.stack_size(), move || serve(&listener)).map(|_| socket)
    });
    let next = started.map(State::Listening).unwrap_or_else(|error| {
        logging::warn(format_args!("cannot listen for tools at {}: {error}", socket_path().display()));
        State::Idle
    });
    if let State::Listening(old) = std::mem::replace(&mut *state, next) {
        // This ends its thread.
        let _ = rustix::net::shutdown(&*old.listener, rustix::net::Shutdown::Both);
    }
    true
}

/// Brings back a socket that a cleaner of `/tmp` has deleted.
pub(super) fn restore() {
    // A file in its place is that of a container which shares the folder and our id.
    if matches!(*STATE.lock(), State::Listening(_)) && socket_path().symlink_metadata().is_err() {
        start();
    }
}

pub(super) fn stop() {
    if let State::Listening(socket) = std::mem::replace(&mut *STATE.lock(), State::Closed)
        && socket.is_in_place()
    {
        let _ = fs::remove_file(socket_path());
    }
}

fn serve(listener: &UnixListener) {
    let mut thread = Attached::attach();
    let group = vm().groups().system.local(&thread);
    // A full heap has no room for the `Thread`, and is just what a tool may have come to see.
    if let Err(thrown) = thread.adopt(Some("Attach Listener"), Some(group), true) {
        thread.catch(thrown);
    }
    loop {
        match thread.blocking(|| listener.accept()) {
            Ok((client, _)) if is_allowed(&client) => drop(answer(&mut thread, &client)),
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => return,
            // Out of descriptors, most likely.
            Err(_) => thread.blocking(|| std::thread::sleep(ACCEPT_RETRY)),
        }
    }
}

fn is_allowed(client: &UnixStream) -> bool {
    // Not `rustix`'s, which cannot hold the id 0 of a peer in another pid namespace.
    let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    let socket = std::os::fd::AsRawFd::as_raw_fd(client);
    // SAFETY: the call writes at most `size` bytes to `peer`. If it fails, `peer` stays nobody.
    unsafe {
        libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    peer.uid == 0 || (peer.uid == geteuid().as_raw() && peer.gid == getegid().as_raw())
}

fn answer(thread: &mut JavaThread, client: &UnixStream) -> io::Result<()> {
    client.set_read_timeout(Some(CLIENT_TIMEOUT))?;
    client.set_write_timeout(Some(CLIENT_TIMEOUT))?;
    let reply = match thread.blocking(|| Request::read(BufReader::new(client))) {
        Ok(request) => operations::perform(thread, &request),
        Err(error) if error.kind() == io::ErrorKind::Unsupported => {
            Reply { status: attach::BAD_VERSION, body: Vec::new() }
        }
        Err(error) => return Err(error),
    };
    thread.blocking(|| {
        // The client may read them next, and expects to see what it has caused.
        counters::publish();
        reply.write(client)
    })
}
