//! Who may ask. Other users of the machine lack the token. Other web sites can make a browser send requests
//! to loopback, but only under their own `Origin`, or their own `Host` if they point a name at it.

pub struct Credentials<'a> {
    pub host: Option<&'a str>,
    pub origin: Option<&'a str>,
    pub token: Option<&'a str>,
}

impl Credentials<'_> {
    /// The error says what to do about it.
    pub fn check(&self, token: &str) -> Result<(), &'static str> {
        let host = self.host.unwrap_or_default();
        crate::loopback::check_host(host)?;
        if self.origin.is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Err("Requests from other sites are refused.");
        }
        // Every byte is compared, so that the time taken tells nothing.
        let given = self.token.unwrap_or_default();
        let difference =
            given.bytes().zip(token.bytes()).fold(0, |difference, (one, other)| difference | one ^ other);
        match difference == 0 && given.len() == token.len() {
            true => Ok(()),
            false => Err("Open the address that `tenure console` printed, with its token."),
        }
    }
}
