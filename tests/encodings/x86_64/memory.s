indexed:
    movsx rax, word ptr [rdi + rsi*2 + 6]
    ret

record:
    lea rdx, [rsi + rsi*2]
    lea rax, [rdi + rdx*8]
    ret

symbols:
    mov dword ptr [rip + near+8], -7
    mov rsi, qword ptr [rip + far@GOTPCREL]
    lea rdi, [rip + near]
    mov qword ptr [rsi], rdi
    mov rax, qword ptr [rip + far@GOTPCREL]
    ret

folded:
    mov rax, rdi
    imul eax, dword ptr [rsi]
    ret

volatile_stays:
    mov esi, dword ptr [rsi]
    mov rax, rdi
    imul eax, esi
    ret

in_place:
    inc qword ptr [rdi]
    xor word ptr [rsi], dx
    or byte ptr [rdi], 0x80
    ret

shift_in_place:
    sar dword ptr [rdi], 2
    ret

store_flag:
    test esi, esi
    sets byte ptr [rdi]
    ret

copies:
    movzx r10d, byte ptr [rdi]
    mov byte ptr [rsi], r10b
    movzx r11d, word ptr [rdi]
    mov word ptr [rsi], r11w
    movss xmm12, dword ptr [rdi]
    movss dword ptr [rsi], xmm12
    movsd xmm13, qword ptr [rdi]
    movsd qword ptr [rsi], xmm13
    movsd xmm14, qword ptr [rdi]
    pinsrw xmm14, word ptr [rdi + 8], 4
    movsd qword ptr [rsi], xmm14
    pextrw eax, xmm14, 4
    mov word ptr [rsi + 8], ax
    movups xmm0, xmmword ptr [rdi]
    movups xmmword ptr [rsi], xmm0
    ret

atomic:
    mov edx, dword ptr [rdi]
    mov dword ptr [rdi], edx
    mfence
    ret

dynamic:
    push rbp
    mov rbp, rsp
    push r12
    push rsi
    mov r12, rsp
    mov rsi, rsp
    sub rsi, rdi
    and rsi, -0x10
.L14:
    test dword ptr [rsp], esp
    sub rsp, 0x1000
    cmp rsp, rsi
    ja .L14
    mov rsp, rsi
    test dword ptr [rsp], esp
    mov rdi, rsp
    call use
    mov rsp, r12
    lea rsp, [rbp - 8]
    pop r12
    pop rbp
    ret

large_frame:
    lea r11, [rsp - 0x186a8]
.L8:
    test dword ptr [rsp], esp
    sub rsp, 0x1000
    cmp rsp, r11
    ja .L8
    mov rsp, r11
    test dword ptr [rsp], esp
    mov rdi, rsp
    call use
    add rsp, 0x186a8
    ret

red_zone:
    mov qword ptr [rsp - 8], rdi
    ret

.section .bss
near:
    .zero 16
