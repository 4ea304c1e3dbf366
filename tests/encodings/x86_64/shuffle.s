permute:
    pshufd xmm0, xmm0, 0x87
    ret

replace_first:
    movss xmm0, xmm1
    ret

two_pairs:
    shufps xmm0, xmm1, 0x53
    ret

mixed_pairs:
    movaps xmm7, xmm0
    shufps xmm0, xmm1, 0xa0
    shufps xmm1, xmm7, 0x5f
    shufps xmm0, xmm1, 0x88
    ret

upper_halves:
    punpckhqdq xmm0, xmm1
    ret

reverse_words:
    pshufd xmm2, xmm0, 0x4e
    pshuflw xmm4, xmm2, 0x1b
    pshufhw xmm0, xmm4, 0x1b
    ret

repeat_word:
    pshuflw xmm2, xmm0, 0xaa
    pshufd xmm0, xmm2, 0
    ret

odd_words:
    psrad xmm0, 0x10
    psrad xmm1, 0x10
    packssdw xmm0, xmm1
    ret

blend_words:
    pand xmm0, xmmword ptr [rip + .Lconstant.0000ffffffff0000ffffffff0000ffff]
    pand xmm1, xmmword ptr [rip + .Lconstant.ffff00000000ffff00000000ffff0000]
    por xmm0, xmm1
    ret

bytes_down:
    psrldq xmm0, 3
    ret

bytes_up:
    pslldq xmm0, 1
    ret

reverse_bytes:
    xorps xmm2, xmm2
    movaps xmm4, xmm0
    punpcklbw xmm4, xmm2
    punpckhbw xmm0, xmm2
    pshufd xmm8, xmm0, 0x4e
    pshuflw xmm10, xmm8, 0x1b
    pshufhw xmm0, xmm10, 0x1b
    pshufd xmm14, xmm4, 0x4e
    pshuflw xmm1, xmm14, 0x1b
    pshufhw xmm1, xmm1, 0x1b
    packuswb xmm0, xmm1
    ret

shift_in_zeros:
    pslldq xmm0, 4
    ret

lanes_v16i8:
    pextrw edi, xmm0, 2
    shr edi, 8
    imul edi, edi
    pextrw r8d, xmm0, 2
    movzx edi, dil
    and r8d, 0xff00
    or r8d, edi
    pinsrw xmm0, r8d, 2
    ret

lanes_v8i16:
    pextrw esi, xmm0, 3
    imul esi, esi
    pinsrw xmm0, esi, 2
    ret

lanes_v4i32:
    pshufd xmm6, xmm0, 0xaa
    movaps xmm13, xmm0
    movd esi, xmm6
    imul esi, esi
    movd xmm5, esi
    shufps xmm0, xmm5, 0
    shufps xmm0, xmm13, 0xe8
    ret

lanes_v2i64:
    pshufd xmm5, xmm0, 0xee
    movaps xmm11, xmm0
    movq rsi, xmm5
    imul rsi, rsi
    movq xmm0, rsi
    shufps xmm0, xmm11, 0xe4
    ret

lanes_v4f32:
    pshufd xmm3, xmm0, 0x55
    mulss xmm3, xmm3
    movss xmm0, xmm3
    ret

build:
    movd xmm0, edi
    movd xmm5, esi
    movd xmm12, edx
    movd xmm11, ecx
    punpckldq xmm0, xmm5
    punpckldq xmm12, xmm11
    punpcklqdq xmm0, xmm12
    ret
