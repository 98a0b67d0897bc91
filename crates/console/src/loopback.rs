//! What every HTTP server of Tenure's does to stay private to its machine.

use std::net::Ipv4Addr;

use crate::Result;

/// Port 0 is any free one.
pub fn listen(port: u16) -> Result<tiny_http::Server> {
    let server = tiny_http::Server::http((Ipv4Addr::LOCALHOST, port));
    Ok(server.map_err(|error| format!("cannot listen on port {port}: {error}"))?)
}

/// Checks a `Host` header, since a web site can point a name of its own at loopback. Any port will do: a tunnel
/// may end on another. The error says what to do about it.
pub fn check_host(host: &str) -> std::result::Result<(), &'static str> {
    let with_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    match with_port.map_or(host, |(name, _)| name) {
        "localhost" | "127.0.0.1" | "[::1]" => Ok(()),
        _ => Err("Ask for localhost or 127.0.0.1. From another machine, use ssh -L."),
    }
}
