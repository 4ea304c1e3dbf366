offsets:
    ldr x6, [x0, #0x7ff8]
    ldur w1, [x0, #-0x3]
    add x16, x0, #0x12, lsl #12
    ldrh w2, [x16, #0x340]
    mov w11, #0x5678
    movk w11, #0x1234, lsl #16
    ldrb w3, [x0, x11]
    ldrsh x4, [x0, #0x6]
    ldrsb w5, [x0]
    mov x0, x6
    ret

indices:
    ldr w4, [x0, x1]
    ldr x1, [x0, x1, lsl #3]
    ldr s0, [x0, w2, sxtw #2]
    ldrb w2, [x0, w2, uxtw]
    mov x0, x4
    ret

symbols:
    adrp x16, near+8
    ldr x0, [x16, :lo12:near+8]
    adrp x6, packed
    add x6, x6, :lo12:packed
    ldr w1, [x6]
    adrp x2, near+4
    add x2, x2, :lo12:near+4
    adrp x3, :got:far
    ldr x3, [x3, :got_lo12:far]
    ret

pairs:
    ldp x9, x11, [x0, #0x8]
    add x10, x9, x11
    str x10, [x1]
    add w8, w2, w3
    eor w10, w2, w3
    stp w8, w10, [x1, #0x8]
    mov w10, #0x1
    movk w10, #0x2, lsl #16
    str w10, [x0]
    stp xzr, xzr, [x0, #0x20]
    ret

steps:
    ldr x4, [x0], #0x8
    str x4, [x1, #-0x8]!
    ret

atomics:
    ldar w1, [x0]
    stlr w1, [x0]
    dmb ishld
    dmb ish
    ret

.section .data
near:
    .ascii "0123456789abcdef"

packed:
    .ascii "0123"
