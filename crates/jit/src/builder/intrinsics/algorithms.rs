//! Big-number multiplication, digests, checksums and Base64.

use tenure_classfile::BasicType;
use tenure_vm::class::primitive_array;

use super::arrays::Bulk;
use super::{Call, Outcome};
use crate::builder::emit::Condition;
use crate::builder::{Builder, Ended, Go};
use crate::ir::{BinOp, Cc, Value};
use crate::runtime::{base64, big_integer, digests};

impl Builder<'_, '_> {
    pub(super) fn big_integer(&mut self, call: Call<'_>) -> Go<Outcome> {
        let (function, args): (*const (), &[Value]) = match (call.name, call.args) {
            (b"implMultiplyToLen", &[x, x_length, y, y_length, z]) => {
                let length = self.binary(BinOp::Add, x_length, y_length);
                let multiply_into = |this: &mut Self, z| match this.bulk(
                    big_integer::multiply as _,
                    Bulk::WritesPart,
                    &[x, x_length, y, y_length, z],
                ) {
                    Ok(_) => this.deliver(Some(z), call.to),
                    Err(Ended) => Ended,
                };
                let into_new = |this: &mut Self| {
                    let z = this.new_array(primitive_array(BasicType::Int), length);
                    multiply_into(this, z)
                };
                let is_null = self.compare(Cc::Eq, z, 0);
                self.divert(is_null, 0.9, into_new)?;
                let room = self.array_length(z)?;
                self.divert(Condition(Cc::Lt, room, length), 0.1, into_new)?;
                return Err(multiply_into(self, z));
            }
            (b"implSquareToLen", &[x, length, z, _]) => {
                (big_integer::multiply as _, &[x, length, x, length, z])
            }
            (b"implMontgomeryMultiply", args) => (big_integer::montgomery as _, args),
            (b"implMontgomerySquare", &[a, n, length, inverse, z]) => {
                (big_integer::montgomery as _, &[a, a, n, length, inverse, z])
            }
            _ => return Ok(Outcome::NotIntrinsic),
        };
        self.bulk(function, Bulk::WritesPart, args)?;
        Ok(Outcome::Gives(args[args.len() - 1]))
    }

    pub(super) fn base64(&mut self, call: Call<'_>) -> Go<Outcome> {
        // The first argument is the coder. Later updates of the library pass one more at the end.
        match (call.name, call.args.get(1..7)) {
            (b"encodeBlock", Some(args)) => {
                self.bulk(base64::encode as _, Bulk::WritesPart, args).map(|_| Outcome::Done)
            }
            (b"decodeBlock", Some(args)) => {
                self.bulk(base64::decode as _, Bulk::WritesPart, args).map(Outcome::Gives)
            }
            _ => Ok(Outcome::NotIntrinsic),
        }
    }

    pub(super) fn digest(&mut self, call: Call<'_>) -> Go<Outcome> {
        let (function, words): (*const (), &[u8]) = match (call.class, call.name) {
            (b"sun/security/provider/SHA", b"implCompress0") => (digests::sha1 as _, b"[I"),
            (b"sun/security/provider/SHA2", b"implCompress0") => (digests::sha256 as _, b"[I"),
            (b"sun/security/provider/SHA5", b"implCompress0") => (digests::sha512 as _, b"[J"),
            (b"java/util/zip/CRC32", b"updateBytes0") => {
                return self.bulk(digests::crc32 as _, Bulk::Reads, call.args).map(Outcome::Gives);
            }
            (b"java/util/zip/CRC32C", b"updateBytes") => {
                return self.bulk(digests::crc32c as *const (), Bulk::Reads, call.args).map(Outcome::Gives);
            }
            _ => return Ok(Outcome::NotIntrinsic),
        };
        let (Some(state), &[this, input, offset]) =
            (call.method.class.find_field(b"state", words), call.args)
        else {
            return Ok(Outcome::NotIntrinsic);
        };
        let state = self.load_field(state, this);
        self.bulk(function, Bulk::WritesPart, &[state, input, offset]).map(|_| Outcome::Done)
    }
}
