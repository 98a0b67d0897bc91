//! When a method is handed to the compiler.
//!
//! The interpreter only counts. Every so many calls or rounds of a loop it ticks, and the policy runs.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use tenure_classfile::register_code::Pc;
use tenure_options::Flags;

use super::MethodCode;
use crate::compiler::{self, Compiler, OsrEntry, SavedCode};
use crate::{JResult, JavaThread};

const CALLS_PER_TICK: u32 = 64;
pub(crate) const ROUNDS_PER_TICK: u32 = 256;
/// Rounds of a loop that weigh as much as one call.
const ROUNDS_PER_CALL: u32 = 8;
/// A running loop is entered once it has gone round this many times the threshold.
const LOOP_FACTOR: u32 = 16;
const DEFAULT_THRESHOLD: u32 = 1024;

/// In calls; zero under `-Xcomp`.
static THRESHOLD: AtomicU32 = AtomicU32::new(DEFAULT_THRESHOLD);

/// Call it before any method runs.
pub fn configure(flags: &Flags) {
    let threshold = if flags.compile_threshold == 0 { DEFAULT_THRESHOLD } else { flags.compile_threshold };
    THRESHOLD.store(if flags.use_interpreter { threshold } else { 0 }, Relaxed);
}

/// A call ticks if the method's count has none of these bits.
fn call_tick_mask() -> u32 {
    THRESHOLD.load(Relaxed).clamp(1, CALLS_PER_TICK).next_power_of_two() - 1
}

/// A method with saved code also ticks at its first calls, ever more rarely.
pub(crate) fn is_call_tick(code: &MethodCode) -> bool {
    let calls = code.cells[0].x();
    calls & call_tick_mask() == 0 || (code.has_saved_code && calls.is_power_of_two())
}

/// Tells the interpreter which calls may tick. A synchronized method takes the slow way in anyway.
pub(super) fn set_next_tick(code: &MethodCode) {
    let calls = code.cells[0].x().min(CALLS_PER_TICK);
    let mask = if code.has_saved_code { (calls + 1).next_power_of_two() - 1 } else { u32::MAX };
    code.cells[0].set_y(if code.method.flags.is_synchronized() { 0 } else { mask & call_tick_mask() });
}

fn compiler_for(code: &MethodCode) -> Option<&'static dyn Compiler> {
    compiler::get().filter(|_| !code.method.state.never_compile.load(Relaxed))
}

/// In calls.
fn heat(code: &MethodCode) -> u32 {
    code.cells[0].x().saturating_add(code.loop_rounds.load(Relaxed) / ROUNDS_PER_CALL)
}

/// Whether the method has run enough for its profile to mean something.
pub(super) fn is_warm(code: &MethodCode) -> bool {
    heat(code) >= 4 * CALLS_PER_TICK
}

fn request_if_hot(thread: &mut JavaThread, compiler: &dyn Compiler, code: &MethodCode) -> JResult<()> {
    let is_due =
        || heat(code) >= THRESHOLD.load(Relaxed) || (heat(code) >= CALLS_PER_TICK && code.is_familiar());
    if code.method.state.is_compiled()
        || (code.has_saved_code && compiler.recall(thread, code.method, None, heat(code))?)
    {
        return Ok(());
    }
    if is_due() {
        compiler.request(thread, code.method, None)?;
    }
    Ok(())
}

/// May reach a safepoint.
pub(crate) fn tick_call(thread: &mut JavaThread, code: &MethodCode) -> JResult<()> {
    set_next_tick(code);
    compiler_for(code).map_or(Ok(()), |compiler| request_if_hot(thread, compiler, code))
}

/// The loop at `pc` has gone round `rounds` times in all. May reach a safepoint, but none follows the
/// look-up of the entry that it returns.
pub(crate) fn tick_loop(
    thread: &mut JavaThread,
    code: &MethodCode,
    pc: Pc,
    rounds: u32,
) -> JResult<Option<OsrEntry>> {
    code.loop_rounds.store(code.loop_rounds.load(Relaxed).saturating_add(ROUNDS_PER_TICK), Relaxed);
    let Some(compiler) = compiler_for(code) else { return Ok(None) };
    request_if_hot(thread, compiler, code)?;
    let is_saved = SavedCode::get().is_some_and(|saved| !saved.versions(&code.method, Some(pc)).is_empty());
    let is_due = rounds >= THRESHOLD.load(Relaxed).saturating_mul(LOOP_FACTOR);
    if !is_saved && !is_due {
        return Ok(None);
    }
    if compiler.osr_entry(code.method, pc).is_none() {
        let is_recalled = is_saved && compiler.recall(thread, code.method, Some(pc), rounds)?;
        if is_due && !is_recalled {
            compiler.request(thread, code.method, Some(pc))?;
        }
    }
    Ok(compiler.osr_entry(code.method, pc))
}
