immediates:
    add x2, x0, #0xfff
    sub w3, w1, #0x8
    sub x4, x0, #0x5, lsl #12
    add x5, x0, #0x123, lsl #12
    add x5, x5, #0x456
    and x6, x0, #0xff00
    orr w1, w1, #0x55555555
    eor x0, x0, #0x8
    mov x7, x2
    mov x2, x4
    mov x4, x6
    mov x6, x0
    mov x0, x7
    mov x7, x3
    mov x3, x5
    mov x5, x1
    mov x1, x7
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
    add x4, x0, x1, lsl #9
    sub x2, x0, w2, sxtw #2
    add x3, x0, w3, uxtb
    neg x5, x1, lsr #3
    bic x6, x0, x1
    orn x7, x0, x1, lsl #2
    eor x1, x0, x1, ror #7
    mvn x0, x0
    mov x8, x4
    mov x4, x6
    mov x6, x1
    mov x1, x2
    mov x2, x3
    mov x3, x5
    mov x5, x7
    mov x7, x0
    mov x0, x8
    ret

products:
    madd x4, x0, x1, x0
    msub w5, w2, w3, w2
    smull x6, w2, w3
    umsubl x3, w2, w3, x0
    smulh x2, x0, x1
    umulh x0, x0, x1
    mov x1, x5
    mov x5, x0
    mov x0, x4
    mov x4, x2
    mov x2, x6
    ret

constant_factors:
    lsl x1, x0, #0x3
    add x2, x0, x0, lsl #3
    lsl x3, x0, #0x3
    sub x3, x3, x0
    neg x4, x0, lsl #2
    sub x5, x0, x0, lsl #2
    mov w6, #0xb
    mul x0, x0, x6
    mov x6, x1
    mov x1, x2
    mov x2, x3
    mov x3, x4
    mov x4, x5
    mov x5, x0
    mov x0, x6
    ret

quotients:
    sdiv x0, x0, x1
    udiv w1, w2, w3
    msub w1, w1, w3, w2
    ret

extensions:
    sxtb x4, w0
    and w0, w0, #0xff
    sxth w1, w1
    sxtw x5, w2
    mov w6, w2
    add w2, w2, w3
    mov x3, x5
    mov x5, x2
    mov x2, x1
    mov x1, x0
    mov x0, x4
    mov x4, x6
    ret

shifts:
    lsl x2, x0, x1
    lsr x3, x0, x1
    asr x4, x0, x1
    ror x5, x0, x1
    neg w6, w1
    ror x6, x0, x6
    ror x7, x0, #0x3b
    extr x0, x0, x1, #0x34
    mov x1, x3
    mov x3, x5
    mov x5, x7
    mov x8, x2
    mov x2, x4
    mov x4, x6
    mov x6, x0
    mov x0, x8
    ret

fields:
    ubfx w3, w0, #0x9, #0x6
    sbfx w4, w0, #0x5, #0xc
    sbfiz x2, x2, #0x3, #0x10
    ubfiz w5, w0, #0x4, #0x8
    mov x6, x0
    bfi w6, w1, #0x4, #0x3
    bfxil w0, w1, #0x8, #0x8
    mov x1, x4
    mov x4, x6
    mov x7, x3
    mov x3, x5
    mov x5, x0
    mov x0, x7
    ret

counts:
    clz x2, x0
    rbit x4, x0
    clz x3, x4
    fmov d0, x0
    cnt v0.8b, v0.8b
    addv b0, v0.8b
    fmov w5, s0
    rev x0, x0
    rev w6, w1
    cmp w1, #0x0
    cneg w1, w1, mi
    mov x7, x2
    mov x2, x5
    mov x5, x6
    mov x6, x1
    mov x1, x3
    mov x3, x0
    mov x0, x7
    ret
