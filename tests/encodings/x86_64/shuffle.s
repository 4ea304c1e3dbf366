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
    shufps xmm0, xmm1, 0xe4
    pshufd xmm0, xmm0, 0x78
    ret

upper_halves:
    punpckhqdq xmm0, xmm1
    ret

reverse_words:
    pshufd xmm0, xmm0, 0x4e
    pshuflw xmm0, xmm0, 0x1b
    pshufhw xmm0, xmm0, 0x1b
    ret

repeat_word:
    pshuflw xmm0, xmm0, 0xaa
    pshufd xmm0, xmm0, 0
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
    xorps xmm1, xmm1
    movaps xmm2, xmm0
    punpcklbw xmm2, xmm1
    punpckhbw xmm0, xmm1
    pshufd xmm0, xmm0, 0x4e
    pshuflw xmm0, xmm0, 0x1b
    pshufhw xmm0, xmm0, 0x1b
    pshufd xmm1, xmm2, 0x4e
    pshuflw xmm1, xmm1, 0x1b
    pshufhw xmm1, xmm1, 0x1b
    packuswb xmm0, xmm1
    ret

shift_in_zeros:
    pslldq xmm0, 4
    ret

lanes_v16i8:
    pextrw eax, xmm0, 2
    shr eax, 8
    imul eax, eax
    pextrw ecx, xmm0, 2
    movzx eax, al
    and ecx, 0xff00
    or ecx, eax
    pinsrw xmm0, ecx, 2
    ret

lanes_v8i16:
    pextrw eax, xmm0, 3
    imul eax, eax
    pinsrw xmm0, eax, 2
    ret

lanes_v4i32:
    pshufd xmm1, xmm0, 0xaa
    movd eax, xmm1
    imul eax, eax
    movd xmm1, eax
    movaps xmm2, xmm0
    shufps xmm2, xmm1, 0
    shufps xmm2, xmm0, 0xe8
    movaps xmm0, xmm2
    ret

lanes_v2i64:
    pshufd xmm1, xmm0, 0xee
    movq rax, xmm1
    imul rax, rax
    movq xmm1, rax
    shufps xmm1, xmm0, 0xe4
    movaps xmm0, xmm1
    ret

lanes_v4f32:
    pshufd xmm1, xmm0, 0x55
    mulss xmm1, xmm1
    movss xmm0, xmm1
    ret

build:
    movd xmm0, edi
    movd xmm1, esi
    movd xmm2, edx
    movd xmm3, ecx
    punpckldq xmm0, xmm1
    punpckldq xmm2, xmm3
    punpcklqdq xmm0, xmm2
    ret
