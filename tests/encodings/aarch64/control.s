choices:
    cmp w0, w1
    csel w6, w1, w2, lt
    cmp w0, #0x9
    csinc w7, w1, w2, lo
    cmn w0, #0x3
    csinv w8, w2, w1, ne
    cmp w0, #0x2, lsl #12
    csneg w3, w1, w2, lt
    mov w15, #0x4
    cmp w0, #0x0
    cinc w4, w15, ne
    mov x0, x6
    mov x1, x7
    mov x2, x8
    ret

signs:
    bic w2, w0, w0, asr #31
    and w1, w1, w0, asr #31
    mov x0, x2
    ret

flags_as_numbers:
    cmp x0, x1
    cset w6, hi
    tst x0, x1
    csetm x5, eq
    cmn x0, x1
    cinc x2, x0, eq
    mov x0, x6
    mov x1, x5
    ret

junctions:
    cmp w0, w1
    ccmp w1, #0x3, #0x4, lt
    cset w3, ne
    cmn w0, #0x1
    cset w14, eq
    cmp w0, w1
    cset w15, hi
    orr w1, w14, w15
    cmp w0, #0x0
    cset w13, eq
    fcmp d0, d1
    cset w14, mi
    orr w2, w13, w14
    mov x0, x3
    ret

float_conditions:
    fcmp s0, #0.0
    fcsel s2, s0, s1, gt
    fcmp s0, s1
    fccmp s0, s1, #0x1, ne
    cset w0, vc
    mov v0.16b, v2.16b
    ret

branches:
    cbz x0, .L28
    tbnz x0, #0x3f, .L28
    tbz w1, #0x0, .L28
    cmp x0, #0x3
    b.hs .L28
    adr x16, .L2c
    ldrsw x17, [x16, x0, lsl #2]
    add x16, x16, x17
    br x16
.L24:
    brk #0x1
.L28:
    ret
.L2c:
    .long .L24 - .L2c
    .long .L28 - .L2c
    .long .L24 - .L2c

computed_goto:
    adr x3, .L10
    str x3, [x0]
    ldr x3, [x0]
    br x3
.L10:
    ret
