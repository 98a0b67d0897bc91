//! Version 1 of the attach protocol, by which a tool gives a running JVM one command.
//!
//! The JVM listens on a socket in its `/tmp`. It starts to when it gets SIGQUIT while a trigger file exists.
//! A request is five strings, each ended by NUL: the version, an operation and three arguments.
//! The reply is a status on a line of its own, then text until the socket closes.

use std::io::{self, BufRead, Read, Write};

const VERSION: &str = "1";
const MAX_OPERATION: usize = 16;
const MAX_ARGUMENT: usize = 1024;

/// The status of an operation that failed.
pub const FAILED: i32 = -1;
/// The status that makes a client of a later version fall back to this one.
pub const BAD_VERSION: i32 = 101;

/// The socket's name. `pid` is the id that the JVM knows itself by.
pub fn socket_name(pid: u32) -> String {
    format!(".java_pid{pid}")
}

/// The trigger file's name, in the JVM's working folder or its `/tmp`.
pub fn trigger_name(pid: u32) -> String {
    format!(".attach_pid{pid}")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub operation: String,
    /// Those not given are empty.
    pub arguments: [String; 3],
}

impl Request {
    pub fn new(operation: &str, arguments: &[&str]) -> Request {
        let arguments = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or("").to_owned());
        Request { operation: operation.to_owned(), arguments }
    }

    /// Fails without writing if a JVM would drop the request.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        if self.arguments.iter().any(|text| text.len() > MAX_ARGUMENT || text.contains('\0')) {
            let message = format!("an argument holds NUL, or is longer than {MAX_ARGUMENT} bytes");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let [first, second, third] = &self.arguments;
        out.write_all(format!("{VERSION}\0{}\0{first}\0{second}\0{third}\0", self.operation).as_bytes())
    }

    /// Another version of the protocol is an error of kind `Unsupported`.
    pub fn read(mut input: impl BufRead) -> io::Result<Request> {
        let mut field = |limit: usize| {
            let mut bytes = Vec::new();
            input.by_ref().take(limit as u64 + 1).read_until(0, &mut bytes)?;
            match bytes.pop() {
                Some(0) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
                _ => Err(io::Error::new(io::ErrorKind::InvalidData, "a field is cut short or too long")),
            }
        };
        if field(MAX_OPERATION)? != VERSION {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let operation = field(MAX_OPERATION)?;
        Ok(Request {
            operation,
            arguments: [field(MAX_ARGUMENT)?, field(MAX_ARGUMENT)?, field(MAX_ARGUMENT)?],
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    /// 0 is success.
    pub status: i32,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        out.write_all(&[format!("{}\n", self.status).as_bytes(), &self.body].concat())
    }

    /// `None` if the bytes do not begin with a status.
    pub fn parse(mut bytes: Vec<u8>) -> Option<Reply> {
        let end = bytes.iter().position(|byte| *byte == b'\n')?;
        let status = str::from_utf8(&bytes[..end]).ok()?.parse().ok()?;
        bytes.drain(..=end);
        Some(Reply { status, body: bytes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_five_strings() {
        let (request, mut bytes) = (Request::new("setflag", &["A", "1"]), Vec::new());
        request.write(&mut bytes).unwrap();
        assert_eq!(bytes, b"1\0setflag\0A\x001\0\0");
        assert_eq!(Request::read(&bytes[..]).unwrap(), request);
    }

    #[test]
    fn bad_requests_are_told_apart() {
        let kind = |bytes: &[u8]| Request::read(bytes).unwrap_err().kind();
        assert_eq!(kind(b"2\0anything"), io::ErrorKind::Unsupported);
        assert_eq!(kind(b"1\0jcmd\0help"), io::ErrorKind::InvalidData);
        assert_eq!(
            kind(format!("1\0jcmd\0{}\0\0\0", "x".repeat(1025)).as_bytes()),
            io::ErrorKind::InvalidData
        );
        assert!(Request::new("jcmd", &[&"x".repeat(1025)]).write(io::sink()).is_err());
    }

    #[test]
    fn a_reply_is_a_status_and_text() {
        let (reply, mut bytes) = (Reply { status: FAILED, body: b"no\n".to_vec() }, Vec::new());
        reply.write(&mut bytes).unwrap();
        assert_eq!(bytes, b"-1\nno\n");
        assert_eq!(Reply::parse(bytes), Some(reply));
        assert_eq!(Reply::parse(Vec::new()), None);
    }
}
