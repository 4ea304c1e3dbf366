/* As much of Linux as a static test program needs: its memory, its output and its exit. */

#include <asm/prctl.h>
#include <asm/unistd.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdint.h>

enum {
    PAGE = 0x1000,
    LARGE_PAGE = 0x200000,
    /* `start.S` has made the directory. The tables for all other pages follow the first large one. */
    DIRECTORY = 0x3000,
    TABLES = 0x100000,
    HEAP = 0x4000000,
    MAPPINGS = 0x8000000,
    /* The program's file is read to here, and the stack ends below it. */
    FILE_START = 0x18000000,
    MEMORY_END = 0x20000000,
    WRITABLE = 3,
    SECTOR = 512,
    DISK_PORT = 0x1f0,
    PARALLEL_PORT = 0x378,
    SHUTDOWN_PORT = 0x8900,
};

#define SYSCALL_SEGMENTS 0xc0000081
#define SYSCALL_ENTRY 0xc0000082
#define FS_BASE 0xc0000100

void enter_kernel(void);

static uint64_t heap_end, mappings_end;
static uint64_t gates[32][2];

static void write_port(uint16_t port, uint8_t byte) {
    __asm__ volatile("outb %0, %1" : : "a"(byte), "d"(port));
}

static uint8_t read_port(uint16_t port) {
    uint8_t byte;
    __asm__ volatile("inb %1, %0" : "=a"(byte) : "d"(port));
    return byte;
}

static void write_register(uint32_t number, uint64_t value) {
    __asm__ volatile("wrmsr" : : "c"(number), "a"((uint32_t)value), "d"(value >> 32));
}

static void put(uint8_t byte) {
    write_port(PARALLEL_PORT, byte);
    write_port(PARALLEL_PORT + 2, 0x0d);
    write_port(PARALLEL_PORT + 2, 0x0c);
}

static void stop(int status) {
    put(status);
    for (const char *word = "Shutdown"; *word; word++) write_port(SHUTDOWN_PORT, *word);
}

static void illegal_instruction(void) {
    stop(128 + SIGILL);
}

static void fault(void) {
    stop(128 + SIGSEGV);
}

static void protect(uint64_t start, uint64_t bytes, int is_open) {
    for (uint64_t page = start; page < start + bytes; page += PAGE) {
        ((uint64_t *)TABLES)[page / PAGE] = is_open ? page | WRITABLE : 0;
        __asm__ volatile("invlpg (%0)" : : "r"(page) : "memory");
    }
}

static void clear(uint64_t start, uint64_t bytes) {
    __asm__ volatile("rep stosb" : "+D"(start), "+c"(bytes) : "a"(0) : "memory");
}

struct call {
    uint64_t number, arguments[6];
};

int64_t system_call(const struct call *call) {
    const uint64_t *argument = call->arguments;
    switch (call->number) {
    case __NR_write:
        for (uint64_t index = 0; index < argument[2]; index++) put(((uint8_t *)argument[1])[index]);
        return argument[2];
    case __NR_brk:
        if (argument[0] < HEAP || argument[0] > MAPPINGS) return heap_end;
        if (argument[0] > heap_end) clear(heap_end, argument[0] - heap_end);
        heap_end = argument[0];
        return heap_end;
    case __NR_mmap: {
        uint64_t start = mappings_end;
        mappings_end += (argument[1] + PAGE - 1) & -PAGE;
        clear(start, mappings_end - start);
        protect(start, argument[1], argument[2] != 0);
        return start;
    }
    case __NR_mprotect:
        protect(argument[0], argument[1], argument[2] != 0);
        return 0;
    case __NR_arch_prctl:
        if (argument[0] != ARCH_SET_FS) return -EINVAL;
        write_register(FS_BASE, argument[1]);
        return 0;
    case __NR_munmap:
    case __NR_rt_sigaction:
    case __NR_rt_sigprocmask:
    case __NR_sigaltstack:
    case __NR_futex:
        return 0;
    case __NR_tgkill:
        stop(128 + argument[2]);
    case __NR_exit_group:
        stop(argument[0]);
    default:
        return -ENOSYS;
    }
}

static void map_memory(void) {
    protect(LARGE_PAGE, MEMORY_END - LARGE_PAGE, 1);
    for (uint64_t index = 1; index < MEMORY_END / LARGE_PAGE; index++) {
        ((uint64_t *)DIRECTORY)[index] = (TABLES + index * PAGE) | WRITABLE;
    }
    heap_end = HEAP;
    mappings_end = MAPPINGS;
}

static void catch_exceptions(void) {
    enum { INVALID_OPCODE = 6 };
    for (int vector = 0; vector < 32; vector++) {
        uint64_t handler = (uint64_t)(vector == INVALID_OPCODE ? illegal_instruction : fault);
        gates[vector][0] = (handler & 0xffff) | 8 << 16 | 0x8eull << 40 | handler >> 16 << 48;
        gates[vector][1] = 0;
    }
    struct __attribute__((packed)) {
        uint16_t limit;
        void *base;
    } table = {sizeof gates - 1, gates};
    __asm__ volatile("lidt %0" : : "m"(table) : "memory");
    write_register(SYSCALL_SEGMENTS, 8ull << 32);
    write_register(SYSCALL_ENTRY, (uint64_t)enter_kernel);
}

/* The disk holds nothing but the program's file, whose size the command line defines. */
static void read_file(void) {
    enum { COUNT = 2, NUMBER = 3, DRIVE = 6, COMMAND = 7, STATUS = 7 };
    enum { BY_NUMBER = 0xe0, READ = 0x20, HAS_DATA = 0x08, BUSY = 0x80 };
    for (uint32_t sector = 0; sector * SECTOR < FILE_BYTES; sector++) {
        write_port(DISK_PORT + DRIVE, BY_NUMBER);
        write_port(DISK_PORT + COUNT, 1);
        for (int byte = 0; byte < 3; byte++) write_port(DISK_PORT + NUMBER + byte, sector >> 8 * byte);
        write_port(DISK_PORT + COMMAND, READ);
        while ((read_port(DISK_PORT + STATUS) & (BUSY | HAS_DATA)) != HAS_DATA) {}
        uint64_t to = FILE_START + sector * SECTOR, words = SECTOR / 2;
        __asm__ volatile("rep insw" : "+D"(to), "+c"(words) : "d"(DISK_PORT) : "memory");
    }
}

void start(void) {
    map_memory();
    catch_exceptions();
    read_file();

    const Elf64_Ehdr *header = (void *)FILE_START;
    const Elf64_Phdr *segments = (void *)(FILE_START + header->e_phoff);
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (segment->p_type != PT_LOAD) continue;
        uint64_t to = segment->p_vaddr, from = FILE_START + segment->p_offset, bytes = segment->p_filesz;
        clear(to, segment->p_memsz);
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
    }

    /* One argument, no environment, and the auxiliary vector. */
    const uint64_t words[] = {
        1, (uint64_t) "program", 0, 0,
        AT_PHDR, (uint64_t)segments, AT_PHNUM, header->e_phnum,
        AT_PAGESZ, PAGE, AT_RANDOM, FILE_START, AT_NULL, 0,
    };
    volatile uint64_t *stack = (void *)(FILE_START - PAGE);
    for (unsigned index = 0; index < sizeof words / sizeof *words; index++) stack[index] = words[index];
    __asm__ volatile("mov %0, %%rsp; jmp *%1" : : "r"(stack), "r"(header->e_entry), "d"(0) : "memory");
}
