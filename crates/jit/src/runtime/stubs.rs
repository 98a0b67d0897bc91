//! The x86-64 routines between compiled code and Rust.
//!
//! In compiled code `r15` is the thread and `rbp` the frame; a call preserves nothing else. Each stub that
//! can reach a safepoint pushes a frame record and notes its address in the thread's `compiled_exit`, where
//! stack walks begin. Its Rust function returns an [`Exit`](super::Exit) in `rax` and `rdx`.

use std::arch::naked_asm;
use std::mem::offset_of;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tenure_heap::raw::{FastPaths, MutatorLocal, Tray};
use tenure_vm::{JavaThread, heap};

use super::{deopt, dispatch, transitions};
use crate::backend::Stub;

const EXIT: usize = offset_of!(JavaThread, compiled_exit);
pub const ARGUMENTS: usize = offset_of!(JavaThread, compiled_args);
/// The word of the argument buffer in which a redirection names the method to go on with.
pub const METHOD_WORD: usize = 255;
/// Where [`enter`] keeps the previous `compiled_exit`, from its frame pointer.
pub const SAVED_EXIT: isize = -8;

/// The address of the least remembered value, the card table and its shift, and the summary table and its shift.
static BARRIER: [AtomicU64; 5] = [const { AtomicU64::new(0) }; 5];

/// The table of logged fields.
static LOGGED: AtomicU64 = AtomicU64::new(0);

pub fn configure_barrier(paths: &FastPaths) {
    LOGGED.store(paths.logged.unwrap_or(0) as u64, Relaxed);
    let words = [
        paths.remembered_from as u64,
        paths.cards as u64,
        paths.card_shift.into(),
        paths.summary as u64,
        paths.summary_shift.into(),
    ];
    BARRIER.iter().zip(words).for_each(|(cell, word)| cell.store(word, Relaxed));
}

pub fn address(stub: Stub) -> usize {
    let routine: unsafe extern "C" fn() = match stub {
        Stub::Runtime => runtime,
        Stub::Site => site,
        Stub::Barrier if heap().fast_paths().logged.is_some() => logging_barrier,
        Stub::Barrier => barrier,
        Stub::EntryPoll => entry_poll,
    };
    routine as usize
}

/// Calls `entry` with the arguments in the thread's buffer. If it throws, the exception is left pending.
///
/// # Safety
/// `entry` is compiled code or a stub for the method at `method`, and the buffer holds its arguments.
#[rustfmt::skip]
#[unsafe(naked)]
pub unsafe extern "C" fn enter(thread: *mut JavaThread, method: usize, entry: usize) -> u64 {
    naked_asm!(
        "push rbp", "mov rbp, rsp", "push qword ptr [rdi + {exit}]",
        "push rbx", "push r12", "push r13", "push r14", "push r15",
        "mov r15, rdi", "mov rdi, rsi", "mov rax, rdx",
        "mov rsi, [r15 + {arguments}]", "mov rdx, [r15 + {arguments} + 8]", "mov rcx, [r15 + {arguments} + 16]",
        "mov r8, [r15 + {arguments} + 24]", "mov r9, [r15 + {arguments} + 32]",
        "call rax",
        "mov rcx, [rbp - 8]", "mov [r15 + {exit}], rcx",
        "pop r15", "pop r14", "pop r13", "pop r12", "pop rbx", "leave", "ret",
        exit = const EXIT, arguments = const ARGUMENTS,
    )
}

/// Obeys an exit whose record is not zero.
#[rustfmt::skip]
#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!(
        "btr rdx, 0", "mov rsp, rdx", "jc {deoptimize}", "pop rbp", "ret",
        deoptimize = sym deoptimize_above,
    )
}

/// Deoptimises the frame above the record at `rsp`. A call that returned to it has its result in `rax`.
#[rustfmt::skip]
#[unsafe(naked)]
unsafe extern "C" fn deoptimize_above() {
    naked_asm!(
        "mov rbp, rsp", "mov [r15 + {exit}], rsp", "and rsp, -16",
        "mov rdi, r15", "mov rsi, rax", "call {deoptimize}", "jmp {leave}",
        exit = const EXIT, deoptimize = sym deopt::deoptimize, leave = sym leave,
    )
}

/// Where a signal handler sends a thread, as if the site had called it.
#[unsafe(naked)]
pub unsafe extern "C" fn trapped() {
    naked_asm!("push rbp", "jmp {deoptimize}", deoptimize = sym deoptimize_above)
}

#[rustfmt::skip]
#[unsafe(naked)]
unsafe extern "C" fn runtime() {
    naked_asm!(
        "push rbp", "mov rbp, rsp", "mov [r15 + {exit}], rsp",
        "mov rax, rdi", "mov rdi, r15", "call rax",
        "cmp rdx, rbp", "jne {leave}", "pop rbp", "ret",
        exit = const EXIT, leave = sym leave,
    )
}

#[rustfmt::skip]
#[unsafe(naked)]
unsafe extern "C" fn site() {
    naked_asm!(
        "push rbp", "mov rbp, rsp", "mov [r15 + {exit}], rsp",
        ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11", "push \\register", ".endr",
        "sub rsp, 128", "and rsp, -16",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", "movsd [rsp + 8 * \\n], xmm\\n", ".endr",
        "mov rdi, r15", "call {serve}", "test rdx, rdx", "jnz {leave}",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", "movsd xmm\\n, [rsp + 8 * \\n]", ".endr",
        "lea rsp, [rbp - 72]",
        ".irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax", "pop \\register", ".endr",
        "pop rbp", "ret",
        exit = const EXIT, serve = sym transitions::serve_site, leave = sym leave,
    )
}

/// The holder is old. If another thread has overwritten the value, that thread's barrier covers the slot.
#[rustfmt::skip]
#[unsafe(naked)]
unsafe extern "C" fn barrier() {
    naked_asm!(
        "push rax", "push rcx", "mov rax, [rsp + 24]", "mov eax, [rax]",
        "mov rcx, [rip + {barrier}]", "cmp eax, [rcx]", "jb 2f",
        ".irp table, 8, 24",
        "mov rax, [rsp + 24]", "mov ecx, [rip + {barrier} + \\table + 8]", "shr rax, cl",
        "add rax, [rip + {barrier} + \\table]", "mov byte ptr [rax], 1",
        ".endr",
        "2:", "pop rcx", "pop rax", "ret 8",
        barrier = sym BARRIER,
    )
}

/// The holder is old or null, and the store is yet to come. The slots of null count as logged.
///
/// The new value is pushed before the address. A store of what the field holds needs no entry: if another thread
/// changes the field meanwhile, that thread has logged it.
///
/// A program that rewires old objects misses the cache at each one. Few instructions here let it overlap more of
/// those misses, and the field is fetched along with its bit.
#[rustfmt::skip]
#[unsafe(naked)]
unsafe extern "C" fn logging_barrier() {
    naked_asm!(
        "push rax", "push rcx", "mov rcx, [rsp + 24]", "prefetchw [rcx]",
        "mov rax, rcx", "shr rax, 7", "shl rax, 2", "add rax, [rip + {logged}]", "shr ecx, 2",
        "push rdx", "mov edx, [rax]", "bt edx, ecx", "jnc 3f",
        "2:", "pop rdx", "pop rcx", "pop rax", "ret 16",

        "3:", "cmp edx, {rising}", "je 4f", "cmp edx, {falling}", "je 4f",
        "and ecx, 31", "mov rdx, [rsp + 32]", "mov edx, [rdx]", "cmp edx, [rsp + 40]", "je 2b",
        "lock bts [rax], ecx", "jc 2b",
        "mov rcx, [r15 + {tray}]", "mov rax, [rcx]", "add qword ptr [rcx], {entry}",
        "mov [rcx + rax + {entries} + 8], rdx", "mov rdx, [rsp + 32]", "mov [rcx + rax + {entries}], rdx",
        "cmp eax, {full} - {entry}", "jb 2b",

        "4:", "push rbp", "mov rbp, rsp",
        ".irp register, rsi, rdi, r8, r9, r10, r11", "push \\register", ".endr",
        "sub rsp, 128", "and rsp, -16",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", "movsd [rsp + 8 * \\n], xmm\\n", ".endr",
        "mov rdi, r15", "mov rsi, [rbp + 40]", "call {log}",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", "movsd xmm\\n, [rsp + 8 * \\n]", ".endr",
        "lea rsp, [rbp - 48]",
        ".irp register, r11, r10, r9, r8, rdi, rsi", "pop \\register", ".endr",
        "pop rbp", "jmp 2b",
        logged = sym LOGGED, log = sym log_slowly, tray = const MutatorLocal::TRAY_OFFSET,
        entries = const Tray::ENTRIES_OFFSET, entry = const Tray::ENTRY_BYTES, full = const Tray::FULL,
        rising = const FastPaths::SEQUENCES[0] as i32, falling = const FastPaths::SEQUENCES[1] as i32,
    )
}

unsafe extern "C" fn log_slowly(local: &MutatorLocal, slot: usize) {
    // SAFETY: compiled code runs on the thread that `local` belongs to, and is about to store a reference in the slot.
    unsafe {
        heap().empty_tray(local);
        heap().log_field(slot);
    }
}

/// Stands in for a method: moves the arguments to the thread's buffer and calls the function in `rax`. That
/// either finishes the call, or gives the address at which to make it again.
#[rustfmt::skip]
#[unsafe(naked)]
unsafe extern "C" fn redirect() {
    naked_asm!(
        "push rbp", "mov rbp, rsp", "mov [r15 + {exit}], rsp",
        "mov [r15 + {arguments}], rsi", "mov [r15 + {arguments} + 8], rdx", "mov [r15 + {arguments} + 16], rcx",
        "mov [r15 + {arguments} + 24], r8", "mov [r15 + {arguments} + 32], r9",
        "mov rsi, rdi", "mov rdi, r15", "call rax",
        "cmp rdx, rbp", "jne 2f", "pop rbp", "ret",
        "2:", "test rdx, rdx", "jnz {leave}",
        "mov rsi, [r15 + {arguments}]", "mov rdx, [r15 + {arguments} + 8]", "mov rcx, [r15 + {arguments} + 16]",
        "mov r8, [r15 + {arguments} + 24]", "mov r9, [r15 + {arguments} + 32]",
        "mov rdi, [r15 + {method}]", "pop rbp", "jmp rax",
        exit = const EXIT, arguments = const ARGUMENTS, method = const ARGUMENTS + 8 * METHOD_WORD,
        leave = sym leave,
    )
}

macro_rules! redirections {
    ($($(#[$doc:meta])* $name:ident => $function:path;)*) => {$(
        $(#[$doc])*
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            naked_asm!("lea rax, [rip + {0}]", "jmp {1}", sym $function, sym redirect)
        }
    )*};
}

redirections! {
    /// The entry of every method that is not compiled.
    interpreter_entry => transitions::interpret;
    entry_poll => transitions::poll_on_entry;
    /// The entry of a dispatch table, which is called when it lacks the receiver's shape.
    dispatch_miss => dispatch::miss;
}
