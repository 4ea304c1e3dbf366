interleaved:
    ld3 {v18.4s, v19.4s, v20.4s}, [x0], #0x30
    sub v17.4s, v19.4s, v20.4s
    mov v16.16b, v18.16b
    st2 {v16.4s, v17.4s}, [x1]
    ret

short_of_a_member:
    ld2 {v18.2s, v19.2s}, [x0]
    add x0, x0, #0xc
    ld2 {v16.2s, v17.2s}, [x0]
    zip1 v0.2d, v18.2d, v17.2d
    ret

table_in_registers:
    ldp q16, q17, [x0]
    ldr q18, [x0, #0x20]
    tbl v0.16b, {v16.16b, v17.16b, v18.16b}, v0.16b
    tbx v0.16b, {v16.16b, v17.16b, v18.16b}, v1.16b
    ret

product_of_halves:
    uzp1 v2.4s, v1.4s, v1.4s
    shrn v1.2s, v1.2d, #0x20
    umlal v0.2d, v2.2s, v1.2s
    ret

upper_half_by_lane:
    sqdmlsl2 v0.2d, v1.4s, v2.s[3]
    ret

narrow_both:
    sqrshrun v0.4h, v0.4s, #0x7
    sqrshrun2 v0.8h, v1.4s, #0x7
    ret

nibbles_of_a_mask:
    shrn v0.8b, v0.8h, #0x4
    mov x0, v0.d[0]
    ret

rotations:
    rev32 v0.8h, v0.8h
    shl v2.4s, v1.4s, #0x19
    sri v2.4s, v1.4s, #0x7
    mov v1.16b, v2.16b
    ret

two_steps:
    ext v0.16b, v0.16b, v1.16b, #0x8
    rev64 v0.4s, v0.4s
    ret

formats:
    fcvtl v1.4s, v0.4h
    fcvtl2 v0.4s, v0.8h
    fadd v1.4s, v1.4s, v1.4s
    fadd v0.4s, v0.4s, v0.4s
    fcvtn v1.4h, v1.4s
    fcvtn2 v1.8h, v0.4s
    mov v0.16b, v1.16b
    ret

two_groups:
    ld2 {v16.4s, v17.4s}, [x0]
    ldp q0, q1, [x1]
    ldp q2, q3, [x1, #0x20]
    stp q0, q1, [x0]
    stp q2, q3, [x0, #0x20]
    mov v0.16b, v16.16b
    ret
