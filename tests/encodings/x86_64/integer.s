registers:
    lea rax, [rdi + rsi]
    sub rax, rsi
    and rax, rsi
    or rax, rsi
    xor rax, rsi
    imul rax, rsi
    not rax
    mov rcx, rax
    neg rcx
    cmovs rcx, rax
    bswap rcx
    mov rax, rcx
    ret

immediates:
    sub edi, esi
    inc edi
    xor edi, 5
    dec edi
    or edi, 0x1000
    sub edi, -0x80
    and edi, -0x186a0
    imul eax, edi, 7
    xor eax, esi
    imul eax, 0x3e8
    xor eax, esi
    lea eax, [rax + rax*4]
    shl eax, 3
    ret

wide_immediates:
    mov rax, 0x123456789abcd27
    ret

shifts_i8:
    lea eax, [rdi + rdi]
    xor eax, esi
    shr al, 1
    xor eax, esi
    sar al, 3
    rol al, 5
    mov rcx, rsi
    shl eax, cl
    shr al, cl
    sar al, cl
    ror al, cl
    ret

shifts_i16:
    lea eax, [rdi + rdi]
    xor eax, esi
    shr ax, 1
    xor eax, esi
    sar ax, 3
    rol ax, 5
    mov rcx, rsi
    shl eax, cl
    shr ax, cl
    sar ax, cl
    ror ax, cl
    ret

shifts_i32:
    lea eax, [rdi + rdi]
    xor eax, esi
    shr eax, 1
    xor eax, esi
    sar eax, 3
    rol eax, 5
    mov rcx, rsi
    shl eax, cl
    shr eax, cl
    sar eax, cl
    ror eax, cl
    ret

shifts_i64:
    lea rax, [rdi + rdi]
    xor rax, rsi
    shr rax, 1
    xor rax, rsi
    sar rax, 3
    rol rax, 5
    mov rcx, rsi
    shl rax, cl
    shr rax, cl
    sar rax, cl
    ror rax, cl
    ret

funnels:
    shld rdi, rsi, 7
    mov rax, rsi
    shrd rax, rdi, 9
    mov rcx, rdx
    shld rax, rsi, cl
    shrd rsi, rax, cl
    mov rax, rsi
    ret

counts:
    mov eax, 0x3f
    bsr eax, edi
    xor eax, 0x1f
    xor eax, esi
    mov ecx, 0x20
    tzcnt ecx, eax
    xor ecx, esi
    tzcnt ecx, ecx
    xor ecx, esi
    xor eax, eax
    bsr eax, ecx
    ret

swap_i16:
    rol di, 8
    mov rax, rdi
    ret

divisions:
    mov rax, rdi
    cdq
    idiv esi
    xor edx, edx
    div esi
    mov rax, rdx
    ret

high_products:
    mov rax, rdi
    mul rsi
    mov rax, rdx
    imul rsi
    mov rax, rdx
    ret

quotient_and_remainder:
    mov rax, rdi
    cqo
    idiv rsi
    imul rsi, rax
    sub rdi, rsi
    mov rdx, rdi
    ret

full_product:
    mov eax, 0x3e8
    mul rdi
    ret

tagged:
    lea rax, [rdi*8 + 5]
    ret

scaled_sum:
    lea rax, [rdi + rsi*8 + 5]
    ret

single_bits:
    bts rdi, rsi
    btc rdi, rdx
    btr rdi, rcx
    mov rax, rdi
    ret

extensions:
    movsx rax, dil
    movzx ecx, si
    neg edx
    mov rsi, rcx
    mov rcx, rdx
    mov rdx, rsi
    ret

field:
    shl edi, 0x1b
    sar edi, 0x1b
    mov rax, rdi
    ret

add_to_truncated:
    lea eax, [rdi + 5]
    mov dword ptr [rsi], eax
    mov rax, rdi
    ret
