# The hostile caller and callee on x86-64. They move all registers from `sent` and to `seen`.

.set VECTORS, 256
.set X87, 768
.set X87_DEPTH, 784
.set ARGUMENTS, 792

# Leaves the x87 stack empty.
.macro save_registers
    .set offset, 0
    .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
        mov %\name, seen+offset(%rip)
        .set offset, offset+8
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        movups %xmm\number, seen+VECTORS+16*\number(%rip)
    .endr
    # The depth is minus the TOP field of the status word, modulo eight.
    fnstsw %ax
    shr $11, %eax
    neg %eax
    and $7, %eax
    mov %rax, seen+X87_DEPTH(%rip)
    jz 1f
    fstpt seen+X87(%rip)
    fninit
1:
.endm

.macro load_registers
    cmpq $0, sent+X87_DEPTH(%rip)
    je 1f
    fldt sent+X87(%rip)
1:
    .set offset, 0
    .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
        .ifnc \name, rsp
            mov sent+offset(%rip), %\name
        .endif
        .set offset, offset+8
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        movups sent+VECTORS+16*\number(%rip), %xmm\number
    .endr
    # Noise in the flags.
    cmp %r10, %r11
.endm

.lcomm function, 8
.lcomm own_stack, 8

.text
.globl hostile_caller
.type hostile_caller, @function
hostile_caller:
    .irp name, rbx, rbp, r12, r13, r14, r15
        push %\name
    .endr
    mov %rdi, function(%rip)
    mov %rsp, own_stack(%rip)
    mov sent+ARGUMENTS(%rip), %rsp
    fninit
    load_registers
    call *function(%rip)
    save_registers
    mov %rsp, seen+ARGUMENTS(%rip)
    mov own_stack(%rip), %rsp
    .irp name, r15, r14, r13, r12, rbp, rbx
        pop %\name
    .endr
    ret

.globl hostile_callee
.type hostile_callee, @function
hostile_callee:
    save_registers
    lea 8(%rsp), %rax
    mov %rax, seen+ARGUMENTS(%rip)
    mov %rsp, %rbx
    sub $256, %rsp
    and $-16, %rsp
    call on_call
    mov %rbx, %rsp
    load_registers
    ret
