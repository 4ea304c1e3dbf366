scalar_arithmetic:
    fadd d2, d0, d1
    fsub d3, d0, d1
    fmul d4, d0, d1
    fdiv d5, d0, d1
    mov x0, #0x7fffffffffffffff
    dup v6.2d, x0
    mov v7.16b, v0.16b
    bif v7.8b, v1.8b, v6.8b
    fsqrt d1, d0
    fneg d6, d0
    fabs d0, d0
    mov v16.16b, v2.16b
    mov v2.16b, v4.16b
    mov v4.16b, v7.16b
    mov v7.16b, v0.16b
    mov v0.16b, v16.16b
    mov v16.16b, v3.16b
    mov v3.16b, v5.16b
    mov v5.16b, v1.16b
    mov v1.16b, v16.16b
    ret

scalar_roundings:
    frintm d1, d0
    frintp d2, d0
    frintz d3, d0
    frinta d4, d0
    frintn d5, d0
    frintx d6, d0
    frinti d0, d0
    mov v7.16b, v1.16b
    mov v1.16b, v2.16b
    mov v2.16b, v3.16b
    mov v3.16b, v4.16b
    mov v4.16b, v5.16b
    mov v5.16b, v6.16b
    mov v6.16b, v0.16b
    mov v0.16b, v7.16b
    ret

scalar_extremes:
    fminnm d2, d0, d1
    fmaxnm d3, d0, d1
    fmin d4, d0, d1
    fmax d0, d0, d1
    mov v1.16b, v3.16b
    mov v3.16b, v0.16b
    mov v0.16b, v2.16b
    mov v2.16b, v4.16b
    ret

vector_arithmetic:
    fadd v2.4s, v0.4s, v1.4s
    fsub v3.4s, v0.4s, v1.4s
    fmul v4.4s, v0.4s, v1.4s
    fdiv v5.4s, v0.4s, v1.4s
    mvni v6.4s, #0x80, lsl #24
    mov v7.16b, v0.16b
    bif v7.16b, v1.16b, v6.16b
    fsqrt v1.4s, v0.4s
    fneg v6.4s, v0.4s
    fabs v0.4s, v0.4s
    mov v16.16b, v2.16b
    mov v2.16b, v4.16b
    mov v4.16b, v7.16b
    mov v7.16b, v0.16b
    mov v0.16b, v16.16b
    mov v16.16b, v3.16b
    mov v3.16b, v5.16b
    mov v5.16b, v1.16b
    mov v1.16b, v16.16b
    ret

vector_roundings:
    frintm v1.4s, v0.4s
    frintp v2.4s, v0.4s
    frintz v3.4s, v0.4s
    frinta v4.4s, v0.4s
    frintn v5.4s, v0.4s
    frintx v6.4s, v0.4s
    frinti v0.4s, v0.4s
    mov v7.16b, v1.16b
    mov v1.16b, v2.16b
    mov v2.16b, v3.16b
    mov v3.16b, v4.16b
    mov v4.16b, v5.16b
    mov v5.16b, v6.16b
    mov v6.16b, v0.16b
    mov v0.16b, v7.16b
    ret

vector_extremes:
    fminnm v2.4s, v0.4s, v1.4s
    fmaxnm v3.4s, v0.4s, v1.4s
    fmin v4.4s, v0.4s, v1.4s
    fmax v0.4s, v0.4s, v1.4s
    mov v1.16b, v3.16b
    mov v3.16b, v0.16b
    mov v0.16b, v2.16b
    mov v2.16b, v4.16b
    ret

fused:
    fmadd s3, s0, s1, s2
    fmsub s4, s0, s1, s2
    fnmsub s5, s0, s1, s2
    fnmadd s0, s0, s1, s2
    mov v2.16b, v5.16b
    mov v1.16b, v4.16b
    mov v6.16b, v3.16b
    mov v3.16b, v0.16b
    mov v0.16b, v6.16b
    ret

fused_lanes:
    fmla v0.2d, v1.2d, v2.2d
    fmls v0.2d, v1.2d, v2.2d
    fmul v0.2d, v0.2d, v3.d[0]
    ret

conversions:
    fcvtzs x1, d0
    fcvtzu x2, d0
    fmov x3, d0
    scvtf s2, w0
    ucvtf s3, w0
    fmov s4, w0
    fcvt s1, h1
    fcvt h0, d0
    mov x0, x1
    mov x1, x2
    mov x2, x3
    mov v5.16b, v2.16b
    mov v2.16b, v4.16b
    mov v4.16b, v0.16b
    mov v0.16b, v5.16b
    mov v5.16b, v3.16b
    mov v3.16b, v1.16b
    mov v1.16b, v5.16b
    ret

lane_conversions:
    fcvtzs v3.2d, v0.2d
    fcvtzu v4.2d, v0.2d
    scvtf v5.4s, v2.4s
    ucvtf v2.4s, v2.4s
    fcvtl v1.2d, v1.2s
    fcvtn v0.2s, v0.2d
    mov v6.16b, v3.16b
    mov v3.16b, v2.16b
    mov v2.16b, v5.16b
    mov v5.16b, v0.16b
    mov v0.16b, v6.16b
    mov v6.16b, v4.16b
    mov v4.16b, v1.16b
    mov v1.16b, v6.16b
    ret

folded:
    fnmul d3, d0, d1
    fabd d1, d0, d1
    fcvtms x0, d0
    fcvtau w1, d0
    mov v0.16b, v2.16b
    fmla v0.4s, v2.4s, v2.s[3]
    fcvtl v4.2d, v2.2s
    fcvtl2 v5.2d, v2.4s
    fmaxnmv s2, v2.4s
    mov v6.16b, v3.16b
    mov v3.16b, v4.16b
    mov v4.16b, v5.16b
    mov v5.16b, v2.16b
    mov v2.16b, v0.16b
    mov v0.16b, v6.16b
    ret

lane_comparisons:
    fcmeq v2.4s, v0.4s, v1.4s
    fcmgt v3.4s, v1.4s, v0.4s
    fcmge v4.4s, v1.4s, v0.4s
    mvn v4.16b, v4.16b
    fcmge v5.4s, v0.4s, v1.4s
    fcmge v0.4s, v1.4s, v0.4s
    orr v0.16b, v5.16b, v0.16b
    mov v1.16b, v3.16b
    mov v3.16b, v0.16b
    mov v0.16b, v2.16b
    mov v2.16b, v4.16b
    ret

constants:
    mov w0, #0x3e8
    dup v5.4s, w0
    mov w0, #0xcccd
    movk w0, #0x3dcc, lsl #16
    fmov s2, w0
    fmov v6.4s, #2.5
    mvni v4.4s, #0x1, lsl #8
    adrp x16, .Lconstant.3fb999999999999a
    ldr d3, [x16, :lo12:.Lconstant.3fb999999999999a]
    fmov d1, #1.5
    movi v0.2d, #0x0
    ret
