words:
    sext.w a3, a1
    sext.w a4, a2
    min a3, a3, a4
    sw a3, 0(a0)
    sext.w a3, a1
    sext.w a4, a2
    max a3, a3, a4
    sw a3, 0(a0)
    sext.w a3, a1
    sext.w a4, a2
    minu a3, a3, a4
    sw a3, 0(a0)
    sext.w a3, a1
    sext.w a4, a2
    maxu a3, a3, a4
    sw a3, 0(a0)
    rolw a3, a1, a2
    sw a3, 0(a0)
    rorw a3, a1, a2
    sw a3, 0(a0)
    clzw a3, a1
    sw a3, 0(a0)
    ctzw a3, a1
    sw a3, 0(a0)
    cpopw a3, a1
    sw a3, 0(a0)
    rev8 a3, a1
    srai a3, a3, 32
    sw a3, 0(a0)
    roriw a3, a1, 27
    sw a3, 0(a0)
    andn a1, a1, a2
    sw a1, 0(a0)
    ret

double_words:
    min a3, a1, a2
    sd a3, 0(a0)
    max a3, a1, a2
    sd a3, 0(a0)
    minu a3, a1, a2
    sd a3, 0(a0)
    maxu a3, a1, a2
    sd a3, 0(a0)
    rol a3, a1, a2
    sd a3, 0(a0)
    ror a3, a1, a2
    sd a3, 0(a0)
    clz a3, a1
    sd a3, 0(a0)
    ctz a3, a1
    sd a3, 0(a0)
    cpop a3, a1
    sd a3, 0(a0)
    rev8 a3, a1
    sd a3, 0(a0)
    rori a3, a1, 59
    sd a3, 0(a0)
    andn a1, a1, a2
    sd a1, 0(a0)
    ret

indices:
    add.uw a6, a3, a1
    sd a6, 0(a0)
    sh1add a6, a2, a1
    sd a6, 0(a0)
    sh1add.uw a6, a3, a1
    sd a6, 0(a0)
    sh2add a6, a2, a1
    sd a6, 0(a0)
    sh2add.uw a6, a3, a1
    sd a6, 0(a0)
    sh3add a6, a2, a1
    sd a6, 0(a0)
    sh3add.uw a6, a3, a1
    sd a6, 0(a0)
    slli a2, a2, 4
    add a2, a2, a1
    sd a2, 0(a0)
    slli.uw a3, a3, 4
    add a1, a1, a3
    sd a1, 0(a0)
    sext.b a4, a4
    sd a4, 0(a0)
    sext.h a1, a5
    sd a1, 0(a0)
    zext.h a5, a5
    sd a5, 0(a0)
    ret
