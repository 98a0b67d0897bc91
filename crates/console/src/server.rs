//! HTTP: `GET /` is the page, and `POST /api` takes one action as JSON. Both need `?token=`.

use std::io::Read;

use serde_json::json;
use tiny_http::{Header, Method, Request, Response};

use crate::access::Credentials;
use crate::{Console, Result, loopback, page, secret};

/// Enough that a dump being analysed does not hold up the live charts.
const WORKERS: usize = 4;
const MAX_BODY_BYTES: u64 = 64 << 10;

const HEADERS: [(&str, &str); 5] = [
    ("Cache-Control", "no-store"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    // The address holds the token. With `no-referrer`, the page's own requests would lose their `Origin`.
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-Frame-Options", "DENY"),
];

pub struct Server {
    http: tiny_http::Server,
    token: String,
    page: String,
}

impl Server {
    /// Listens on loopback. Port 0 is any free one.
    pub fn bind(port: u16) -> Result<Server> {
        Ok(Server { http: loopback::listen(port)?, token: secret()?, page: page::build(None)? })
    }

    /// The address to open, with its token.
    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.http.server_addr(), self.token)
    }

    pub fn serve(&self, console: &Console) {
        std::thread::scope(|scope| {
            for _ in 0..WORKERS {
                scope.spawn(|| {
                    self.http.incoming_requests().for_each(|request| self.respond(console, request))
                });
            }
        });
    }

    fn respond(&self, console: &Console, mut request: Request) {
        let (status, kind, body) = self.answer(console, &mut request);
        let mut response = Response::from_string(body).with_status_code(status);
        for (name, value) in HEADERS.into_iter().chain([("Content-Type", kind)]) {
            response.add_header(Header::from_bytes(name, value).expect("it is ASCII"));
        }
        // A browser that has left is no reason to stop.
        let _ = request.respond(response);
    }

    fn answer(&self, console: &Console, request: &mut Request) -> (u16, &'static str, String) {
        const TEXT: &str = "text/plain; charset=utf-8";
        let header = |name| {
            request
                .headers()
                .iter()
                .find(|header| header.field.equiv(name))
                .map(|header| header.value.as_str())
        };
        let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
        let token = query.split('&').find_map(|pair| pair.strip_prefix("token="));
        if let Err(why) =
            (Credentials { host: header("Host"), origin: header("Origin"), token }).check(&self.token)
        {
            return (403, TEXT, format!("{why}\n"));
        }
        match (request.method(), path) {
            (Method::Get, "/") => (200, "text/html; charset=utf-8", self.page.clone()),
            (Method::Post, "/api") => {
                let action = serde_json::from_reader(request.as_reader().take(MAX_BODY_BYTES));
                match action.map_err(Into::into).and_then(|action| console.perform(action)) {
                    Ok(answer) => (200, "application/json", answer.to_string()),
                    Err(error) => {
                        (400, "application/json", json!({ "error": error.to_string() }).to_string())
                    }
                }
            }
            _ => (404, TEXT, "There is no such page.\n".to_owned()),
        }
    }
}
