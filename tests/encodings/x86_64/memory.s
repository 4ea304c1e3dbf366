indexed:
    movsx rax, word ptr [rdi + rsi*2 + 6]
    ret

record:
    lea rax, [rsi + rsi*2]
    lea rax, [rdi + rax*8]
    ret

symbols:
    lea rax, [rip + near]
    mov dword ptr [rip + near+8], -7
    mov rcx, qword ptr [rip + far@GOTPCREL]
    mov qword ptr [rcx], rax
    mov rax, rcx
    ret

folded:
    imul edi, dword ptr [rsi]
    mov rax, rdi
    ret

volatile_stays:
    mov eax, dword ptr [rsi]
    imul eax, edi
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
    movzx eax, byte ptr [rdi]
    mov byte ptr [rsi], al
    movzx eax, word ptr [rdi]
    mov word ptr [rsi], ax
    movss xmm0, dword ptr [rdi]
    movss dword ptr [rsi], xmm0
    movsd xmm0, qword ptr [rdi]
    movsd qword ptr [rsi], xmm0
    movsd xmm0, qword ptr [rdi]
    pinsrw xmm0, word ptr [rdi + 8], 4
    movsd qword ptr [rsi], xmm0
    pextrw eax, xmm0, 4
    mov word ptr [rsi + 8], ax
    movups xmm0, xmmword ptr [rdi]
    movups xmmword ptr [rsi], xmm0
    ret

atomic:
    mov eax, dword ptr [rdi]
    mov dword ptr [rdi], eax
    mfence
    ret

dynamic:
    push rbp
    mov rbp, rsp
    push rbx
    push rsi
    mov rbx, rsp
    mov rax, rsp
    sub rax, rdi
    and rax, -0x10
.L13:
    test dword ptr [rsp], esp
    sub rsp, 0x1000
    cmp rsp, rax
    ja .L13
    mov rsp, rax
    test dword ptr [rsp], esp
    mov rdi, rsp
    call use
    mov rsp, rbx
    lea rsp, [rbp - 8]
    pop rbx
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

prefetch:
    prefetcht0 byte ptr [rdi + 0x40]
    prefetcht1 byte ptr [rsi]
    prefetcht2 byte ptr [rdi]
    prefetchnta byte ptr [rsi]
    ret

.section .bss
near:
    .zero 16
