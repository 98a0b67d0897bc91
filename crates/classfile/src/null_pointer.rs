//! Says what an instruction tried to do with null, and where the null came from (JEP 358).

use crate::bytecode::{Bytecode, InvokeKind, Kind};
use crate::flow::Graph;
use crate::verify::MethodBody;
use crate::{BasicType, ConstantPool, MethodDescriptor, descriptor, names};

/// How many steps of an expression such as `a.b[i].c` are spelled out.
const MAX_DETAIL: u32 = 5;

/// What is known before an instruction.
#[derive(Clone, Default, PartialEq)]
struct State {
    /// For each stack slot, the instruction that pushed it, if that is the same on every path.
    sources: Vec<Option<u16>>,
    /// Which of the first 64 local variables may have been assigned.
    written: u64,
}

struct Explainer<'a> {
    pool: ConstantPool<'a>,
    method: MethodBody<'a>,
    graph: Graph,
    entries: Vec<Option<State>>,
}

/// `None` if the instruction at `bci` does not dereference anything, as when it constructs the exception.
pub fn explain(pool: ConstantPool<'_>, method: MethodBody<'_>, bci: u16) -> Option<String> {
    let graph = Graph::build(&method.code).ok()?;
    let mut explainer = Explainer { pool, method, entries: vec![None; graph.blocks.len()], graph };
    let bytecode = explainer.read(bci)?.0;
    let action = explainer.action(bytecode)?;
    explainer.find_entries()?;
    let depth = explainer.stack_effect(bytecode).0 - 1;
    let Some(cause) = explainer.describe(bci, depth, MAX_DETAIL) else { return Some(action) };
    let source = explainer.source(bci, depth)?.0;
    let prefix = if matches!(explainer.read(source)?.0, Bytecode::Invoke { .. }) {
        "the return value of "
    } else {
        ""
    };
    Some(format!("{action} because {prefix}\"{cause}\" is null"))
}

/// Drops the package of `Object` and `String`. In a parameter list, names that start so lose it too.
fn abbreviated(name: String, is_parameter: bool) -> String {
    let is_common = |short: &str| {
        ["Object", "String"]
            .iter()
            .any(|common| short == *common || is_parameter && short.starts_with(common))
    };
    name.strip_prefix("java.lang.").filter(|short| is_common(short)).map(str::to_owned).unwrap_or(name)
}

impl<'a> Explainer<'a> {
    fn read(&self, bci: u16) -> Option<(Bytecode<'a>, u16)> {
        Bytecode::read(self.method.code.bytecode, bci).ok()
    }

    fn holder(&self, index: u16) -> String {
        abbreviated(names::dotted(self.pool.class_name(self.pool.member(index).class)), false)
    }

    fn member_name(&self, index: u16) -> String {
        names::display(self.pool.member(index).name).into_owned()
    }

    fn method_name(&self, index: u16) -> String {
        let parameters = MethodDescriptor(self.pool.descriptor(index)).parameters();
        let parameters: Vec<_> =
            parameters.map(descriptor::source_name).map(|name| abbreviated(name, true)).collect();
        format!("{}.{}({})", self.holder(index), self.member_name(index), parameters.join(", "))
    }

    fn action(&self, bytecode: Bytecode<'_>) -> Option<String> {
        let array = |ty: BasicType| if ty == BasicType::Byte { "byte/boolean" } else { ty.keyword() };
        Some(match bytecode {
            Bytecode::ArrayLoad(ty) => format!("Cannot load from {} array", array(ty)),
            Bytecode::ArrayStore(ty) => format!("Cannot store to {} array", array(ty)),
            Bytecode::ArrayLength => "Cannot read the array length".into(),
            Bytecode::Throw => "Cannot throw exception".into(),
            Bytecode::MonitorEnter => "Cannot enter synchronized block".into(),
            Bytecode::MonitorExit => "Cannot exit synchronized block".into(),
            Bytecode::GetField(index) => format!("Cannot read field \"{}\"", self.member_name(index)),
            Bytecode::PutField(index) => format!("Cannot assign field \"{}\"", self.member_name(index)),
            Bytecode::Invoke { kind, index }
                if kind.has_receiver() && self.pool.member(index).name != b"<init>" =>
            {
                format!("Cannot invoke \"{}\"", self.method_name(index))
            }
            _ => return None,
        })
    }

    /// The slots popped and pushed. Shuffles and casts, which keep their values' sources, count as neither.
    fn stack_effect(&self, bytecode: Bytecode<'_>) -> (usize, usize) {
        use Bytecode as B;
        let field = |index| BasicType::of(self.pool.descriptor(index)).slots();
        match bytecode {
            B::Nop | B::Increment { .. } | B::Goto(_) | B::Ret { .. } | B::Return(_) => (0, 0),
            B::Dup { .. } | B::Swap | B::CheckCast(_) => (0, 0),
            B::Push { kind, .. } | B::Load { kind, .. } => (0, kind.slots()),
            B::LoadConstant { slots, .. } => (0, slots),
            B::Jsr(_) | B::New(_) => (0, 1),
            B::Store { kind, .. } => (kind.slots(), 0),
            B::Pop { slots } | B::If { operands: slots, .. } => (slots, 0),
            B::Switch(_) | B::Throw | B::MonitorEnter | B::MonitorExit => (1, 0),
            B::ArrayLoad(ty) => (2, ty.slots()),
            B::ArrayStore(ty) => (2 + ty.slots(), 0),
            B::Binary(kind, op) => {
                (kind.slots() + if op.is_shift() { 1 } else { kind.slots() }, kind.slots())
            }
            B::Negate(kind) => (kind.slots(), kind.slots()),
            B::Convert { from, to } => (from.slots(), to.slots()),
            B::Compare { kind, .. } => (2 * kind.slots(), 1),
            B::GetStatic(index) => (0, field(index)),
            B::PutStatic(index) => (field(index), 0),
            B::GetField(index) => (1, field(index)),
            B::PutField(index) => (1 + field(index), 0),
            B::Invoke { kind, index } => {
                let descriptor = MethodDescriptor(self.pool.descriptor(index));
                (
                    descriptor.parameter_slots() + usize::from(kind.has_receiver()),
                    descriptor.return_type().slots(),
                )
            }
            B::NewArray(_) | B::NewReferenceArray(_) | B::ArrayLength | B::InstanceOf(_) => (1, 1),
            B::NewMultiArray { dimensions, .. } => (dimensions.into(), 1),
        }
    }

    fn step(&self, state: &mut State, bci: u16, bytecode: Bytecode<'_>) -> Option<()> {
        let (popped, pushed) = self.stack_effect(bytecode);
        let height = state.sources.len().checked_sub(popped)?;
        state.sources.truncate(height);
        state.sources.resize(height + pushed, Some(bci));
        match bytecode {
            Bytecode::Store { slot, .. } => state.written |= 1u64.unbounded_shl(slot.into()),
            Bytecode::Swap => state.sources.swap(height.checked_sub(2)?, height - 1),
            Bytecode::Dup { slots, under } => {
                let passed = height.checked_sub(slots + under)?;
                state.sources.extend_from_within(height - slots..);
                state.sources[passed..height].rotate_right(slots);
            }
            _ => {}
        }
        Some(())
    }

    /// Runs a block up to `end`, and gives the last instruction run.
    fn run(&self, block: usize, end: u16) -> Option<(State, Bytecode<'a>)> {
        let (mut state, mut last) = (self.entries[block].clone()?, Bytecode::Nop);
        let mut bci = self.graph.blocks[block].start;
        while bci < end {
            let next;
            (last, next) = self.read(bci)?;
            self.step(&mut state, bci, last)?;
            bci = next;
        }
        Some((state, last))
    }

    fn find_entries(&mut self) -> Option<()> {
        let mut pending = vec![(0, State::default())];
        while let Some((id, incoming)) = pending.pop() {
            let mut merged = incoming;
            if let Some(known) = &self.entries[id] {
                merged.sources.resize(known.sources.len(), None);
                for (source, known) in merged.sources.iter_mut().zip(&known.sources) {
                    *source = source.filter(|_| source == known);
                }
                merged.written |= known.written;
                if merged == *known {
                    continue;
                }
            }
            self.entries[id] = Some(merged);
            let block = self.graph.blocks[id];
            let (state, last) = self.run(id, block.end)?;
            for handler in self.method.code.handlers().filter(|handler| handler.covers(block.start)) {
                let caught = State { sources: vec![None], written: 0 };
                pending.push((self.graph.target(id, handler.handler.into()).ok()?, caught));
            }
            let mut reach =
                |target: Result<usize, _>| target.map(|target| pending.push((target, state.clone())));
            match last {
                Bytecode::Jsr(_) => reach(Ok(self.graph.subroutine(id).1)),
                Bytecode::Ret { slot } => reach(self.graph.return_target(id, slot).map(|(_, target)| target)),
                _ => last.try_each_target(|bci| reach(self.graph.target(id, bci))),
            }
            .ok()?;
            if last.falls_through() {
                reach(self.graph.target(id, block.end.into())).ok()?;
            }
        }
        Some(())
    }

    /// What pushed the slot `depth` below the top before `bci`, and the variables assigned by then.
    fn source(&self, bci: u16, depth: usize) -> Option<(u16, u64)> {
        let block = self.graph.blocks.iter().position(|block| (block.start..block.end).contains(&bci))?;
        let state = self.run(block, bci)?.0;
        Some(((*state.sources.iter().rev().nth(depth)?)?, state.written))
    }

    /// The expression that gave a slot its value.
    fn describe(&self, bci: u16, depth: usize, detail: u32) -> Option<String> {
        let detail = detail.checked_sub(1)?;
        let (source, written) = self.source(bci, depth)?;
        Some(match self.read(source)?.0 {
            Bytecode::Push { kind: Kind::Reference, .. } => "null".into(),
            Bytecode::Push { kind: Kind::Int, bits } => bits.cast_signed().to_string(),
            Bytecode::Load { slot, .. } => self.variable(source, slot, slot < 64 && written >> slot & 1 == 0),
            Bytecode::ArrayLoad(BasicType::Int | BasicType::Reference) => {
                let array = self.describe(source, 1, detail).unwrap_or("...".into());
                format!("{array}[{}]", self.describe(source, 0, detail + 1).unwrap_or("...".into()))
            }
            Bytecode::GetStatic(index) => format!("{}.{}", self.holder(index), self.member_name(index)),
            Bytecode::GetField(index) => {
                self.describe(source, 0, detail).map_or(String::new(), |object| object + ".")
                    + &self.member_name(index)
            }
            Bytecode::Invoke { kind, index } if kind != InvokeKind::Dynamic => self.method_name(index),
            _ => return None,
        })
    }

    fn variable(&self, bci: u16, slot: u16, is_unassigned: bool) -> String {
        let in_scope = |start: u16, length| (start..=start.saturating_add(length)).contains(&bci);
        let mut variables = self.method.code.local_variables();
        if let Some(variable) = variables.find(|it| it.slot == slot && in_scope(it.start, it.length)) {
            return names::display(variable.name).into_owned();
        }
        let first = usize::from(!self.method.is_static);
        let mut ends = MethodDescriptor(self.method.descriptor).parameter_types().scan(first, |end, ty| {
            *end += ty.slots();
            Some(*end)
        });
        match ends.position(|end| usize::from(slot) < end) {
            _ if is_unassigned && usize::from(slot) < first => "this".into(),
            Some(position) if is_unassigned => format!("<parameter{}>", position + 1),
            _ => format!("<local{slot}>"),
        }
    }
}
