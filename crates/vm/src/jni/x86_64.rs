//! The System V calling convention of x86-64: calls with any signature, and C's variadic functions.

use std::arch::asm;

use smallvec::SmallVec;

const INTEGER_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;

/// Returned in `rax` and `xmm0`, so one function serves callers that expect any type.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ResultRegisters {
    pub integer: u64,
    pub float: f64,
}

impl ResultRegisters {
    #[inline(always)]
    pub fn both(bits: u64) -> Self {
        Self { integer: bits, float: f64::from_bits(bits) }
    }
}

/// The arguments of a call to C, each in its place.
#[derive(Default)]
pub struct Arguments {
    integers: [u64; INTEGER_REGISTERS],
    floats: [u64; FLOAT_REGISTERS],
    integer_count: usize,
    float_count: usize,
    stack: SmallVec<[u64; 8]>,
}

impl Arguments {
    #[inline]
    pub fn push_integer(&mut self, bits: u64) {
        match self.integers.get_mut(self.integer_count) {
            Some(register) => *register = bits,
            None => self.stack.push(bits),
        }
        self.integer_count += 1;
    }

    #[inline]
    pub fn push_float(&mut self, bits: u64) {
        match self.floats.get_mut(self.float_count) {
            Some(register) => *register = bits,
            None => self.stack.push(bits),
        }
        self.float_count += 1;
    }

    /// # Safety
    /// `function` is a C function that takes these arguments.
    #[inline]
    pub unsafe fn call(&mut self, function: usize) -> ResultRegisters {
        if self.stack.len() % 2 == 1 {
            // The stack must be aligned to 16 bytes at the call.
            self.stack.push(0);
        }
        let (integer, float): (u64, u64);
        // SAFETY: the caller's promise. The callee preserves r12, from which the stack pointer is restored.
        unsafe {
            asm!(
                "mov r12, rsp",
                "jmp 3f",
                "2: push [r10 + rax * 8]",
                "3: dec rax",
                "jns 2b",
                "mov eax, 8",
                "call r11",
                "mov rsp, r12",
                inout("rax") self.stack.len() as u64 => integer,
                in("r10") self.stack.as_ptr(), in("r11") function, out("r12") _,
                in("rdi") self.integers[0], in("rsi") self.integers[1], in("rdx") self.integers[2],
                in("rcx") self.integers[3], in("r8") self.integers[4], in("r9") self.integers[5],
                inout("xmm0") self.floats[0] => float, in("xmm1") self.floats[1],
                in("xmm2") self.floats[2], in("xmm3") self.floats[3], in("xmm4") self.floats[4],
                in("xmm5") self.floats[5], in("xmm6") self.floats[6], in("xmm7") self.floats[7],
                clobber_abi("C"),
            );
        }
        ResultRegisters { integer, float: f64::from_bits(float) }
    }
}

/// What a `va_list` points to.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VariadicList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    saved_registers: *const u8,
}

impl VariadicList {
    /// The next argument; a `float` has been promoted to a `double`.
    ///
    /// # Safety
    /// There is one, and it is of the kind asked for.
    pub unsafe fn next(&mut self, is_float: bool) -> u64 {
        let (offset, end, size) = match is_float {
            false => (&mut self.integer_offset, INTEGER_REGISTERS * 8, 8),
            true => (&mut self.float_offset, INTEGER_REGISTERS * 8 + FLOAT_REGISTERS * 16, 16),
        };
        let place = if (*offset as usize) < end {
            *offset += size;
            self.saved_registers.wrapping_add((*offset - size) as usize).cast()
        } else {
            self.stack = self.stack.wrapping_add(1);
            self.stack.wrapping_sub(1)
        };
        // SAFETY: the caller's promise.
        unsafe { place.read() }
    }
}

/// Defines a variadic C function with `$fixed` named integer arguments. It calls `$target`, a
/// [`CFunction`](super::CFunction) that takes them and then a `va_list`.
macro_rules! variadic {
    ($(#[$attribute:meta])* $name:ident, 2, $target:expr) => { variadic!(@ $(#[$attribute])* $name, 2, "rdx", $target); };
    ($(#[$attribute:meta])* $name:ident, 3, $target:expr) => { variadic!(@ $(#[$attribute])* $name, 3, "rcx", $target); };
    ($(#[$attribute:meta])* $name:ident, 4, $target:expr) => { variadic!(@ $(#[$attribute])* $name, 4, "r8", $target); };
    (@ $(#[$attribute:meta])* $name:ident, $fixed:literal, $list:literal, $target:expr) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        pub(super) unsafe extern "C" fn $name() {
            static TARGET: $crate::jni::CFunction = $target;
            // The frame holds six integer registers, eight vector registers, and then the list.
            std::arch::naked_asm!(
                "sub rsp, 200",
                "mov [rsp], rdi", "mov [rsp + 8], rsi", "mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx", "mov [rsp + 32], r8", "mov [rsp + 40], r9",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
                r"movaps [rsp + 48 + 16 * \n], xmm\n",
                ".endr",
                "mov dword ptr [rsp + 176], {integer_offset}",
                "mov dword ptr [rsp + 180], 48",
                "lea rax, [rsp + 208]",
                "mov [rsp + 184], rax",
                "mov [rsp + 192], rsp",
                concat!("lea ", $list, ", [rsp + 176]"),
                "call [rip + {target}]",
                "add rsp, 200",
                "ret",
                integer_offset = const $fixed * 8,
                target = sym TARGET,
            )
        }
    };
}
pub(super) use variadic;

/// Exports functions to C, which passes a `JNIEnv` and then their arguments: `jvm_export! { JVM_GC => gc }`.
#[macro_export]
macro_rules! jvm_export {
    ($($symbol:ident => $function:expr),* $(,)?) => {$(
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $symbol() {
            static TARGET: $crate::jni::CFunction = $crate::jni::entry($function);
            std::arch::naked_asm!("jmp [rip + {}]", sym TARGET)
        }
    )*};
}
