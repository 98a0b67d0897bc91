//! Writes the records of a [`SiteTable`].

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Function;
use super::frame::FramePlan;
use super::relocation::Late;
use super::sites::{Location, NO_RECORD, Site, SiteKind, SiteTable, Tag};
use crate::Refusal;
use crate::ir::{Op, StateId, Symbol, Ty, Value};

pub struct StateEncoder<'a> {
    function: &'a Function<'a>,
    plan: &'a FramePlan,
    sites: Vec<(u32, Site)>,
    words: Vec<u16>,
    constants: Vec<u64>,
    constant_indexes: FxHashMap<u64, u16>,
    late_indexes: FxHashMap<Late, u16>,
    frames: Vec<u32>,
    last_roots: u32,
    has_removed_objects: bool,
}

impl<'a> StateEncoder<'a> {
    pub fn new(function: &'a Function<'a>, plan: &'a FramePlan) -> Self {
        Self {
            function,
            plan,
            sites: Vec::new(),
            words: vec![0],
            constants: Vec::new(),
            constant_indexes: FxHashMap::default(),
            late_indexes: FxHashMap::default(),
            frames: vec![NO_RECORD; function.graph.states.len()],
            last_roots: NO_RECORD,
            has_removed_objects: false,
        }
    }

    pub fn add_site(&mut self, offset: u32, kind: SiteKind, node: Value) {
        let graph = self.function.graph;
        let state = graph[node].state.expect("a site has a state");
        let frame = self.frame(state);
        let roots = if graph[node].op.is_safepoint() {
            self.roots(self.plan.roots_at(node))
        } else if self.has_removed_objects {
            // Building those objects may collect while the frame still stands.
            let mut held = Vec::new();
            graph.each_state_value(state, &mut |value| held.push(value));
            held.retain(|&value| graph[value].ty == Ty::Ref && !graph[value].op.is_floating());
            self.roots(&held)
        } else {
            NO_RECORD
        };
        self.sites.push((offset, Site { kind, frame, roots }));
    }

    /// `slots` is where the frame's slots start, from the frame pointer. Also gives the constants to be bound.
    pub fn finish(mut self, slots: isize) -> Result<(SiteTable, Vec<(u16, Late)>), Refusal> {
        if self.constants.len() > 1 << Location::INDEX_BITS {
            return Err(Refusal::TooLarge);
        }
        self.sites.sort_unstable_by_key(|site| site.0);
        let table = SiteTable {
            offsets: self.sites.iter().map(|site| site.0).collect(),
            sites: self.sites.iter().map(|site| site.1).collect(),
            words: self.words.into(),
            constants: self.constants.into(),
            slots,
        };
        Ok((table, self.late_indexes.into_iter().map(|(late, index)| (index, late)).collect()))
    }

    fn slot_index(&self, value: Value) -> u16 {
        (self.plan.slot(value).expect("what a site names is homed") / 4) as u16
    }

    fn roots(&mut self, values: &[Value]) -> u32 {
        let mut record = SmallVec::<[u16; 32]>::from_slice(&[values.len() as u16]);
        record.extend(values.iter().map(|&value| self.slot_index(value)));
        if !self.words[self.last_roots as usize..].starts_with(&record) {
            self.last_roots = self.record(&[], &record);
        }
        self.last_roots
    }

    fn record(&mut self, wide: &[u32], rest: &[u16]) -> u32 {
        let start = self.words.len() as u32;
        self.words.extend(wide.iter().flat_map(|&word| [word as u16, (word >> 16) as u16]));
        self.words.extend(rest);
        start
    }

    fn frame(&mut self, id: StateId) -> u32 {
        if self.frames[id.index()] == NO_RECORD {
            let graph = self.function.graph;
            let caller = graph[id].caller.map_or(NO_RECORD, |caller| self.frame(caller));
            let method = self.late(Late::Symbol(graph[id].method));
            let mut rest = SmallVec::<[u16; 32]>::from_slice(&[method, graph[id].pc, graph[id].bci, 0]);
            // A register that is not listed holds zero.
            for &(register, value) in
                graph.registers_of(id).iter().filter(|held| graph.constant_of(held.1) != Some(0))
            {
                rest[3] += 1;
                rest.extend([register, self.location(value)]);
            }
            self.frames[id.index()] = self.record(&[caller], &rest);
        }
        self.frames[id.index()]
    }

    fn location(&mut self, value: Value) -> u16 {
        let node = &self.function.graph[value];
        let (tag, index) = match node.op {
            Op::Const(bits) => (Tag::Constant, self.constant(bits as u64)),
            Op::Symbol(symbol) => (Tag::Constant, self.late(Late::Symbol(symbol))),
            Op::Object(index) => (Tag::Root, self.late(Late::Root(index))),
            Op::Removed { id, shape } => {
                let record = self.object(id, shape, &node.args);
                (Tag::Removed, self.constant(record.into()))
            }
            _ => (if node.ty.is_wide() { Tag::Wide } else { Tag::Narrow }, self.slot_index(value)),
        };
        (tag as u16) << Location::INDEX_BITS | index
    }

    fn object(&mut self, id: u32, shape: Symbol, args: &[Value]) -> u32 {
        self.has_removed_objects = true;
        let graph = self.function.graph;
        let number = |value| graph.constant_of(value).expect("lengths and places are constants") as u16;
        let mut rest = vec![self.late(Late::Symbol(shape)), number(args[0]), (args.len() / 2) as u16];
        for field in args[1..].chunks_exact(2) {
            rest.extend([number(field[0]), self.location(field[1])]);
        }
        self.record(&[id], &rest)
    }

    fn late(&mut self, late: Late) -> u16 {
        *self.late_indexes.entry(late).or_insert_with(|| {
            self.constants.push(0);
            (self.constants.len() - 1) as u16
        })
    }

    fn constant(&mut self, bits: u64) -> u16 {
        *self.constant_indexes.entry(bits).or_insert_with(|| {
            self.constants.push(bits);
            (self.constants.len() - 1) as u16
        })
    }
}
