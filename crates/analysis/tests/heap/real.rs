use std::fs;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;
use tenure_analysis::heap::Heap;
use tenure_analysis::heap::query::Query;

use crate::{ask, jdk, open};

static CLASSES: LazyLock<TempDir> = LazyLock::new(|| jdk::compile("heap/Leaks.java"));
/// The dumps from before and after the leaks.
static DUMPS: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let folder = jdk::run(&CLASSES, "-Xmx200m Leaks");
    ["before.hprof", "after.hprof"].map(|name| fs::read(folder.path().join(name)).unwrap())
});
static HEAP: LazyLock<Heap> = LazyLock::new(|| open(&DUMPS[1]).unwrap());

fn suspect(kind: &str, holder: &str) -> Value {
    let (answer, text) = ask(&HEAP, json!({"query": "suspects"}));
    let suspects = answer["report"]["suspects"].as_array().unwrap().iter();
    let found: Vec<_> = suspects
        .filter(|found| found["kind"] == kind && found["path"]["holder"].as_str().unwrap().contains(holder))
        .collect();
    assert_eq!(found.len(), 1, "{text}");
    found[0].clone()
}

fn slots(path: &Value) -> Vec<&str> {
    path["steps"].as_array().unwrap().iter().filter_map(|step| step["slot"].as_str()).collect()
}

fn find(class: &str, conditions: &[&str]) -> Value {
    ask(&HEAP, json!({"query": "find", "class": class, "conditions": conditions, "limit": 3})).0["found"]
        .take()
}

#[test]
fn a_growing_collection_is_named_by_its_field() {
    let map = suspect("collection", "static field Leaks.SESSIONS");
    assert_eq!((&map["count"], slots(&map["path"])), (&json!(30_000), vec!["static SESSIONS"]));
    assert_eq!(map["retained"], map["path"]["steps"][1]["object"]["retained"]);
}

#[test]
fn four_hundred_pinned_loaders_are_one_finding() {
    let loaders = suspect("thread_local_loaders", "a ThreadLocal of thread \"main\"");
    assert_eq!(loaders["count"], 400);
    assert!(slots(&loaders["path"]).ends_with(&["value", "<class>", "<loader>"]));
}

#[test]
fn a_listener_list_is_told_from_other_collections() {
    assert_eq!(suspect("listeners", "field Leaks$Bus.listeners")["count"], 400);
}

#[test]
fn a_finalizer_backlog_counts_the_objects_that_wait() {
    // The finalizer thread is stuck in one more.
    assert_eq!(suspect("finalizer_backlog", "java.lang.ref.Finalizer")["count"], 2999);
}

#[test]
fn direct_buffers_weigh_their_native_size_and_views_nothing() {
    let buffers = suspect("direct_buffers", "static field Leaks.BUFFERS");
    assert_eq!((&buffers["count"], &buffers["native"]), (&json!(6), &json!(6 << 20)));
}

#[test]
fn objects_that_stand_in_two_collections_are_named_by_one() {
    let shared = suspect("instances", "static field Leaks.BY_");
    assert_eq!((&shared["count"], &shared["retained"]), (&json!(500), &json!(500 * (16 + 4016))));
}

#[test]
fn a_local_is_shown_in_its_frame() {
    assert_eq!(suspect("object", "a local in Leaks.main(Leaks.java:")["retained"], 16 + 8 * 300_000);
    let (_, text) = ask(&HEAP, json!({"query": "threads", "limit": 1}));
    let below_main = text.split_once("at Leaks.main").unwrap().1;
    assert!(below_main.lines().nth(1).unwrap().contains("holds long[]"), "{text}");
}

#[test]
fn a_program_without_leaks_has_no_suspects() {
    let (answer, text) = ask(&open(&DUMPS[0]).unwrap(), json!({"query": "suspects"}));
    assert_eq!(answer["report"]["suspects"], json!([]), "{text}");
}

#[test]
fn totals_agree_with_the_jvm_in_each_layout() {
    let layouts =
        ["", "-XX:-UseCompressedOops", "-XX:-UseCompressedClassPointers", "-XX:ObjectAlignmentInBytes=32"];
    for options in layouts {
        let folder = jdk::run(&CLASSES, &format!("-Xmx200m {options} Leaks"));
        let histogram = fs::read_to_string(folder.path().join("histogram.txt")).unwrap();
        let expected: f64 = histogram.split_whitespace().last().unwrap().parse().unwrap();
        let heap = Heap::open(&folder.path().join("after.hprof"), &|_, _| ()).unwrap();
        let found =
            ask(&heap, json!({"query": "histogram", "limit": 0})).0["histogram"]["bytes"].as_f64().unwrap();
        assert!((found / expected - 1.0).abs() < 0.02, "{options}: {found} against {expected}");
    }
}

#[test]
fn a_class_retains_what_its_instances_dominate() {
    let rows =
        &ask(&HEAP, json!({"query": "histogram", "class": "Window", "limit": 5})).0["histogram"]["classes"];
    assert_eq!(
        rows,
        &json!([{"class": "Leaks$Window", "objects": 400, "shallow": 400 * 16, "retained": 400 * (16 + 8016)}])
    );
}

#[test]
fn objects_are_found_by_their_values() {
    let count = |class, conditions: &[&str]| find(class, conditions)["count"].as_u64().unwrap();
    assert_eq!(count("Session", &["number>=29990", "number!=29995"]), 9);
    assert_eq!(count("Leaks$Sess*", &["user=guest"]), 29_999);
    assert_eq!(count("Session", &["user=null"]), 0);
    assert_eq!(count("String", &["this~[2JΩ"]), 1);
    assert_eq!(count("long[]", &["length=300000"]), 1);
    assert_eq!(count("Session", &["number==7"]), 1);
}

#[test]
fn a_number_is_compared_only_with_a_number() {
    for (class, condition) in [("Session", "number>1,000"), ("long[]", "length>1k")] {
        let query = Query::Find { class: class.into(), conditions: vec![condition.into()], limit: 1 };
        assert!(HEAP.answer(&query).err().unwrap().to_string().contains("needs a number"));
    }
}

#[test]
fn a_string_is_itself_in_json_and_harmless_in_a_terminal() {
    let session = &find("Session", &["number=7"])["objects"][0]["id"];
    let (answer, text) = ask(&HEAP, json!({"query": "object", "object": session, "limit": 5}));
    let user =
        answer["object"]["fields"].as_array().unwrap().iter().find(|field| field["name"] == "user").unwrap();
    assert_eq!(user["object"]["text"], "<b>\x1b[2JΩ");
    assert!(text.contains(r#""<b>\u{1b}[2JΩ""#) && text.contains("number = 7"), "{text}");
}

#[test]
fn every_referrer_gives_a_path() {
    let buffer = &find("DirectByteBuffer", &["capacity=1048576", "cleaner!=null"])["objects"][0]["id"];
    let answer = ask(&HEAP, json!({"query": "paths", "object": buffer, "limit": 9})).0;
    let mut last: Vec<_> =
        answer["paths"]["paths"].as_array().unwrap().iter().map(|path| slots(path).pop().unwrap()).collect();
    assert!(last.remove(0).starts_with('['));
    assert!(last.contains(&"att"), "{last:?}");
    // The list, the view and the cleaner.
    assert_eq!(answer["paths"]["referrers"], 3);
}

#[test]
fn waste_is_grouped_and_measured() {
    let strings = &ask(&HEAP, json!({"query": "strings", "limit": 1})).0["strings"]["duplicates"][0];
    // The literal is one of the copies.
    assert_eq!(
        (&strings["example"]["text"], &strings["wasted"]),
        (&json!("guest"), &json!(29_999 * (24 + 24)))
    );
    let groups = ask(&HEAP, json!({"query": "collections", "limit": 50})).0["collections"]["groups"].take();
    let ours =
        groups.as_array().unwrap().iter().filter(|group| group["holder"] == "static field Leaks.WASTE");
    let ours: Vec<_> = ours.map(|group| json!([group["problem"], group["count"], group["wasted"]])).collect();
    assert_eq!(ours, [json!(["empty", 400, 400 * (24 + 416)]), json!(["oversized", 6, 6 * 999 * 4])]);
}

#[test]
fn a_difference_names_the_holder_that_grew_most() {
    let answer = open(&DUMPS[0]).unwrap().census().unwrap().compare(HEAP.census().unwrap(), 100);
    let difference = serde_json::to_value(answer).unwrap()["difference"].take();
    assert_eq!(difference["holders"][0]["holder"], "static field Leaks.SESSIONS");
    let sessions =
        difference["classes"].as_array().unwrap().iter().find(|row| row["class"] == "Leaks$Session");
    assert_eq!(sessions.unwrap()["objects"], json!([0, 30_000]));
}

#[test]
fn a_dump_that_lost_its_roots_still_names_the_holder() {
    let (answer, text) =
        ask(&open(&DUMPS[1][..DUMPS[1].len() - 60_000]).unwrap(), json!({"query": "suspects"}));
    assert!(answer["incomplete"].as_str().unwrap().contains("cut short"));
    assert!(text.starts_with("Incomplete") && text.contains("static field Leaks.SESSIONS"), "{text}");
}
