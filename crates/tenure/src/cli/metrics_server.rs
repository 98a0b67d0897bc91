//! `tenure stat --prometheus`.

use std::time::Duration;

use tenure_console::loopback;
use tenure_tools::{Jvm, prometheus};
use tiny_http::{Header, Request, Response};

use super::{Outcome, output};

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Serves until the JVM ends.
pub fn serve(jvm: &Jvm, port: u16) -> Outcome {
    jvm.counters()?;
    let server = loopback::listen(port)?;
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
    let mut hosts = request.headers().iter().filter(|header| header.field.equiv("Host"));
    if let Err(why) = hosts.try_for_each(|host| loopback::check_host(host.value.as_str())) {
        return (403, format!("{why}\n"));
    }
    if request.url().split('?').next() != Some("/metrics") {
        return (404, "The counters are at /metrics.\n".to_owned());
    }
    prometheus::metrics(jvm).map_or_else(|error| (503, format!("{error}\n")), |text| (200, text))
}
