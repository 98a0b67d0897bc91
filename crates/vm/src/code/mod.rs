//! A method's code as the interpreter runs it, made at its first call, and what running it has shown.
//!
//! It lies outside the metaspace and counts against the code cache.

pub(crate) mod cell;
mod lesson;
mod lower;
mod profile;
mod registry;
mod saved;
pub mod tiering;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU16, AtomicU32, AtomicUsize};

use tenure_classfile::register_code::{CodeError, Handler, Pc, RegisterCode, RegisterSet, RegisterSets};

pub use profile::{BranchCounts, Profile, Receivers};
pub(crate) use registry::each_lesson;
pub use registry::{domains_died, usage};
pub(crate) use saved::save;

use crate::class::Method;
use crate::compiler::INTERPRETER_ENTRY;
use crate::metaspace::{AtomicMeta, Meta};
use cell::Cell;

/// The part of a method that changes as it runs.
#[repr(C)]
pub struct MethodState {
    /// What compiled code calls: [`INTERPRETER_ENTRY`] until the compiler stores the method's own code.
    pub entry: AtomicUsize,
    /// The first cell while calls should simply interpret the method, else null. The interpreter keeps
    /// it in step with `entry`, a few calls late.
    start: AtomicPtr<Cell>,
    code: AtomicPtr<MethodCode>,
    saved: AtomicMeta<saved::SavedCode>,
    /// Set by the compiler to hear no more of this method.
    pub never_compile: AtomicBool,
    /// Whether it deserves the best code, as this run or an earlier one found.
    pub has_proved_hot: AtomicBool,
    /// Whether saved code holds a copy of it, so that it may run without ever being decoded.
    pub is_inlined_in_saved_code: AtomicBool,
    /// The calls that provisional compiled code has left before it asks to be replaced.
    pub countdown: AtomicI32,
}

impl Default for MethodState {
    fn default() -> Self {
        let (start, code, saved, never_compile, has_proved_hot, is_inlined_in_saved_code) =
            Default::default();
        let countdown = AtomicI32::new(i32::MAX);
        Self {
            entry: INTERPRETER_ENTRY.load(Relaxed).into(),
            start,
            code,
            saved,
            never_compile,
            has_proved_hot,
            is_inlined_in_saved_code,
            countdown,
        }
    }
}

impl MethodState {
    #[inline]
    pub fn is_compiled(&self) -> bool {
        self.entry.load(Acquire) != INTERPRETER_ENTRY.load(Relaxed)
    }

    #[inline]
    pub(crate) fn code(&self) -> Option<&'static MethodCode> {
        // SAFETY: the registry frees code only along with its method.
        unsafe { self.code.load(Acquire).as_ref() }
    }

    #[inline(always)]
    pub(crate) fn start(&self) -> *const Cell {
        self.start.load(Acquire)
    }

    pub(crate) fn set_start(&self, code: Option<&'static MethodCode>) {
        self.start.store(code.map_or(std::ptr::null(), |code| code.cells.as_ptr()).cast_mut(), Release);
    }
}

/// Decodes a method afresh. The result is always the same, so its positions fit the [`Profile`].
pub fn register_code(method: &Method) -> Result<RegisterCode, CodeError> {
    let code = method.bytecode().ok_or(CodeError { reason: "Method has no code", bci: 0 })?;
    RegisterCode::decode(method.class.pool(), &code, method.signature(), method.is_static())
}

pub(crate) struct MethodCode {
    pub method: Meta<Method>,
    /// The same in every run. Two methods that share one only mislead the compiler.
    pub key: u64,
    has_saved_code: bool,
    /// `Op::Enter`, and then the instructions.
    pub cells: Box<[Cell]>,
    /// One for each instruction.
    pub positions: Box<[Position]>,
    pub handlers: Box<[Handler]>,
    pub exception_register: u16,
    pub register_lists: Box<[u16]>,
    /// For each switch, its cases in ascending order and then its default.
    pub switch_arms: Box<[SwitchArm]>,
    /// Most methods are never on a stack during a collection, so this waits for one.
    references: [OnceLock<RegisterSets>; 2],
    loop_rounds: AtomicU32,
    /// See [`lesson`]; zero if there is nothing to wait for.
    expected_links: AtomicU32,
    /// Whether an earlier run's profile has more to give, once a compiler asks.
    has_more_to_recall: AtomicBool,
}

pub(crate) struct Position {
    pub cell: u32,
    pub bci: u16,
    pub has_thrown: AtomicBool,
}

impl Clone for Position {
    fn clone(&self) -> Self {
        Self { has_thrown: self.has_thrown.load(Relaxed).into(), ..*self }
    }
}

pub(crate) struct SwitchArm {
    key: i32,
    /// From the switch to the target, in bytes.
    pub distance: u32,
    pub count: AtomicU16,
}

impl Clone for SwitchArm {
    fn clone(&self) -> Self {
        Self { count: self.count.load(Relaxed).into(), ..*self }
    }
}

impl MethodCode {
    /// Decodes the method if need be. Never collects.
    #[inline]
    pub fn of(method: Meta<Method>) -> Result<&'static Self, CodeError> {
        method.state.code().map_or_else(|| Self::make(method), Ok)
    }

    #[inline(never)]
    fn make(method: Meta<Method>) -> Result<&'static Self, CodeError> {
        let mut code = match method.state.saved.get() {
            Some(saved) => saved.restore(method),
            None => lower::lower(method, register_code(&method)?),
        };
        code.recall();
        tiering::set_next_tick(&code);
        Ok(registry::publish(code))
    }

    /// The cases of a switch, and then its default.
    #[inline(always)]
    pub fn arms(&self, switch: &Cell) -> &[SwitchArm] {
        &self.switch_arms[switch.x() as usize..][..=switch.y() as usize]
    }

    #[inline(always)]
    pub fn arm(&self, switch: &Cell, key: i32) -> &SwitchArm {
        let arms = self.arms(switch);
        let cases = &arms[..arms.len() - 1];
        let if_dense = cases.get(key.wrapping_sub(arms[0].key) as usize).filter(|arm| arm.key == key);
        if_dense
            .unwrap_or_else(|| &arms[cases.binary_search_by_key(&key, |arm| arm.key).unwrap_or(cases.len())])
    }

    /// The instruction that `cell` belongs to; `None` for `Op::Enter`.
    pub fn pc_of(&self, cell: *const Cell) -> Option<Pc> {
        let index = (cell.addr() - self.cells.as_ptr().addr()) / size_of::<Cell>();
        (self.positions.partition_point(|position| position.cell as usize <= index) as Pc).checked_sub(1)
    }

    pub fn cell_at(&self, pc: Pc) -> *const Cell {
        self.cells.as_ptr().wrapping_add(self.positions[pc as usize].cell as usize)
    }

    pub fn bci_at(&self, pc: Pc) -> u16 {
        self.positions[pc as usize].bci
    }

    pub fn frame_size(&self) -> u32 {
        self.cells[0].bc()
    }

    /// The registers that are roots while the instruction at `pc` runs, or while the method that it called does.
    pub fn references_at(&self, pc: Pc, is_in_call: bool) -> RegisterSet<'_> {
        let compute = || {
            let analyse =
                if is_in_call { RegisterSets::references_in_calls } else { RegisterSets::references };
            let sets = analyse(&register_code(&self.method).expect("it was decoded before"));
            registry::charge(sets.size_in_bytes());
            sets
        };
        self.references[usize::from(is_in_call)].get_or_init(compute).at(pc)
    }

    fn instructions(&self) -> impl Iterator<Item = &Cell> {
        self.positions.iter().map(|position| &self.cells[position.cell as usize])
    }

    fn size_in_bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.cells)
            + size_of_val(&*self.positions)
            + size_of_val(&*self.handlers)
            + size_of_val(&*self.register_lists)
            + size_of_val(&*self.switch_arms)
            + self.references.iter().filter_map(OnceLock::get).map(RegisterSets::size_in_bytes).sum::<usize>()
    }
}
