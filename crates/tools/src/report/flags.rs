//! A JVM's `-XX` flags.

use serde::Serialize;

use crate::{Error, Jvm, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Flag {
    pub name: String,
    pub value: String,
    /// `bool`, `size_t`, `ccstr` and so on.
    pub kind: String,
    /// `default`, `command line`, `ergonomic` and so on. JDK 8 tells only `default` from `changed`.
    pub origin: String,
    pub manageable: bool,
}

impl Flag {
    /// The option that gives the flag this value.
    pub fn as_option(&self) -> String {
        match (&*self.kind, &*self.value) {
            ("bool", "true") => format!("-XX:+{}", self.name),
            ("bool", _) => format!("-XX:-{}", self.name),
            (_, value) => format!("-XX:{}={value}", self.name),
        }
    }

    /// `type name = value {kinds} {origin}`. JDK 8 has no origin, but `:=` for a changed flag.
    fn parse(line: &str) -> Option<Flag> {
        let (left, right) = line.split_once('=')?;
        let mut words = left.split_whitespace();
        let (kind, name, mark) = (words.next()?, words.next()?, words.next());
        let (right, last) = right.trim_end().strip_suffix('}')?.rsplit_once('{')?;
        let is_kinds = |text: &str| text.contains("product") || text.contains("manageable");
        let (value, kinds, origin) = match right.strip_suffix("} ").and_then(|rest| rest.rsplit_once('{')) {
            Some((value, kinds)) if !is_kinds(last) => (value, kinds, last),
            _ => (right, last, if mark.is_some() { "changed" } else { "default" }),
        };
        Some(Flag {
            name: name.trim_end_matches(':').to_owned(),
            value: value.trim().to_owned(),
            kind: kind.to_owned(),
            origin: origin.to_owned(),
            manageable: kinds.contains("manageable"),
        })
    }
}

impl Jvm {
    pub fn flags(&self) -> Result<Vec<Flag>> {
        Ok(self.command("VM.flags -all")?.lines().filter_map(Flag::parse).collect())
    }

    pub fn flag(&self, name: &str) -> Result<Flag> {
        let found = self.flags()?.into_iter().find(|flag| flag.name == name);
        found.ok_or_else(|| Error::Refused { pid: self.pid(), reason: format!("it has no flag '{name}'") })
    }

    /// Sets a manageable flag, and returns it as it then is.
    pub fn set_flag(&self, name: &str, value: &str) -> Result<Flag> {
        let flag = self.flag(name)?;
        let refused = |reason| Err(Error::Refused { pid: self.pid(), reason });
        // JDK 8 takes a number for a switch, and so do the later ones.
        let value = match (&*flag.kind, value) {
            _ if !flag.manageable => return refused(format!("{name} cannot be changed while it runs")),
            ("bool", "true" | "1") => "1",
            ("bool", "false" | "0") => "0",
            ("bool", _) => return refused(format!("{name} is a switch: give +{name} or -{name}")),
            (_, "true" | "false") => return refused(format!("{name} is no switch: give {name}=VALUE")),
            _ => value,
        };
        self.execute("setflag", &[name, value])?;
        self.flag(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_every_version_are_read() {
        for (line, expected) in [
            ("  size_t Max   = 64     {product} {command line}", ("-XX:Max=64", "command line", false)),
            ("   ccstr Path  = a {b}=c   {manageable} {attach}", ("-XX:Path=a {b}=c", "attach", true)),
            ("   ccstr Path  =           {manageable}", ("-XX:Path=", "default", true)),
            ("    bool On   := true      {C2 product}", ("-XX:+On", "changed", false)),
        ] {
            let flag = Flag::parse(line).unwrap();
            assert_eq!((&*flag.as_option(), &*flag.origin, flag.manageable), expected);
        }
        assert_eq!(Flag::parse("[Global flags]"), None);
    }
}
