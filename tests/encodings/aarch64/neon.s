limits:
    smin v16.8h, v0.8h, v1.8h
    smax v17.8h, v0.8h, v1.8h
    umin v2.8h, v0.8h, v1.8h
    umax v3.8h, v0.8h, v1.8h
    sqadd v4.8h, v0.8h, v1.8h
    uqadd v5.8h, v0.8h, v1.8h
    sqsub v6.8h, v0.8h, v1.8h
    uqsub v7.8h, v0.8h, v1.8h
    mov v0.16b, v16.16b
    mov v1.16b, v17.16b
    ret

counts:
    abs v7.2s, v0.2s
    clz v1.2s, v0.2s
    cnt v16.8b, v0.8b
    uaddlp v16.4h, v16.8b
    uaddlp v2.2s, v16.4h
    rev32 v3.8b, v0.8b
    rev32 v16.8b, v0.8b
    rbit v4.8b, v16.8b
    neg v5.2s, v0.2s
    mvn v6.8b, v0.8b
    mov v0.16b, v7.16b
    ret

logic:
    and v6.8b, v0.8b, v1.8b
    orr v7.8b, v0.8b, v1.8b
    eor v2.8b, v0.8b, v1.8b
    mvn v16.8b, v1.8b
    and v3.8b, v0.8b, v16.8b
    orr v4.8b, v0.8b, v16.8b
    shl v16.2s, v0.2s, #0x1f
    cmlt v5.2s, v16.2s, #0x0
    mov v0.16b, v6.16b
    mov v1.16b, v7.16b
    ret

comparisons:
    cmeq v16.2d, v0.2d, v1.2d
    mvn v16.16b, v16.16b
    cmhs v17.2d, v0.2d, v1.2d
    cmge v2.2d, v1.2d, v0.2d
    cmeq v3.2d, v0.2d, #0x0
    cmgt v4.2d, v0.2d, #0x0
    cmlt v5.2d, v0.2d, #0x0
    cmtst v6.2d, v0.2d, v0.2d
    mov v0.16b, v16.16b
    mov v1.16b, v17.16b
    ret

shifts:
    ushr v5.2d, v0.2d, #0x3
    sshr v6.2d, v0.2d, #0x5
    neg v16.2d, v1.2d
    sshl v2.2d, v0.2d, v16.2d
    mov v3.16b, v0.16b
    usra v3.2d, v1.2d, #0x7
    mov v4.16b, v0.16b
    ssra v4.2d, v1.2d, #0x9
    mov v0.16b, v5.16b
    mov v1.16b, v6.16b
    ret

products:
    mov v6.16b, v0.16b
    mla v6.4s, v1.4s, v2.4s
    mov v5.16b, v0.16b
    mls v5.4s, v2.4s, v2.4s
    umull v17.2d, v0.2s, v1.2s
    umull2 v19.2d, v0.4s, v1.4s
    uzp2 v2.4s, v17.4s, v19.4s
    rev64 v16.4s, v4.4s
    mul v16.4s, v3.4s, v16.4s
    mov v29.16b, v3.16b
    uaddlp v16.2d, v16.4s
    shl v3.2d, v16.2d, #0x20
    xtn v20.2s, v29.2d
    xtn v22.2s, v4.2d
    umlal v3.2d, v20.2s, v22.2s
    mov v0.16b, v6.16b
    mov v1.16b, v5.16b
    ret

widening:
    saddl v7.4s, v0.4h, v1.4h
    usubl v16.4s, v0.4h, v1.4h
    uaddw v17.4s, v2.4s, v0.4h
    ssubw v3.4s, v2.4s, v1.4h
    smull v4.4s, v0.4h, v1.4h
    mov v5.16b, v2.16b
    umlal v5.4s, v0.4h, v1.4h
    ushll v6.4s, v0.4h, #0x4
    mov v0.16b, v7.16b
    mov v1.16b, v16.16b
    mov v2.16b, v17.16b
    ret

widening_both_halves:
    sshll v2.4s, v0.4h, #0x0
    sshll2 v1.4s, v0.8h, #0x0
    mov v0.16b, v2.16b
    ret

narrowing:
    mov v18.16b, v2.16b
    uzp1 v17.8h, v0.8h, v0.8h
    shrn v16.4h, v0.4s, #0x5
    rshrn v2.4h, v0.4s, #0x4
    urhadd v3.4h, v1.4h, v18.4h
    shadd v4.4h, v1.4h, v18.4h
    mov v0.16b, v17.16b
    mov v1.16b, v16.16b
    ret

narrowing_with_limits:
    uqxtn v7.4h, v0.4s
    sqxtn v16.4h, v0.4s
    sqxtun v2.4h, v1.4s
    addhn v3.4h, v0.4s, v1.4s
    subhn v4.4h, v0.4s, v1.4s
    mov v0.16b, v7.16b
    mov v1.16b, v16.16b
    ret

narrowing_both_halves:
    uzp2 v4.8h, v0.8h, v1.8h
    mov v16.16b, v1.16b
    shrn v1.4h, v0.4s, #0x3
    shrn2 v1.8h, v16.4s, #0x3
    urhadd v2.8h, v2.8h, v3.8h
    mov v0.16b, v4.16b
    ret

distances:
    sabd v2.4h, v1.4h, v0.4h
    uabdl v1.4s, v0.4h, v1.4h
    mov v0.16b, v2.16b
    ret

lanes_in_memory:
    ldr w5, [x0]
    dup v5.4s, w5
    str s0, [x0]
    st1 {v0.s}[3], [x1]
    mov v0.16b, v5.16b
    ret

permutations:
    zip2 v17.4s, v0.4s, v1.4s
    uzp2 v16.4s, v0.4s, v1.4s
    trn1 v2.4s, v0.4s, v1.4s
    rev64 v3.4s, v0.4s
    dup v4.4s, v0.s[2]
    ext v5.16b, v0.16b, v1.16b, #0x4
    mov v6.16b, v0.16b
    mov v6.s[2], v1.s[3]
    adrp x16, .Lconstant.ffffffff03020100ffffffff0f0e0d0c
    ldr q18, [x16, :lo12:.Lconstant.ffffffff03020100ffffffff0f0e0d0c]
    tbl v7.16b, {v0.16b}, v18.16b
    adrp x16, .Lconstant.07060504ffffffff0b0a0908ffffffff
    ldr q21, [x16, :lo12:.Lconstant.07060504ffffffff0b0a0908ffffffff]
    tbx v7.16b, {v1.16b}, v21.16b
    mov v0.16b, v17.16b
    mov v1.16b, v16.16b
    ret

reversal:
    rev64 v2.4s, v0.4s
    ext v0.16b, v2.16b, v2.16b, #0x8
    ret

lanes:
    mov x12, x1
    umov w4, v0.h[3]
    smov x1, v0.h[5]
    mov s4, v1.s[2]
    mov v1.16b, v0.16b
    mov v1.h[6], w0
    dup v2.4h, w0
    mov x0, x12
    mov v2.h[2], w0
    mov x0, x4
    mov v0.16b, v4.16b
    ret

reductions:
    addv h16, v0.8h
    umov w0, v16.h[0]
    smaxv h16, v0.8h
    umov w1, v16.h[0]
    uminv h16, v0.8h
    umov w2, v16.h[0]
    addp v16.2s, v1.2s, v1.2s
    mov w3, v16.s[0]
    umaxp v16.2s, v1.2s, v1.2s
    mov w4, v16.s[0]
    ret
