calls:
    stp d8, d9, [sp, #-0x20]!
    stp x19, x30, [sp, #0x10]
    mov x19, x0
    mov v8.16b, v0.16b
    bl give
    mov v9.16b, v0.16b
    mov x0, x19
    mov x9, x19
    blr x9
    fadd d0, d8, d9
    ldp x19, x30, [sp, #0x10]
    ldp d8, d9, [sp], #0x20
    ret

vector_across_a_call:
    sub sp, sp, #0x20
    str x30, [sp, #0x10]
    str q0, [sp]
    bl give
    ldr q0, [sp]
    ldr x30, [sp, #0x10]
    add sp, sp, #0x20
    ret

small:
    sub sp, sp, #0x30
    str x30, [sp, #0x20]
    mov x0, sp
    bl take
    ldr x30, [sp, #0x20]
    add sp, sp, #0x30
    ret

huge:
    str x30, [sp, #-0x10]!
    mov x17, #0xffffffffffff4000
    movk x17, #0xc465, lsl #16
    add x16, sp, x17
.L10:
    sub sp, sp, #0x1, lsl #12
    ldr xzr, [sp]
    cmp sp, x16
    b.ne .L10
    sub sp, sp, #0xa00
    ldr xzr, [sp]
    mov x0, sp
    bl take
    mov w17, #0xc000
    movk w17, #0x3b9a, lsl #16
    add sp, sp, x17
    add sp, sp, #0xa00
    ldr x30, [sp], #0x10
    ret

dynamic:
    str x19, [sp, #-0x20]!
    stp x29, x30, [sp, #0x10]
    add x29, sp, #0x10
    mov x19, sp
    sub x16, sp, x0
    and x16, x16, #0xfffffffffffffff0
.L18:
    ldr xzr, [sp]
    sub sp, sp, #0x1, lsl #12
    cmp sp, x16
    b.hi .L18
    mov sp, x16
    ldr xzr, [sp]
    mov x0, sp
    bl take
    mov sp, x19
    sub sp, x29, #0x10
    ldp x29, x30, [sp, #0x10]
    ldr x19, [sp], #0x20
    ret

variadic:
    sub sp, sp, #0xe0
    stp x1, x2, [sp, #0x28]
    stp x3, x4, [sp, #0x38]
    stp x5, x6, [sp, #0x48]
    str x7, [sp, #0x58]
    stp q0, q1, [sp, #0x60]
    stp q2, q3, [sp, #0x80]
    stp q4, q5, [sp, #0xa0]
    stp q6, q7, [sp, #0xc0]
    add x0, sp, #0xe0
    str x0, [sp]
    add x0, sp, #0x60
    str x0, [sp, #0x8]
    mov w0, #0xffffffc8
    str w0, [sp, #0x18]
    add x0, sp, #0xe0
    str x0, [sp, #0x10]
    mov w0, #0xffffff80
    str w0, [sp, #0x1c]
    ldr w0, [sp, #0x18]
    ldp x1, x2, [sp]
    add x2, x2, w0, sxtw
    add w0, w0, #0x8
    add x3, x1, #0x8
    cmp w0, #0x0
    csel x2, x2, x1, le
    csel w0, w0, wzr, le
    csel x1, x1, x3, le
    str w0, [sp, #0x18]
    str x1, [sp]
    ldr x0, [x2]
    add sp, sp, #0xe0
    ret
