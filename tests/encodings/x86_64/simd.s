add:
    paddd xmm0, xmm1
    ret

compare:
    movaps xmm4, xmm0
    movaps xmm0, xmm1
    pcmpgtd xmm0, xmm4
    ret

select:
    pcmpeqd xmm0, xmm1
    pxor xmm1, xmm2
    pand xmm1, xmm0
    movaps xmm0, xmm2
    pxor xmm0, xmm1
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
