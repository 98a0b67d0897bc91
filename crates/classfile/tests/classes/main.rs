//! Parses, verifies and decodes class files: real ones whole and damaged, and some made here.

mod assembled;
mod library;
mod translation;

use library::{CLASSES, Library, NotFound};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use tenure_classfile::register_code::{Instruction, Kind, Pc, RegisterCode, RegisterSets};
use tenure_classfile::verify::{ClassHeader, Hierarchy, MethodBody, VerifyError, verify};
use tenure_classfile::{ClassFile, MethodDescriptor, ParseError, names};

fn methods_of<'a>(class: &'a ClassFile<'a>) -> Vec<MethodBody<'a>> {
    let pool = class.pool();
    let with_code = class.methods.iter().filter_map(|method| {
        let (name, descriptor) = (pool.utf8(method.name), pool.utf8(method.descriptor));
        let code = class.attributes_of(method).code()?;
        Some(MethodBody { name, descriptor, is_static: method.flags.is_static(), code })
    });
    with_code.collect()
}

fn verify_as(class: &ClassFile<'_>, major_version: u16) -> Result<(), VerifyError<NotFound>> {
    let subject = ClassHeader { pool: class.pool(), name: class.name(), major_version };
    if class.super_class != 0 {
        Library(class).load(class.pool().class_name(class.super_class)).map_err(VerifyError::Loading)?;
    }
    verify(subject, &methods_of(class), &mut Library(class))
}

/// What the interpreter and the collector rely on.
fn assert_decodes_soundly(class: &ClassFile<'_>) {
    for method in methods_of(class) {
        let place = || format!("{}.{}", names::display(class.name()), names::display(method.name));
        let code = RegisterCode::decode(
            class.pool(),
            &method.code,
            MethodDescriptor(method.descriptor),
            method.is_static,
        )
        .unwrap_or_else(|error| panic!("{}: {error}", place()));
        let live = RegisterSets::live(&code);
        let kinds = Kind::ALL.map(|kind| RegisterSets::holding(&code, kind));
        for pc in 0..code.instructions.len() as Pc {
            for register in live.at(pc).iter() {
                let has_value = kinds.iter().any(|kind| kind.at(pc).contains(register));
                assert!(has_value, "{}: {register:?} is live at {pc} but holds no one kind", place());
            }
            code.each_successor(pc, |next| {
                assert!(
                    next > pc || code.instructions[next as usize] == Instruction::LoopHeader,
                    "{}",
                    place()
                );
            });
        }
    }
}

#[test]
fn every_class_verifies() {
    assert!(CLASSES.len() > 5000);
    let failures: Vec<_> = CLASSES
        .iter()
        .filter_map(|class| verify_as(class, class.version.major).err())
        .filter(|error| *error != VerifyError::Loading(NotFound))
        .collect();
    assert_eq!(failures, []);
}

#[test]
fn inference_accepts_what_stack_maps_prove() {
    let outcomes: Vec<_> = CLASSES.iter().map(|class| verify_as(class, 49)).collect();
    for outcome in &outcomes {
        // Version 49 cannot call an interface's static or default methods.
        if let Err(VerifyError::Rejected(reason)) = outcome {
            assert!(reason.starts_with("Illegal type at constant pool entry"), "{reason}");
        }
    }
    assert!(outcomes.iter().filter(|outcome| outcome.is_ok()).count() > CLASSES.len() / 2);
}

#[test]
fn every_method_decodes() {
    CLASSES.iter().for_each(assert_decodes_soundly);
}

#[test]
fn a_newer_class_names_the_java_that_it_needs() {
    let mut bytes = library::named("java/lang/Object").bytes.to_vec();
    bytes[7] = 65;
    let error = ClassFile::parse_for(17, &bytes, false).unwrap_err();
    assert!(matches!(&error, ParseError::UnsupportedVersion(message) if message.contains("needs Java 21")));
}

#[test]
fn every_truncation_is_a_format_error() {
    let bytes = library::named("java/lang/Boolean").bytes;
    for len in 0..bytes.len() {
        assert_eq!(
            ClassFile::parse(&bytes[..len], true).unwrap_err().java_class(),
            "java/lang/ClassFormatError"
        );
    }
}

fn seeded() -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(20_000, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(17),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Nothing may panic, and what verifies must decode soundly.
fn check_damaged(bytes: &[u8], as_old_version: bool) {
    let Ok(class) = ClassFile::parse(bytes, false) else { return };
    if verify_as(&class, if as_old_version { 49 } else { class.version.major }).is_ok() {
        return assert_decodes_soundly(&class);
    }
    for method in methods_of(&class) {
        _ = RegisterCode::decode(
            class.pool(),
            &method.code,
            MethodDescriptor(method.descriptor),
            method.is_static,
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn damage_anywhere_is_handled(class: Index, damage in prop::collection::vec(any::<(Index, u8)>(), 1..4)) {
        let mut bytes = class.get(&CLASSES).bytes.to_vec();
        damage.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        check_damaged(&bytes, false);
    }

    #[test]
    fn damaged_bytecode_is_handled(
        class: Index,
        method: Index,
        damage in prop::collection::vec((any::<Index>(), 0..=201u8), 1..4),
        as_old_version: bool,
    ) {
        let class = class.get(&CLASSES);
        let (mut bytes, methods) = (class.bytes.to_vec(), methods_of(class));
        if !methods.is_empty() {
            let bytecode = method.get(&methods).code.bytecode;
            let start = bytecode.as_ptr().addr() - class.bytes.as_ptr().addr();
            damage.iter().for_each(|(at, byte)| bytes[start + at.index(bytecode.len())] = *byte);
            check_damaged(&bytes, as_old_version);
        }
    }
}
