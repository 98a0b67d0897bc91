//! Tenure's tools on a Rust program that uses `tenure-heap`: this one.

use serde_json::json;
use tenure_heap::{AllocError, Gc, Heap, Trace, Weak};

use crate::subject::{assert_fails, assert_has, await_until, json, tenure};

#[test]
fn a_published_heap_shows_in_ps_and_stat() {
    let heap = Heap::builder().max_size(32 << 20).build().unwrap();
    heap.publish("rust-heap-subject").unwrap();
    heap.attach().collect();
    let pid = std::process::id().to_string();

    let listed = &json(&["ps", &pid])[0];
    assert_eq!([&listed["main"], &listed["vm"]], [&json!("rust-heap-subject"), &json!("Rust")]);
    await_until(|| json(&["stat", "rust-heap-subject"])["collectors"][1]["count"] == 1);
    assert_eq!(json(&["stat", &pid])["heap"]["max"], 32 << 20);
    assert_fails(&["stack", &pid], "Rust program");
}

#[derive(Trace)]
struct Page<'gc> {
    text: Gc<'gc, str>,
    earlier: Option<Gc<'gc, Page<'gc>>>,
    own_text: Weak<'gc, str>,
}

#[test]
fn hat_reads_a_dump() {
    let mut mutator = Heap::new().unwrap().attach();
    let _book = mutator.run(|cx| {
        let last = (0..4321).try_fold(None, |earlier, _| {
            let text = cx.alloc_str(&"x".repeat(1000))?;
            cx.alloc(Page { text, earlier, own_text: Weak::new(cx, text)? }).map(Some)
        })?;
        Ok::<_, AllocError>(cx.root(cx.alloc_slice(1, |_| last)?))
    });
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("book.hprof");
    mutator.write_dump(std::fs::File::create(&path).unwrap()).unwrap();

    assert_has(&tenure(&["hat", path.to_str().unwrap()]), &["rust_heap::Page", "4,321"]);
}
