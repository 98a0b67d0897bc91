//! Methods that no Java compiler would write.

use tenure_classfile::ClassFile;
use tenure_classfile::verify::VerifyError;

use super::{assert_decodes_soundly, verify_as};

pub mod op {
    pub const ACONST_NULL: u8 = 1;
    pub const ICONST_0: u8 = 3;
    pub const LCONST_0: u8 = 9;
    pub const BIPUSH: u8 = 16;
    pub const ILOAD: u8 = 21;
    pub const LLOAD: u8 = 22;
    pub const ALOAD: u8 = 25;
    pub const ISTORE: u8 = 54;
    pub const LSTORE: u8 = 55;
    pub const ASTORE: u8 = 58;
    pub const POP: u8 = 87;
    pub const DUP: u8 = 89;
    pub const SWAP: u8 = 95;
    pub const IADD: u8 = 96;
    pub const ISUB: u8 = 100;
    pub const IINC: u8 = 132;
    pub const IFEQ: u8 = 153;
    pub const GOTO: u8 = 167;
    pub const JSR: u8 = 168;
    pub const RET: u8 = 169;
    pub const IRETURN: u8 = 172;
    pub const INVOKEVIRTUAL: u8 = 182;
    pub const INVOKESPECIAL: u8 = 183;
    pub const NEW: u8 = 187;
    pub const ARRAYLENGTH: u8 = 190;
    pub const ATHROW: u8 = 191;
}
use op::*;

const OBJECT: u8 = 8;
const OBJECT_INIT: u8 = 13;
const OBJECT_CLONE: u8 = 15;

/// A class with one method, `static int m(int, int, int)`. A handler is its start, end and target.
pub fn class_with(major_version: u8, code: &[u8], handlers: &[[u8; 3]]) -> Vec<u8> {
    let texts = ["T", "java/lang/Object", "m", "(III)I", "Code", "<init>"];
    let utf8 = |text: &str| [&[1, 0, text.len() as u8], text.as_bytes()].concat();
    let mut file = vec![0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, major_version, 0, 16];
    file.extend(texts.into_iter().flat_map(utf8));
    file.extend([7, 0, 1, 7, 0, 2]);
    file.extend(["()V", "clone", "()Ljava/lang/Object;"].into_iter().flat_map(utf8));
    file.extend([12, 0, 6, 0, 9, 10, 0, OBJECT, 0, 12, 12, 0, 10, 0, 11, 10, 0, OBJECT, 0, 14]);
    file.extend([0, 0x21, 0, 7, 0, OBJECT, 0, 0, 0, 0, 0, 1, 0, 9, 0, 3, 0, 4, 0, 1, 0, 5]);
    file.extend(((12 + code.len() + 8 * handlers.len()) as u32).to_be_bytes());
    file.extend([1, 0, 0, 8]);
    file.extend((code.len() as u32).to_be_bytes());
    file.extend(code);
    file.extend([0, handlers.len() as u8]);
    file.extend(handlers.iter().flat_map(|&[start, end, target]| [0, start, 0, end, 0, target, 0, 0]));
    file.extend([0, 0, 0, 0]);
    file
}

/// Why the method is rejected, if it is.
fn rejection(major_version: u8, code: &[u8], handlers: &[[u8; 3]]) -> Option<String> {
    let bytes = class_with(major_version, code, handlers);
    let class = ClassFile::parse(&bytes, false).unwrap();
    match verify_as(&class, major_version.into()) {
        Ok(()) => {
            assert_decodes_soundly(&class);
            None
        }
        Err(VerifyError::Rejected(reason)) => Some(reason),
        Err(other) => panic!("{other:?}"),
    }
}

#[test]
fn both_verifiers_reject_unsafe_code() {
    let cases: [(&[u8], &str); 12] = [
        (&[ILOAD, 0, ARRAYLENGTH, IRETURN], "Bad type on operand stack"),
        (&[ALOAD, 0, IRETURN], "Bad local variable type"),
        (&[ILOAD, 3, IRETURN], "Bad local variable type"),
        (&[ACONST_NULL, IRETURN], "Bad return type"),
        (&[POP], "Operand stack underflow"),
        (&[ICONST_0], "Control flow falls through code end"),
        (&[ICONST_0, ISTORE, 8], "Local variable table overflow"),
        (&[LCONST_0, POP], "Bad type on operand stack"),
        (&[LCONST_0, LSTORE, 0, ICONST_0, ISTORE, 1, LLOAD, 0], "Bad local variable type"),
        (&[NEW, 0, OBJECT, ATHROW], "Bad type on operand stack"),
        (
            &[NEW, 0, OBJECT, DUP, INVOKESPECIAL, 0, OBJECT_INIT, INVOKESPECIAL, 0, OBJECT_INIT],
            "Bad operand type",
        ),
        (
            &[NEW, 0, OBJECT, DUP, INVOKESPECIAL, 0, OBJECT_INIT, INVOKEVIRTUAL, 0, OBJECT_CLONE],
            "Bad access to protected",
        ),
    ];
    for (code, reason) in cases {
        for version in [49, 61] {
            let actual = rejection(version, code, &[]).unwrap_or_default();
            assert!(actual.starts_with(reason), "{code:?} in version {version}: {actual}");
        }
    }
}

#[test]
fn stack_maps_are_optional_up_to_version_50() {
    let code = [ILOAD, 0, IFEQ, 0, 3, ICONST_0, IRETURN];
    assert_eq!(rejection(50, &code, &[]), None);
    assert!(rejection(51, &code, &[]).unwrap().starts_with("Expecting a stackmap frame"));
}

#[test]
fn a_subroutine_keeps_each_callers_local_variables() {
    #[rustfmt::skip]
    let code = [
        JSR, 0, 18, ILOAD, 0, IRETURN,
        ASTORE, 0, JSR, 0, 10, ALOAD, 0, ATHROW, 0, 0, 0, 0,
        ASTORE, 3, IINC, 1, 1, RET, 3,
    ];
    assert_eq!(rejection(49, &code, &[[0, 5, 6]]), None);
}

#[test]
fn subroutines_may_not_recurse_or_return_twice() {
    let recursive = [JSR, 0, 5, ICONST_0, IRETURN, ASTORE, 3, JSR, 0xff, 0xfe, RET, 3];
    assert!(rejection(49, &recursive, &[]).unwrap().starts_with("Recursive call"));
    let twice = [JSR, 0, 5, RET, 3, ASTORE, 3, RET, 3];
    assert!(rejection(49, &twice, &[]).unwrap().starts_with("Illegal return from subroutine"));
}

#[test]
fn a_jump_into_an_instruction_is_rejected() {
    assert!(
        rejection(49, &[GOTO, 0, 4, BIPUSH, ICONST_0, IRETURN], &[])
            .unwrap()
            .starts_with("Jump or exception")
    );
}
