//! From SSA to machine code, by way of Cranelift.
//!
//! Cranelift selects instructions and allocates registers, and knows nothing of the collector. Whatever a
//! collection or the interpreter may need lies in a frame slot of our own choosing ([`frame`]), so only short
//! live ranges reach the register allocator. A check is a conditional trap rather than a branch, which keeps
//! blocks long and few; [`link`] then points each trap's jump at a call into the runtime.

mod arithmetic;
mod bit_set;
mod calls;
mod frame;
mod link;
mod lower;
mod memory;
mod relocation;
pub mod sites;
mod state_encoder;

use std::hash::Hash;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::ir::flow::Flow;
use crate::ir::{Graph, Ty};
pub use link::{COUNT_PROLOGUE_SIZE, MachineCode, POLL_PROLOGUE_SIZE};
pub use relocation::Bindings;
use relocation::{MARKERS, Placeholders};

/// How many arguments of a Java call travel in registers. Argument `n` of the rest is word `n` of the
/// thread's buffer.
pub const REGISTER_ARGUMENTS: usize = 5;

/// Cranelift's names for what each level of AVX adds.
const AVX_LEVELS: [&[&str]; 3] = [
    &["has_avx", "has_fma", "has_bmi1"],
    &["has_avx2", "has_bmi2"],
    &["has_avx512f", "has_avx512dq", "has_avx512vl", "has_avx512bitalg", "has_avx512vbmi"],
];

/// The shared routines that compiled code calls directly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stub {
    /// Calls the runtime function in the first argument.
    Runtime,
    /// Serves the site that the return address names, and preserves every register.
    Site,
    /// Applies the write barrier to the address pushed last before the call, and preserves every register.
    Barrier,
    /// Jumped to when a method's entry finds the poll word above the stack pointer.
    EntryPoll,
}

/// What code needs to know of the VM.
#[derive(Clone, Copy, Hash)]
pub struct Target {
    /// Of the argument buffer in a thread.
    pub arguments_offset: i32,
    /// Of the entry address in a method.
    pub entry_offset: i32,
    /// Whether the barrier comes before a store, of null too, to see what the field held.
    pub logs_fields: bool,
}

/// An optimised graph, and what surrounds it.
pub struct Function<'a> {
    pub graph: &'a Graph,
    pub flow: &'a Flow,
    pub parameters: &'a [Ty],
    /// Whether the entry must check the stack and poll, if the code calls anything.
    pub checks_entry: bool,
}

pub struct Backend {
    isa: OwnedTargetIsa,
    context: Context,
    target: Target,
}

impl Backend {
    /// `verify` turns on Cranelift's own verifier. `avx` is as `-XX:UseAVX`.
    pub fn new(target: Target, verify: bool, avx: u32) -> Result<Self, String> {
        let mut flags = settings::builder();
        let chosen = [
            // Our passes have done its work, and it would move code across traps that are safepoints.
            ("opt_level", "none"),
            ("enable_verifier", if verify { "true" } else { "false" }),
            ("enable_pinned_reg", "true"),
            ("preserve_frame_pointers", "true"),
            ("unwind_info", "false"),
        ];
        for (name, value) in chosen {
            flags.set(name, value).map_err(|error| error.to_string())?;
        }
        let mut isa = cranelift_native::builder()?;
        for feature in AVX_LEVELS.iter().skip(avx as usize).copied().flatten() {
            isa.set(feature, "false").map_err(|error| error.to_string())?;
        }
        let isa = isa.finish(settings::Flags::new(flags));
        Ok(Self { isa: isa.map_err(|error| error.to_string())?, context: Context::new(), target })
    }

    pub fn compile(&mut self, function: &Function<'_>) -> Result<MachineCode, Refusal> {
        let plan = frame::FramePlan::new(function.graph, function.flow, self.target.logs_fields)?;
        for placeholders in MARKERS.map(Placeholders::new) {
            self.context.clear();
            let lowered = lower::lower(function, &plan, &self.target, placeholders, &mut self.context.func);
            let compiled = self.context.compile(&*self.isa, &mut ControlPlane::default());
            let compiled = compiled.map_err(|error| Refusal::Internal(format!("{:?}", error.inner)))?;
            match link::link(function, &plan, &lowered, &compiled.buffer, self.target.logs_fields) {
                Err(Refusal::Ambiguous) => {}
                outcome => return outcome,
            }
        }
        Err(Refusal::Ambiguous)
    }

    /// All that decides the code for a function, besides the function.
    pub fn settings(&self) -> impl Hash {
        (self.target, self.isa.isa_flags_hash_key())
    }

    /// Gives back the buffers that the largest method so far has grown.
    pub fn release_memory(&mut self) {
        self.context = Context::new();
    }
}
