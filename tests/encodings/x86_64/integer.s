registers:
    mov rax, rsi
    lea rsi, [rdi + rax]
    sub rsi, rax
    and rsi, rax
    or rsi, rax
    xor rsi, rax
    imul rsi, rax
    not rsi
    mov rax, rsi
    neg rax
    cmovs rax, rsi
    bswap rax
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
    mov r8, rsi
    shrd r8, rdi, 9
    mov rcx, rdx
    shld r8, rsi, cl
    mov rax, rsi
    shrd rax, r8, cl
    ret

counts:
    mov r9d, 0x3f
    bsr r9d, edi
    xor r9d, 0x1f
    xor r9d, esi
    mov r8d, 0x20
    tzcnt r8d, r9d
    xor r8d, esi
    tzcnt r8d, r8d
    xor r8d, esi
    xor eax, eax
    bsr eax, r8d
    ret

swap_i16:
    mov rax, rdi
    rol ax, 8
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
    mov rax, rdi
    btr rax, rcx
    ret

extensions:
    mov r9, rdx
    movsx rax, dil
    movzx edx, si
    mov rcx, r9
    neg ecx
    ret

field:
    shl edi, 0x1b
    mov rax, rdi
    sar eax, 0x1b
    ret
