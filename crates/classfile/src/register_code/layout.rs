//! Puts decoded blocks in order, adds loop headers, and turns block numbers into positions.

use std::ops::Range;

use super::{CodeError, Handler, Instruction, Pc, RegisterCode, SwitchTable};
use crate::Code;
use crate::flow::Graph;

#[derive(Clone, Default)]
pub struct Decoded {
    pub is_reachable: bool,
    emitted: Range<usize>,
    is_loop_header: bool,
    pcs: Range<Pc>,
}

impl Decoded {
    pub fn new(emitted: Range<usize>) -> Self {
        Self { is_reachable: true, emitted, ..Self::default() }
    }
}

#[inline]
fn each_target(instruction: &mut Instruction, switches: &mut [SwitchTable], mut visit: impl FnMut(&mut Pc)) {
    match instruction {
        Instruction::Branch { target, .. } | Instruction::Goto { target } => visit(target),
        Instruction::Switch { table, .. } => {
            let table = &mut switches[*table as usize];
            table.cases.iter_mut().for_each(|(_, target)| visit(target));
            visit(&mut table.default);
        }
        _ => {}
    }
}

pub fn lay_out(
    mut output: RegisterCode,
    graph: &Graph,
    code: &Code<'_>,
    mut blocks: Vec<Decoded>,
    emitted: &[(Instruction, u16)],
) -> Result<RegisterCode, CodeError> {
    for id in 0..blocks.len() {
        // In a subroutine a branch may be followed by a jump to where it falls through.
        for &(mut instruction, _) in emitted[blocks[id].emitted.clone()].iter().rev().take(2) {
            each_target(&mut instruction, &mut output.switches, |&mut target| {
                blocks[target as usize].is_loop_header |= target as usize <= id;
            });
        }
    }
    let mut count = 0;
    for block in &mut blocks {
        block.pcs = count..count + block.emitted.len() as Pc + Pc::from(block.is_loop_header);
        count = block.pcs.end;
    }
    output.instructions.reserve_exact(count as usize);
    output.bcis.reserve_exact(count as usize);
    for (block, source) in blocks.iter().zip(&graph.blocks) {
        let header = block.is_loop_header.then_some((Instruction::LoopHeader, source.start));
        for &(mut instruction, bci) in header.iter().chain(&emitted[block.emitted.clone()]) {
            each_target(&mut instruction, &mut output.switches, |target| {
                *target = blocks[*target as usize].pcs.start
            });
            output.instructions.push(instruction);
            output.bcis.push(bci);
        }
    }
    for row in code.handlers() {
        let first_of_row = output.handlers.len();
        for (id, block) in blocks.iter().enumerate() {
            if block.pcs.is_empty() || !row.covers(graph.blocks[id].start) {
                continue;
            }
            let Range { start, end } = block.pcs;
            let target = blocks[graph.target(id, row.handler.into())?].pcs.start;
            match output.handlers[first_of_row..].last_mut() {
                Some(last) if last.end == start && last.target == target => last.end = end,
                _ => output.handlers.push(Handler { start, end, target, catch_type: row.catch_type }),
            }
        }
    }
    Ok(output)
}
