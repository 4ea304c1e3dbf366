// The hostile caller and callee on AArch64. They move all registers from `sent` and to `seen`.
// x16 addresses those, and so holds no value that the other side could expect either.

.set VECTORS, 256
.set ARGUMENTS, 792

.macro address register, symbol
    adrp \register, \symbol
    add \register, \register, :lo12:\symbol
.endm

// Loads or stores each register but x16 and x30, at x16.
.macro move_registers instruction
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
        \instruction x\number, [x16, 8*\number]
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
        \instruction q\number, [x16, VECTORS+16*\number]
    .endr
.endm

.macro save_registers
    address x16, seen
    move_registers str
    mov x17, sp
    str x17, [x16, ARGUMENTS]
.endm

.macro load_registers
    address x16, sent
    move_registers ldr
    // Noise in the flags.
    cmp x9, x10
.endm

// Loads or stores what a callee must keep, at x16.
.macro move_kept instruction
    .irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
        \instruction x\number, [x16, 8*\number]
    .endr
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15
        \instruction d\number, [x16, 8*\number]
    .endr
.endm

.bss
.balign 8
// The stack pointer comes first.
own_registers:
    .zero 256

.text
.globl hostile_caller
.type hostile_caller, %function
hostile_caller:
    address x16, own_registers
    move_kept str
    mov x17, sp
    str x17, [x16]
    mov x30, x0
    address x16, sent
    ldr x17, [x16, ARGUMENTS]
    mov sp, x17
    load_registers
    blr x30
    save_registers
    address x16, own_registers
    move_kept ldr
    ldr x17, [x16]
    mov sp, x17
    ret

.globl hostile_callee
.type hostile_callee, %function
hostile_callee:
    save_registers
    mov x19, x30
    sub sp, sp, 256
    bl on_call
    add sp, sp, 256
    mov x30, x19
    load_registers
    ret
