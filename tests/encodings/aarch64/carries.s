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
    cset w8, lt
    cmp x0, x2
    ccmp x1, x3, #0x0, eq
    cset w1, eq
    mov x0, x8
    ret

overflow:
    adds w0, w0, w1
    cset w1, vs
    ret

carry_in:
    and w9, w2, #0x1
    cmp w9, #0x1
    adcs x6, x0, x1
    mov x11, x1
    cset w1, hs
    and w9, w2, #0x1
    cmp wzr, w9
    mov x2, x11
    sbcs x2, x0, x2
    cset w3, lo
    mov x0, x6
    ret

saturate:
    adds x2, x0, x1
    csinv x0, x2, xzr, lo
    ret
