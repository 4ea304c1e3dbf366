// Runs an executable for macOS on Linux: `loader PROGRAM [ARGUMENT...]`.
//
// It maps the segments, applies the chained fixups, and binds each import to its namesake in glibc or
// libstdc++. So it runs the code and reads the tables that a linker has made of legato's objects, but
// says nothing of how Apple's loader would take them.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { SYMBOLS = 0x2, SEGMENT = 0x19, MAIN = 0x80000028, CHAINED_FIXUPS = 0x80000034 };
enum { EXPORTED = 0xf };
enum { DESTRUCTORS = 0xa, THREAD_DATA = 0x11, THREAD_ZEROS = 0x12, CONSTRUCTOR_OFFSETS = 0x16 };

struct header { uint32_t magic, cpu, subtype, type, commands, size, flags, reserved; };
struct command { uint32_t kind, size; };
struct section {
    char name[16], segment[16];
    uint64_t address, size;
    uint32_t offset, align, relocations, relocation_count, flags, reserved[3];
};
struct segment {
    struct command command;
    char name[16];
    uint64_t address, size, offset, file_size;
    uint32_t most_protection, protection, section_count, flags;
    struct section sections[];
};
struct symbols { struct command command; uint32_t entries, count, names, names_size; };
struct symbol { uint32_t name; uint8_t type, section; uint16_t flags; uint64_t address; };
struct fixups { uint32_t version, starts, imports, names, import_count, import_format; };
struct starts {
    uint32_t size;
    uint16_t page_size, pointer_format;
    uint64_t offset;
    uint32_t limit;
    uint16_t page_count, pages[];
};

// Where the linker has put the header, and where it lies now.
static const uint64_t LINKED_AT = 1ull << 32;
static char *image, *file;
static struct symbols *symbols;

static void fail(const char *problem, const char *name) {
    fprintf(stderr, "loader: %s %s\n", problem, name);
    exit(120);
}

// The initial values of all thread-local variables, and each thread's copy of them.
static char *thread_start, *thread_end;
__thread char thread_block[1 << 16] __attribute__((aligned(64)));

// It takes a descriptor, whose third word is an offset. clang's code counts on it to keep all registers.
void find_thread_local(void);
__asm__(".pushsection .text; .p2align 2; find_thread_local:\n"
#ifdef __aarch64__
        "ldr x16, [x0, 16]; mrs x0, tpidr_el0; add x0, x0, x16\n"
        "add x0, x0, :tprel_hi12:thread_block; add x0, x0, :tprel_lo12_nc:thread_block\n"
#else
        "mov %fs:0, %rax; lea thread_block@tpoff(%rax), %rax; add 16(%rdi), %rax\n"
#endif
        "ret; .popsection");

static void fill_thread_block(void) {
    if (thread_end - thread_start > sizeof thread_block) fail("too many", "thread-local variables");
    memcpy(thread_block, thread_start, thread_end - thread_start);
}

struct launch { void *(*function)(void *), *argument; };

static void *start_thread(void *pointer) {
    struct launch launch = *(struct launch *)pointer;
    free(pointer);
    fill_thread_block();
    return launch.function(launch.argument);
}

static int create_thread(pthread_t *thread, void *options, void *(*function)(void *), void *argument) {
    struct launch *launch = malloc(sizeof *launch);
    *launch = (struct launch){function, argument};
    return pthread_create(thread, options, start_thread, launch);
}

#ifdef __aarch64__
// Apple passes all unnamed arguments on the stack, and its `va_list` is their address. A function that
// names eight integers has its own unnamed arguments start there.
static va_list list_at(void *stack) { return (va_list){.__stack = stack}; }

// Apple's `long double` is `double`.
static const char *plain(const char *format) {
    static __thread char copy[4096];
    char *end = copy;
    for (int is_directive = 0; *format; format++) {
        if (!is_directive || *format != 'L') *end++ = *format;
        is_directive = is_directive ? !!strchr("-+ #0123456789.*L", *format) : *format == '%';
    }
    *end = 0;
    return copy;
}

#define UNUSED_5 long d, long e, long f, long g, long h
#define WITH_LIST(call) \
    va_list list; va_start(list, h); int result = call; va_end(list); return result
#define UNNAMED list_at(list.__stack)
static int print(char *format, long b, long c, UNUSED_5, ...) {
    WITH_LIST(vprintf(plain(format), UNNAMED));
}
static int print_to_file(FILE *stream, char *format, long c, UNUSED_5, ...) {
    WITH_LIST(vfprintf(stream, plain(format), UNNAMED));
}
static int print_to_descriptor(int descriptor, char *format, long c, UNUSED_5, ...) {
    WITH_LIST(vdprintf(descriptor, plain(format), UNNAMED));
}
static int print_to_buffer(char *buffer, size_t size, char *format, UNUSED_5, ...) {
    WITH_LIST(vsnprintf(buffer, size, plain(format), UNNAMED));
}
static int print_list_to_buffer(char *buffer, size_t size, char *format, void *stack) {
    return vsnprintf(buffer, size, plain(format), list_at(stack));
}
#endif

static uint64_t stack_guard = 0x5a17c0de00ff0a0d;

static const struct { const char *name; void *address; } substitutes[] = {
    {"_tlv_bootstrap", find_thread_local},
    {"__stack_chk_guard", &stack_guard},
    {"pthread_create", create_thread},
    {"__exp10", exp10},
#ifdef __aarch64__
    {"printf", print},
    {"fprintf", print_to_file},
    {"dprintf", print_to_descriptor},
    {"snprintf", print_to_buffer},
    {"vsnprintf", print_list_to_buffer},
#endif
};

// The program imports its own weak definitions too, since a library might replace them.
static char *find_own(const char *name) {
    struct symbol *entries = (struct symbol *)(file + symbols->entries);
    for (struct symbol *it = entries; it < entries + symbols->count; it++)
        if (it->type == EXPORTED && !strcmp(file + symbols->names + it->name, name))
            return image + (it->address - LINKED_AT);
    return 0;
}

// `import` has a library in 8 bits, whether it is weak in one, and the offset of its name.
static char *find_import(struct fixups *fixups, uint32_t import) {
    const char *name = (char *)fixups + fixups->names + (import >> 9) + strlen("_");
    for (size_t i = 0; i < sizeof substitutes / sizeof *substitutes; i++)
        if (!strcmp(name, substitutes[i].name)) return substitutes[i].address;
    char *found = find_own(name - 1) ?: dlsym(RTLD_DEFAULT, name);
    if (!found && !(import >> 8 & 1)) fail("nothing defines", name);
    return found;
}

// Each pointer has the distance to the next one of its page in 12 bits, and says whether it is an import.
static void follow_chain(struct fixups *fixups, char *place, uint64_t origin) {
    uint32_t *imports = (uint32_t *)((char *)fixups + fixups->imports);
    for (uint64_t step = 1; step; place += 4 * step) {
        uint64_t bits = *(uint64_t *)place;
        step = bits >> 51 & 0xfff;
        if (bits >> 63)
            *(char **)place = find_import(fixups, imports[bits & 0xffffff]) + (bits >> 24 & 0xff);
        else
            *(char **)place = image + (bits & 0xfffffffff) - origin + (bits >> 36 << 56);
    }
}

static void apply_fixups(struct fixups *fixups) {
    enum { PLAIN_IMPORTS = 1, ADDRESSES = 2, NO_CHAIN = 0xffff };
    if (fixups->import_format != PLAIN_IMPORTS) fail("cannot read", "imports with large addends");
    uint32_t *segments = (uint32_t *)((char *)fixups + fixups->starts);
    for (uint32_t i = 1; i <= segments[0]; i++) {
        if (!segments[i]) continue;
        struct starts *starts = (struct starts *)((char *)segments + segments[i]);
        uint64_t origin = starts->pointer_format == ADDRESSES ? LINKED_AT : 0;
        for (uint64_t page = 0; page < starts->page_count; page++) {
            char *start = image + starts->offset + page * starts->page_size;
            if (starts->pages[page] != NO_CHAIN) follow_chain(fixups, start + starts->pages[page], origin);
        }
    }
}

static struct section constructors, destructors;

static char *start_of(struct section *section) { return image + (section->address - LINKED_AT); }

static void note_section(struct section *section) {
    extern void __register_frame(void *);
    int type = section->flags & 0xff;
    if (type == CONSTRUCTOR_OFFSETS) constructors = *section;
    if (type == DESTRUCTORS) destructors = *section;
    if (type == THREAD_DATA || type == THREAD_ZEROS) {
        if (!thread_start) thread_start = start_of(section);
        thread_end = start_of(section) + section->size;
    }
    // It ends its segment, so the zeros after it end the table.
    if (!strcmp(section->name, "__eh_frame")) __register_frame(start_of(section));
}

static void run_destructors(void) {
    void (**list)(void) = (void *)start_of(&destructors);
    for (size_t i = destructors.size / sizeof *list; i-- > 0;) list[i]();
}

int main(int count, char **arguments) {
    struct stat status;
    int descriptor = open(arguments[1], O_RDONLY);
    if (descriptor < 0 || fstat(descriptor, &status)) fail("cannot open", arguments[1]);
    file = mmap(0, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    image = mmap(0, 1ull << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    struct header *header = (struct header *)file;
    struct command *command = (struct command *)(header + 1);
    struct segment *segments[16];
    size_t segment_count = 0;
    uint64_t entry = 0;
    struct fixups *fixups = 0;
    for (uint32_t i = 0; i < header->commands; i++) {
        struct segment *segment = (struct segment *)command;
        if (command->kind == SYMBOLS) symbols = (struct symbols *)command;
        if (command->kind == MAIN) entry = *(uint64_t *)(command + 1);
        if (command->kind == CHAINED_FIXUPS) fixups = (struct fixups *)(file + *(uint32_t *)(command + 1));
        if (command->kind == SEGMENT && segment->address) {
            char *start = image + (segment->address - LINKED_AT);
            mprotect(start, segment->size, PROT_READ | PROT_WRITE);
            memcpy(start, file + segment->offset, segment->file_size);
            segments[segment_count++] = segment;
        }
        command = (struct command *)((char *)command + command->size);
    }
    if (!fixups) fail("no chained fixups in", arguments[1]);
    apply_fixups(fixups);
    for (size_t i = 0; i < segment_count; i++) {
        struct segment *segment = segments[i];
        mprotect(image + (segment->address - LINKED_AT), segment->size, segment->protection);
        for (uint32_t j = 0; j < segment->section_count; j++) note_section(&segment->sections[j]);
    }

    fill_thread_block();
    atexit(run_destructors);
    for (size_t i = 0; i < constructors.size / sizeof(uint32_t); i++)
        ((void (*)(void))(image + ((uint32_t *)start_of(&constructors))[i]))();
    return ((int (*)(int, char **))(image + entry))(count - 1, arguments + 1);
}
