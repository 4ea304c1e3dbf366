arithmetic_f32:
    addss xmm0, xmm1
    subss xmm0, xmm1
    mulss xmm0, dword ptr [rip + .Lconstant.40200000]
    divss xmm0, xmm1
    sqrtss xmm0, xmm0
    ret

arithmetic_f64:
    addsd xmm0, xmm1
    subsd xmm0, xmm1
    mulsd xmm0, qword ptr [rip + .Lconstant.4004000000000000]
    divsd xmm0, xmm1
    sqrtsd xmm0, xmm0
    ret

arithmetic_v4f32:
    addps xmm0, xmm1
    subps xmm0, xmm1
    mulps xmm0, xmmword ptr [rip + .Lconstant.40200000402000004020000040200000]
    divps xmm0, xmm1
    sqrtps xmm0, xmm0
    ret

arithmetic_v2f64:
    addpd xmm0, xmm1
    subpd xmm0, xmm1
    mulpd xmm0, xmmword ptr [rip + .Lconstant.40040000000000004004000000000000]
    divpd xmm0, xmm1
    sqrtpd xmm0, xmm0
    ret

arithmetic_f80:
    movsd xmm6, qword ptr [rsp + 8]
    pinsrw xmm6, word ptr [rsp + 0x10], 4
    movsd xmm9, qword ptr [rsp + 0x18]
    pinsrw xmm9, word ptr [rsp + 0x20], 4
    movaps xmm5, xmmword ptr [rip + .Lconstant.0000000000004000a000000000000000]
    movups xmmword ptr [rsp - 0x18], xmm6
    fld tbyte ptr [rsp - 0x18]
    movups xmmword ptr [rsp - 0x18], xmm9
    fld tbyte ptr [rsp - 0x18]
    faddp
    movups xmmword ptr [rsp - 0x18], xmm9
    fld tbyte ptr [rsp - 0x18]
    fsubp
    movups xmmword ptr [rsp - 0x18], xmm5
    fld tbyte ptr [rsp - 0x18]
    fmulp
    movups xmmword ptr [rsp - 0x18], xmm9
    fld tbyte ptr [rsp - 0x18]
    fdivp
    fsqrt
    fstp tbyte ptr [rsp - 0x18]
    movsd xmm0, qword ptr [rsp - 0x18]
    pinsrw xmm0, word ptr [rsp - 0x10], 4
    movups xmmword ptr [rsp - 0x18], xmm0
    fld tbyte ptr [rsp - 0x18]
    ret

signs:
    xorps xmm0, xmmword ptr [rip + .Lconstant.00000000000000008000000000000000]
    addsd xmm0, xmm1
    andps xmm0, xmmword ptr [rip + .Lconstant.ffffffffffffffff7fffffffffffffff]
    addsd xmm0, xmm1
    andps xmm0, xmmword ptr [rip + .Lconstant.ffffffffffffffff7fffffffffffffff]
    andps xmm1, xmmword ptr [rip + .Lconstant.00000000000000008000000000000000]
    orps xmm0, xmm1
    ret

extremes:
    movaps xmm8, xmm0
    minss xmm8, xmm1
    movaps xmm5, xmm1
    cmpunordss xmm5, xmm1
    andps xmm0, xmm5
    andnps xmm5, xmm8
    orps xmm5, xmm0
    movaps xmm7, xmm5
    maxss xmm7, xmm1
    cmpunordss xmm1, xmm1
    andps xmm5, xmm1
    andnps xmm1, xmm7
    movaps xmm0, xmm1
    orps xmm0, xmm5
    ret

smaller:
    minsd xmm0, xmm1
    ret

conversions:
    xorps xmm9, xmm9
    cvtsi2ss xmm9, edi
    cvtss2sd xmm9, xmm9
    cvttsd2si r11, xmm9
    movq xmm6, r11
    punpckldq xmm6, xmmword ptr [rip + .Lconstant.00000000000000004530000043300000]
    subpd xmm6, xmmword ptr [rip + .Lconstant.45300000000000004330000000000000]
    pshufd xmm13, xmm6, 0xee
    addsd xmm6, xmm13
    cvtsd2ss xmm6, xmm6
    cvttss2si eax, xmm6
    ret

vector_conversions:
    cvtdq2pd xmm7, xmm0
    cvtpd2ps xmm6, xmm7
    cvttps2dq xmm6, xmm6
    cvtdq2ps xmm6, xmm6
    cvtps2pd xmm6, xmm6
    cvttpd2dq xmm0, xmm6
    ret

to_f80_and_back:
    mov qword ptr [rsp - 0x18], rdi
    fild qword ptr [rsp - 0x18]
    fstp qword ptr [rsp - 0x18]
    movsd xmm7, qword ptr [rsp - 0x18]
    sqrtsd xmm7, xmm7
    movsd qword ptr [rsp - 0x18], xmm7
    fld qword ptr [rsp - 0x18]
    fnstcw word ptr [rsp - 0xc]
    movzx r10d, word ptr [rsp - 0xc]
    or r10d, 0xc00
    mov word ptr [rsp - 0xa], r10w
    fldcw word ptr [rsp - 0xa]
    fistp qword ptr [rsp - 0x18]
    fldcw word ptr [rsp - 0xc]
    mov eax, dword ptr [rsp - 0x18]
    ret

to_unsigned:
    cvttsd2si rdx, xmm0
    subsd xmm0, qword ptr [rip + .Lconstant.43e000000000000043e0000000000000]
    cvttsd2si rax, xmm0
    mov r8, rdx
    sar r8, 0x3f
    and rax, r8
    or rax, rdx
    ret

lanes_to_unsigned:
    cvttps2dq xmm2, xmm0
    subps xmm0, xmmword ptr [rip + .Lconstant.4f0000004f0000004f0000004f000000]
    cvttps2dq xmm0, xmm0
    movaps xmm8, xmm2
    psrad xmm8, 0x1f
    pand xmm0, xmm8
    por xmm0, xmm2
    ret

bits:
    movq xmm2, rdi
    sqrtsd xmm2, xmm2
    movq rax, xmm2
    ret

compare_f80:
    movsd xmm4, qword ptr [rsp + 8]
    pinsrw xmm4, word ptr [rsp + 0x10], 4
    movsd xmm8, qword ptr [rsp + 0x18]
    pinsrw xmm8, word ptr [rsp + 0x20], 4
    movups xmmword ptr [rsp - 0x18], xmm8
    fld tbyte ptr [rsp - 0x18]
    movups xmmword ptr [rsp - 0x18], xmm4
    fld tbyte ptr [rsp - 0x18]
    fucomip st, st(1)
    fstp st(0)
    seta al
    mov byte ptr [rdi], al
    ret

compare_vectors:
    movaps xmm8, xmm0
    cmpeqps xmm8, xmm1
    movups xmmword ptr [rdi], xmm8
    movaps xmm9, xmm1
    cmpltps xmm9, xmm0
    movups xmmword ptr [rdi], xmm9
    movaps xmm10, xmm0
    cmpordps xmm10, xmm1
    cmpneqps xmm0, xmm1
    andps xmm10, xmm0
    movups xmmword ptr [rdi], xmm10
    ret
