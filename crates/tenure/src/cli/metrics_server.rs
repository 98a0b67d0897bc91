//! `tenure stat --prometheus`.

use std::net::Ipv4Addr;
use std::time::Duration;

use tenure_tools::{Jvm, prometheus};
use tiny_http::{Header, Request, Response, Server};

use super::{Outcome, output};

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Serves until the JVM ends.
pub fn serve(jvm: &Jvm, port: u16) -> Outcome {
    jvm.counters()?;
    let server = Server::http((Ipv4Addr::LOCALHOST, port));
    let server = server.map_err(|error| format!("cannot listen on port {port}: {error}"))?;
    output::plain(&format!("Serving JVM {} at http://{}/metrics", jvm.pid(), server.server_addr()))?;
    loop {
        if let Some(request) = server.recv_timeout(CHECK_INTERVAL)? {
            let (status, text) = answer(jvm, &request);
            let content_type =
                Header::from_bytes("Content-Type", prometheus::CONTENT_TYPE).expect("it is ASCII");
            // A scraper that has left is no reason to stop.
            let _ = request
                .respond(Response::from_string(text).with_status_code(status).with_header(content_type));
        }
        if let Some(error) = jvm.check_running().err().filter(tenure_tools::Error::is_gone) {
            return Err(error.into());
        }
    }
}

fn answer(jvm: &Jvm, request: &Request) -> (u16, String) {
    // A web page can reach loopback under a name of its own.
    let is_local = |host: &str| matches!(host.split(':').next(), Some("localhost" | "127.0.0.1"));
    if request.headers().iter().any(|header| header.field.equiv("Host") && !is_local(header.value.as_str())) {
        return (403, "Ask for localhost or 127.0.0.1.\n".to_owned());
    }
    if request.url().split('?').next() != Some("/metrics") {
        return (404, "The counters are at /metrics.\n".to_owned());
    }
    prometheus::metrics(jvm).map_or_else(|error| (503, format!("{error}\n")), |text| (200, text))
}
