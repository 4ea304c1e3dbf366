arithmetic_v16i8:
    paddb xmm0, xmm1
    movaps xmm2, xmm0
    pmullw xmm2, xmm1
    pand xmm2, xmmword ptr [rip + .Lconstant.00ff00ff00ff00ff00ff00ff00ff00ff]
    psrlw xmm0, 8
    movaps xmm3, xmm1
    pand xmm3, xmmword ptr [rip + .Lconstant.ff00ff00ff00ff00ff00ff00ff00ff00]
    pmullw xmm0, xmm3
    por xmm2, xmm0
    psubb xmm2, xmm1
    paddusb xmm2, xmm1
    psubusb xmm2, xmm1
    paddsb xmm2, xmm1
    psubsb xmm2, xmm1
    pminub xmm2, xmm1
    pmaxub xmm2, xmmword ptr [rip + .Lconstant.09090909090909090909090909090909]
    movaps xmm0, xmm2
    ret

arithmetic_v8i16:
    paddw xmm0, xmm1
    pmullw xmm0, xmm1
    psubw xmm0, xmm1
    paddusw xmm0, xmm1
    psubusw xmm0, xmm1
    paddsw xmm0, xmm1
    psubsw xmm0, xmm1
    pminsw xmm0, xmm1
    pmaxsw xmm0, xmmword ptr [rip + .Lconstant.00090009000900090009000900090009]
    movaps xmm2, xmm0
    psubusw xmm2, xmm1
    psubw xmm0, xmm2
    pmulhw xmm0, xmm1
    pmulhuw xmm0, xmm1
    ret

arithmetic_v4i32:
    paddd xmm0, xmm1
    pshufd xmm2, xmm0, 0xf5
    pshufd xmm3, xmm1, 0xf5
    pmuludq xmm0, xmm1
    pmuludq xmm2, xmm3
    shufps xmm0, xmm2, 0x88
    pshufd xmm0, xmm0, 0xd8
    psubd xmm0, xmm1
    por xmm0, xmm1
    pandn xmm0, xmm1
    ret

arithmetic_v2i64:
    paddq xmm0, xmm1
    movaps xmm2, xmm0
    psrlq xmm2, 0x20
    pmuludq xmm2, xmm1
    movaps xmm3, xmm1
    psrlq xmm3, 0x20
    pmuludq xmm3, xmm0
    paddq xmm2, xmm3
    pmuludq xmm0, xmm1
    psllq xmm2, 0x20
    paddq xmm0, xmm2
    psubq xmm0, xmm1
    pand xmm0, xmm1
    ret

shifts_v16i8:
    psllw xmm0, 3
    pand xmm0, xmmword ptr [rip + .Lconstant.f8f8f8f8f8f8f8f8f8f8f8f8f8f8f8f8]
    pxor xmm0, xmm1
    psrlw xmm0, 2
    pand xmm0, xmmword ptr [rip + .Lconstant.3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f]
    pxor xmm0, xmm1
    xorps xmm1, xmm1
    pcmpgtb xmm1, xmm0
    pxor xmm0, xmm1
    psrlw xmm0, 1
    pand xmm0, xmmword ptr [rip + .Lconstant.7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f]
    pxor xmm0, xmm1
    ret

shifts_v8i16:
    psllw xmm0, 3
    pxor xmm0, xmm1
    psrlw xmm0, 2
    pxor xmm0, xmm1
    psraw xmm0, 1
    ret

shifts_v4i32:
    pslld xmm0, 3
    pxor xmm0, xmm1
    psrld xmm0, 2
    pxor xmm0, xmm1
    psrad xmm0, 1
    ret

shifts_v2i64:
    psllq xmm0, 3
    pxor xmm0, xmm1
    psrlq xmm0, 2
    pxor xmm0, xmm1
    movaps xmm1, xmm0
    psrad xmm1, 1
    psrlq xmm0, 1
    shufps xmm0, xmm1, 0xd8
    pshufd xmm0, xmm0, 0xd8
    ret

shift_each_dword:
    xorps xmm2, xmm2
    movaps xmm3, xmm1
    punpckldq xmm3, xmm2
    pshufd xmm4, xmm3, 0xee
    movaps xmm5, xmm0
    psrad xmm5, xmm3
    movaps xmm3, xmm0
    psrad xmm3, xmm4
    shufps xmm5, xmm3, 0x50
    punpckhdq xmm1, xmm2
    pshufd xmm2, xmm1, 0xee
    movaps xmm3, xmm0
    psrad xmm3, xmm1
    psrad xmm0, xmm2
    shufps xmm3, xmm0, 0xfa
    shufps xmm5, xmm3, 0x88
    movaps xmm0, xmm5
    ret

shift_each_qword:
    pshufd xmm2, xmm1, 0xee
    movaps xmm3, xmm0
    psrlq xmm3, xmm1
    psrlq xmm0, xmm2
    shufps xmm3, xmm0, 0xe4
    movaps xmm0, xmm3
    ret

shift_all:
    movd xmm1, edi
    pslld xmm0, xmm1
    ret

compare_v16i8:
    movaps xmm2, xmm0
    pcmpeqb xmm2, xmm1
    movups xmmword ptr [rdi], xmm2
    movaps xmm2, xmm0
    pcmpgtb xmm2, xmm1
    movups xmmword ptr [rdi], xmm2
    movaps xmm2, xmm0
    pminub xmm2, xmm1
    pcmpeqb xmm2, xmm0
    movups xmmword ptr [rdi], xmm2
    ret

compare_v8i16:
    pcmpeqd xmm2, xmm2
    movaps xmm3, xmm0
    pcmpeqw xmm3, xmm1
    pxor xmm3, xmm2
    movups xmmword ptr [rdi], xmm3
    pxor xmm0, xmmword ptr [rip + .Lconstant.80008000800080008000800080008000]
    pxor xmm1, xmmword ptr [rip + .Lconstant.80008000800080008000800080008000]
    pcmpgtw xmm0, xmm1
    movups xmmword ptr [rdi], xmm0
    ret

compare_v2i64:
    movaps xmm2, xmm0
    pcmpeqd xmm2, xmm1
    pshufd xmm3, xmm2, 0xb1
    pand xmm2, xmm3
    movups xmmword ptr [rdi], xmm2
    pxor xmm0, xmmword ptr [rip + .Lconstant.00000000800000000000000080000000]
    pxor xmm1, xmmword ptr [rip + .Lconstant.00000000800000000000000080000000]
    movaps xmm2, xmm0
    pcmpgtd xmm2, xmm1
    pcmpeqd xmm0, xmm1
    pshufd xmm1, xmm2, 0xa0
    pand xmm0, xmm1
    por xmm0, xmm2
    pshufd xmm0, xmm0, 0xf5
    movups xmmword ptr [rdi], xmm0
    ret

extend_both_halves:
    xorps xmm1, xmm1
    movaps xmm2, xmm0
    punpcklbw xmm2, xmm1
    xorps xmm1, xmm1
    punpckhbw xmm0, xmm1
    movaps xmm1, xmm0
    movaps xmm0, xmm2
    ret

extend_sign:
    punpcklwd xmm0, xmm0
    psrad xmm0, 0x10
    ret

truncate_words:
    pand xmm0, xmmword ptr [rip + .Lconstant.00ff00ff00ff00ff00ff00ff00ff00ff]
    pand xmm1, xmmword ptr [rip + .Lconstant.00ff00ff00ff00ff00ff00ff00ff00ff]
    packuswb xmm0, xmm1
    ret

truncate_dwords:
    pslld xmm0, 0x10
    psrad xmm0, 0x10
    pslld xmm1, 0x10
    psrad xmm1, 0x10
    packssdw xmm0, xmm1
    ret

average:
    pavgb xmm0, xmm1
    ret

widening_product:
    xorps xmm2, xmm2
    punpcklwd xmm1, xmm2
    punpcklwd xmm0, xmm0
    pmaddwd xmm0, xmm1
    ret
