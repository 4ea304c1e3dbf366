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
    cmovg rsi, rdi
    mov rax, rsi
    ret

choose_i128:
    test r8b, 1
    cmovne rdx, rdi
    cmovne rcx, rsi
    mov rax, rdx
    mov rdx, rcx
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
    jne .L7
    jnp .La
.L7:
    movaps xmm0, xmm1
.La:
    ret

table:
    lea rax, [rip + .L1c]
    movsxd rcx, dword ptr [rax + rdi*4]
    add rcx, rax
    jmp rcx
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
    push rbx
    sub rsp, 0x10
    movsd qword ptr [rsp], xmm0
    mov rbx, rdi
    mov eax, 1
    call log
    movsd xmm0, qword ptr [rsp]
    mov r11, rbx
    call r11
    mov rax, rbx
    add rsp, 0x10
    pop rbx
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
    mov eax, 0x28
    mov dword ptr [rdi], eax
    mov eax, 0x30
    mov dword ptr [rdi + 4], eax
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
    cmova rsi, rax
    cmova rax, rcx
    mov qword ptr [rdi + 8], rax
    mov rax, qword ptr [rsi]
    add rsp, 0xb8
    ret

unreachable_traps:
    test sil, 1
    jne .L7
    ret
.L7:
    mov qword ptr [rdi], rdi
    ud2
