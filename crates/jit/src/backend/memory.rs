//! Lowers loads, stores, the write barrier and allocation.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData};
use tenure_heap::raw::{MutatorLocal, RawRef, header};

use super::frame::STORED_OFFSET;
use super::lower::{Exit, Lowering, TRUSTED, clif_type};
use super::relocation::Late;
use super::sites::SiteKind;
use crate::ir::{Access, AtomicOp, Mem, Op, Reason, Symbol, Ty, Value};

/// Nothing is ever mapped below this address, so an access through null faults.
pub const NULL_PAGE: i32 = 4096;

impl Lowering<'_> {
    /// Whether `node` faults, before it has any effect, if `object` is null.
    pub fn faults_on_null(&self, node: Value, object: Value) -> bool {
        let node = &self.graph[node];
        let near = match node.op {
            Op::Load(access) | Op::Store(access) => {
                access.scale.is_none() && (0..NULL_PAGE - 8).contains(&access.offset)
            }
            op => op == Op::ShapeOf,
        };
        near && node.args[0] == object && node.state.is_none()
    }

    /// The flags of the access that is about to be emitted.
    fn access_flags(&mut self) -> MemFlagsData {
        match self.implicit_check.take() {
            Some(check) => {
                let reason =
                    if let Op::NullCheck(reason) = self.graph[check].op { reason } else { Reason::Expected };
                MemFlagsData::new().with_trap_code(Some(self.exit(Exit::Fault(reason), check)))
            }
            None => MemFlagsData::new().with_notrap(),
        }
    }

    /// The address without the access's constant offset.
    fn base(&mut self, access: Access, args: &[Value]) -> clif::Value {
        let base = self.address(args[0]);
        let Some(scale) = access.scale else { return base };
        let mut index = self.get(args[1]);
        if self.graph[args[1]].ty == Ty::Int {
            index = self.ins().uextend(I64, index);
        }
        // The processor scales one term. Cranelift prefers the left, and else the reference's own shift.
        let scaled = if scale == 0 { index } else { self.ins().ishl_imm_u(index, i64::from(scale)) };
        self.ins().iadd(scaled, base)
    }

    pub fn shape_of(&mut self, object: Value) -> clif::Value {
        let (address, flags) = (self.address(object), self.access_flags());
        let header = self.ins().load(I32, flags, address, 0);
        self.ins().ushr_imm_u(header, i64::from(header::SHAPE_SHIFT))
    }

    pub fn load(&mut self, access: Access, args: &[Value]) -> clif::Value {
        let (base, flags, offset) = (self.base(access, args), self.access_flags(), access.offset);
        match access.mem {
            Mem::I8 => self.ins().sload8(I32, flags, base, offset),
            Mem::U8 => self.ins().uload8(I32, flags, base, offset),
            Mem::I16 => self.ins().sload16(I32, flags, base, offset),
            Mem::U16 => self.ins().uload16(I32, flags, base, offset),
            mem => self.load_as(mem.ty(), flags, base, offset),
        }
    }

    pub fn store(&mut self, node: Value, access: Access) {
        let args = &self.graph[node].args;
        let (stored, base) = (self.get(args[access.address_args()]), self.base(access, args));
        self.with_barrier(node, access, base, |this| {
            let flags = this.access_flags();
            match access.mem.shift() {
                0 => this.ins().istore8(flags, stored, base, access.offset),
                1 => this.ins().istore16(flags, stored, base, access.offset),
                _ => this.ins().store(flags, stored, base, access.offset),
            }
        });
    }

    pub fn atomic(&mut self, node: Value, op: AtomicOp, access: Access) -> clif::Value {
        let args = &self.graph[node].args;
        let (base, operands) = (self.base(access, args), &args[access.address_args()..]);
        let address = self.ins().iadd_imm_s(base, i64::from(access.offset));
        let (first, ty) = (self.get(operands[0]), clif_type(access.mem.ty()));
        let last = self.get(operands[operands.len() - 1]);
        self.with_barrier(node, access, base, |this| match op {
            AtomicOp::CompareExchange => this.ins().atomic_cas(TRUSTED, address, first, last),
            AtomicOp::Swap => this.ins().atomic_rmw(ty, TRUSTED, AtomicRmwOp::Xchg, address, first),
            AtomicOp::Add => this.ins().atomic_rmw(ty, TRUSTED, AtomicRmwOp::Add, address, first),
        })
    }

    /// A locked update orders as `mfence` does, and is several times quicker.
    pub fn fence(&mut self) {
        let zero = self.ins().iconst(I32, 0);
        let scratch = self.local_frame_address();
        self.ins().atomic_rmw(I32, TRUSTED, AtomicRmwOp::Add, scratch, zero);
    }

    fn with_barrier<R>(
        &mut self,
        node: Value,
        access: Access,
        base: clif::Value,
        write: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let args = &self.graph[node].args;
        // The thread holds references too.
        let is_in_heap = self.graph[args[0]].ty == Ty::Ref;
        let may_need_one = access.mem == Mem::Ref && is_in_heap && self.newest != Some(args[0]);
        if may_need_one && self.target.logs_fields {
            let stored = self.get(args[args.len() - 1]);
            self.cursor.ins().store(TRUSTED, stored, self.frame_address, STORED_OFFSET);
            self.barrier(node, access, base);
        }
        let result = write(self);
        let stores_null = args.last().is_some_and(|&stored| self.graph.constant_of(stored).is_some());
        if may_need_one && !self.target.logs_fields && !stores_null {
            self.barrier(node, access, base);
        }
        result
    }

    /// Only the test for an old holder is inline. The rest finds the slot's address in the scratch word.
    fn barrier(&mut self, node: Value, access: Access, base: clif::Value) {
        let args = &self.graph[node].args;
        let slot = self.ins().iadd_imm_s(base, i64::from(access.offset));
        self.cursor.ins().store(TRUSTED, slot, self.frame_address, 0);
        let (holder, young_start) = (self.get(args[0]), self.late(I32, Late::YoungStart));
        let is_old = self.ins().icmp(IntCC::UnsignedLessThan, holder, young_start);
        let code = self.exit(Exit::Barrier, node);
        self.ins().trapnz(is_old, code);
    }

    /// The trap refills the buffer and comes back, so the bump after it cannot fail.
    pub fn allocate(&mut self, node: Value, shape: Symbol, size: u32) -> clif::Value {
        const TOP: i32 = MutatorLocal::TOP_OFFSET as i32;
        let bytes = match self.graph[node].args.get(1) {
            Some(&bytes) => self.get(bytes),
            None => self.ins().iconst(I64, i64::from(size)),
        };
        let thread = self.thread();
        let top = self.ins().load(I64, TRUSTED, thread, TOP);
        let wanted = self.ins().iadd(top, bytes);
        let end = self.ins().load(I64, TRUSTED, thread, MutatorLocal::END_OFFSET as i32);
        let full = self.ins().icmp(IntCC::UnsignedGreaterThan, wanted, end);
        let code = self.exit(Exit::Trap(SiteKind::Refill(size as u16)), node);
        self.ins().trapnz(full, code);
        self.forget_references();

        let object = self.ins().load(I64, TRUSTED, thread, TOP);
        let next = self.ins().iadd(object, bytes);
        self.ins().store(TRUSTED, next, thread, TOP);
        let header = self.late(I32, Late::Header(shape));
        self.ins().store(TRUSTED, header, object, 0);
        if let Some(&length) = self.graph[node].args.first() {
            let length = self.get(length);
            self.ins().store(TRUSTED, length, object, header::LENGTH_OFFSET as i32);
        }
        self.newest = Some(node);
        self.copies_mut(node).address = Some(object);
        let reference = self.ins().ushr_imm_u(object, i64::from(RawRef::SHIFT));
        self.ins().ireduce(I32, reference)
    }
}
