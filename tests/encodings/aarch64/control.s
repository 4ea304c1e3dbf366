choices:
    cmp w0, w1
    csel w3, w1, w2, lt
    cmp w0, #0x9
    csinc w4, w1, w2, lo
    cmn w0, #0x3
    csinv w5, w2, w1, ne
    cmp w0, #0x2, lsl #12
    csneg w1, w1, w2, lt
    mov w2, #0x4
    mov w6, #0x4
    cmp w0, #0x0
    csinc w0, w2, w6, eq
    mov x2, x5
    mov x6, x3
    mov x3, x1
    mov x1, x4
    mov x4, x0
    mov x0, x6
    ret

signs:
    bic w2, w0, w0, asr #31
    and w1, w1, w0, asr #31
    mov x0, x2
    ret

flags_as_numbers:
    cmp x0, x1
    cset w2, hi
    tst x0, x1
    csetm x3, eq
    cmn x0, x1
    cinc x0, x0, eq
    mov x1, x3
    mov x4, x2
    mov x2, x0
    mov x0, x4
    ret

junctions:
    cmp w0, w1
    ccmp w1, #0x3, #0x4, lt
    cset w2, ne
    cmn w0, #0x1
    cset w3, eq
    cmp w0, w1
    cset w1, hi
    orr w1, w3, w1
    cmp w0, #0x0
    cset w0, eq
    fcmp d0, d1
    cset w3, mi
    orr w0, w0, w3
    mov x3, x2
    mov x2, x0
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
    cbz x0, .L24
    tbnz x0, #0x3f, .L24
    tbz w1, #0x0, .L24
    cmp x0, #0x3
    b.hs .L24
    adr x16, .L2c
    ldrsw x17, [x16, x0, lsl #2]
    add x16, x16, x17
    br x16
.L24:
    ret
.L28:
    brk #0x1
.L2c:
    .long .L28 - .L2c
    .long .L24 - .L2c
    .long .L28 - .L2c

computed_goto:
    adr x1, .L10
    str x1, [x0]
    ldr x0, [x0]
    br x0
.L10:
    ret

unreachable_traps:
    tbnz w1, #0x0, .L8
    ret
.L8:
    str x0, [x0]
    brk #0x1
