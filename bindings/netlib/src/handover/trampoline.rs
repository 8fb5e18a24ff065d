//! The exported entry point of each symbol. It is in assembly, since it must know its caller and
//! pass on arguments of any type.
//!
//! A trampoline walks the symbol's list of routes, and jumps to the target of the first whose range
//! has the return address. A route is four words: the next one, the start and the length of the
//! range, and the target. If none fits, [`bind_and_jump`] adds one, as the loader's lazy binding
//! would. Only registers that a call may clobber are changed.

use std::arch::naked_asm;

use super::bind::bind;

/// Defines the exported function `$name` for the static [`Symbol`](super::Symbol) `$symbol`.
macro_rules! trampoline {
    ($name:expr, $symbol:ident) => {
        #[unsafe(naked)]
        #[unsafe(export_name = $name)]
        unsafe extern "C" fn entry() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                "mov r11, qword ptr [rip + {symbol}]",
                "2:",
                "test r11, r11",
                "jz 4f",
                "mov r10, [rsp]",
                "sub r10, [r11 + 8]",
                "cmp r10, [r11 + 16]",
                "jae 3f",
                "jmp qword ptr [r11 + 24]",
                "3:",
                "mov r11, [r11]",
                "jmp 2b",
                "4:",
                "lea r11, [rip + {symbol}]",
                "jmp {bind_and_jump}",
                symbol = sym $symbol,
                bind_and_jump = sym $crate::handover::trampoline::bind_and_jump,
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                "adrp x9, {symbol}",
                "add x9, x9, :lo12:{symbol}",
                "mov x10, x9",
                "2:",
                "ldar x10, [x10]",
                "cbz x10, 3f",
                "ldp x16, x17, [x10, #8]",
                "sub x16, x30, x16",
                "cmp x16, x17",
                "b.hs 2b",
                "ldr x16, [x10, #24]",
                "br x16",
                "3:",
                "b {bind_and_jump}",
                symbol = sym $symbol,
                bind_and_jump = sym $crate::handover::trampoline::bind_and_jump,
            );
        }
    };
}
pub(crate) use trampoline;

/// Saves the registers of the arguments, calls [`bind`] for the symbol in `r11`, and jumps to its answer.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
pub unsafe extern "C" fn bind_and_jump() {
    naked_asm!(
        // Seven words and the return address align the stack.
        ".irp register, rax, rdi, rsi, rdx, rcx, r8, r9",
        r"push \register",
        ".endr",
        "sub rsp, 128",
        ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
        r"movups [rsp + 16 * \index], xmm\index",
        ".endr",
        "mov rdi, r11",
        "mov rsi, [rsp + 128 + 56]",
        "call {bind}",
        "mov r11, rax",
        ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
        r"movups xmm\index, [rsp + 16 * \index]",
        ".endr",
        "add rsp, 128",
        ".irp register, r9, r8, rcx, rdx, rsi, rdi, rax",
        r"pop \register",
        ".endr",
        "jmp r11",
        bind = sym bind,
    )
}

/// Saves the registers of the arguments, calls [`bind`] for the symbol in `x9`, and jumps to its answer.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
pub unsafe extern "C" fn bind_and_jump() {
    naked_asm!(
        "sub sp, sp, #208",
        ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
        r"str q\index, [sp, #16 * \index]",
        r"str x\index, [sp, #128 + 8 * \index]",
        ".endr",
        "stp x8, x30, [sp, #192]",
        "mov x0, x9",
        "mov x1, x30",
        "bl {bind}",
        "mov x16, x0",
        ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
        r"ldr q\index, [sp, #16 * \index]",
        r"ldr x\index, [sp, #128 + 8 * \index]",
        ".endr",
        "ldp x8, x30, [sp, #192]",
        "add sp, sp, #208",
        "br x16",
        bind = sym bind,
    )
}
