scalar_arithmetic:
    fadd d16, d0, d1
    fsub d17, d0, d1
    fmul d2, d0, d1
    fdiv d3, d0, d1
    mov x15, #0x7fffffffffffffff
    dup v18.2d, x15
    mov v4.16b, v0.16b
    bif v4.8b, v1.8b, v18.8b
    fsqrt d5, d0
    fneg d6, d0
    fabs d7, d0
    mov v0.16b, v16.16b
    mov v1.16b, v17.16b
    ret

scalar_roundings:
    frintm d7, d0
    frintp d1, d0
    frintz d2, d0
    frinta d3, d0
    frintn d4, d0
    frintx d5, d0
    frinti d6, d0
    mov v0.16b, v7.16b
    ret

scalar_extremes:
    fminnm d4, d0, d1
    fmaxnm d5, d0, d1
    fmin d2, d0, d1
    fmax d3, d0, d1
    mov v0.16b, v4.16b
    mov v1.16b, v5.16b
    ret

vector_arithmetic:
    fadd v16.4s, v0.4s, v1.4s
    fsub v17.4s, v0.4s, v1.4s
    fmul v2.4s, v0.4s, v1.4s
    fdiv v3.4s, v0.4s, v1.4s
    mvni v18.4s, #0x80, lsl #24
    mov v4.16b, v0.16b
    bif v4.16b, v1.16b, v18.16b
    fsqrt v5.4s, v0.4s
    fneg v6.4s, v0.4s
    fabs v7.4s, v0.4s
    mov v0.16b, v16.16b
    mov v1.16b, v17.16b
    ret

vector_roundings:
    frintm v7.4s, v0.4s
    frintp v1.4s, v0.4s
    frintz v2.4s, v0.4s
    frinta v3.4s, v0.4s
    frintn v4.4s, v0.4s
    frintx v5.4s, v0.4s
    frinti v6.4s, v0.4s
    mov v0.16b, v7.16b
    ret

vector_extremes:
    fminnm v4.4s, v0.4s, v1.4s
    fmaxnm v5.4s, v0.4s, v1.4s
    fmin v2.4s, v0.4s, v1.4s
    fmax v3.4s, v0.4s, v1.4s
    mov v0.16b, v4.16b
    mov v1.16b, v5.16b
    ret

fused:
    fmadd s4, s0, s1, s2
    fmsub s5, s0, s1, s2
    fnmsub s6, s0, s1, s2
    fnmadd s3, s0, s1, s2
    mov v0.16b, v4.16b
    mov v1.16b, v5.16b
    mov v2.16b, v6.16b
    ret

fused_lanes:
    fmla v0.2d, v1.2d, v2.2d
    fmls v0.2d, v1.2d, v2.2d
    fmul v0.2d, v0.2d, v3.d[0]
    ret

conversions:
    mov v20.16b, v1.16b
    fcvtzs x8, d0
    fcvtzu x1, d0
    fmov x2, d0
    scvtf s16, w0
    ucvtf s1, w0
    fmov s2, w0
    fcvt s3, h20
    fcvt h4, d0
    mov x0, x8
    mov v0.16b, v16.16b
    ret

lane_conversions:
    fcvtzs v6.2d, v0.2d
    fcvtzu v7.2d, v0.2d
    scvtf v16.4s, v2.4s
    ucvtf v3.4s, v2.4s
    fcvtl v4.2d, v1.2s
    fcvtn v5.2s, v0.2d
    mov v0.16b, v6.16b
    mov v1.16b, v7.16b
    mov v2.16b, v16.16b
    ret

folded:
    fnmul d16, d0, d1
    fabd d1, d0, d1
    fcvtms x0, d0
    fcvtau w1, d0
    mov v17.16b, v2.16b
    fmla v17.4s, v2.4s, v2.s[3]
    fcvtl v3.2d, v2.2s
    fcvtl2 v4.2d, v2.4s
    fmaxnmv s5, v2.4s
    mov v0.16b, v16.16b
    mov v2.16b, v17.16b
    ret

lane_comparisons:
    fcmeq v4.4s, v0.4s, v1.4s
    fcmgt v5.4s, v1.4s, v0.4s
    fcmge v16.4s, v1.4s, v0.4s
    mvn v2.16b, v16.16b
    fcmge v16.4s, v0.4s, v1.4s
    fcmge v17.4s, v1.4s, v0.4s
    orr v3.16b, v16.16b, v17.16b
    mov v0.16b, v4.16b
    mov v1.16b, v5.16b
    ret

constants:
    fmov v6.4s, #2.5
    mov w4, #0x3e8
    dup v5.4s, w4
    mvni v4.4s, #0x1, lsl #8
    adrp x16, .Lconstant.3fb999999999999a
    ldr d3, [x16, :lo12:.Lconstant.3fb999999999999a]
    mov w12, #0xcccd
    movk w12, #0x3dcc, lsl #16
    fmov s2, w12
    fmov d1, #1.5
    movi v0.2d, #0x0
    ret
