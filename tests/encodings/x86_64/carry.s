add_i256:
    mov r11, qword ptr [rdi]
    mov r10, qword ptr [rdi + 8]
    mov r8, qword ptr [rdi + 0x10]
    mov r9, qword ptr [rdi + 0x18]
    add r11, qword ptr [rsi]
    adc r10, qword ptr [rsi + 8]
    adc r8, qword ptr [rsi + 0x10]
    adc r9, qword ptr [rsi + 0x18]
    mov qword ptr [rdi], r11
    mov qword ptr [rdi + 8], r10
    mov qword ptr [rdi + 0x10], r8
    mov qword ptr [rdi + 0x18], r9
    ret

subtract_i128:
    mov rax, rdi
    sub rax, rdx
    mov rdx, rsi
    sbb rdx, rcx
    ret

less_i128:
    cmp rdi, rdx
    sbb rsi, rcx
    setb al
    ret

signed_less_i128:
    cmp rdi, rdx
    sbb rsi, rcx
    setl al
    ret

carry_in:
    bt edx, 0
    mov rax, rdi
    adc eax, esi
    seto dl
    ret

checked_product:
    mov rax, rdi
    imul rax, rsi
    jo .La
    ret
.La:
    ud2

count_if_less:
    cmp edi, esi
    mov rax, rdx
    adc eax, 0
    ret

mask_if_less:
    xor eax, eax
    cmp edi, esi
    sbb rax, rax
    ret
