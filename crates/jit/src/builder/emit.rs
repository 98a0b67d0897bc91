//! Appends nodes to the current path: values, memory accesses, guards, calls and their states.

use tenure_classfile::register_code::{Pc, Register};

use super::{Builder, DEAD, Ended, Go, Remembered};
use crate::ir::{
    Access, After, Args, BinOp, Callee, Cc, Graph, LOCK_REGISTER, Mem, OnThrow, Op, Reason, Region, StateId,
    Symbol, Ty, UnOp, Value, fold,
};

/// Older entries are forgotten.
const REMEMBERED: usize = 24;

/// A comparison that is still to be branched or guarded on.
#[derive(Clone, Copy)]
pub struct Condition(pub Cc, pub Value, pub Value);

impl Condition {
    pub fn negated(self) -> Self {
        Self(self.0.negated(), self.1, self.2)
    }
}

impl Builder<'_, '_> {
    pub fn get(&self, register: Register) -> Value {
        self.path.registers[register.index()]
    }

    pub fn set(&mut self, register: Register, value: Value) {
        self.path.registers[register.index()] = value;
    }

    pub fn null(&mut self) -> Value {
        self.graph.constant(Ty::Ref, 0)
    }

    pub fn address(&mut self, address: usize) -> Value {
        let symbol = self.symbol(address as u64);
        self.graph.symbol(Ty::Long, symbol)
    }

    /// A class or a shape, by its number in this run.
    pub fn number(&mut self, number: u32) -> Value {
        let symbol = self.symbol(number);
        self.graph.symbol(Ty::Int, symbol)
    }

    pub fn function(&mut self, function: *const ()) -> Symbol {
        self.symbol(function as u64)
    }

    pub fn symbol(&mut self, value: impl Into<u64>) -> Symbol {
        *self.symbols_by_value.entry(value.into()).or_insert_with_key(|&value| {
            self.symbols.push(value);
            Symbol(self.symbols.len() as u32 - 1)
        })
    }

    pub fn current_thread(&mut self) -> Value {
        self.graph.create(Graph::ENTRY, Op::Thread, Ty::Long, &[])
    }

    pub fn append(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.graph.append(self.path.block, op, ty, args)
    }

    pub fn append_with(&mut self, state: StateId, op: Op, ty: Ty, args: &[Value]) -> Value {
        let value = self.append(op, ty, args);
        self.graph[value].state = Some(state);
        value
    }

    /// A value that depends on its arguments alone.
    pub fn pure(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        if let Some(folded) = fold::fold(&mut self.graph, op, ty, args) {
            return folded;
        }
        let known = self.computed.entry((op, ty, Args::from_slice(args))).or_insert(DEAD);
        if *known == DEAD || !self.graph.dominates(self.graph[*known].block, self.path.block) {
            *known = self.graph.append(self.path.block, op, ty, args);
        }
        *known
    }

    pub fn binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        let commutes = matches!(op, BinOp::Add | BinOp::Mul | BinOp::And | BinOp::Or | BinOp::Xor);
        let ty = self.graph[a].ty;
        let swap = commutes && !ty.is_float() && self.graph.constant_of(a).is_some();
        let (a, b) = if swap { (b, a) } else { (a, b) };
        // Sums with constants become one value plus one constant, which is what the loop passes look for.
        match (op, self.graph.constant_of(b).filter(|_| !ty.is_float())) {
            (BinOp::Sub, Some(less)) => self.with_constant(BinOp::Add, a, less.wrapping_neg()),
            (BinOp::Add, Some(more))
                if self.graph[a].op == Op::Binary(BinOp::Add)
                    && let Some(first) = self.graph.constant_of(self.graph[a].args[1]) =>
            {
                self.with_constant(BinOp::Add, self.graph[a].args[0], first.wrapping_add(more))
            }
            _ => self.pure(Op::Binary(op), ty, &[a, b]),
        }
    }

    pub fn with_constant(&mut self, op: BinOp, a: Value, b: i64) -> Value {
        let is_shift = matches!(op, BinOp::Shl | BinOp::Shr | BinOp::Ushr);
        let b = self.graph.constant(if is_shift { Ty::Int } else { self.graph[a].ty }, b);
        self.binary(op, a, b)
    }

    pub fn unary(&mut self, op: UnOp, ty: Ty, value: Value) -> Value {
        self.pure(Op::Unary(op), ty, &[value])
    }

    pub fn compare(&mut self, cc: Cc, value: Value, constant: i64) -> Condition {
        Condition(cc, value, self.graph.constant(self.graph[value].ty, constant))
    }

    pub fn test(&mut self, condition: Condition) -> Value {
        match self.decide(condition) {
            Some(holds) => self.graph.int(holds.into()),
            None => self.pure(Op::Test(condition.0), Ty::Int, &[condition.1, condition.2]),
        }
    }

    pub fn select(&mut self, Condition(cc, a, b): Condition, yes: Value, no: Value) -> Value {
        self.pure(Op::Select(cc), self.graph[yes].ty, &[a, b, yes, no])
    }

    /// Folds a constant index into the offset.
    fn place(&self, mut access: Access, base: Value, index: Option<Value>) -> (Access, Option<Value>, Args) {
        let constant = index
            .and_then(|index| self.graph.constant_of(index))
            .filter(|index| (0..1 << 20).contains(index));
        if let (Some(constant), Some(scale)) = (constant, access.scale) {
            access = Access { offset: access.offset + ((constant as i32) << scale), scale: None, ..access };
        }
        let index = index.filter(|_| access.scale.is_some());
        (access, index, [base].into_iter().chain(index).collect())
    }

    pub fn load(&mut self, access: Access, base: Value, index: Option<Value>) -> Value {
        let (access, index, args) = self.place(access, base, index);
        if access.region == Region::Immutable {
            return self.pure(Op::Load(access), access.mem.ty(), &args);
        }
        if let Some(known) = self
            .path
            .memory
            .iter()
            .find(|known| (known.base, known.index, known.access) == (base, index, access))
        {
            return known.value;
        }
        let value = self.append(Op::Load(access), access.mem.ty(), &args);
        match access.region {
            Region::Any => self.path.memory.clear(),
            Region::Raw => {}
            _ => self.remember(Remembered { base, index, access, value }),
        }
        value
    }

    fn remember(&mut self, entry: Remembered) {
        if self.path.memory.len() == REMEMBERED {
            self.path.memory.remove(0);
        }
        self.path.memory.push(entry);
    }

    /// `value` must already have been narrowed to the access's type, unless the region is `Any`.
    pub fn store(&mut self, access: Access, base: Value, index: Option<Value>, value: Value) -> Value {
        let (access, index, mut args) = self.place(access, base, index);
        args.push(value);
        self.path.checkpoint = None;
        if access.region == Region::Any {
            self.path.memory.clear();
        } else {
            let graph = &self.graph;
            let is_new = |object: Value| matches!(graph[object].op, Op::Allocate { .. });
            self.path.memory.retain(|known| {
                let other_place =
                    known.index.is_none() && index.is_none() && known.access.offset != access.offset;
                known.access.region != access.region
                    || other_place
                    || (known.base != base && is_new(known.base) && is_new(base))
            });
            self.remember(Remembered { base, index, access, value });
        }
        self.append(Op::Store(access), Ty::Void, &args)
    }

    /// A node after which nothing is known of memory, and no earlier state can be resumed.
    pub fn effect(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.path.memory.clear();
        self.path.checkpoint = None;
        self.append(op, ty, args)
    }

    /// Reads metadata that never changes: `offset` bytes past the 32-bit offset in `item`.
    pub fn load_metadata(&mut self, mem: Mem, item: Value, offset: usize) -> Value {
        let base = self.address(tenure_vm::metaspace::base());
        self.load(Access::at(mem, Region::Immutable, offset).indexed(0), base, Some(item))
    }

    /// Calls a C function that only reads.
    pub fn leaf(&mut self, function: *const (), ty: Ty, args: &[Value]) -> Value {
        let function = self.function(function);
        self.append(Op::Leaf { function, writes: false }, ty, args)
    }

    /// Calls a C function that depends on its arguments alone.
    pub fn pure_leaf(&mut self, function: *const (), ty: Ty, args: &[Value]) -> Value {
        let function = self.function(function);
        self.pure(Op::Leaf { function, writes: false }, ty, args)
    }

    /// Calls the runtime for something that can be repeated. `state` is before the instruction to run next.
    pub fn runtime(&mut self, function: *const (), ty: Ty, args: &[Value], state: StateId) -> Value {
        let on_throw = self.interest().min(super::exceptions::Interest::Handles).on_throw();
        let callee = Callee::Runtime(self.function(function));
        self.call_node(callee, After::Execute, on_throw, ty, args, state)
    }

    pub fn call_node(
        &mut self,
        callee: Callee,
        after: After,
        on_throw: OnThrow,
        ty: Ty,
        args: &[Value],
        state: StateId,
    ) -> Value {
        let call = self.effect(Op::Call { callee, after, on_throw }, ty, args);
        self.graph[call].state = Some(state);
        call
    }

    pub fn state_of(&mut self, pc: Pc, registers: impl Iterator<Item = Register>) -> StateId {
        let method = self.symbol(self.scope.method.bits());
        let held = registers.map(|register| (register.0, self.path.registers[register.index()]));
        let held = self.scope.lock.map(|lock| (LOCK_REGISTER, lock)).into_iter().chain(held);
        self.graph.add_state(
            method,
            self.scope.position(pc),
            self.scope.caller,
            held.filter(|&(_, value)| value != DEAD),
        )
    }

    pub fn state_before(&mut self, pc: Pc) -> StateId {
        let body = self.scope.body.clone();
        self.state_of(pc, body.live.at(pc).iter())
    }

    /// The state while the current instruction's call runs.
    pub fn state_during(&mut self) -> StateId {
        let (body, pc) = (self.scope.body.clone(), self.scope.pc);
        self.state_of(pc, body.live.live_across(&body.code, pc).into_iter())
    }

    pub fn checkpoint(&mut self) -> StateId {
        let state = self.path.checkpoint.unwrap_or_else(|| self.state_before(self.scope.pc));
        *self.path.checkpoint.insert(state)
    }

    pub fn deoptimize(&mut self, reason: Reason) -> Ended {
        let state = self.checkpoint();
        self.append_with(state, Op::Deopt(reason), Ty::Void, &[]);
        self.graph[self.path.block].cold = self.path.block != Graph::ENTRY;
        Ended
    }

    /// A constant that the interpreter has yet to resolve ends the path.
    pub fn resolved<T>(&mut self, constant: Option<T>) -> Go<T> {
        constant.ok_or_else(|| self.deoptimize(Reason::Unseen))
    }

    pub fn guard(&mut self, condition: Condition, reason: Reason) -> Go {
        match self.decide(condition) {
            Some(true) => return Ok(()),
            Some(false) => return Err(self.deoptimize(reason)),
            None => {}
        }
        let (state, Condition(cc, a, b)) = (self.checkpoint(), condition);
        // A null test that may well fail is better explicit: a fault costs a signal.
        if cc == Cc::Ne
            && reason == Reason::Expected
            && self.graph[a].ty == Ty::Ref
            && self.graph.constant_of(b).is_some()
        {
            self.append_with(state, Op::NullCheck(reason), Ty::Void, &[a]);
        } else {
            self.append_with(state, Op::Guard(cc, reason), Ty::Void, &[a, b]);
        }
        self.assume(condition);
        Ok(())
    }

    pub fn null_check(&mut self, object: Value) -> Go<Value> {
        let present = self.compare(Cc::Ne, object, 0);
        self.guard(present, Reason::Expected).map(|()| object)
    }
}
