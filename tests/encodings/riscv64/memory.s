accesses:
    lb a2, 0(a1)
    sd a2, 0(a0)
    lbu a2, 0(a1)
    sd a2, 0(a0)
    lh a2, 0(a1)
    sd a2, 0(a0)
    lhu a2, 0(a1)
    sd a2, 0(a0)
    lw a2, 0(a1)
    sd a2, 0(a0)
    lwu a2, 0(a1)
    sd a2, 0(a0)
    lw a2, 124(a1)
    sw a2, 0(a0)
    ld a2, 248(a1)
    sd a2, 0(a0)
    fld ft0, 256(a1)
    fsd ft0, 0(a0)
    flw ft0, -2048(a1)
    fsw ft0, 0(a0)
    lui t1, 0x1
    add t1, t1, a1
    lhu a2, -2048(t1)
    sh a2, 0(a0)
    lui t1, 0x12
    add t1, t1, a1
    lbu a1, 837(t1)
    sb a1, 0(a0)
    ret

atomics:
    amoswap.w a5, a2, (a1)
    sw a5, 0(a0)
    amoadd.d.aq a5, a3, (a1)
    sd a5, 0(a0)
    neg a5, a2
    amoadd.w.rl a5, a5, (a1)
    sw a5, 0(a0)
    amoand.d.aqrl a5, a3, (a1)
    sd a5, 0(a0)
    amoor.w.aqrl a5, a2, (a1)
    sw a5, 0(a0)
    amoxor.d.aqrl a5, a3, (a1)
    sd a5, 0(a0)
    amomax.w.aqrl a5, a2, (a1)
    sw a5, 0(a0)
    amomin.d.aqrl a5, a3, (a1)
    sd a5, 0(a0)
    amomaxu.w.aqrl a5, a2, (a1)
    sw a5, 0(a0)
    amominu.d.aqrl a5, a3, (a1)
    sd a5, 0(a0)
    li a5, 7
    sext.w a6, a2
.L46:
    lr.w.aq a7, (a1)
    bne a7, a6, .L56
    sc.w t1, a5, (a1)
    bnez t1, .L46
.L56:
    sw a7, 0(a0)
    li a5, 7
.L5c:
    lr.d.aqrl a6, (a1)
    bne a6, a3, .L6c
    sc.d.rl t1, a5, (a1)
    bnez t1, .L5c
.L6c:
    sd a6, 0(a0)
    li a3, 7
    andi a5, a1, -4
    slli a6, a1, 3
    li a7, 255
    sllw a7, a7, a6
    sllw a4, a4, a6
    and a4, a4, a7
    sllw a3, a3, a6
    and a3, a3, a7
.L92:
    lr.w t3, (a5)
    and t1, t3, a7
    bne t1, a4, .Lae
    xor t1, t3, a4
    or t1, t1, a3
    sc.w.rl t1, t1, (a5)
    bnez t1, .L92
.Lae:
    srlw a3, t3, a6
    sb a3, 0(a0)
    fence rw, rw
    ld a3, 0(a1)
    fence r, rw
    sd a3, 0(a0)
    fence rw, w
    sw a2, 0(a1)
    fence rw, rw
    fence.tso
    ret
