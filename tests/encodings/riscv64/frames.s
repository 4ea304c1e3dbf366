symbols:
.L0:
    auipc a0, %pcrel_hi(near)
    ld a0, %pcrel_lo(.L0)(a0)
.L8:
    auipc a1, %got_pcrel_hi(far)
    ld a1, %pcrel_lo(.L8)(a1)
    sd a0, 0(a1)
.L12:
    auipc t1, %pcrel_hi(near)
    fsd fa0, %pcrel_lo(.L12)(t1)
    fmv.x.d a1, fa0
.L1e:
    auipc a0, %pcrel_hi(near)
    addi a0, a0, %pcrel_lo(.L1e)
    tail print

calls:
    addi sp, sp, -32
    sd ra, 24(sp)
    sd s0, 16(sp)
    fsd fs0, 8(sp)
    fsd fs1, 0(sp)
    mv s0, a0
    fmv.d fs0, fa0
    call give
    fmv.d fs1, fa0
    mv a0, s0
    mv t3, s0
    jalr t3
    fadd.d fa0, fs0, fs1
    ld ra, 24(sp)
    ld s0, 16(sp)
    fld fs0, 8(sp)
    fld fs1, 0(sp)
    addi sp, sp, 32
    ret

small:
    addi sp, sp, -48
    sd ra, 40(sp)
    mv a0, sp
    call take
    ld ra, 40(sp)
    addi sp, sp, 48
    ret

huge:
    addi sp, sp, -16
    sd ra, 8(sp)
    lui t2, 0xc4654
    add t1, sp, t2
    lui t2, 0x1
.Le:
    sub sp, sp, t2
    ld zero, 0(sp)
    bne sp, t1, .Le
    lui t2, 0xfffff
    addiw t2, t2, 1536
    add sp, sp, t2
    ld zero, 0(sp)
    mv a0, sp
    call take
    lui t2, 0x3b9ad
    addiw t2, t2, -1536
    add sp, sp, t2
    ld ra, 8(sp)
    addi sp, sp, 16
    ret

dynamic:
    addi sp, sp, -32
    sd ra, 24(sp)
    sd s0, 16(sp)
    sd s1, 8(sp)
    addi s0, sp, 32
    mv s1, sp
    sub t1, sp, a0
    andi t1, t1, -16
    lui t2, 0x1
.L16:
    ld zero, 0(sp)
    sub sp, sp, t2
    bltu t1, sp, .L16
    mv sp, t1
    ld zero, 0(sp)
    mv a0, sp
    call take
    mv sp, s1
    addi sp, s0, -32
    ld ra, 24(sp)
    ld s0, 16(sp)
    ld s1, 8(sp)
    addi sp, sp, 32
    ret

variadic:
    addi sp, sp, -96
    sd a1, 40(sp)
    sd a2, 48(sp)
    sd a3, 56(sp)
    sd a4, 64(sp)
    sd a5, 72(sp)
    sd a6, 80(sp)
    sd a7, 88(sp)
    addi a0, sp, 40
    sd a0, 0(sp)
    ld a0, 0(sp)
    addi a1, a0, 8
    sd a1, 0(sp)
    ld a0, 0(a0)
    addi sp, sp, 96
    ret

.section .data
near:
    .ascii "0123456789abcdef"
