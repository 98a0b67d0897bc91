//! `Unsafe`'s loads, stores, atomic updates and fences.
//!
//! Nothing reorders these accesses and the processor keeps all orders but that of a store before a load, so
//! only a volatile store needs a fence.

use super::{Call, Outcome};
use crate::builder::Builder;
use crate::builder::emit::Condition;
use crate::ir::{Access, AtomicOp, Cc, Mem, Op, Region, Ty, Value};

const TYPES: [(&[u8], Mem); 9] = [
    (b"Boolean", Mem::U8),
    (b"Byte", Mem::I8),
    (b"Char", Mem::U16),
    (b"Short", Mem::I16),
    (b"Int", Mem::I32),
    (b"Long", Mem::I64),
    (b"Float", Mem::F32),
    (b"Double", Mem::F64),
    (b"Reference", Mem::Ref),
];

/// Splits a name such as `getIntVolatile` into its verb, type and mode.
fn parse(name: &[u8]) -> Option<(&[u8], Mem, &[u8])> {
    const VERBS: [&[u8]; 7] = [
        b"getAndAdd",
        b"getAndSet",
        b"compareAndSet",
        b"weakCompareAndSet",
        b"compareAndExchange",
        b"get",
        b"put",
    ];
    let (verb, rest) = VERBS.into_iter().find_map(|verb| Some((verb, name.strip_prefix(verb)?)))?;
    TYPES.into_iter().find_map(|(word, mem)| Some((verb, mem, rest.strip_prefix(word)?)))
}

impl Builder<'_, '_> {
    pub(super) fn unsafe_access(&mut self, call: Call<'_>) -> Outcome {
        if let b"loadFence" | b"storeFence" | b"fullFence" = call.name {
            self.effect(Op::Fence, Ty::Void, &[]);
            return Outcome::Done;
        }
        if let (b"allocateUninitializedArray0", &[_, component, length]) = (call.name, call.args)
            && let Some(class) = self
                .object_of(component)
                .and_then(|mirror| mirror.as_class())
                .filter(|class| class.is_primitive())
            && let Some(class) = class.array_if_created()
        {
            return Outcome::Gives(self.new_array(class, length));
        }
        let (Some((verb, mem, mode)), &[_, base, offset, ref operands @ ..]) = (parse(call.name), call.args)
        else {
            return Outcome::NotIntrinsic;
        };
        if self.graph[base].ty != Ty::Ref || self.graph[offset].ty != Ty::Long {
            return Outcome::NotIntrinsic;
        }
        let is_plain = matches!(mode, b"" | b"Unaligned");
        let access = Access::at(mem, Region::Any, 0).indexed(0);
        // Memory outside the heap may be a mapped file that has shrunk.
        let state = (!self.known(base).non_null && mem != Mem::Ref).then(|| self.checkpoint());
        let (access, base, index) = match self.graph.constant_of(base) {
            Some(_) if mem != Mem::Ref => (Access { scale: None, ..access }, offset, None),
            _ => (access, base, Some(offset)),
        };
        match (verb, operands) {
            (b"get", []) => {
                let value = self.load(
                    Access { region: if is_plain { Region::Raw } else { Region::Any }, ..access },
                    base,
                    index,
                );
                self.graph[value].state = state;
                let is_set = (mem == Mem::U8).then(|| self.compare(Cc::Ne, value, 0));
                Outcome::Gives(is_set.map_or(value, |is_set| self.test(is_set)))
            }
            (b"put", &[value]) => {
                let store = self.store(access, base, index, value);
                self.graph[store].state = state;
                if mode == b"Volatile" {
                    self.effect(Op::Fence, Ty::Void, &[]);
                }
                Outcome::Done
            }
            (b"get" | b"put", _) => Outcome::NotIntrinsic,
            _ if matches!(mem, Mem::I32 | Mem::I64 | Mem::Ref) => {
                Outcome::Gives(self.atomic_update(verb, access.indexed(0), &call.args[1..]))
            }
            _ => Outcome::NotIntrinsic,
        }
    }

    fn atomic_update(&mut self, verb: &[u8], access: Access, args: &[Value]) -> Value {
        let op = match verb {
            b"getAndAdd" => AtomicOp::Add,
            b"getAndSet" => AtomicOp::Swap,
            _ => AtomicOp::CompareExchange,
        };
        let old = self.effect(Op::Atomic(op, access), access.mem.ty(), args);
        if matches!(verb, b"compareAndSet" | b"weakCompareAndSet") {
            self.test(Condition(Cc::Eq, old, args[2]))
        } else {
            old
        }
    }
}
