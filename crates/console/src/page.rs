//! Builds the page as one file, with its style, its scripts and any saved answers inside.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value, json};

use crate::{Result, secret};

/// What a `data:` URL cannot hold as it is.
const UNSAFE_IN_URL: &AsciiSet = &CONTROLS.add(b'%').add(b'#').add(b'?');

macro_rules! modules {
    ($($path:literal),* $(,)?) => { [$((concat!("#", $path), include_str!(concat!("../web/", $path)))),*] };
}

/// Each under the name by which the others import it.
const MODULES: &[(&str, &str)] = &modules![
    "api.js",
    "dom.js",
    "format.js",
    "main.js",
    "views/dump.js",
    "views/flags.js",
    "views/home.js",
    "views/inspector.js",
    "views/jvm.js",
    "views/log.js",
    "views/memory.js",
    "views/profile.js",
    "views/threads.js",
    "widgets/chart.js",
    "widgets/parts.js",
    "widgets/treemap.js",
];

/// JSON that cannot end the element that it stands in.
fn embed(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

/// With `saved` answers the page is a report, and may load nothing at all.
pub fn build(saved: Option<Value>) -> Result<String> {
    let url =
        |source| format!("data:text/javascript;charset=utf-8,{}", utf8_percent_encode(source, UNSAFE_IN_URL));
    let imports: Map<_, _> =
        MODULES.iter().map(|(name, source)| (name.to_string(), url(source).into())).collect();
    Ok(format!(
        include_str!("../web/page.html"),
        nonce = secret()?,
        connect = if saved.is_some() { "'none'" } else { "'self'" },
        style = include_str!("../web/style.css"),
        imports = embed(&json!({ "imports": imports })),
        saved = embed(&saved.unwrap_or_default()),
    ))
}
