//! Bulk operations on arrays and strings, and index checks.

use super::{Call, Outcome};
use crate::builder::emit::Condition;
use crate::builder::objects::element_access;
use crate::builder::{Builder, Go};
use crate::ir::{Access, BinOp, Cc, Mem, Op, Reason, Region, Ty, Value};
use crate::runtime::{leaves, vectors};

/// A function that takes part of an array gives [`vectors::REFUSED`] where Java would throw.
#[derive(Clone, Copy, PartialEq)]
enum Bulk {
    Reads,
    ReadsPart,
    WritesPart,
}

impl Builder<'_, '_> {
    pub(super) fn array_method(&mut self, call: Call<'_>) -> Go<Outcome> {
        const LATIN1: &[u8] = b"java/lang/StringLatin1";
        const UTF16: &[u8] = b"java/lang/StringUTF16";
        let (function, kind): (*const (), Bulk) =
            match (call.class, call.name, call.method.descriptor.bytes()) {
                (b"java/lang/System", b"arraycopy", _) => (leaves::copy_array as _, Bulk::WritesPart),
                (LATIN1 | UTF16, b"equals", b"([B[B)Z") => (vectors::equals as _, Bulk::Reads),
                (LATIN1, b"compareTo", b"([B[B)I") => (vectors::compare as _, Bulk::Reads),
                (LATIN1, b"hashCode", b"([B)I") => (vectors::hash as _, Bulk::Reads),
                (LATIN1, b"indexOfChar", b"([BIII)I") => (vectors::index_of_byte as _, Bulk::ReadsPart),
                (LATIN1, b"inflate", b"([BI[CII)V") => (vectors::inflate as _, Bulk::WritesPart),
                (UTF16, b"compress", b"([CI[BII)I") => (vectors::compress as _, Bulk::WritesPart),
                (b"java/lang/StringCoding", b"hasNegatives", b"([BII)Z") => {
                    (vectors::has_negatives as _, Bulk::ReadsPart)
                }
                (b"jdk/internal/util/ArraysSupport", b"vectorizedMismatch", _) => {
                    return Ok(Outcome::Gives(self.leaf(vectors::mismatch as _, Ty::Int, call.args)));
                }
                (UTF16, b"getChar", _) => {
                    let access = self.char_access(call.args, Region::Raw)?;
                    return Ok(Outcome::Gives(self.load(access, call.args[0], Some(call.args[1]))));
                }
                (UTF16, b"putChar", _) => {
                    let access = self.char_access(call.args, Region::Any)?;
                    self.store(access, call.args[0], Some(call.args[1]), call.args[2]);
                    return Ok(Outcome::Done);
                }
                (b"jdk/internal/util/Preconditions", b"checkIndex", _) => {
                    let has_length = self.compare(Cc::Ge, call.args[1], 0);
                    self.guard(has_length, Reason::Expected)?;
                    self.guard(Condition(Cc::Below, call.args[0], call.args[1]), Reason::Expected)?;
                    return Ok(Outcome::Gives(call.args[0]));
                }
                _ => return Ok(Outcome::NotIntrinsic),
            };
        self.bulk(function, kind, call.args).map(Outcome::Gives)
    }

    /// A `char` in a `byte[]`.
    fn char_access(&mut self, args: &[Value], region: Region) -> Go<Access> {
        let bytes = self.array_length(args[0])?;
        let chars = self.with_constant(BinOp::Ushr, bytes, 1);
        self.guard(Condition(Cc::Below, args[1], chars), Reason::Expected)?;
        Ok(Access { region, ..element_access(Mem::U16) })
    }

    fn bulk(&mut self, function: *const (), kind: Bulk, args: &[Value]) -> Go<Value> {
        let writes = kind == Bulk::WritesPart;
        if writes {
            // It may fail half-way, and then earlier loads could not be repeated.
            self.path.checkpoint = None;
        }
        for &array in args {
            if self.graph[array].ty == Ty::Ref {
                self.null_check(array)?;
            }
        }
        let result = self.append(Op::Leaf { address: function as usize, writes }, Ty::Int, args);
        if kind != Bulk::Reads {
            let accepted = self.compare(Cc::Ne, result, vectors::REFUSED.into());
            self.guard(accepted, Reason::Expected)?;
        }
        if writes {
            self.path.checkpoint = None;
            self.path.memory.retain(|known| matches!(known.access.region, Region::Field(_)));
        }
        Ok(result)
    }
}
