//! Bulk operations on arrays and strings, and index checks.

use tenure_classfile::BasicType;

use super::{Call, Outcome};
use crate::builder::emit::Condition;
use crate::builder::objects::element_access;
use crate::builder::{Builder, Go};
use crate::ir::{Access, BinOp, Cc, Mem, Op, Reason, Region, Ty, Value};
use crate::runtime::{leaves, vectors};

/// A function that takes part of an array gives [`vectors::REFUSED`] where Java would throw.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bulk {
    Reads,
    ReadsPart,
    WritesPart,
}

impl Builder<'_, '_> {
    pub(super) fn array_method(&mut self, call: Call<'_>) -> Go<Outcome> {
        const LATIN1: &[u8] = b"java/lang/StringLatin1";
        const ARRAYS: &[u8] = b"java/util/Arrays";
        const UTF16: &[u8] = b"java/lang/StringUTF16";
        let (function, kind): (*const (), Bulk) =
            match (call.class, call.name, call.method.descriptor.bytes()) {
                (b"java/lang/System", b"arraycopy", _) => {
                    (self.copier(call.args[0], call.args[2]), Bulk::WritesPart)
                }
                (ARRAYS, b"hashCode", descriptor @ (b"([B)I" | b"([C)I" | b"([I)I")) => {
                    let one = self.graph.int(1);
                    return Ok(Outcome::Gives(self.leaf(
                        vectors::hasher(descriptor[2]),
                        Ty::Int,
                        &[call.args[0], one],
                    )));
                }
                (ARRAYS, b"fill", [b'(', b'[', kind @ (b'B' | b'C' | b'S' | b'I' | b'J'), ..]) => {
                    let (from, to) = match *call.args {
                        [_, from, to, _] => (from, to),
                        _ => (self.graph.int(0), self.array_length(call.args[0])?),
                    };
                    let args = [call.args[0], from, to, call.args[call.args.len() - 1]];
                    return self.bulk(vectors::filler(*kind), Bulk::WritesPart, &args).map(|_| Outcome::Done);
                }
                (LATIN1, b"hashCode", b"([B)I") => {
                    let args = [self.null_check(call.args[0])?, self.graph.int(0)];
                    return Ok(Outcome::Gives(self.leaf(vectors::hasher(b'1'), Ty::Int, &args)));
                }
                (LATIN1, b"indexOf", b"([BI[BII)I") => (vectors::index_of as _, Bulk::ReadsPart),
                (LATIN1, b"inflate", b"([BI[BII)V") => (vectors::inflate_to_bytes as _, Bulk::WritesPart),
                (b"java/lang/StringCoding", b"implEncodeAsciiArray", _) => {
                    (vectors::encode_ascii as _, Bulk::WritesPart)
                }
                (LATIN1 | UTF16, b"equals", b"([B[B)Z") => (vectors::equals as _, Bulk::Reads),
                (LATIN1, b"compareTo", b"([B[B)I") => (vectors::compare as _, Bulk::Reads),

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

    /// The quickest function for `System.arraycopy` between these arrays.
    fn copier(&self, from: Value, to: Value) -> *const () {
        let [from, to] =
            [from, to].map(|array| self.known(array).exact_class().and_then(|class| class.element_type()));
        match from
            .filter(|&element| Some(element) == to && element != BasicType::Reference)
            .map(BasicType::size)
        {
            Some(1) => vectors::copy::<u8> as _,
            Some(2) => vectors::copy::<u16> as _,
            Some(4) => vectors::copy::<u32> as _,
            Some(_) => vectors::copy::<u64> as _,
            None => leaves::copy_array as _,
        }
    }

    /// A `char` in a `byte[]`.
    fn char_access(&mut self, args: &[Value], region: Region) -> Go<Access> {
        let bytes = self.array_length(args[0])?;
        let chars = self.with_constant(BinOp::Ushr, bytes, 1);
        self.guard(Condition(Cc::Below, args[1], chars), Reason::Expected)?;
        Ok(Access { region, ..element_access(Mem::U16) })
    }

    pub(super) fn bulk(&mut self, function: *const (), kind: Bulk, args: &[Value]) -> Go<Value> {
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
        let function = self.function(function);
        let result = self.append(Op::Leaf { function, writes }, Ty::Int, args);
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
