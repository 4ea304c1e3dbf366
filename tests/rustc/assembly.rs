//! Assembly in the Intel syntax that rustc writes.

use std::arch::{asm, global_asm, naked_asm};

static BASE: u64 = 100;

extern "C" fn double(x: u64) -> u64 {
    2 * x
}

#[unsafe(naked)]
extern "C" fn double_and_add(_: u64) -> u64 {
    naked_asm!("push rbx // aligns the stack", "call {}", "pop rbx", "add rax, 16", "ret", sym double)
}

global_asm!(".globl add_base", "add_base: mov rax, [rip + {}]", "add rax, rdi", "ret", sym BASE);

unsafe extern "C" {
    safe fn add_base(x: u64) -> u64;
}

pub fn check() {
    let mut x = add_base(double_and_add(3));
    // SAFETY: the statement makes a call by the C convention.
    unsafe {
        asm!("add rdi, 0Ah", "call {}", sym double, in("rdi") x, lateout("rax") x, clobber_abi("C"))
    };
    assert_eq!(x, 264);
}
