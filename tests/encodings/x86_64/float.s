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
    movsd xmm0, qword ptr [rsp + 8]
    pinsrw xmm0, word ptr [rsp + 0x10], 4
    movsd xmm1, qword ptr [rsp + 0x18]
    pinsrw xmm1, word ptr [rsp + 0x20], 4
    movaps xmm2, xmmword ptr [rip + .Lconstant.0000000000004000a000000000000000]
    movups xmmword ptr [rsp - 0x18], xmm0
    fld tbyte ptr [rsp - 0x18]
    movups xmmword ptr [rsp - 0x18], xmm1
    fld tbyte ptr [rsp - 0x18]
    faddp
    movups xmmword ptr [rsp - 0x18], xmm1
    fld tbyte ptr [rsp - 0x18]
    fsubp
    movups xmmword ptr [rsp - 0x18], xmm2
    fld tbyte ptr [rsp - 0x18]
    fmulp
    movups xmmword ptr [rsp - 0x18], xmm1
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
    xorps xmm0, xmmword ptr [rip + .Lconstant.80000000000000008000000000000000]
    addsd xmm0, xmm1
    andps xmm0, xmmword ptr [rip + .Lconstant.7fffffffffffffff7fffffffffffffff]
    addsd xmm0, xmm1
    andps xmm0, xmmword ptr [rip + .Lconstant.7fffffffffffffff7fffffffffffffff]
    andps xmm1, xmmword ptr [rip + .Lconstant.80000000000000008000000000000000]
    orps xmm0, xmm1
    ret

extremes:
    movaps xmm2, xmm0
    minss xmm2, xmm1
    movaps xmm3, xmm1
    cmpunordss xmm3, xmm1
    andps xmm0, xmm3
    andnps xmm3, xmm2
    orps xmm3, xmm0
    movaps xmm0, xmm3
    maxss xmm0, xmm1
    cmpunordss xmm1, xmm1
    andps xmm3, xmm1
    andnps xmm1, xmm0
    orps xmm1, xmm3
    movaps xmm0, xmm1
    ret

smaller:
    minsd xmm0, xmm1
    ret

conversions:
    xorps xmm0, xmm0
    cvtsi2ss xmm0, edi
    cvtss2sd xmm0, xmm0
    cvttsd2si rax, xmm0
    movq xmm0, rax
    punpckldq xmm0, xmmword ptr [rip + .Lconstant.00000000000000004530000043300000]
    subpd xmm0, xmmword ptr [rip + .Lconstant.45300000000000004330000000000000]
    pshufd xmm1, xmm0, 0xee
    addsd xmm0, xmm1
    cvtsd2ss xmm0, xmm0
    cvttss2si eax, xmm0
    ret

vector_conversions:
    cvtdq2pd xmm0, xmm0
    cvtpd2ps xmm0, xmm0
    cvttps2dq xmm0, xmm0
    cvtdq2ps xmm0, xmm0
    cvtps2pd xmm0, xmm0
    cvttpd2dq xmm0, xmm0
    ret

to_f80_and_back:
    mov qword ptr [rsp - 0x18], rdi
    fild qword ptr [rsp - 0x18]
    fstp qword ptr [rsp - 0x18]
    movsd xmm0, qword ptr [rsp - 0x18]
    sqrtsd xmm0, xmm0
    movsd qword ptr [rsp - 0x18], xmm0
    fld qword ptr [rsp - 0x18]
    fnstcw word ptr [rsp - 0xc]
    movzx eax, word ptr [rsp - 0xc]
    or eax, 0xc00
    mov word ptr [rsp - 0xa], ax
    fldcw word ptr [rsp - 0xa]
    fistp qword ptr [rsp - 0x18]
    fldcw word ptr [rsp - 0xc]
    mov eax, dword ptr [rsp - 0x18]
    ret

to_unsigned:
    cvttsd2si rax, xmm0
    subsd xmm0, qword ptr [rip + .Lconstant.43e0000000000000]
    cvttsd2si rcx, xmm0
    mov rdx, rax
    sar rdx, 0x3f
    and rcx, rdx
    or rcx, rax
    mov rax, rcx
    ret

lanes_to_unsigned:
    cvttps2dq xmm1, xmm0
    subps xmm0, xmmword ptr [rip + .Lconstant.4f0000004f0000004f0000004f000000]
    cvttps2dq xmm0, xmm0
    movaps xmm2, xmm1
    psrad xmm2, 0x1f
    pand xmm0, xmm2
    por xmm0, xmm1
    ret

bits:
    movq xmm0, rdi
    sqrtsd xmm0, xmm0
    movq rax, xmm0
    ret

compare_f80:
    movsd xmm0, qword ptr [rsp + 8]
    pinsrw xmm0, word ptr [rsp + 0x10], 4
    movsd xmm1, qword ptr [rsp + 0x18]
    pinsrw xmm1, word ptr [rsp + 0x20], 4
    movups xmmword ptr [rsp - 0x18], xmm1
    fld tbyte ptr [rsp - 0x18]
    movups xmmword ptr [rsp - 0x18], xmm0
    fld tbyte ptr [rsp - 0x18]
    fucomip st, st(1)
    fstp st(0)
    seta al
    mov byte ptr [rdi], al
    ret

compare_vectors:
    movaps xmm2, xmm0
    cmpeqps xmm2, xmm1
    movups xmmword ptr [rdi], xmm2
    movaps xmm2, xmm1
    cmpltps xmm2, xmm0
    movups xmmword ptr [rdi], xmm2
    movaps xmm2, xmm0
    cmpordps xmm2, xmm1
    cmpneqps xmm0, xmm1
    andps xmm2, xmm0
    movups xmmword ptr [rdi], xmm2
    ret
