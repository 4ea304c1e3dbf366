three_operands:
    vpsubd ymm0, ymm1, ymm0
    vpmulld ymm0, ymm0, ymmword ptr [rdi]
    ret

across_a_call:
    push rbp
    mov rbp, rsp
    push rbx
    sub rsp, 0x28
    test dword ptr [rsp], esp
    and rsp, -0x20
    vmovups ymmword ptr [rsp], ymm0
    mov rbx, rdi
    vzeroupper
    call work
    vmovups ymm0, ymmword ptr [rsp]
    vmovups ymmword ptr [rbx], ymm0
    vzeroupper
    lea rsp, [rbp - 8]
    pop rbx
    pop rbp
    ret

masked:
    vmaskmovps ymmword ptr [rdi], ymm0, ymm1
    vzeroupper
    ret

gather:
    vpgatherqq ymm2, qword ptr [ymm0*1], ymm1
    vmovaps ymm0, ymm2
    ret

to_bits:
    vpcmpltub k1, zmm0, zmm1
    kmovq rax, k1
    vzeroupper
    ret

from_bits:
    kmovw k1, edi
    vpblendmd zmm0{k1}, zmm1, zmm0
    ret

first_lane:
    movups xmm1, xmmword ptr [rdi]
    movss xmm0, xmm1
    ret
