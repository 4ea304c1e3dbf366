immediates:
    add x7, x0, #0xfff
    sub w8, w1, #0x8
    sub x2, x0, #0x5, lsl #12
    add x13, x0, #0x123, lsl #12
    add x3, x13, #0x456
    and x4, x0, #0xff00
    orr w5, w1, #0x55555555
    eor x6, x0, #0x8
    mov x0, x7
    mov x1, x8
    ret

constants:
    mov x6, #0xdef0
    movk x6, #0x9abc, lsl #16
    movk x6, #0x5678, lsl #32
    movk x6, #0x1234, lsl #48
    mov x5, #0xff00ff00ff00ff
    movk x5, #0x1234, lsl #16
    mov x4, #0xff00ff00ff00ff
    mov w3, #0x5678
    movk w3, #0x1234, lsl #16
    mov x2, #0xfffffffffffffffe
    mov w1, #0xfffffffe
    mov w0, #0x7
    ret

operands:
    add x8, x0, x1, lsl #9
    sub x9, x0, w2, sxtw #2
    add x2, x0, w3, uxtb
    neg x3, x1, lsr #3
    bic x4, x0, x1
    orn x5, x0, x1, lsl #2
    eor x6, x0, x1, ror #7
    mvn x7, x0
    mov x0, x8
    mov x1, x9
    ret

products:
    madd x6, x0, x1, x0
    msub w7, w2, w3, w2
    smull x8, w2, w3
    umsubl x3, w2, w3, x0
    smulh x4, x0, x1
    umulh x5, x0, x1
    mov x0, x6
    mov x1, x7
    mov x2, x8
    ret

constant_factors:
    lsl x6, x0, #0x3
    add x1, x0, x0, lsl #3
    lsl x11, x0, #0x3
    sub x2, x11, x0
    neg x3, x0, lsl #2
    sub x4, x0, x0, lsl #2
    mov w14, #0xb
    mul x5, x0, x14
    mov x0, x6
    ret

quotients:
    sdiv x0, x0, x1
    udiv w5, w2, w3
    msub w1, w5, w3, w2
    ret

extensions:
    mov x13, x3
    sxtb x7, w0
    and w6, w0, #0xff
    sxth w8, w1
    sxtw x3, w2
    mov w4, w2
    mov x0, x13
    add w5, w2, w0
    mov x0, x7
    mov x1, x6
    mov x2, x8
    ret

shifts:
    lsl x7, x0, x1
    lsr x8, x0, x1
    asr x2, x0, x1
    ror x3, x0, x1
    neg w14, w1
    ror x4, x0, x14
    ror x5, x0, #0x3b
    extr x6, x0, x1, #0x34
    mov x0, x7
    mov x1, x8
    ret

fields:
    mov x11, x1
    ubfx w6, w0, #0x9, #0x6
    sbfx w1, w0, #0x5, #0xc
    sbfiz x2, x2, #0x3, #0x10
    ubfiz w3, w0, #0x4, #0x8
    mov x15, x11
    mov x4, x0
    bfi w4, w15, #0x4, #0x3
    mov x5, x0
    bfxil w5, w15, #0x8, #0x8
    mov x0, x6
    ret

counts:
    clz x7, x0
    rbit x4, x0
    clz x8, x4
    fmov d16, x0
    cnt v16.8b, v16.8b
    addv b17, v16.8b
    fmov w2, s17
    rev x3, x0
    rev w5, w1
    cmp w1, #0x0
    cneg w6, w1, mi
    mov x0, x7
    mov x1, x8
    ret
