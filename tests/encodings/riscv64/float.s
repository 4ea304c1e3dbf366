single:
    fadd.s ft0, fa0, fa1
    fsw ft0, 0(a0)
    fsub.s ft0, fa0, fa1
    fsw ft0, 0(a0)
    fmul.s ft0, fa0, fa1
    fsw ft0, 0(a0)
    fdiv.s ft0, fa0, fa1
    fsw ft0, 0(a0)
    fmin.s ft0, fa0, fa1
    fsw ft0, 0(a0)
    fmax.s ft0, fa0, fa1
    fsw ft0, 0(a0)
    fsgnj.s ft0, fa0, fa1
    fsw ft0, 0(a0)
    fsqrt.s ft0, fa2
    fsw ft0, 0(a0)
    fneg.s ft0, fa2
    fsw ft0, 0(a0)
    fabs.s ft0, fa2
    fsw ft0, 0(a0)
    fmadd.s ft0, fa0, fa1, fa2
    fsw ft0, 0(a0)
    fnmsub.s ft0, fa0, fa1, fa2
    fsw ft0, 0(a0)
    fcvt.d.s ft0, fa0
    fsd ft0, 0(a0)
    fcvt.w.s a3, fa0, rtz
    sw a3, 0(a0)
    fcvt.wu.s a3, fa0, rtz
    sw a3, 0(a0)
    fcvt.s.w ft0, a1
    fsw ft0, 0(a0)
    fcvt.s.wu ft0, a1
    fsw ft0, 0(a0)
    fcvt.l.s a1, fa0, rtz
    sd a1, 0(a0)
    fcvt.lu.s a1, fa0, rtz
    sd a1, 0(a0)
    fcvt.s.l ft0, a2
    fsw ft0, 0(a0)
    fcvt.s.lu ft0, a2
    fsw ft0, 0(a0)
    fcvt.w.s a1, fa1, rtz
    feq.s a2, fa1, fa1
    neg a2, a2
    and a1, a1, a2
    sw a1, 0(a0)
    feq.s a1, fa0, fa1
    sd a1, 0(a0)
    flt.s a1, fa0, fa1
    sd a1, 0(a0)
    fle.s a1, fa0, fa1
    xori a1, a1, 1
    sd a1, 0(a0)
    flt.s a1, fa0, fa1
    flt.s a2, fa1, fa0
    or a1, a1, a2
    sd a1, 0(a0)
    fmv.x.w a1, fa0
    slli a2, a1, 33
    srli a2, a2, 33
    lui a3, 0x7f800
    subw a3, a1, a3
    seqz a3, a3
    lui a4, 0x7f800
    addiw a4, a4, 1
    subw a4, a2, a4
    lui a5, 0x400
    addiw a5, a5, -1
    sltu a4, a4, a5
    or a3, a3, a4
    lui a4, 0x7fc00
    subw a2, a2, a4
    lui a4, 0x400
    sltu a2, a2, a4
    or a2, a2, a3
    sd a2, 0(a0)
    mulw a1, a1, a1
    fmv.w.x ft0, a1
    lui t1, 0x3f000
    fmv.w.x ft1, t1
    fmul.s ft0, ft0, ft1
    fsw ft0, 0(a0)
    lui t1, 0x3dccd
    addiw t1, t1, -819
    fmv.w.x ft1, t1
    fdiv.s ft0, ft0, ft1
    fsw ft0, 0(a0)
    ret

double:
    fadd.d ft0, fa0, fa1
    fsd ft0, 0(a0)
    fsub.d ft0, fa0, fa1
    fsd ft0, 0(a0)
    fmul.d ft0, fa0, fa1
    fsd ft0, 0(a0)
    fdiv.d ft0, fa0, fa1
    fsd ft0, 0(a0)
    fmin.d ft0, fa0, fa1
    fsd ft0, 0(a0)
    fmax.d ft0, fa0, fa1
    fsd ft0, 0(a0)
    fsgnj.d ft0, fa0, fa1
    fsd ft0, 0(a0)
    fsqrt.d ft0, fa2
    fsd ft0, 0(a0)
    fneg.d ft0, fa2
    fsd ft0, 0(a0)
    fabs.d ft0, fa2
    fsd ft0, 0(a0)
    fmadd.d ft0, fa0, fa1, fa2
    fsd ft0, 0(a0)
    fnmsub.d ft0, fa0, fa1, fa2
    fsd ft0, 0(a0)
    fcvt.s.d ft0, fa0
    fsw ft0, 0(a0)
    fcvt.w.d a3, fa0, rtz
    sw a3, 0(a0)
    fcvt.wu.d a3, fa0, rtz
    sw a3, 0(a0)
    fcvt.d.w ft0, a1
    fsd ft0, 0(a0)
    fcvt.d.wu ft0, a1
    fsd ft0, 0(a0)
    fcvt.l.d a1, fa0, rtz
    sd a1, 0(a0)
    fcvt.lu.d a1, fa0, rtz
    sd a1, 0(a0)
    fcvt.d.l ft0, a2
    fsd ft0, 0(a0)
    fcvt.d.lu ft0, a2
    fsd ft0, 0(a0)
    fcvt.w.d a1, fa1, rtz
    feq.d a2, fa1, fa1
    neg a2, a2
    and a1, a1, a2
    sw a1, 0(a0)
    feq.d a1, fa0, fa1
    sd a1, 0(a0)
    flt.d a1, fa0, fa1
    sd a1, 0(a0)
    fle.d a1, fa0, fa1
    xori a1, a1, 1
    sd a1, 0(a0)
    flt.d a1, fa0, fa1
    flt.d a2, fa1, fa0
    or a1, a1, a2
    sd a1, 0(a0)
    fmv.x.d a1, fa0
    slli a2, a1, 1
    srli a2, a2, 1
    li a3, 2047
    slli a3, a3, 52
    sub a3, a1, a3
    seqz a3, a3
    li a4, 2047
    slli a4, a4, 52
    addi a4, a4, 1
    sub a4, a2, a4
    li a5, -1
    srli a5, a5, 13
    sltu a4, a4, a5
    or a3, a3, a4
    lui a4, 0xfff
    slli a4, a4, 39
    sub a2, a2, a4
    li a4, 1
    slli a4, a4, 51
    sltu a2, a2, a4
    or a2, a2, a3
    sd a2, 0(a0)
    mul a1, a1, a1
    fmv.d.x ft0, a1
    li t1, 511
    slli t1, t1, 53
    fmv.d.x ft1, t1
    fmul.d ft0, ft0, ft1
    fsd ft0, 0(a0)
.L12e:
    auipc t1, %pcrel_hi(.Lconstant.3fb999999999999a)
    fld ft1, %pcrel_lo(.L12e)(t1)
    fdiv.d ft0, ft0, ft1
    fsd ft0, 0(a0)
    ret
