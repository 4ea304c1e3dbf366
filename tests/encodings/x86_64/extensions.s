counts:
    popcnt rdi, rdi
    xor rdi, rsi
    lzcnt rdi, rdi
    xor rsi, rdi
    tzcnt rsi, rsi
    mov rax, rsi
    ret

shifts:
    shlx eax, edi, esi
    shrx eax, eax, esi
    sarx eax, eax, esi
    andn eax, eax, esi
    ret

clear_lowest:
    blsr rax, rdi
    ret

fused_f32:
    vfmadd231ss xmm2, xmm0, xmm1
    vmovaps xmm0, xmm2
    ret

fused_f64:
    vfmadd231sd xmm2, xmm0, xmm1
    vmovaps xmm0, xmm2
    ret

fused_v4f32:
    vfmadd231ps xmm2, xmm0, xmm1
    vmovaps xmm0, xmm2
    ret

fused_v2f64:
    vfmadd231pd xmm2, xmm0, xmm1
    vmovaps xmm0, xmm2
    ret

rounding_f32:
    roundss xmm0, xmm0, 9
    ret

rounding_f64:
    roundsd xmm0, xmm0, 0xa
    ret

rounding_v4f32:
    roundps xmm0, xmm0, 0xb
    ret

rounding_v2f64:
    roundpd xmm0, xmm0, 4
    ret

extremes_v16i8:
    pminsb xmm0, xmm1
    pabsb xmm0, xmm0
    pmaxsb xmm0, xmm1
    ret

extremes_v8i16:
    pminsw xmm0, xmm1
    pabsw xmm0, xmm0
    pmaxsw xmm0, xmm1
    pmullw xmm0, xmm1
    pminuw xmm0, xmm1
    paddw xmm0, xmm1
    pmaxuw xmm0, xmm1
    ret

extremes_v4i32:
    pminsd xmm0, xmm1
    pabsd xmm0, xmm0
    pmaxsd xmm0, xmm1
    pmulld xmm0, xmm1
    pminud xmm0, xmm1
    paddd xmm0, xmm1
    pmaxud xmm0, xmm1
    ret

compare_qwords:
    movaps xmm2, xmm0
    pcmpeqq xmm2, xmm1
    movups xmmword ptr [rdi], xmm2
    pcmpgtq xmm0, xmm1
    movups xmmword ptr [rdi], xmm0
    ret

extend_sign:
    pmovsxbd xmm0, xmm0
    ret

extend_zero:
    pmovzxwq xmm0, xmm0
    ret

truncate_f80:
    movsd xmm0, qword ptr [rsp + 8]
    pinsrw xmm0, word ptr [rsp + 0x10], 4
    movups xmmword ptr [rsp - 0x18], xmm0
    fld tbyte ptr [rsp - 0x18]
    fisttp qword ptr [rsp - 0x18]
    mov rax, qword ptr [rsp - 0x18]
    ret

reverse_bytes:
    pshufb xmm0, xmmword ptr [rip + .Lconstant.000102030405060708090a0b0c0d0e0f]
    ret

lanes_v16i8:
    pextrb eax, xmm0, 5
    imul eax, eax
    pinsrb xmm0, eax, 4
    ret

lanes_v4i32:
    pextrd eax, xmm0, 2
    imul eax, eax
    pinsrd xmm0, eax, 1
    ret

lanes_v2i64:
    pextrq rax, xmm0, 1
    imul rax, rax
    pinsrq xmm0, rax, 0
    ret
