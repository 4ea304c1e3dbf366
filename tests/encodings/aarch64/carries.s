add_256:
    adds x0, x0, x4
    adcs x1, x1, x5
    adcs x2, x2, x6
    adcs x3, x3, x7
    ret

subtract_128:
    subs x0, x0, x2
    sbcs x1, x1, x3
    ret

compare_128:
    cmp x0, x2
    sbcs xzr, x1, x3
    cset w4, lt
    cmp x0, x2
    ccmp x1, x3, #0x0, eq
    cset w1, eq
    mov x0, x4
    ret

overflow:
    adds w0, w0, w1
    cset w1, vs
    ret

carry_in:
    and w3, w2, #0x1
    cmp w3, #0x1
    adcs x3, x0, x1
    cset w4, hs
    and w2, w2, #0x1
    cmp wzr, w2
    sbcs x2, x0, x1
    cset w0, lo
    mov x1, x4
    mov x5, x3
    mov x3, x0
    mov x0, x5
    ret

saturate:
    adds x0, x0, x1
    csinv x0, x0, xzr, lo
    ret
