# The hostile caller and callee on RISC-V. They move all registers from `sent` and to `seen`.
# t1 addresses those, and so holds no value that the other side could expect either.

.set FLOATS, 256
.set ARGUMENTS, 792

# Loads or stores each register but t1, ra, and those that belong to the system, at t1.
.macro move_registers integer, float
    .irp number, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
        \integer x\number, 8*\number(t1)
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
        \float f\number, FLOATS+16*\number(t1)
    .endr
.endm

.macro save_registers
    lla t1, seen
    move_registers sd, fsd
    sd sp, ARGUMENTS(t1)
.endm

.macro load_registers
    lla t1, sent
    move_registers ld, fld
.endm

# Loads or stores what a callee must keep.
.macro move_kept integer, float
    lla t1, own_registers
    \integer ra, 0(t1)
    \integer sp, 8(t1)
    .irp number, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27
        \integer x\number, 8*\number(t1)
        \float f\number, FLOATS+8*\number(t1)
    .endr
.endm

.bss
.balign 8
own_registers:
    .zero 512

.text
.globl hostile_caller
.type hostile_caller, %function
hostile_caller:
    move_kept sd, fsd
    mv ra, a0
    lla t1, sent
    ld sp, ARGUMENTS(t1)
    load_registers
    jalr ra
    save_registers
    move_kept ld, fld
    ret

.globl hostile_callee
.type hostile_callee, %function
hostile_callee:
    save_registers
    mv s1, ra
    addi sp, sp, -256
    call on_call
    addi sp, sp, 256
    mv ra, s1
    load_registers
    ret
