//! Finishes Cranelift's output for x86-64: adds the entry poll and the out-of-line paths, and finds the sites.
//!
//! ```text
//!         jmp   entry_poll_stub
//!         dec   [method + countdown]                        only in code that may be upgraded
//!         jz    (the jmp above)
//! entry:  cmp   rsp, [thread + poll]
//!         jb    (the jmp above)
//! body:   Cranelift's code, where each conditional trap now jumps to one of
//!         call  site_stub                                   a guard
//!         call  site_stub;  jmp back                        a poll or a refill
//!         push  [scratch];  call barrier_stub;  jmp back    a write barrier; one that logs pushes the value first
//! ```

use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::{Final, FinalizedRelocTarget, MachBufferFinalized};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tenure_heap::raw::MutatorLocal;

use super::frame::{FramePlan, STORED_OFFSET};
use super::lower::{Exit, Lowered, TRAP_CODES};
use super::relocation::{Bindings, Late, Relocation};
use super::sites::{FAULT_BIAS, SiteKind, SiteTable};
use super::state_encoder::StateEncoder;
use super::{Function, Stub};
use crate::Refusal;
use crate::ir::{Callee, Op, Value};

/// The bytes from a polling entry to the body.
pub const POLL_PROLOGUE_SIZE: usize = 6;
/// The bytes from a counting entry to the polling one.
pub const COUNT_PROLOGUE_SIZE: usize = 5;
/// Keeps the body, and so its constants, aligned.
const PREFIX_SIZE: usize = 16;
const COUNTDOWN_OFFSET: u8 = {
    let offset = std::mem::offset_of!(tenure_vm::class::Method, state.countdown);
    assert!(offset < 128);
    offset as u8
};
const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;
const BREAKPOINT: u8 = 0xcc;
const CONDITIONAL_JUMP_SIZE: usize = 6;

/// It holds nothing of the run that made it until it is [bound](Self::bind).
#[derive(Serialize, Deserialize)]
pub struct MachineCode {
    pub bytes: Vec<u8>,
    /// Where a 32-bit displacement to a stub belongs.
    pub stub_references: Vec<(u32, Stub)>,
    pub entry: u32,
    pub polls_on_entry: bool,
    pub sites: SiteTable,
    relocations: Vec<Relocation>,
    /// By index in the site table's constants.
    late_constants: Vec<(u16, Late)>,
}

impl MachineCode {
    pub fn bind(&mut self, bindings: &Bindings) {
        self.relocations.iter().for_each(|relocation| relocation.apply(&mut self.bytes, bindings));
        for &(index, late) in &self.late_constants {
            self.sites.constants[usize::from(index)] = bindings.value(late);
        }
    }
}

struct Linker<'a> {
    function: &'a Function<'a>,
    bytes: Vec<u8>,
    stub_references: Vec<(u32, Stub)>,
    encoder: StateEncoder<'a>,
    /// Where the frame's slots start, from the frame pointer.
    slots: i32,
    logs_fields: bool,
}

/// A conditional trap's `ud2`, and the jumps found to it.
struct Trap {
    offset: usize,
    exit: (Exit, Value),
    jumps: u32,
    jump_end: usize,
}

fn internal(fault: &str) -> Refusal {
    Refusal::Internal(fault.to_owned())
}

pub fn link(
    function: &Function<'_>,
    plan: &FramePlan,
    lowered: &Lowered,
    buffer: &MachBufferFinalized<Final>,
    logs_fields: bool,
) -> Result<MachineCode, Refusal> {
    let layout = buffer.frame_layout().ok_or_else(|| internal("no frame layout"))?;
    let slots = layout.stackslots[lowered.frame].offset as i32 - layout.frame_to_fp_offset as i32;
    let encoder = StateEncoder::new(function, plan);
    let mut linker =
        Linker { function, bytes: Vec::new(), stub_references: Vec::new(), encoder, slots, logs_fields };
    let calls_java = |(_, node): &(Exit, Value)| {
        matches!(function.graph[*node].op, Op::Call { callee: Callee::Method, .. })
    };
    let polls_on_entry = function.checks_entry && lowered.exits.iter().any(calls_java);
    if polls_on_entry {
        linker.poll_prologue();
    }
    let body = linker.bytes.len();
    linker.bytes.extend(buffer.data());
    for relocation in buffer.relocs() {
        let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = relocation.target else {
            return Err(Refusal::Unsupported("an operation that this processor lacks"));
        };
        linker.stub_references.push((body as u32 + relocation.offset, lowered.stubs[name.as_u32() as usize]));
    }
    let mut traps = linker.find_sites(lowered, buffer, body);
    linker.find_jumps(&mut traps, body)?;
    linker.redirect(&traps);
    let (sites, late_constants) = linker.encoder.finish(slots as isize)?;
    Ok(MachineCode {
        entry: if polls_on_entry { (body - POLL_PROLOGUE_SIZE) as u32 } else { 0 },
        polls_on_entry,
        sites,
        relocations: lowered.placeholders.find(buffer.data(), body)?,
        late_constants,
        bytes: linker.bytes,
        stub_references: linker.stub_references,
    })
}

impl Linker<'_> {
    fn stub(&mut self, opcode: u8, stub: Stub) {
        self.stub_references.push((self.bytes.len() as u32 + 1, stub));
        self.bytes.extend([opcode, 0, 0, 0, 0]);
    }

    fn poll_prologue(&mut self) {
        self.stub(JUMP, Stub::EntryPoll);
        let decrement_rdi_plus = [0xff, 0x4f, COUNTDOWN_OFFSET];
        self.bytes.extend(decrement_rdi_plus);
        self.bytes.extend([0x74, ((PREFIX_SIZE - POLL_PROLOGUE_SIZE) as u8).wrapping_neg()]);
        let compare_rsp_with_r15_plus = [0x49, 0x3b, 0x67, MutatorLocal::POLL_OFFSET as u8];
        self.bytes.extend(compare_rsp_with_r15_plus);
        self.bytes.extend([0x72, (PREFIX_SIZE as u8).wrapping_neg()]);
    }

    /// Sets the displacement that ends at `end`.
    fn aim(&mut self, end: usize, target: usize) {
        self.bytes[end - 4..end].copy_from_slice(&(target as i32 - end as i32).to_le_bytes());
    }

    /// Records calls and faulting accesses, and returns the conditional traps in order.
    fn find_sites(
        &mut self,
        lowered: &Lowered,
        buffer: &MachBufferFinalized<Final>,
        body: usize,
    ) -> Vec<Trap> {
        let ranges = buffer.get_srclocs_sorted();
        let location =
            |offset: u32| ranges[ranges.partition_point(|range| range.end <= offset)].loc.bits() as usize;
        for call in buffer.call_sites() {
            let location = location(call.ret_addr - 1);
            if location % 2 == 1
                && let (Exit::Call(kind), node) = lowered.exits[location / 2]
            {
                self.encoder.add_site(body as u32 + call.ret_addr, kind, node);
            }
        }
        let mut traps = Vec::new();
        for trap in buffer.traps() {
            let residue = usize::from(trap.code.as_raw().get()) - 1;
            if residue >= TRAP_CODES {
                continue;
            }
            let latest = location(trap.offset) / 2;
            let exit = lowered.exits[latest - (latest + TRAP_CODES - residue) % TRAP_CODES];
            let offset = body + trap.offset as usize;
            match exit {
                (Exit::Fault(reason), node) => {
                    self.encoder.add_site((offset + FAULT_BIAS) as u32, SiteKind::Deopt(reason), node)
                }
                _ => traps.push(Trap { offset, exit, jumps: 0, jump_end: 0 }),
            }
        }
        traps
    }

    /// Cranelift does not say where a trap's jump is. The real one always matches, so a sole match is it.
    fn find_jumps(&self, traps: &mut [Trap], body: usize) -> Result<(), Refusal> {
        for (start, window) in self.bytes.windows(CONDITIONAL_JUMP_SIZE).enumerate().skip(body) {
            let &[0x0f, 0x80..=0x8f, a, b, c, d] = window else { continue };
            let end = start + CONDITIONAL_JUMP_SIZE;
            let target = end.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]) as isize);
            if let Ok(found) = traps.binary_search_by_key(&target, |trap| trap.offset) {
                traps[found].jumps += 1;
                traps[found].jump_end = end;
            }
        }
        traps.iter().all(|trap| trap.jumps == 1).then_some(()).ok_or(Refusal::Ambiguous)
    }

    fn redirect(&mut self, traps: &[Trap]) {
        let mut guards = FxHashMap::default();
        for trap in traps {
            let (exit, node) = trap.exit;
            let path = self.bytes.len();
            match exit {
                Exit::Trap(kind @ SiteKind::Deopt(_)) => {
                    let shared = *guards.entry((kind, self.function.graph[node].state)).or_insert(path);
                    if shared == path {
                        self.call_site_stub(kind, node);
                    }
                    self.aim(trap.jump_end, shared);
                    continue;
                }
                Exit::Trap(kind) => self.call_site_stub(kind, node),
                _ => {
                    let push_rbp_plus = [0xff, 0xb5];
                    for offset in self.logs_fields.then_some(STORED_OFFSET).into_iter().chain([0]) {
                        self.bytes
                            .extend(push_rbp_plus.into_iter().chain((self.slots + offset).to_le_bytes()));
                    }
                    self.stub(CALL, Stub::Barrier);
                }
            }
            self.bytes.extend([JUMP, 0, 0, 0, 0]);
            self.aim(self.bytes.len(), trap.jump_end);
            self.aim(trap.jump_end, path);
        }
        // The last return address must lie inside the code.
        self.bytes.push(BREAKPOINT);
    }

    fn call_site_stub(&mut self, kind: SiteKind, node: Value) {
        self.stub(CALL, Stub::Site);
        self.encoder.add_site(self.bytes.len() as u32, kind, node);
    }
}
