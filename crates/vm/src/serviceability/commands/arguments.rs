//! A command's words, checked against its syntax.

/// Names and values. A switch's value is `true`.
#[derive(Debug, PartialEq)]
pub struct Arguments(pub Vec<(String, String)>);

impl Arguments {
    /// A syntax has `[-switch]`, `[-option=VALUE]`, `<required>`, `[<optional>]` and `[prefix.NAME=VALUE...]`.
    pub fn parse(syntax: &str, words: &[String]) -> Result<Arguments, String> {
        let parts = || syntax.split_whitespace().map(|part| part.trim_matches(['[', ']']));
        let is_option = |name: &str| {
            parts().filter_map(|part| part.split('=').next()).any(|known| match known.strip_suffix("NAME") {
                Some(prefix) => name.starts_with(prefix),
                None => known == name && known.starts_with('-'),
            })
        };
        let mut positions = syntax.split_whitespace().filter(|part| part.contains('<'));
        let mut given = Vec::new();
        for word in words {
            let (name, value) = word.split_once('=').unwrap_or((word, "true"));
            let (name, value) = if is_option(name) {
                (name, value)
            } else {
                let position = positions.next().filter(|_| !word.starts_with('-'));
                let position = position
                    .ok_or_else(|| format!("'{word}' is not expected"))?
                    .trim_matches(['[', '<', '>', ']']);
                (position, if name == position && word.contains('=') { value } else { word })
            };
            given.push((name.to_owned(), value.to_owned()));
        }
        match positions.find(|position| position.starts_with('<')) {
            Some(missing) => Err(format!("{missing} is missing")),
            None => Ok(Arguments(given)),
        }
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    pub fn switch(&self, name: &str) -> bool {
        self.value(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}
