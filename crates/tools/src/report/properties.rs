//! A JVM's system properties.

use std::collections::BTreeMap;

use crate::{Jvm, Result};

impl Jvm {
    pub fn properties(&self) -> Result<BTreeMap<String, String>> {
        let text = self.execute("properties", &[])?;
        Ok(text.lines().filter(|line| !line.starts_with('#')).filter_map(parse).collect())
    }
}

/// A line as `Properties.store` writes it: ASCII, with escapes.
fn parse(line: &str) -> Option<(String, String)> {
    let (mut key, mut units) = (None, Vec::new());
    let mut chars = line.chars();
    while let Some(char) = chars.next() {
        match char {
            '=' if key.is_none() => key = Some(String::from_utf16_lossy(&std::mem::take(&mut units))),
            '\\' => units.push(match chars.next()? {
                'u' => u16::from_str_radix(&chars.by_ref().take(4).collect::<String>(), 16).ok()?,
                'n' => 10,
                'r' => 13,
                't' => 9,
                'f' => 12,
                other => other as u16,
            }),
            other => units.push(other as u16),
        }
    }
    Some((key?, String::from_utf16_lossy(&units)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_are_undone() {
        let parsed = super::parse(r"a\=b\ c=x\:\\\n\u00E9\uD83D\uDE00=").unwrap();
        assert_eq!(parsed, ("a=b c".into(), "x:\\\né😀=".into()));
    }
}
