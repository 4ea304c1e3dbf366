updates:
    ldaddal w1, w6, [x0]
    neg x16, x1
    ldadd w16, w4, [x0]
    mvn x16, x2
    ldclra x16, x5, [x0]
    swpl x2, x2, [x0]
    ldsmaxalb w3, w7, [x0]
    lduminb w3, w3, [x0]
    mov x8, x6
    casa w8, w1, [x0]
    mov x1, x4
    mov x4, x7
    mov x0, x6
    mov x6, x8
    mov x9, x5
    mov x5, x3
    mov x3, x2
    mov x2, x9
    ret

exchange_pair:
    fmov d0, x2
    mov v0.d[1], x3
    fmov d1, x4
    mov v1.d[1], x5
    mov x16, x0
    mov x8, v0.d[0]
    mov x9, v0.d[1]
    mov x12, v1.d[0]
    mov x13, v1.d[1]
    caspal x8, x9, x12, x13, [x16]
    mov v2.d[0], x8
    mov v2.d[1], x9
    mov x0, v2.d[0]
    mov x1, v2.d[1]
    ret

half:
    scvtf h2, w0
    fmadd h2, h0, h1, h2
    fsqrt h2, h2
    fcmp h2, h1
    cset w0, mi
    fcvtzu x1, h0
    mov v0.16b, v2.16b
    ret

halves:
    fdiv v2.8h, v0.8h, v1.8h
    fmls v2.8h, v0.8h, v1.8h
    mov v0.16b, v2.16b
    ret

ternary:
    eor3 v0.16b, v2.16b, v0.16b, v1.16b
    xar v1.2d, v1.2d, v2.2d, #0x5
    ret

dot_product:
    sdot v0.2s, v1.8b, v2.8b
    ret
