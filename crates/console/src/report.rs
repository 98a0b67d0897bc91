//! Self-contained pages, for `--html`.

use std::cmp::Reverse;

use serde_json::{Map, Value, json, to_value};
use tenure_analysis::heap::Heap;
use tenure_analysis::heap::query::Query;
use tenure_analysis::log;

use crate::{Result, page};

/// How many of the treemap's boxes come with a path to a root.
const PATHS: usize = 300;

pub fn log_report(report: &log::Report) -> Result<String> {
    page::build(Some(json!({ "name": report.files.join(", "), "log": report })))
}

/// A report is made to be passed on, so it holds names and sizes, and none of the heap's values.
pub fn dump_report(name: &str, heap: &Heap) -> Result<String> {
    let ask = |query| -> Result<Value> { Ok(to_value(heap.answer(&query)?)?) };
    let map = ask(Query::Map { objects: Vec::new(), depth: 8 })?;
    let mut branches: Vec<_> = map["tree"]["branches"].as_array().into_iter().flatten().collect();
    branches.sort_by_key(|branch| Reverse(branch["retained"].as_u64()));
    let mut objects = Map::new();
    for id in branches.iter().take(PATHS).filter_map(|branch| branch["object"]["id"].as_str()) {
        let mut answer = ask(Query::Object { object: id.to_owned(), limit: 0 })?;
        answer["object"]["fields"] = json!([]);
        objects.insert(id.to_owned(), answer);
    }
    let answers = json!({
        "suspects": ask(Query::Suspects)?,
        "histogram": ask(Query::Histogram { class: None, limit: 500 })?,
        "threads": ask(Query::Threads { limit: 100 })?,
        "map": map,
    });
    let mut saved = json!({ "name": name, "answers": answers, "objects": objects });
    forget_strings(&mut saved);
    page::build(Some(saved))
}

fn forget_strings(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(forget_strings),
        Value::Object(fields) => {
            if fields.get("class").is_some_and(|class| class == "java.lang.String") {
                fields.remove("text");
            }
            fields.values_mut().for_each(forget_strings);
        }
        _ => {}
    }
}
