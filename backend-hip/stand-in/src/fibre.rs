//! Stacks, and switching between them with no system call.

use std::arch::naked_asm;

const STACK_BYTES: usize = 128 << 10;
/// A value at the end of a stack, where only an overflow changes it.
const CANARY: u128 = 0x5ca1_ab1e_0ddb_a115;

pub struct Stack(Vec<u128>);

impl Stack {
    /// Stacks differ in length, so that their tops do not compete for one set of the cache.
    pub fn new(index: usize) -> Self {
        let mut words = vec![0; (STACK_BYTES + index % 16 * 320) / size_of::<u128>()];
        words[0] = CANARY;
        Self(words)
    }

    /// A stack pointer from which [`switch`] starts `entry`.
    pub fn start(&mut self, entry: extern "C" fn() -> !) -> usize {
        // From the top: a null return address, `entry`, and the six registers that `switch` pops.
        let top = self.0.len() - 1;
        self.0[top] = entry as usize as u128;
        self.0.as_mut_ptr().wrapping_add(top - 3) as usize
    }

    pub fn is_intact(&self) -> bool {
        self.0[0] == CANARY
    }
}

/// Suspends the caller, whose stack pointer goes to `from`, and resumes the one at `to`.
///
/// # Safety
/// `to` came from [`Stack::start`] or from a switch on this thread, and has not been resumed since.
#[unsafe(naked)]
pub unsafe extern "C" fn switch(from: *mut usize, to: usize) {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rdi], rsp",
        "mov rsp, rsi",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
    )
}
