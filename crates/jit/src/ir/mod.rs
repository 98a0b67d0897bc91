//! The compiler's SSA form: machine-like operations, guards, and the interpreter states they fall back to.
//!
//! Invariants, checked by [`verify`]: a definition dominates its uses; a block ends in its only terminator;
//! a block with several predecessors is reached by jumps alone; a phi has one input per predecessor.
//! No value is an interior pointer into the heap, so any value may live across a safepoint.

mod display;
pub mod flow;
pub mod fold;
mod op;
pub mod verify;

use std::hash::{Hash, Hasher};
use std::ops::{Index, IndexMut, Range};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use op::*;

macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident in $field:ident: $item:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$name> for Graph {
            type Output = $item;

            fn index(&self, id: $name) -> &$item {
                &self.$field[id.index()]
            }
        }

        impl IndexMut<$name> for Graph {
            fn index_mut(&mut self, id: $name) -> &mut $item {
                &mut self.$field[id.index()]
            }
        }
    };
}

index_type!(
    /// A node, and its result.
    Value in nodes: Node
);
index_type!(BlockId in blocks: Block);
index_type!(StateId in states: State);

pub type Args = SmallVec<[Value; 4]>;

#[derive(Clone, Hash)]
pub struct Node {
    pub op: Op,
    pub ty: Ty,
    pub args: Args,
    /// Where the interpreter takes over, for a guard, a safepoint or a call.
    pub state: Option<StateId>,
    pub block: BlockId,
}

#[derive(Default, Hash)]
pub struct Block {
    pub phis: Vec<Value>,
    pub nodes: Vec<Value>,
    pub preds: SmallVec<[BlockId; 2]>,
    pub succs: SmallVec<[BlockId; 2]>,
    /// The immediate dominator; the entry block names itself.
    pub dominator: u32,
    /// The distance from the entry in the dominator tree.
    pub depth: u32,
    pub cold: bool,
}

/// The pseudo-register that holds the object a synchronized method locked.
pub const LOCK_REGISTER: u16 = u16::MAX;

/// One interpreter frame, and through `caller` those that it was inlined into.
#[derive(Clone, Hash)]
pub struct State {
    pub method: Symbol,
    pub pc: u16,
    pub bci: u16,
    pub caller: Option<StateId>,
    /// The live registers, in [`Graph::registers`].
    pub registers: Range<u32>,
}

pub struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub states: Vec<State>,
    pub registers: Vec<(u16, Value)>,
    /// For each [`Op::Switch`], the successor that each key from zero up selects.
    pub tables: Vec<Vec<u32>>,
    constants: FxHashMap<(Ty, Op), Value>,
}

impl Hash for Graph {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self { nodes, blocks, states, registers, tables, constants: _ } = self;
        (nodes, blocks, states, registers, tables).hash(state);
    }
}

impl Graph {
    pub const ENTRY: BlockId = BlockId(0);

    pub fn new() -> Self {
        Self {
            nodes: Vec::with_capacity(256),
            blocks: vec![Block::default()],
            states: Vec::new(),
            registers: Vec::new(),
            tables: Vec::new(),
            constants: FxHashMap::default(),
        }
    }

    /// Makes a node that is in no block's list yet.
    pub fn create(&mut self, block: BlockId, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.nodes.push(Node { op, ty, args: Args::from_slice(args), state: None, block });
        Value(self.nodes.len() as u32 - 1)
    }

    pub fn append(&mut self, block: BlockId, op: Op, ty: Ty, args: &[Value]) -> Value {
        let value = self.create(block, op, ty, args);
        self[block].nodes.push(value);
        value
    }

    pub fn add_phi(&mut self, block: BlockId, ty: Ty, inputs: &[Value]) -> Value {
        let phi = self.create(block, Op::Phi, ty, inputs);
        self[block].phis.push(phi);
        phi
    }

    /// An `int` is kept sign-extended, a floating-point number as its bits, and null as zero.
    pub fn constant(&mut self, ty: Ty, bits: i64) -> Value {
        let bits = if matches!(ty, Ty::Int | Ty::Float) { i64::from(bits as i32) } else { bits };
        self.shared(ty, Op::Const(bits))
    }

    pub fn symbol(&mut self, ty: Ty, symbol: Symbol) -> Value {
        self.shared(ty, Op::Symbol(symbol))
    }

    fn shared(&mut self, ty: Ty, op: Op) -> Value {
        if let Some(&value) = self.constants.get(&(ty, op)) {
            return value;
        }
        let value = self.create(Self::ENTRY, op, ty, &[]);
        self.constants.insert((ty, op), value);
        value
    }

    pub fn int(&mut self, value: i32) -> Value {
        self.constant(Ty::Int, value.into())
    }

    pub fn long(&mut self, value: i64) -> Value {
        self.constant(Ty::Long, value)
    }

    pub fn constant_of(&self, value: Value) -> Option<i64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Makes a block without predecessors.
    pub fn add_block(&mut self, dominator: BlockId) -> BlockId {
        let depth = self[dominator].depth + 1;
        self.blocks.push(Block {
            dominator: dominator.0,
            depth,
            cold: self[dominator].cold,
            ..Block::default()
        });
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// Makes a block that is the next successor of `from`, and has no other predecessor.
    pub fn add_successor(&mut self, from: BlockId) -> BlockId {
        let to = self.add_block(from);
        self.link(from, to);
        to
    }

    pub fn jump(&mut self, from: BlockId, to: BlockId) -> Value {
        self.link(from, to);
        self.append(from, Op::Jump, Ty::Void, &[])
    }

    /// Turns a block's branch into a jump to successor `side`. The other one is no longer reached.
    pub fn always_take(&mut self, block: BlockId, side: usize) {
        let branch = self.terminator(block);
        (self[branch].op, self[branch].args) = (Op::Jump, Args::new());
        self[block].succs.remove(1 - side);
    }

    fn link(&mut self, from: BlockId, to: BlockId) {
        self[from].succs.push(to);
        self[to].preds.push(from);
    }

    pub fn dominates(&self, above: BlockId, mut below: BlockId) -> bool {
        let depth = self[above].depth;
        while self[below].depth > depth {
            below = BlockId(self[below].dominator);
        }
        above == below
    }

    pub fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let deeper = if self[a].depth > self[b].depth { &mut a } else { &mut b };
            *deeper = BlockId(self[*deeper].dominator);
        }
        a
    }

    pub fn add_state(
        &mut self,
        method: Symbol,
        (pc, bci): (u16, u16),
        caller: Option<StateId>,
        registers: impl IntoIterator<Item = (u16, Value)>,
    ) -> StateId {
        let start = self.registers.len() as u32;
        self.registers.extend(registers);
        self.states.push(State { method, pc, bci, caller, registers: start..self.registers.len() as u32 });
        StateId(self.states.len() as u32 - 1)
    }

    /// A state and its callers with each value replaced. `done` has the results so far for this replacement.
    pub fn map_state(
        &mut self,
        state: StateId,
        done: &mut FxHashMap<StateId, StateId>,
        replace: &impl Fn(&mut Graph, Value) -> Value,
    ) -> StateId {
        if let Some(&new) = done.get(&state) {
            return new;
        }
        let old = self[state].clone();
        let caller = old.caller.map(|caller| self.map_state(caller, done, replace));
        let mut registers = SmallVec::<[(u16, Value); 16]>::from_slice(self.registers_of(state));
        registers.iter_mut().for_each(|(_, held)| *held = replace(self, *held));
        let same = caller == old.caller && registers[..] == *self.registers_of(state);
        let new = if same { state } else { self.add_state(old.method, (old.pc, old.bci), caller, registers) };
        done.insert(state, new);
        new
    }

    pub fn registers_of(&self, state: StateId) -> &[(u16, Value)] {
        let Range { start, end } = self[state].registers;
        &self.registers[start as usize..end as usize]
    }

    /// Visits what a state and its callers hold, looking through removed objects to their fields.
    pub fn each_state_value(&self, state: StateId, visit: &mut impl FnMut(Value)) {
        for state in std::iter::successors(Some(state), |&state| self[state].caller) {
            for &(_, value) in self.registers_of(state) {
                self.each_leaf(value, visit);
            }
        }
    }

    fn each_leaf(&self, value: Value, visit: &mut impl FnMut(Value)) {
        match self[value].op {
            Op::Removed { .. } => self[value].args.iter().for_each(|&field| self.each_leaf(field, visit)),
            _ => visit(value),
        }
    }

    pub fn terminator(&self, block: BlockId) -> Value {
        *self[block].nodes.last().expect("a finished block has a terminator")
    }

    /// Which of its successor's predecessors a block that ends in a jump is.
    pub fn pred_index(&self, block: BlockId) -> usize {
        let preds = &self[self[block].succs[0]].preds;
        preds.iter().position(|&pred| pred == block).expect("edges are recorded at both ends")
    }

    /// Makes `old` stand for `new` until [`Graph::resolve_aliases`].
    pub fn alias(&mut self, old: Value, new: Value) {
        let node = &mut self[old];
        (node.op, node.args, node.state) = (Op::Alias, Args::from_slice(&[new]), None);
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while self[value].op == Op::Alias {
            value = self[value].args[0];
        }
        value
    }

    pub fn resolve_aliases(&mut self) {
        for node in 0..self.nodes.len() {
            for arg in 0..self.nodes[node].args.len() {
                self.nodes[node].args[arg] = self.resolve(self.nodes[node].args[arg]);
            }
        }
        for register in 0..self.registers.len() {
            self.registers[register].1 = self.resolve(self.registers[register].1);
        }
        let nodes = &self.nodes;
        for block in &mut self.blocks {
            block.phis.retain(|phi| nodes[phi.index()].op != Op::Alias);
            block.nodes.retain(|node| nodes[node.index()].op != Op::Alias);
        }
    }
}
