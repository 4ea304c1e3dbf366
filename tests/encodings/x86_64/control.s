integer_conditions:
    cmp edi, esi
    sete al
    mov byte ptr [rdx], al
    cmp edi, esi
    setne al
    mov byte ptr [rdx], al
    cmp edi, esi
    setb al
    mov byte ptr [rdx], al
    cmp edi, esi
    setbe al
    mov byte ptr [rdx], al
    cmp edi, esi
    seta al
    mov byte ptr [rdx], al
    cmp edi, esi
    setae al
    mov byte ptr [rdx], al
    cmp edi, esi
    setl al
    mov byte ptr [rdx], al
    cmp edi, esi
    setle al
    mov byte ptr [rdx], al
    cmp edi, esi
    setg al
    mov byte ptr [rdx], al
    cmp edi, esi
    setge al
    mov byte ptr [rdx], al
    ret

float_conditions:
    ucomisd xmm0, xmm1
    sete al
    setnp cl
    and al, cl
    mov byte ptr [rdi], al
    ucomisd xmm0, xmm1
    setne al
    setp cl
    or al, cl
    mov byte ptr [rdi], al
    ucomisd xmm0, xmm1
    seta al
    mov byte ptr [rdi], al
    ucomisd xmm1, xmm0
    setae al
    mov byte ptr [rdi], al
    ucomisd xmm0, xmm1
    setne al
    mov byte ptr [rdi], al
    ucomisd xmm0, xmm1
    setnp al
    mov byte ptr [rdi], al
    ucomisd xmm0, xmm1
    setp al
    mov byte ptr [rdi], al
    ret

choose:
    cmp dl, 9
    mov rax, rsi
    cmovg rax, rdi
    ret

choose_i128:
    test r8b, 1
    mov rax, rdx
    cmovne rax, rdi
    mov rdx, rcx
    cmovne rdx, rsi
    ret

choose_vector:
    test dil, 1
    je .L9
    movaps xmm0, xmm1
.L9:
    ret

bit_tests:
    xor eax, eax
    bt rdi, 0x28
    setb al
    xor edx, edx
    test esi, 0x1000
    sete dl
    ret

count_down:
.L0:
    mov dword ptr [rdi], esi
    dec esi
    jne .L0
    ret

floats_equal:
    ucomiss xmm0, xmm1
    movaps xmm3, xmm1
    jne .Lb
    jp .Lb
    ret
.Lb:
    movaps xmm0, xmm3
    ret

table:
    lea rsi, [rip + .L1c]
    movsxd rdi, dword ptr [rsi + rdi*4]
    add rdi, rsi
    jmp rdi
.L10:
    lea rax, [rip + .L18]
    ret
.L18:
    xor eax, eax
    ret
    nop
.L1c:
    .long .L10 - .L1c
    .long .L18 - .L1c
    .long .L10 - .L1c

computed_goto:
    jmp qword ptr [rdi]
    ret

calls:
    push rbp
    sub rsp, 0x10
    mov rbp, rdi
    movups xmmword ptr [rsp], xmm0
    mov eax, 1
    call log
    movups xmm0, xmmword ptr [rsp]
    mov r11, rbp
    call r11
    mov rax, rbp
    add rsp, 0x10
    pop rbp
    ret

variadic:
    sub rsp, 0xb8
    mov qword ptr [rsp + 0x28], r9
    movups xmmword ptr [rsp + 0x30], xmm0
    movups xmmword ptr [rsp + 0x40], xmm1
    movups xmmword ptr [rsp + 0x50], xmm2
    movups xmmword ptr [rsp + 0x60], xmm3
    movups xmmword ptr [rsp + 0x70], xmm4
    movups xmmword ptr [rsp + 0x80], xmm5
    movups xmmword ptr [rsp + 0x90], xmm6
    movups xmmword ptr [rsp + 0xa0], xmm7
    mov dword ptr [rdi], 0x28
    mov dword ptr [rdi + 4], 0x30
    lea rax, [rsp + 0xc0]
    mov qword ptr [rdi + 8], rax
    mov rax, rsp
    mov qword ptr [rdi + 0x10], rax
    mov rax, qword ptr [rdi + 8]
    lea rcx, [rax + 8]
    mov edx, dword ptr [rdi]
    lea esi, [rdx + 8]
    cmp edx, 0x28
    cmova esi, edx
    mov dword ptr [rdi], esi
    mov rsi, qword ptr [rdi + 0x10]
    add rsi, rdx
    cmp edx, 0x28
    mov rdx, rax
    cmovbe rdx, rsi
    cmovbe rcx, rax
    mov qword ptr [rdi + 8], rcx
    mov rax, qword ptr [rdx]
    add rsp, 0xb8
    ret
