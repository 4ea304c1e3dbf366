/* From the reset to 64-bit mode, and the ways into the kernel and out of it. */

#define ROM 0xf0000
#define TOP_TABLE 0x1000
#define KERNEL_STACK 0x90000

.section .reset, "ax"
.code16
    ljmp $ROM >> 4, $0

.section .start, "ax"
    /* Memory starts out with any bits. */
    xor %ax, %ax
    xor %di, %di
    mov $0x4000, %cx
    rep stosb
    /* One large page maps the first 2 MB. */
    movl $TOP_TABLE + 0x1003, TOP_TABLE
    movl $TOP_TABLE + 0x2003, TOP_TABLE + 0x1000
    movl $0x83, TOP_TABLE + 0x2000
    mov $TOP_TABLE, %eax
    mov %eax, %cr3
    /* PAE, SSE and XSAVE */
    mov $0x40620, %eax
    mov %eax, %cr4
    /* Long mode and `syscall` */
    mov $0xc0000080, %ecx
    mov $0x101, %eax
    xor %edx, %edx
    wrmsr
    lgdtl %cs:segments_pointer - ROM
    /* Paging and protection */
    mov $0x80000023, %eax
    mov %eax, %cr0
    ljmpl $8, $long_mode

segments:
    .quad 0, 0x00209b0000000000, 0x0000930000000000
segments_pointer:
    .word segments_pointer - segments - 1
    .long segments

.code64
long_mode:
    mov $16, %eax
    mov %eax, %ss
    mov $KERNEL_STACK, %esp
    fninit
    /* The state of x87, SSE, AVX and AVX-512 */
    xor %ecx, %ecx
    mov $0xe7, %eax
    xor %edx, %edx
    xsetbv
    call start

/* The program runs in ring 0 too. Its registers become the argument of `system_call`. */
.globl enter_kernel
enter_kernel:
    mov %rsp, KERNEL_STACK
    mov $KERNEL_STACK, %esp
    .irp register, rcx, r9, r8, r10, rdx, rsi, rdi, rax
    push %\register
    .endr
    mov %rsp, %rdi
    call system_call
    pop %rcx
    .irp register, rdi, rsi, rdx, r10, r8, r9, rcx
    pop %\register
    .endr
    mov (%rsp), %rsp
    jmp *%rcx
