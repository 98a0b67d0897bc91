//! Builds the SSA graph by abstract interpretation of register code, inlining and folding as it goes.
//!
//! Paths that the profile has never seen, and those that throw, are not compiled: a guard deoptimises
//! instead. A guard resumes at the path's *checkpoint*, the first state noted since its last side effect.
//! Repeating work without effects is harmless, and so many guards share one state.
//!
//! The builder reaches no safepoint, so it may hold constant objects directly.

mod arithmetic;
mod body;
mod calls;
mod control;
mod emit;
mod exceptions;
mod facts;
mod ignored;
mod inlining;
mod instructions;
mod intrinsics;
mod objects;
mod tape;
mod types;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tenure_classfile::register_code::{Kind, Pc, RegisterSets};
use tenure_vm::JavaThread;
use tenure_vm::class::Method;
use tenure_vm::code::Profile;
use tenure_vm::metaspace::Meta;
use tenure_vm::object::Obj;

use crate::Refusal;
use crate::cache::{Assumptions, Task};
use crate::ir::{Access, Args, BlockId, Cc, Graph, Mem, Op, Region, StateId, Symbol, Ty, Value};
pub use body::Bodies;
use body::Body;
use facts::Known;
pub use inlining::Inlining;
pub use tape::{Miss, Recording, Tape};

/// Larger methods would hold up the queue, and are mostly run once.
const MAX_BYTECODE: usize = 24_000;
const MAX_NODES: usize = 40_000;
/// What a dead register holds.
const DEAD: Value = Value(u32::MAX);

#[derive(Clone, Copy)]
pub struct Policy {
    /// Leave out the branches that were never taken.
    pub prunes: bool,
    /// Assume that no other types will come than those seen.
    pub trusts_types: bool,
    pub inlining: Inlining,
}

pub struct Built<'t> {
    pub graph: Graph,
    pub parameters: Vec<Ty>,
    /// By the index in [`Op::Object`].
    pub objects: Vec<Constant<'t>>,
    /// The value of each [`Symbol`].
    pub symbols: Vec<u64>,
    pub assumptions: Assumptions,
    /// How many calls a run of the code is expected to make.
    pub calls: f32,
}

#[derive(Clone, Copy)]
pub struct Constant<'t> {
    pub object: Obj<'t>,
    /// A root that holds it for as long as the code is valid.
    pub root: Option<tenure_heap::raw::Slot>,
    /// A domain that keeps it alive anyway, and so may own a new root for it.
    pub owner: tenure_heap::raw::Domain,
    /// For how many levels of array its non-zero elements never change.
    stable_depth: u8,
}

/// The current path has deoptimised, thrown, or been handed to its successors.
struct Ended;

type Go<T = ()> = Result<T, Ended>;

/// A load or a store whose value is still in memory.
#[derive(Clone, Copy, PartialEq)]
struct Remembered {
    base: Value,
    index: Option<Value>,
    access: Access,
    value: Value,
}

/// A way through the code, with an unfinished block at its end.
#[derive(Clone)]
struct Path {
    block: BlockId,
    registers: Vec<Value>,
    memory: Vec<Remembered>,
    checkpoint: Option<StateId>,
    /// How often it runs for each run of the compiled method.
    frequency: f32,
}

impl Path {
    fn new() -> Self {
        Self {
            block: Graph::ENTRY,
            registers: Vec::new(),
            memory: Vec::new(),
            checkpoint: None,
            frequency: 1.0,
        }
    }
}

/// What awaits a block of register code.
#[derive(Default)]
struct Arrivals {
    paths: Vec<Path>,
    /// Once a loop's header is built: its block, and the register of each phi.
    header: Option<(BlockId, Vec<u16>)>,
}

/// The compiled method, or one that is being inlined.
struct Scope {
    method: Meta<Method>,
    body: Rc<Body>,
    profile: Option<Profile>,
    pc: Pc,
    caller: Option<StateId>,
    lock: Option<Value>,
    /// The frequency of its entry.
    frequency: f32,
    /// What the frames around this one do with an exception.
    surroundings: exceptions::Interest,
    /// By rank.
    arrivals: Vec<Arrivals>,
    returns: Vec<(Path, Option<Value>)>,
    throws: Vec<(Path, Value)>,
}

impl Scope {
    /// An instruction's place in the register code and in the bytecode.
    fn position(&self, pc: Pc) -> (u16, u16) {
        (pc as u16, self.body.code.bcis[pc as usize])
    }

    fn new(
        method: Meta<Method>,
        body: Rc<Body>,
        caller: Option<StateId>,
        surroundings: exceptions::Interest,
        tape: &Tape<'_>,
    ) -> Self {
        Self {
            method,
            profile: (!tape.is_playing()).then(|| Profile::in_full(method)).flatten(),
            pc: body.blocks.starts[0],
            caller,
            lock: None,
            frequency: 1.0,
            surroundings,
            arrivals: body.blocks.starts.iter().map(|_| Arrivals::default()).collect(),
            body,
            returns: Vec::new(),
            throws: Vec::new(),
        }
    }
}

struct Builder<'a, 't> {
    thread: &'t JavaThread,
    bodies: &'a mut Bodies,
    policy: Policy,
    tape: &'a Tape<'a>,
    graph: Graph,
    scope: Scope,
    /// The methods around the scope, outermost first.
    callers: SmallVec<[Meta<Method>; 8]>,
    path: Path,
    computed: FxHashMap<(Op, Ty, Args), Value>,
    /// Comparisons, and the block from which on each is known to hold.
    conditions: FxHashMap<(Cc, Value, Value), BlockId>,
    facts: FxHashMap<Value, SmallVec<[(BlockId, Known); 2]>>,
    objects: Vec<Constant<'t>>,
    object_values: FxHashMap<u32, Value>,
    symbols: Vec<u64>,
    symbols_by_value: FxHashMap<u64, Symbol>,
    assumptions: Assumptions,
    calls: f32,
}

fn ty_of(kind: Kind) -> Ty {
    match kind {
        Kind::Int => Ty::Int,
        Kind::Long => Ty::Long,
        Kind::Float => Ty::Float,
        Kind::Double => Ty::Double,
        Kind::Reference => Ty::Ref,
    }
}

pub fn build<'t>(
    thread: &'t JavaThread,
    task: Task,
    policy: Policy,
    tape: &Tape<'_>,
    bodies: &mut Bodies,
) -> Result<Built<'t>, Refusal> {
    let size = task.method.bytecode().ok_or(Refusal::Unsupported("no bytecode"))?.bytecode.len();
    if size > MAX_BYTECODE {
        return Err(Refusal::TooLarge);
    }
    let body = Body::new(&task.method, task.osr_pc.unwrap_or(0))
        .ok_or(Refusal::Unsupported("a loop with two entries"))?;
    let mut builder = Builder {
        thread,
        bodies,
        policy,
        tape,
        graph: Graph::new(),
        path: Path { registers: vec![DEAD; usize::from(body.code.register_count) + 1], ..Path::new() },
        scope: Scope::new(task.method, Rc::new(body), None, exceptions::Interest::None, tape),
        callers: SmallVec::new(),
        computed: FxHashMap::default(),
        conditions: FxHashMap::default(),
        facts: FxHashMap::default(),
        objects: Vec::new(),
        object_values: FxHashMap::default(),
        symbols: Vec::new(),
        symbols_by_value: FxHashMap::default(),
        assumptions: Assumptions::default(),
        calls: 0.0,
    };
    builder.depend_on(task.method.class);
    let parameters = if task.osr_pc.is_some() { builder.enter_loop() } else { builder.enter_method() };
    if task.osr_pc.is_some() || builder.try_intrinsic_body(parameters.len()).is_ok() {
        builder.run_scope();
    }
    let Builder { graph, objects, symbols, assumptions, calls, .. } = builder;
    if graph.nodes.len() > MAX_NODES {
        Err(Refusal::TooLarge)
    } else {
        Ok(Built { graph, parameters, objects, symbols, assumptions, calls })
    }
}

impl Builder<'_, '_> {
    fn enter_method(&mut self) -> Vec<Ty> {
        let types: Vec<Ty> = self.scope.body.code.parameters.iter().map(|&kind| ty_of(kind)).collect();
        for (index, &ty) in types.iter().enumerate() {
            self.path.registers[index] = self.append(Op::Param(index as u16), ty, &[]);
        }
        self.learn_parameters();
        self.lock_method();
        types
    }

    /// A loop's code takes the address of the interpreter's registers, and the method's lock.
    fn enter_loop(&mut self) -> Vec<Ty> {
        let registers = self.append(Op::Param(0), Ty::Long, &[]);
        if self.scope.method.flags.is_synchronized() {
            self.scope.lock = Some(self.append(Op::Param(1), Ty::Ref, &[]));
        }
        let (body, pc) = (self.scope.body.clone(), self.scope.pc);
        for (kind, mem) in Kind::ALL.into_iter().zip([Mem::I32, Mem::I64, Mem::F32, Mem::F64, Mem::Ref]) {
            let holding = RegisterSets::holding(&body.code, kind);
            for register in body.live.at(pc).iter().filter(|&register| holding.at(pc).contains(register)) {
                let access = Access::at(mem, Region::Raw, 8 * register.index());
                self.path.registers[register.index()] = self.append(Op::Load(access), mem.ty(), &[registers]);
            }
        }
        vec![Ty::Long, Ty::Ref]
    }
}
