add:
    add v0.4s, v0.4s, v1.4s
    ret

compare:
    cmgt v0.4s, v1.4s, v0.4s
    ret

select:
    cmhi v0.4s, v0.4s, v1.4s
    bsl v0.16b, v1.16b, v2.16b
    ret

shift:
    shl v2.4s, v0.4s, #0x3
    neg v1.4s, v1.4s
    ushl v1.4s, v0.4s, v1.4s
    mov v0.16b, v2.16b
    ret

shuffle:
    zip1 v0.4s, v0.4s, v1.4s
    ret

add_bytes:
    add v0.16b, v0.16b, v1.16b
    ret

add_three_floats:
    fadd v0.4s, v0.4s, v1.4s
    ret

add_eight:
    add v0.4s, v0.4s, v2.4s
    add v1.4s, v1.4s, v3.4s
    ret
