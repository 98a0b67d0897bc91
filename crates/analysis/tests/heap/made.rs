use std::io::Write;
use std::time::SystemTime;

use flate2::write::GzEncoder;
use serde_json::json;
use tenure_analysis::heap::Heap;
use tenure_formats::hprof::{Class, Frame, Root, Type, Writer};

use crate::{ask, damage, open};

/// A static field holds a list of `length` cells, laid out as Tenure does; a thread holds a string.
fn list_dump(length: u64) -> Vec<u8> {
    let mut out = Writer::new(Vec::new(), SystemTime::UNIX_EPOCH).unwrap();
    let [head, next, value, run] =
        ["head", "next", "value", "run"].map(|name| out.name(name.as_bytes()).unwrap());
    let (cell, first) = (|at: u64| if at < length { 0x1000 + 48 * at } else { 0 }, 0x1000);
    let cells = [(next, Type::Object), (value, Type::Object)];
    let classes = [
        (0x100, "app/Cell"),
        (0x200, "java/lang/Thread"),
        (0x300, "java/lang/String"),
        (0x400, "java/util/Hashtable"),
    ];
    classes.iter().for_each(|(id, name)| out.declare_class(*id, name.as_bytes()).unwrap());
    let thread = out
        .thread(&[Frame { class: 0x100, method: run, descriptor: run, source_file: run, line: 1 }])
        .unwrap();
    for (id, _) in classes {
        let statics = [(head, (Type::Object, if id == 0x100 { first } else { 0 }))];
        out.class(&Class {
            id,
            superclass: 0,
            loader: 0,
            instance_size: 0,
            statics: &statics,
            fields: &cells,
        })
        .unwrap();
    }
    let pair = |ids: [u64; 2]| ids.into_iter().map(|id| (Type::Object, id));
    out.instance(0x800, 0x200, pair([0x820, 0])).unwrap();
    out.instance(0x810, 0x300, pair([0, first + 16])).unwrap();
    out.array(0x820, 0, Type::Object, [0x810, 0x800].into_iter()).unwrap();
    for at in 0..length {
        out.instance(cell(at), 0x100, pair([cell(at + 1), cell(at) + 16])).unwrap();
        out.array(cell(at) + 16, 0, Type::Byte, [0x41; 20].into_iter()).unwrap();
    }
    out.root(Root::Thread(0x800, thread)).unwrap();
    out.root(Root::Stack(0x810, thread, Some(0))).unwrap();
    out.finish().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_long_list_is_one_suspect_with_a_short_path() {
    let heap = open(&list_dump(200_000)).unwrap();
    let report = ask(&heap, json!({"query": "suspects"})).0["report"].take();
    assert_eq!(report["layout"], json!({"header": 4, "array_header": 8, "reference": 4, "alignment": 8}));
    assert_eq!(report["suspects"].as_array().unwrap().len(), 1);
    assert_eq!(report["suspects"][0]["title"], "app.Cell, held by static field app.Cell.head");

    let last = format!("{:#x}", 0x1000 + 48 * 199_999);
    let steps =
        ask(&heap, json!({"query": "paths", "object": last, "limit": 1})).0["paths"]["paths"][0]["steps"]
            .take();
    assert_eq!((steps.as_array().unwrap().len(), &steps[2]["skipped"]), (3, &json!(199_998)));
}

#[test]
fn elements_are_counted_through_a_wrapper_and_across_counter_cells() {
    let mut out = Writer::new(Vec::new(), SystemTime::UNIX_EPOCH).unwrap();
    let (object, int, long) = (Type::Object, Type::Int, Type::Long);
    let classes: [(_, _, _, &[_]); 6] = [
        (0x100, "java/util/Hashtable", 0, &[("table", object), ("count", int)]),
        (0x200, "java/util/Properties", 0x100, &[("map", object)]),
        (0x300, "java/util/AbstractMap", 0, &[]),
        (0x400, "Concurrent", 0x300, &[("table", object), ("baseCount", long), ("counterCells", object)]),
        (0x500, "Cell", 0, &[("value", long)]),
        (0x600, "[Ljava/lang/Object;", 0, &[]),
    ];
    classes.iter().for_each(|(id, name, ..)| out.declare_class(*id, name.as_bytes()).unwrap());
    for (id, _, superclass, fields) in classes {
        let fields: Vec<_> =
            fields.iter().map(|(name, kind)| (out.name(name.as_bytes()).unwrap(), *kind)).collect();
        out.class(&Class { id, superclass, loader: 0, instance_size: 0, statics: &[], fields: &fields })
            .unwrap();
    }
    out.instance(0x1000, 0x200, [(object, 0x1100), (object, 0), (int, 0)].into_iter()).unwrap();
    out.instance(0x1100, 0x400, [(object, 0x1500), (long, 3), (object, 0x1200)].into_iter()).unwrap();
    out.array(0x1200, 0x600, object, [0x1300, 0, 0x1400].into_iter()).unwrap();
    out.instance(0x1300, 0x500, [(long, 11)].into_iter()).unwrap();
    out.instance(0x1400, 0x500, [(long, -2i64 as u64)].into_iter()).unwrap();
    out.array(0x1500, 0x600, object, std::iter::repeat_n(0, 1 << 19)).unwrap();
    out.root(Root::Global(0x1000)).unwrap();

    let (_, text) = ask(&open(&out.finish().unwrap()).unwrap(), json!({"query": "suspects"}));

    assert!(text.contains("java.util.Properties of 12 elements"), "{text}");
}

#[test]
fn gzip_in_several_members_reads_like_the_plain_dump() {
    let dump = list_dump(1000);
    let zipped = dump.chunks(10_000).flat_map(gzip).collect::<Vec<_>>();
    let tree = |bytes| ask(&open(bytes).unwrap(), json!({"query": "tree", "depth": 3, "limit": 9})).0;
    assert_eq!(tree(&zipped), tree(&dump));
    assert!(open(&zipped[..zipped.len() / 2]).unwrap().defect().unwrap().contains("cut short"));
}

#[test]
fn version_1_0_1_with_four_byte_identifiers() {
    let record =
        |tag: u8, body: &[u8]| [&[tag, 0, 0, 0, 0][..], &(body.len() as u32).to_be_bytes(), body].concat();
    let ints = |values: &[u32]| values.iter().flat_map(|value| value.to_be_bytes()).collect::<Vec<_>>();
    let class =
        [&[0x20][..], &ints(&[16, 0, 0, 0, 0, 0, 0, 0, 4]), &[0, 0, 0, 0, 0, 1], &ints(&[2]), &[2]].concat();
    let instance = [&[0x21][..], &ints(&[64, 0, 16, 4, 80])].concat();
    let array = [&[0x23][..], &ints(&[80, 0, 3]), &[10], &ints(&[7, 8, !0])].concat();
    let dump = [
        [&b"JAVA PROFILE 1.0.1\0"[..], &ints(&[4, 0, 0])].concat(),
        record(1, &[&ints(&[1])[..], b"app.Box"].concat()),
        record(1, &[&ints(&[2])[..], b"item"].concat()),
        record(2, &ints(&[1, 16, 0, 1])),
        record(0x0c, &[class, instance, array, [&[0xff][..], &ints(&[64])].concat()].concat()),
    ];
    let (answer, text) =
        ask(&open(&dump.concat()).unwrap(), json!({"query": "object", "object": "0x50", "limit": 9}));
    assert_eq!(
        (&answer["incomplete"], &answer["object"]["path"]["holder"]),
        (&json!(null), &json!("field app.Box.item"))
    );
    assert_eq!(answer["object"]["dominator"]["retained"], 16 + 24);
    assert!(text.contains("[2] = -1"), "{text}");
}

#[test]
fn other_files_are_refused_with_the_reason() {
    let why = |bytes: &[u8]| open(bytes).err().unwrap().to_string();
    assert!(why(b"").ends_with("this is not an HPROF heap dump"));
    assert!(why(&gzip(b"[0.1s][info][gc] Using G1")).ends_with("this is not an HPROF heap dump"));
    assert!(why(b"JAVA PROFILE 1.0.3\0\0\0\0\x04\0\0\0\0\0\0\0\0").contains("HPROF 1.0.3 is not supported"));
    assert!(why(b"JAVA PROFILE 1.0.2\0\0\0\0\x02\0\0\0\0\0\0\0\0").contains("identifiers of 2 bytes"));
}

fn ask_everything(heap: &Heap) {
    for query in [
        "suspects",
        "histogram",
        "tree",
        "map",
        "paths",
        "object",
        "find",
        "threads",
        "strings",
        "collections",
    ] {
        let query = json!({
            "query": query, "object": "0x810", "objects": [], "class": "*", "conditions": ["value~A"], "depth": 3, "limit": 5
        });
        let answer = heap.answer(&serde_json::from_value(query).unwrap());
        let text = answer.map_or_else(|error| error.to_string(), |answer| answer.to_string());
        assert!(!text.contains(|letter: char| letter.is_control() && letter != '\n'), "{text:?}");
    }
}

#[test]
fn a_dump_cut_anywhere_says_so() {
    let dump = list_dump(3);
    for length in 13..dump.len() {
        let statement = open(&dump[..length])
            .map_or_else(|error| error.to_string(), |heap| heap.defect().unwrap().to_owned());
        assert!(statement.contains("cut short"), "{length}: {statement}");
    }
}

#[test]
fn a_damaged_dump_is_refused_or_answers_every_query() {
    damage::fuzz(&list_dump(6), |bytes| open(bytes).iter().for_each(ask_everything));
}
