//! A method's register code, divided into blocks in the order that the builder visits them.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tenure_classfile::register_code::{Instruction, Pc, RegisterCode, RegisterSets};
use tenure_vm::class::Method;
use tenure_vm::metaspace::Meta;

use super::ignored::{self, Ignored};

pub struct Body {
    pub code: RegisterCode,
    pub live: RegisterSets,
    pub blocks: Blocks,
}

/// The small methods that were decoded lately, since most are inlined again and again.
#[derive(Default)]
pub struct Bodies {
    decoded: FxHashMap<Meta<Method>, Rc<Body>>,
    unloadings: u32,
}

impl Bodies {
    const CAPACITY: usize = 1024;

    /// An unloaded method's place may go to another.
    pub fn forget_unless_as_of(&mut self, unloadings: u32) {
        if std::mem::replace(&mut self.unloadings, unloadings) != unloadings {
            self.decoded.clear();
        }
    }

    pub fn get(&mut self, method: Meta<Method>) -> Option<Rc<Body>> {
        if let Some(body) = self.decoded.get(&method) {
            return Some(body.clone());
        }
        if self.decoded.len() == Self::CAPACITY {
            self.decoded.clear();
        }
        let body = Rc::new(Body::new(&method, 0)?);
        self.decoded.insert(method, body.clone());
        Some(body)
    }
}

impl Body {
    /// `None` if a loop has two ways in. Entering an inner loop can give an outer one a second way; then the
    /// code before `entry` is left out. So it is for an innermost loop, which would otherwise merge with the one
    /// around it and lose its counter. The interpreter soon enters the outer loop instead.
    pub fn new(method: &Method, entry: Pc) -> Option<Self> {
        let code = tenure_vm::code::register_code(method)
            .ok()
            .filter(|code| code.instructions.len() <= u16::MAX.into())?;
        let live = RegisterSets::live(&code);
        let ignored = ignored::find(method, &code, &live);
        let floors = if is_innermost_loop(&code, entry) { [entry, 0] } else { [0, entry] };
        let blocks = floors.into_iter().find_map(|floor| Blocks::new(&code, &ignored, entry, floor))?;
        Some(Self { code, live, blocks })
    }
}

fn is_innermost_loop(code: &RegisterCode, header: Pc) -> bool {
    let goes_back = |&pc: &Pc| {
        let mut found = false;
        code.each_successor(pc, |next| found |= next == header);
        found
    };
    let end = (header..code.instructions.len() as Pc).rfind(|pc| header != 0 && goes_back(pc));
    end.is_some_and(|end| {
        !code.instructions[header as usize + 1..=end as usize].contains(&Instruction::LoopHeader)
    })
}

pub struct Blocks {
    /// The first instruction of each reachable block, in reverse postorder.
    pub starts: Vec<Pc>,
    is_start: Vec<bool>,
    ranks: Vec<u32>,
    /// For the header of each loop, by rank: which registers the loop writes.
    written: Vec<Option<Box<[bool]>>>,
    pub ignored: Vec<Ignored>,
}

const UNREACHED: u32 = u32::MAX;

/// A call or a type test ends its block, so that each of its outcomes can go its own way.
fn ends_block(instruction: &Instruction) -> bool {
    !instruction.falls_through()
        || matches!(
            instruction,
            Instruction::Branch { .. } | Instruction::Invoke { .. } | Instruction::InstanceOf { .. }
        )
}

impl Blocks {
    fn new(code: &RegisterCode, ignored: &[Ignored], entry: Pc, floor: Pc) -> Option<Self> {
        let count = code.instructions.len();
        let mut blocks = Self {
            starts: Vec::new(),
            is_start: vec![false; count + 1],
            ranks: vec![UNREACHED; count],
            written: Vec::new(),
            ignored: ignored.to_vec(),
        };
        let ends = (0..).zip(&code.instructions).filter(|(_, instruction)| ends_block(instruction));
        for pc in ends.map(|(pc, _)| pc).chain(ignored.iter().map(|ignored| ignored.pc)) {
            blocks.is_start[pc as usize + 1] = true;
            code.each_successor(pc, |next| blocks.is_start[next as usize] = true);
        }
        code.handlers.iter().for_each(|handler| blocks.is_start[handler.target as usize] = true);
        blocks.is_start[entry as usize] = true;
        blocks.order(code, entry, floor);
        blocks.find_loops(code).then_some(blocks)
    }

    pub fn is_start(&self, pc: Pc) -> bool {
        self.is_start[pc as usize]
    }

    /// The place in the order of the block that starts at `pc`, unless it was left out.
    pub fn rank(&self, pc: Pc) -> Option<usize> {
        Some(self.ranks[pc as usize]).filter(|&rank| rank != UNREACHED).map(|rank| rank as usize)
    }

    /// `None` unless the block is the header of a loop.
    pub fn written_in_loop(&self, rank: usize) -> Option<&[bool]> {
        self.written[rank].as_deref()
    }

    fn last_of(&self, start: Pc) -> Pc {
        (start..).find(|&pc| self.is_start(pc + 1)).expect("the end counts as a start")
    }

    /// Only calls, `athrow` and ignored failures reach a handler in compiled code. Other exceptions deoptimise.
    fn successors(&self, code: &RegisterCode, start: Pc) -> SmallVec<[Pc; 4]> {
        let (last, mut successors) = (self.last_of(start), SmallVec::new());
        code.each_successor(last, |next| successors.push(next));
        if matches!(code.instructions[last as usize], Instruction::Invoke { .. } | Instruction::Throw { .. })
        {
            successors.extend(code.handlers_at(last).map(|handler| handler.target));
        }
        successors.extend(ignored::at(&self.ignored, last).iter().map(|ignored| ignored.handler));
        successors
    }

    fn order(&mut self, code: &RegisterCode, entry: Pc, floor: Pc) {
        self.ranks[entry as usize] = 0;
        let mut stack = vec![(entry, self.successors(code, entry))];
        while let Some((start, successors)) = stack.last_mut() {
            match successors.pop() {
                Some(next) if next >= floor && self.rank(next).is_none() => {
                    self.ranks[next as usize] = 0;
                    stack.push((next, self.successors(code, next)));
                }
                Some(_) => {}
                None => {
                    self.starts.push(*start);
                    stack.pop();
                }
            }
        }
        self.starts.reverse();
        (0..).zip(&self.starts).for_each(|(rank, &start)| self.ranks[start as usize] = rank);
    }

    /// Returns whether every loop is entered through its header alone.
    fn find_loops(&mut self, code: &RegisterCode) -> bool {
        self.written = vec![None; self.starts.len()];
        if code.handlers.is_empty() && !code.instructions.contains(&Instruction::LoopHeader) {
            return true;
        }
        let mut preds = vec![SmallVec::<[usize; 2]>::new(); self.starts.len()];
        for (rank, &start) in self.starts.iter().enumerate() {
            self.successors(code, start)
                .iter()
                .filter_map(|&next| self.rank(next))
                .for_each(|next| preds[next].push(rank));
        }
        for header in 0..self.starts.len() {
            let mut work: Vec<usize> = preds[header].iter().copied().filter(|&pred| pred >= header).collect();
            if work.is_empty() {
                continue;
            }
            let mut member = vec![false; self.starts.len()];
            let mut written = vec![false; usize::from(code.register_count) + 1];
            written[code.exception_register().index()] = true;
            while let Some(rank) = work.pop() {
                if rank < header {
                    return false;
                } else if std::mem::replace(&mut member[rank], true) {
                    continue;
                }
                let instructions =
                    &code.instructions[self.starts[rank] as usize..=self.last_of(self.starts[rank]) as usize];
                instructions
                    .iter()
                    .filter_map(Instruction::definition)
                    .for_each(|(dst, _)| written[dst.index()] = true);
                work.extend(preds[rank].iter().filter(|_| rank != header));
            }
            self.written[header] = Some(written.into());
        }
        true
    }
}
