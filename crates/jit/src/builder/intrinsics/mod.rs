//! Methods of the class library that are compiled to something better than their call or their body.
//!
//! Each gives exactly Java's result. Where Java would throw, a guard lets the interpreter run the real method.

mod algorithms;
mod arrays;
mod numbers;
mod reflection;
mod unsafe_access;

use tenure_classfile::BasicType;
use tenure_vm::class::Method;
use tenure_vm::loader::LoaderId;
use tenure_vm::metaspace::Meta;

use super::calls::Destination;
use super::{Builder, Go};
use crate::ir::{Args, Value};

/// What a family of intrinsics makes of a call.
enum Outcome {
    NotIntrinsic,
    Done,
    Gives(Value),
}

/// A call to a method of the boot loader.
#[derive(Clone, Copy)]
struct Call<'a> {
    method: Meta<Method>,
    class: &'a [u8],
    name: &'a [u8],
    args: &'a [Value],
    to: Destination,
}

impl<'a> Call<'a> {
    fn new(method: Meta<Method>, args: &'a [Value], to: Destination) -> Self {
        Self { method, class: method.class.name.bytes(), name: method.name.bytes(), args, to }
    }
}

impl Builder<'_, '_> {
    /// Ends the path if the method is an intrinsic.
    pub fn try_intrinsic(&mut self, method: Meta<Method>, args: &[Value], to: Destination) -> Go {
        // Throwing by way of a guard is slow.
        if method.class.loader != LoaderId::BOOT || (self.has_thrown() && !method.is_constructor()) {
            return Ok(());
        }
        let call = Call::new(method, args, to);
        let outcome = match call.class {
            b"java/lang/Math" | b"java/lang/StrictMath" => self.math(call),
            b"java/lang/Integer" | b"java/lang/Long" | b"java/lang/Float" | b"java/lang/Double" => {
                self.bits(call)
            }
            b"jdk/internal/misc/Unsafe" => self.unsafe_access(call),
            b"java/lang/Object" => self.object_method(call)?,
            b"java/lang/Class" => self.class_method(call)?,
            _ => match self.bulk_method(call)? {
                Outcome::NotIntrinsic => self.runtime_method(call)?,
                outcome => outcome,
            },
        };
        self.conclude(outcome, to)
    }

    /// Compiles a long-running intrinsic in place of its own body, for callers that are still interpreted.
    /// Ends the path if it does.
    pub fn try_intrinsic_body(&mut self, parameters: usize) -> Go {
        let method = self.scope.method;
        if method.class.loader != LoaderId::BOOT {
            return Ok(());
        }
        let args = Args::from_slice(&self.path.registers[..parameters]);
        let result = BasicType::of(method.signature().return_descriptor());
        let to = Destination { result, dst: Destination::RETURN };
        let outcome = self.bulk_method(Call::new(method, &args, to))?;
        self.conclude(outcome, to)
    }

    fn bulk_method(&mut self, call: Call<'_>) -> Go<Outcome> {
        if call.class == b"java/math/BigInteger" {
            self.big_integer(call)
        } else if call.class.starts_with(b"sun/security/") || call.class.starts_with(b"java/util/zip/") {
            self.digest(call)
        } else if call.class.starts_with(b"java/util/Base64$") {
            self.base64(call)
        } else {
            self.array_method(call)
        }
    }

    fn conclude(&mut self, outcome: Outcome, to: Destination) -> Go {
        match outcome {
            Outcome::NotIntrinsic => Ok(()),
            Outcome::Done => Err(self.deliver(None, to)),
            Outcome::Gives(value) => Err(self.deliver(Some(value), to)),
        }
    }
}
