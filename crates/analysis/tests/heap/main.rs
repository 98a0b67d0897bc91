//! Heap analysis, on dumps that the JDK writes and on small ones made here.

#[path = "../support/damage.rs"]
mod damage;
#[path = "../support/jdk.rs"]
mod jdk;
mod made;
mod real;

use std::io::Write;

use serde_json::Value;
use tenure_analysis::heap::Heap;

fn open(bytes: &[u8]) -> tenure_analysis::Result<Heap> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Heap::open(file.path(), &|_, _| ())
}

/// The answer as JSON and as text.
fn ask(heap: &Heap, query: Value) -> (Value, String) {
    let answer = heap.answer(&serde_json::from_value(query).unwrap()).unwrap();
    (serde_json::to_value(&answer).unwrap(), answer.to_string())
}
