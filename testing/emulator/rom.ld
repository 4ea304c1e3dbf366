/* 64 kB of ROM, which also appear below 1 MB, and variables in the RAM below that. */
OUTPUT_FORMAT(binary)
SECTIONS {
    .bss 0x10000 (NOLOAD) : { *(.bss) }
    .text 0xf0000 : { *(.start) *(.text*) *(.rodata*) . = 0xfff0; *(.reset) . = 0x10000; }
    /DISCARD/ : { *(*) }
}
