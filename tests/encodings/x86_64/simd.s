add:
    paddd xmm0, xmm1
    ret

compare:
    pcmpgtd xmm1, xmm0
    movaps xmm0, xmm1
    ret

select:
    pcmpeqd xmm0, xmm1
    pxor xmm1, xmm2
    pand xmm1, xmm0
    pxor xmm2, xmm1
    movaps xmm0, xmm2
    ret

shift:
    pslld xmm0, 3
    ret

shuffle:
    punpckldq xmm0, xmm1
    ret

add_bytes:
    paddb xmm0, xmm1
    ret

add_three_floats:
    addps xmm0, xmm1
    ret

add_two_registers:
    paddd xmm0, xmm2
    paddd xmm1, xmm3
    ret
