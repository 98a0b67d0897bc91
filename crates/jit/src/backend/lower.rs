//! Translates the graph to Cranelift's IR: blocks, phis, and the register copies of homed values.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, SourceLoc, TrapCode};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;
use tenure_heap::raw::{MutatorLocal, RawRef};

use super::frame::FramePlan;
use super::relocation::{Late, Placeholders};
use super::sites::SiteKind;
use super::{Function, REGISTER_ARGUMENTS, Stub, Target};
use crate::ir::flow::Loop;
use crate::ir::{BlockId, Cc, Graph, Op, Reason, Ty, Value};

pub const TRUSTED: MemFlagsData = MemFlagsData::trusted();
/// Cranelift may merge a faulting load into a later instruction, which has a later site as its source
/// location. The trap code holds the site's number modulo this, to find the way back.
pub const TRAP_CODES: usize = 8;

/// How control reaches the runtime from a site.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Call(SiteKind),
    /// A conditional trap.
    Trap(SiteKind),
    /// An access that may fault.
    Fault(Reason),
    /// A conditional trap that leads to the write barrier.
    Barrier,
}

/// What `link` needs to know of the lowering. A source location is twice an index into `exits`, plus one on
/// the call of an [`Exit::Call`].
pub struct Lowered {
    pub exits: Vec<(Exit, Value)>,
    pub frame: clif::StackSlot,
    /// By the number of each external name.
    pub stubs: Vec<Stub>,
    pub placeholders: Placeholders,
}

/// The registers that hold a value since the last point that made them stale.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Copies {
    value: Option<clif::Value>,
    /// A reference, expanded.
    pub address: Option<clif::Value>,
}

pub struct Lowering<'a> {
    pub graph: &'a Graph,
    pub target: &'a Target,
    pub cursor: FuncCursor<'a>,
    pub frame_address: clif::Value,
    pub lowered: Lowered,
    pub stub_calls: Vec<(Stub, clif::SigRef, clif::FuncRef)>,
    /// The object allocated at the last safepoint of this block, which needs no barrier.
    pub newest: Option<Value>,
    /// The node whose state applies if the next access faults.
    pub implicit_check: Option<Value>,
    function: &'a Function<'a>,
    plan: &'a FramePlan,
    blocks: Vec<clif::Block>,
    /// The definitions of values that are not homed.
    definitions: Vec<Option<clif::Value>>,
    copies: Vec<Copies>,
    copied: Vec<Value>,
    copies_at_end: Vec<Vec<(Value, Copies)>>,
}

pub fn clif_type(ty: Ty) -> clif::Type {
    match ty {
        Ty::Long => I64,
        Ty::Float => F32,
        Ty::Double => F64,
        _ => I32,
    }
}

/// Calls between Java methods pass floating-point numbers as their bits.
pub fn word_type(ty: Ty) -> clif::Type {
    if ty.is_wide() { I64 } else { I32 }
}

/// The block that `block` merely continues, so that Cranelift can see them as one.
fn continued(graph: &Graph, block: BlockId) -> Option<BlockId> {
    match graph[block].preds[..] {
        [pred] if graph[pred].succs.len() == 1 => Some(pred),
        _ => None,
    }
}

pub fn lower(
    function: &Function<'_>,
    plan: &FramePlan,
    target: &Target,
    placeholders: Placeholders,
    output: &mut clif::Function,
) -> Lowered {
    let graph = function.graph;
    // This convention has no callee-saved registers, so frames can be dropped without restoring any.
    output.signature.clear(CallConv::Winch);
    let in_registers = function.parameters.iter().take(REGISTER_ARGUMENTS).map(|&ty| word_type(ty));
    output.signature.params.extend([I64].into_iter().chain(in_registers).map(clif::AbiParam::new));
    let frame = clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, plan.size, 3);
    let frame = output.create_sized_stack_slot(frame);
    let mut blocks: Vec<clif::Block> = graph.blocks.iter().map(|_| output.dfg.make_block()).collect();
    for index in 0..output.signature.params.len() {
        let ty = output.signature.params[index].value_type;
        output.dfg.append_block_param(blocks[0], ty);
    }
    for &block in &function.flow.order {
        if let Some(pred) = continued(graph, block) {
            blocks[block.index()] = blocks[pred.index()];
            continue;
        }
        output.layout.append_block(blocks[block.index()]);
        if graph[block].cold {
            output.layout.set_cold(blocks[block.index()]);
        }
    }
    let mut cursor = FuncCursor::new(output).at_bottom(blocks[0]);
    cursor.set_srcloc(SourceLoc::new(0));
    let frame_address = cursor.ins().stack_addr(I64, frame, 0);
    let mut lowering = Lowering {
        graph,
        target,
        cursor,
        frame_address,
        lowered: Lowered { exits: Vec::new(), frame, stubs: Vec::new(), placeholders },
        stub_calls: Vec::new(),
        newest: None,
        implicit_check: None,
        function,
        plan,
        blocks,
        definitions: vec![None; graph.nodes.len()],
        copies: vec![Copies::default(); graph.nodes.len()],
        copied: Vec::new(),
        copies_at_end: vec![Vec::new(); graph.blocks.len()],
    };
    function.flow.order.iter().for_each(|&block| lowering.block(block));
    lowering.lowered
}

impl<'a> Lowering<'a> {
    pub fn ins(&mut self) -> impl InstBuilder<'_> {
        self.cursor.ins()
    }

    pub fn thread(&mut self) -> clif::Value {
        self.ins().get_pinned_reg(I64)
    }

    /// For one use only.
    pub fn late(&mut self, ty: clif::Type, late: Late) -> clif::Value {
        let placeholder = self.lowered.placeholders.next(late, ty == I64);
        self.ins().iconst(ty, placeholder)
    }

    pub fn local_frame_address(&mut self) -> clif::Value {
        self.cursor.ins().stack_addr(I64, self.lowered.frame, 0)
    }

    /// A reference is loaded as a whole word, which [`Self::address`] finds again.
    pub fn load_as(&mut self, ty: Ty, flags: MemFlagsData, base: clif::Value, offset: i32) -> clif::Value {
        if ty != Ty::Ref {
            return self.ins().load(clif_type(ty), flags, base, offset);
        }
        let wide = self.ins().uload32(flags, base, offset);
        self.ins().ireduce(I32, wide)
    }

    pub fn copies_mut(&mut self, value: Value) -> &mut Copies {
        if self.copies[value.index()] == Copies::default() {
            self.copied.push(value);
        }
        &mut self.copies[value.index()]
    }

    /// A register that holds `value`.
    pub fn get(&mut self, value: Value) -> clif::Value {
        if let Some(held) = self.definitions[value.index()].or(self.copies[value.index()].value) {
            return held;
        }
        let node = &self.graph[value];
        let loaded = match (node.op, node.ty) {
            (Op::Const(bits), Ty::Float) => {
                return self.ins().f32const(clif::immediates::Ieee32::with_bits(bits as u32));
            }
            (Op::Const(bits), Ty::Double) => {
                return self.ins().f64const(clif::immediates::Ieee64::with_bits(bits as u64));
            }
            (Op::Const(bits), Ty::Long) => return self.ins().iconst(I64, bits),
            (Op::Const(bits), _) => return self.ins().iconst(I32, i64::from(bits as u32)),
            (Op::Symbol(symbol), ty) => return self.late(clif_type(ty), Late::Symbol(symbol)),
            (Op::Thread, _) => return self.thread(),
            (Op::Object(index), _) => {
                let root = self.late(I64, Late::Root(index));
                self.load_as(Ty::Ref, TRUSTED, root, 0)
            }
            _ => {
                let slot = self.plan.slot(value).expect("a value without a register has a slot");
                // A load that Cranelift merges into its user needs the address in a register, so keep that local.
                let frame = self.local_frame_address();
                self.load_as(node.ty, TRUSTED, frame, slot as i32)
            }
        };
        *self.copies_mut(value).value.insert(loaded)
    }

    /// A register that holds the address that a reference or a `long` stands for.
    pub fn address(&mut self, value: Value) -> clif::Value {
        if let Some(held) = self.copies[value.index()].address {
            return held;
        }
        let held = self.get(value);
        if self.graph[value].ty != Ty::Ref {
            return held;
        }
        let dfg = &self.cursor.func.dfg;
        let narrowing =
            dfg.value_def(held).inst().filter(|&inst| dfg.insts[inst].opcode() == clif::Opcode::Ireduce);
        let wide =
            narrowing.map(|inst| dfg.inst_args(inst)[0]).unwrap_or_else(|| self.ins().uextend(I64, held));
        let address = self.ins().ishl_imm_u(wide, i64::from(RawRef::SHIFT));
        *self.copies_mut(value).address.insert(address)
    }

    fn define(&mut self, value: Value, result: clif::Value) {
        match self.plan.slot(value) {
            Some(slot) => {
                self.cursor.ins().store(TRUSTED, result, self.frame_address, slot as i32);
                self.copies_mut(value).value = Some(result);
            }
            None => self.definitions[value.index()] = Some(result),
        }
    }

    /// After a call, which clobbers every register.
    pub fn forget_copies(&mut self) {
        self.copied.drain(..).for_each(|value| self.copies[value.index()] = Copies::default());
        self.newest = None;
    }

    /// After a safepoint that preserves registers, but may move objects.
    pub fn forget_references(&mut self) {
        self.copied.retain(|&value| {
            let stays = self.graph[value].ty != Ty::Ref;
            if !stays {
                self.copies[value.index()] = Copies::default();
            }
            stays
        });
        self.newest = None;
    }

    /// Starts a site, and returns the trap code that names it.
    pub fn exit(&mut self, exit: Exit, node: Value) -> TrapCode {
        let index = self.lowered.exits.len();
        self.lowered.exits.push((exit, node));
        self.cursor.set_srcloc(SourceLoc::new(2 * index as u32 + u32::from(matches!(exit, Exit::Call(_)))));
        TrapCode::unwrap_user(1 + (index % TRAP_CODES) as u8)
    }

    pub fn end_call_site(&mut self) {
        self.cursor.set_srcloc(SourceLoc::new(2 * (self.lowered.exits.len() as u32 - 1)));
    }

    fn loop_at(&self, header: BlockId) -> Option<&'a Loop> {
        self.function.flow.loops.iter().find(|body| body.header() == header)
    }

    fn block(&mut self, id: BlockId) {
        let graph = self.graph;
        let output = self.blocks[id.index()];
        self.cursor.goto_bottom(output);
        self.inherit_copies(id);
        for &phi in graph[id].phis.iter().filter(|&&phi| !self.plan.is_memory_phi(phi)) {
            let parameter = self.cursor.func.dfg.append_block_param(output, clif_type(graph[phi].ty));
            self.define(phi, parameter);
        }
        let nodes = &graph[id].nodes;
        for (position, &value) in nodes.iter().enumerate() {
            let op = graph[value].op;
            if matches!(op, Op::NullCheck(_))
                && self.faults_on_null(nodes[position + 1], graph[value].args[0])
            {
                self.implicit_check = Some(value);
                continue;
            }
            if matches!(op, Op::Load(_) | Op::Store(_)) && graph[value].state.is_some() {
                self.implicit_check = Some(value);
            }
            if let Some(result) = self.node(value) {
                self.define(value, result);
            }
        }
        let wanted = |&&value: &&Value| {
            graph[value].op.is_floating()
                || graph[id].succs.iter().any(|&succ| self.plan.is_live_in(succ, value))
        };
        let kept = self.copied.iter().filter(wanted).map(|&value| (value, self.copies[value.index()]));
        self.copies_at_end[id.index()] = kept.collect();
    }

    /// Starts a block with the copies that hold on every way into it.
    fn inherit_copies(&mut self, id: BlockId) {
        self.forget_copies();
        let Some((first, others)) = self.graph[id].preds.split_first() else { return };
        let body = self.loop_at(id);
        if body.is_some_and(|body| body.ops(self.graph).any(|op| matches!(op, Op::Call { .. }))) {
            return;
        }
        for &(value, mut copies) in &self.copies_at_end[first.index()] {
            for other in others.iter().filter(|_| body.is_none()) {
                let theirs = self.copies_at_end[other.index()].iter().find(|entry| entry.0 == value);
                let theirs = theirs.map_or(Copies::default(), |entry| entry.1);
                copies.value = copies.value.filter(|_| copies.value == theirs.value);
                copies.address = copies.address.filter(|_| copies.address == theirs.address);
            }
            if copies != Copies::default() {
                self.copies[value.index()] = copies;
                self.copied.push(value);
            }
        }
        if body.is_some_and(|body| body.ops(self.graph).any(Op::is_safepoint)) {
            self.forget_references();
        }
    }

    /// Before a loop without calls, loads what it uses and no safepoint in it can make stale.
    fn preload(&mut self, body: &Loop) {
        let graph = self.graph;
        if body.ops(graph).any(|op| matches!(op, Op::Call { .. } | Op::Leaf { .. } | Op::Unlock(_))) {
            return;
        }
        let objects_move = body.ops(graph).any(Op::is_safepoint);
        for &node in
            body.blocks.iter().filter(|&&block| !graph[block].cold).flat_map(|&block| &graph[block].nodes)
        {
            for (position, &arg) in graph[node].args.iter().enumerate() {
                let outside =
                    matches!(graph[arg].op, Op::Object(_)) || self.plan.is_live_in(body.header(), arg);
                if !outside || (objects_move && graph[arg].ty == Ty::Ref) {
                    continue;
                }
                match graph[node].op {
                    Op::Load(_) | Op::Store(_) if position == 0 => self.address(arg),
                    _ => self.get(arg),
                };
            }
        }
    }

    fn node(&mut self, value: Value) -> Option<clif::Value> {
        let node = &self.graph[value];
        let args = &node.args[..];
        match node.op {
            Op::Param(index) => return Some(self.parameter(index.into(), node.ty)),
            Op::Binary(op) => return Some(self.binary(op, node.ty, args[0], args[1])),
            Op::Unary(op) => return Some(self.unary(op, node.ty, args[0])),
            Op::Test(_) | Op::Less { .. } | Op::Compare { .. } | Op::Select(_) => {
                return Some(self.choice(node.op, args));
            }
            Op::ShapeOf => return Some(self.shape_of(args[0])),
            Op::Load(access) => return Some(self.load(access, args)),
            Op::Atomic(op, access) => return Some(self.atomic(value, op, access)),
            Op::Allocate { shape, size } => return Some(self.allocate(value, shape, size)),
            Op::Call { .. } => return self.call(value),
            Op::Leaf { function, .. } | Op::Unlock(function) => return self.leaf(function, node.ty, args),
            Op::Store(access) => self.store(value, access),
            Op::Fence => self.fence(),
            Op::KeepAlive => {}
            Op::NullCheck(reason) => {
                let object = self.get(args[0]);
                let code = self.exit(Exit::Trap(SiteKind::Deopt(reason)), value);
                self.ins().trapz(object, code);
            }
            Op::Guard(cc, reason) => {
                let failed = self.condition(cc.negated(), args[0], args[1]);
                let code = self.exit(Exit::Trap(SiteKind::Deopt(reason)), value);
                self.ins().trapnz(failed, code);
            }
            Op::Poll => self.poll(value),
            _ => self.terminator(value),
        }
        None
    }

    fn parameter(&mut self, index: usize, ty: Ty) -> clif::Value {
        if index < REGISTER_ARGUMENTS {
            let word = self.cursor.func.dfg.block_params(self.blocks[0])[1 + index];
            return self.word_as(ty, word);
        }
        let (thread, offset) = (self.thread(), self.target.arguments_offset + 8 * index as i32);
        self.ins().load(clif_type(ty), TRUSTED, thread, offset)
    }

    fn poll(&mut self, node: Value) {
        let thread = self.thread();
        let word = self.ins().load(I64, TRUSTED, thread, MutatorLocal::POLL_OFFSET as i32);
        let armed = self.ins().icmp_imm_s(IntCC::Equal, word, -1);
        let code = self.exit(Exit::Trap(SiteKind::Poll), node);
        self.ins().trapnz(armed, code);
        self.forget_references();
    }

    fn terminator(&mut self, value: Value) {
        let node = &self.graph[value];
        let succs = &self.graph[node.block].succs;
        match node.op {
            Op::Jump if continued(self.graph, succs[0]).is_some() => {}
            Op::Jump => self.jump(node.block, succs[0]),
            Op::Branch { cc, likely } => self.branch(value, cc, likely),
            Op::Switch(table) => {
                let key = self.get(node.args[0]);
                let pool = &mut self.cursor.func.dfg.value_lists;
                let mut target =
                    |succ: u32| clif::BlockCall::new(self.blocks[succs[succ as usize].index()], [], pool);
                let targets: Vec<_> =
                    self.graph.tables[table as usize].iter().map(|&succ| target(succ)).collect();
                let table = clif::JumpTableData::new(target(0), &targets);
                let table = self.cursor.func.create_jump_table(table);
                self.ins().br_table(key, table);
            }
            Op::Return => {
                let result =
                    node.args.first().map(|&result| (self.word(result), word_type(self.graph[result].ty)));
                self.cursor.func.signature.returns =
                    result.iter().map(|&(_, ty)| clif::AbiParam::new(ty)).collect();
                self.ins().return_(result.map(|(word, _)| word).as_slice());
            }
            Op::Deopt(reason) => {
                self.call_stub(Stub::Site, &[], Ty::Void, (SiteKind::Deopt(reason), value));
                self.ins().trap(TrapCode::HEAP_OUT_OF_BOUNDS);
            }
            Op::Unreachable => drop(self.ins().trap(TrapCode::HEAP_OUT_OF_BOUNDS)),
            op => unreachable!("{op:?} in a block"),
        }
    }

    /// Cranelift lays the second target out next.
    fn branch(&mut self, value: Value, cc: Cc, likely: bool) {
        let node = &self.graph[value];
        let [yes, no] = self.graph[node.block].succs[..] else { unreachable!("a branch has two successors") };
        let (cc, taken, next) = if likely { (cc.negated(), no, yes) } else { (cc, yes, no) };
        let condition = self.condition(cc, node.args[0], node.args[1]);
        self.cursor.ins().brif(condition, self.blocks[taken.index()], &[], self.blocks[next.index()], &[]);
    }

    fn jump(&mut self, from: BlockId, to: BlockId) {
        let (graph, plan) = (self.graph, self.plan);
        let edge = graph.pred_index(from);
        let moves = || graph[to].phis.iter().map(|&phi| (phi, graph[phi].args[edge]));
        let in_registers = moves().filter(|&(phi, _)| !plan.is_memory_phi(phi));
        let arguments: SmallVec<[clif::BlockArg; 8]> =
            in_registers.map(|(_, input)| self.get(input).into()).collect();
        let in_memory = || moves().filter(|&(phi, input)| plan.is_memory_phi(phi) && input != phi);
        // Phis take their inputs all at once, so read those whose slots are about to change.
        for (_, input) in
            in_memory().filter(|&(_, input)| graph[input].op == Op::Phi && graph[input].block == to)
        {
            self.get(input);
        }
        for (phi, input) in in_memory() {
            let (input, slot) = (self.get(input), plan.slot(phi).expect("a memory phi is homed"));
            self.cursor.ins().store(TRUSTED, input, self.frame_address, slot as i32);
        }
        if let Some(body) = self.loop_at(to).filter(|_| edge == 0) {
            self.preload(body);
        }
        self.cursor.ins().jump(self.blocks[to.index()], &arguments);
    }
}
