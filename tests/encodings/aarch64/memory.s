offsets:
    ldr x1, [x0, #0x7ff8]
    ldur w2, [x0, #-0x3]
    add x16, x0, #0x12, lsl #12
    ldrh w3, [x16, #0x340]
    mov w4, #0x5678
    movk w4, #0x1234, lsl #16
    ldrb w4, [x0, x4]
    ldrsh x5, [x0, #0x6]
    ldrsb w0, [x0]
    mov x6, x1
    mov x1, x2
    mov x2, x3
    mov x3, x4
    mov x4, x5
    mov x5, x0
    mov x0, x6
    ret

indices:
    ldr w3, [x0, x1]
    ldr x1, [x0, x1, lsl #3]
    ldr s0, [x0, w2, sxtw #2]
    ldrb w2, [x0, w2, uxtw]
    mov x0, x3
    ret

symbols:
    adrp x16, near+8
    ldr x0, [x16, :lo12:near+8]
    adrp x1, packed
    add x1, x1, :lo12:packed
    ldr w1, [x1]
    adrp x2, near+4
    add x2, x2, :lo12:near+4
    adrp x3, :got:far
    ldr x3, [x3, :got_lo12:far]
    ret

pairs:
    ldp x4, x5, [x0, #0x8]
    add x4, x4, x5
    str x4, [x1]
    add w4, w2, w3
    eor w2, w2, w3
    stp w4, w2, [x1, #0x8]
    mov w1, #0x1
    movk w1, #0x2, lsl #16
    str w1, [x0]
    stp xzr, xzr, [x0, #0x20]
    ret

steps:
    ldr x2, [x0], #0x8
    str x2, [x1, #-0x8]!
    ret

atomics:
    ldar w1, [x0]
    stlr w1, [x0]
    dmb ishld
    dmb ish
    ret

prefetch:
    add x2, x0, #0x40
    prfm pldl1keep, [x2]
    prfm pldl2keep, [x1]
    prfm pldl3keep, [x0]
    prfm pldl1strm, [x1]
    ret

.section .data
near:
    .ascii "0123456789abcdef"

packed:
    .ascii "0123"
