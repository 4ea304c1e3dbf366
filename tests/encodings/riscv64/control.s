branches:
    beqz a0, .L26
    sext.w a2, a2
    bltu a1, a2, .L26
    slli a1, a0, 43
    bltz a1, .L26
    lla t1, .L2c
    slli t2, a0, 2
    add t2, t2, t1
    lw t2, 0(t2)
    add t1, t1, t2
    jr t1
.L26:
    ret
.L28:
    ebreak
    unimp
.L2c:
    .long .L28 - .L2c
    .long .L26 - .L2c
    .long .L28 - .L2c

counter:
    lw a3, 0(a0)
    mv a2, a0
    li a0, 1
    j .La
.L8:
    mv a0, a4
.La:
    sw a0, 0(a2)
    addiw a4, a0, 1
    blt a0, a3, .L8
    ret

choices:
    bge a0, a1, .L6
    li a0, 5
.L6:
    flt.d a1, fa0, fa1
    bnez a1, .L10
    fmv.d fa1, fa0
.L10:
    fmv.d fa0, fa1
    ret

computed_goto:
    lla a1, .Le
    sd a1, 0(a0)
    ld a0, 0(a0)
    jr a0
.Le:
    ret
