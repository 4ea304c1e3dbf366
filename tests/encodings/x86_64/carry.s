add_i256:
    mov rax, qword ptr [rdi]
    mov rcx, qword ptr [rdi + 8]
    mov rdx, qword ptr [rdi + 0x10]
    mov r8, qword ptr [rdi + 0x18]
    add rax, qword ptr [rsi]
    adc rcx, qword ptr [rsi + 8]
    adc rdx, qword ptr [rsi + 0x10]
    adc r8, qword ptr [rsi + 0x18]
    mov qword ptr [rdi], rax
    mov qword ptr [rdi + 8], rcx
    mov qword ptr [rdi + 0x10], rdx
    mov qword ptr [rdi + 0x18], r8
    ret

subtract_i128:
    sub rdi, rdx
    sbb rsi, rcx
    mov rdx, rsi
    mov rax, rdi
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
    adc edi, esi
    seto dl
    mov rax, rdi
    ret

checked_product:
    imul rdi, rsi
    jo .La
    mov rax, rdi
    ret
.La:
    ud2

count_if_less:
    cmp edi, esi
    adc edx, 0
    mov rax, rdx
    ret

mask_if_less:
    xor eax, eax
    cmp edi, esi
    sbb rax, rax
    ret
