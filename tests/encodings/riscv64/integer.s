words:
    addw a3, a1, a2
    sw a3, 0(a0)
    subw a3, a1, a2
    sw a3, 0(a0)
    mulw a3, a1, a2
    sw a3, 0(a0)
    divw a3, a1, a2
    sw a3, 0(a0)
    divuw a4, a1, a2
    sw a4, 0(a0)
    mulw a3, a3, a2
    subw a3, a1, a3
    sw a3, 0(a0)
    mulw a4, a4, a2
    subw a4, a1, a4
    sw a4, 0(a0)
    and a3, a1, a2
    sw a3, 0(a0)
    or a3, a1, a2
    sw a3, 0(a0)
    xor a3, a1, a2
    sw a3, 0(a0)
    sllw a3, a1, a2
    sw a3, 0(a0)
    srlw a3, a1, a2
    sw a3, 0(a0)
    sraw a2, a1, a2
    sw a2, 0(a0)
    addiw a2, a1, 5
    sw a2, 0(a0)
    andi a2, a1, 5
    sw a2, 0(a0)
    ori a2, a1, 5
    sw a2, 0(a0)
    xori a2, a1, 5
    sw a2, 0(a0)
    slliw a2, a1, 5
    sw a2, 0(a0)
    srliw a2, a1, 5
    sw a2, 0(a0)
    sraiw a1, a1, 5
    sw a1, 0(a0)
    ret

double_words:
    add a3, a1, a2
    sd a3, 0(a0)
    sub a3, a1, a2
    sd a3, 0(a0)
    mul a3, a1, a2
    sd a3, 0(a0)
    div a3, a1, a2
    sd a3, 0(a0)
    divu a4, a1, a2
    sd a4, 0(a0)
    mul a3, a3, a2
    sub a3, a1, a3
    sd a3, 0(a0)
    mul a4, a4, a2
    sub a4, a1, a4
    sd a4, 0(a0)
    and a3, a1, a2
    sd a3, 0(a0)
    or a3, a1, a2
    sd a3, 0(a0)
    xor a3, a1, a2
    sd a3, 0(a0)
    sll a3, a1, a2
    sd a3, 0(a0)
    srl a3, a1, a2
    sd a3, 0(a0)
    sra a3, a1, a2
    sd a3, 0(a0)
    mulh a3, a1, a2
    sd a3, 0(a0)
    mulhu a2, a1, a2
    sd a2, 0(a0)
    addi a2, a1, 5
    sd a2, 0(a0)
    andi a2, a1, 5
    sd a2, 0(a0)
    ori a2, a1, 5
    sd a2, 0(a0)
    xori a2, a1, 5
    sd a2, 0(a0)
    slli a2, a1, 5
    sd a2, 0(a0)
    srli a2, a1, 5
    sd a2, 0(a0)
    srai a1, a1, 5
    sd a1, 0(a0)
    ret

constants:
    li a1, 31
    sd a1, 0(a0)
    li a1, -2048
    sd a1, 0(a0)
    lui a1, 0x1f
    sd a1, 0(a0)
    lui a1, 0x80000
    addiw a1, a1, -1
    sd a1, 0(a0)
    li a1, -1
    srli a1, a1, 32
    sd a1, 0(a0)
    li a1, 1
    slli a1, a1, 40
    addi a1, a1, 1
    sd a1, 0(a0)
.L24:
    auipc a1, %pcrel_hi(.Lconstant.0123456789abcdef)
    ld a1, %pcrel_lo(.L24)(a1)
    sd a1, 0(a0)
    ret

fields:
    slli a5, a1, 56
    srai a5, a5, 56
    sd a5, 0(a0)
    zext.b a1, a1
    sd a1, 0(a0)
    slli a1, a2, 48
    srai a1, a1, 48
    sd a1, 0(a0)
    slli a2, a2, 48
    srli a2, a2, 48
    sd a2, 0(a0)
    sext.w a1, a3
    sd a1, 0(a0)
    slli a3, a3, 32
    srli a3, a3, 32
    sd a3, 0(a0)
    slli a1, a4, 37
    srli a1, a1, 44
    sd a1, 0(a0)
    srli a4, a4, 40
    slli a4, a4, 40
    sd a4, 0(a0)
    ret

flags:
    sub a3, a1, a2
    seqz a3, a3
    sd a3, 0(a0)
    addi a3, a1, -9
    seqz a3, a3
    sd a3, 0(a0)
    sub a3, a1, a2
    snez a3, a3
    sd a3, 0(a0)
    addi a3, a1, -9
    snez a3, a3
    sd a3, 0(a0)
    slt a3, a1, a2
    sd a3, 0(a0)
    slti a3, a1, 9
    sd a3, 0(a0)
    sltu a2, a1, a2
    xori a2, a2, 1
    sd a2, 0(a0)
    sltiu a1, a1, 9
    xori a1, a1, 1
    sd a1, 0(a0)
    ret
