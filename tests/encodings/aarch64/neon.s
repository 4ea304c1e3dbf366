limits:
    smin v2.8h, v0.8h, v1.8h
    smax v3.8h, v0.8h, v1.8h
    umin v4.8h, v0.8h, v1.8h
    umax v5.8h, v0.8h, v1.8h
    sqadd v6.8h, v0.8h, v1.8h
    uqadd v7.8h, v0.8h, v1.8h
    sqsub v16.8h, v0.8h, v1.8h
    uqsub v0.8h, v0.8h, v1.8h
    mov v1.16b, v3.16b
    mov v3.16b, v5.16b
    mov v5.16b, v7.16b
    mov v7.16b, v0.16b
    mov v0.16b, v2.16b
    mov v2.16b, v4.16b
    mov v4.16b, v6.16b
    mov v6.16b, v16.16b
    ret

counts:
    abs v1.2s, v0.2s
    clz v2.2s, v0.2s
    cnt v3.8b, v0.8b
    uaddlp v3.4h, v3.8b
    uaddlp v3.2s, v3.4h
    rev32 v4.8b, v0.8b
    rev32 v5.8b, v0.8b
    rbit v5.8b, v5.8b
    neg v6.2s, v0.2s
    mvn v0.8b, v0.8b
    mov v7.16b, v1.16b
    mov v1.16b, v2.16b
    mov v2.16b, v3.16b
    mov v3.16b, v4.16b
    mov v4.16b, v5.16b
    mov v5.16b, v6.16b
    mov v6.16b, v0.16b
    mov v0.16b, v7.16b
    ret

logic:
    and v2.8b, v0.8b, v1.8b
    orr v3.8b, v0.8b, v1.8b
    eor v4.8b, v0.8b, v1.8b
    mvn v1.8b, v1.8b
    and v5.8b, v0.8b, v1.8b
    orr v1.8b, v0.8b, v1.8b
    shl v0.2s, v0.2s, #0x1f
    cmlt v0.2s, v0.2s, #0x0
    mov v6.16b, v2.16b
    mov v2.16b, v4.16b
    mov v4.16b, v1.16b
    mov v1.16b, v3.16b
    mov v3.16b, v5.16b
    mov v5.16b, v0.16b
    mov v0.16b, v6.16b
    ret

comparisons:
    cmeq v2.2d, v0.2d, v1.2d
    mvn v2.16b, v2.16b
    cmhs v3.2d, v0.2d, v1.2d
    cmge v1.2d, v1.2d, v0.2d
    cmeq v4.2d, v0.2d, #0x0
    cmgt v5.2d, v0.2d, #0x0
    cmlt v6.2d, v0.2d, #0x0
    cmtst v0.2d, v0.2d, v0.2d
    mov v7.16b, v2.16b
    mov v2.16b, v1.16b
    mov v1.16b, v3.16b
    mov v3.16b, v4.16b
    mov v4.16b, v5.16b
    mov v5.16b, v6.16b
    mov v6.16b, v0.16b
    mov v0.16b, v7.16b
    ret

shifts:
    ushr v2.2d, v0.2d, #0x3
    sshr v3.2d, v0.2d, #0x5
    neg v4.2d, v1.2d
    sshl v4.2d, v0.2d, v4.2d
    mov v5.16b, v0.16b
    usra v5.2d, v1.2d, #0x7
    ssra v0.2d, v1.2d, #0x9
    mov v1.16b, v3.16b
    mov v3.16b, v5.16b
    mov v6.16b, v2.16b
    mov v2.16b, v4.16b
    mov v4.16b, v0.16b
    mov v0.16b, v6.16b
    ret

products:
    mov v5.16b, v0.16b
    mla v5.4s, v1.4s, v2.4s
    mov v6.16b, v0.16b
    mls v6.4s, v2.4s, v2.4s
    umull v2.2d, v0.2s, v1.2s
    umull2 v0.2d, v0.4s, v1.4s
    uzp2 v2.4s, v2.4s, v0.4s
    rev64 v0.4s, v4.4s
    mul v0.4s, v3.4s, v0.4s
    uaddlp v0.2d, v0.4s
    shl v0.2d, v0.2d, #0x20
    xtn v1.2s, v3.2d
    xtn v3.2s, v4.2d
    umlal v0.2d, v1.2s, v3.2s
    mov v3.16b, v0.16b
    mov v0.16b, v5.16b
    mov v1.16b, v6.16b
    ret

widening:
    saddl v3.4s, v0.4h, v1.4h
    usubl v4.4s, v0.4h, v1.4h
    uaddw v5.4s, v2.4s, v0.4h
    ssubw v6.4s, v2.4s, v1.4h
    smull v7.4s, v0.4h, v1.4h
    umlal v2.4s, v0.4h, v1.4h
    ushll v0.4s, v0.4h, #0x4
    mov v1.16b, v4.16b
    mov v4.16b, v7.16b
    mov v16.16b, v3.16b
    mov v3.16b, v6.16b
    mov v6.16b, v0.16b
    mov v0.16b, v16.16b
    mov v16.16b, v5.16b
    mov v5.16b, v2.16b
    mov v2.16b, v16.16b
    ret

widening_both_halves:
    sshll v1.4s, v0.4h, #0x0
    sshll2 v0.4s, v0.8h, #0x0
    mov v2.16b, v1.16b
    mov v1.16b, v0.16b
    mov v0.16b, v2.16b
    ret

narrowing:
    uzp1 v3.8h, v0.8h, v0.8h
    shrn v4.4h, v0.4s, #0x5
    rshrn v0.4h, v0.4s, #0x4
    urhadd v5.4h, v1.4h, v2.4h
    shadd v1.4h, v1.4h, v2.4h
    mov v2.16b, v0.16b
    mov v0.16b, v3.16b
    mov v3.16b, v5.16b
    mov v6.16b, v4.16b
    mov v4.16b, v1.16b
    mov v1.16b, v6.16b
    ret

narrowing_with_limits:
    uqxtn v2.4h, v0.4s
    sqxtn v3.4h, v0.4s
    sqxtun v4.4h, v1.4s
    addhn v5.4h, v0.4s, v1.4s
    subhn v0.4h, v0.4s, v1.4s
    mov v1.16b, v3.16b
    mov v3.16b, v5.16b
    mov v6.16b, v2.16b
    mov v2.16b, v4.16b
    mov v4.16b, v0.16b
    mov v0.16b, v6.16b
    ret

narrowing_both_halves:
    uzp2 v4.8h, v0.8h, v1.8h
    shrn v0.4h, v0.4s, #0x3
    shrn2 v0.8h, v1.4s, #0x3
    urhadd v2.8h, v2.8h, v3.8h
    mov v1.16b, v0.16b
    mov v0.16b, v4.16b
    ret

distances:
    sabd v2.4h, v1.4h, v0.4h
    uabdl v1.4s, v0.4h, v1.4h
    mov v0.16b, v2.16b
    ret

lanes_in_memory:
    ld1r {v1.4s}, [x0]
    str s0, [x0]
    st1 {v0.s}[3], [x1]
    mov v0.16b, v1.16b
    ret

permutations:
    zip2 v2.4s, v0.4s, v1.4s
    uzp2 v3.4s, v0.4s, v1.4s
    trn1 v4.4s, v0.4s, v1.4s
    rev64 v5.4s, v0.4s
    dup v6.4s, v0.s[2]
    ext v7.16b, v0.16b, v1.16b, #0x4
    mov v18.16b, v0.16b
    mov v18.s[2], v1.s[3]
    adrp x16, .Lconstant.17161514030201001b1a19180f0e0d0c
    ldr q19, [x16, :lo12:.Lconstant.17161514030201001b1a19180f0e0d0c]
    mov v16.16b, v0.16b
    mov v17.16b, v1.16b
    tbl v0.16b, {v16.16b, v17.16b}, v19.16b
    mov v1.16b, v3.16b
    mov v3.16b, v5.16b
    mov v5.16b, v7.16b
    mov v7.16b, v0.16b
    mov v0.16b, v2.16b
    mov v2.16b, v4.16b
    mov v4.16b, v6.16b
    mov v6.16b, v18.16b
    ret

reversal:
    rev64 v0.4s, v0.4s
    ext v0.16b, v0.16b, v0.16b, #0x8
    ret

lanes:
    umov w2, v0.h[3]
    smov x3, v0.h[5]
    mov s1, v1.s[2]
    mov v0.h[6], w0
    dup v2.4h, w0
    mov v2.h[2], w1
    mov x1, x3
    mov x0, x2
    mov v3.16b, v1.16b
    mov v1.16b, v0.16b
    mov v0.16b, v3.16b
    ret

reductions:
    addv h2, v0.8h
    umov w0, v2.h[0]
    smaxv h2, v0.8h
    umov w1, v2.h[0]
    uminv h0, v0.8h
    umov w2, v0.h[0]
    addp v0.2s, v1.2s, v1.2s
    mov w3, v0.s[0]
    umaxp v0.2s, v1.2s, v1.2s
    mov w4, v0.s[0]
    ret
