// A collector that moves every object at every allocation, by the stack maps in the object file.
// It stops the program at a root that is stale or was never set.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct object {
    struct object *links[2];
    uint64_t value;
    struct object *forward;
};

struct stack_map {
    int32_t return_address;
    int32_t count;
    int32_t offsets[];
};

struct record {
    char *caller, *return_address;
};

#ifdef __riscv
#define RECORD(frame) ((struct record *)(frame) - 1)
#else
#define RECORD(frame) ((struct record *)(frame))
#endif

extern const int32_t __start_legato_stack_maps[] __attribute__((weak));
extern const int32_t __stop_legato_stack_maps[] __attribute__((weak));

// Each program twice: with references, and with plain pointers in their place.
extern uint64_t (*const programs[])(void);

// Many spaces take turns, so that a stale root is not valid again by chance.
enum { SPACES = 61, SPACE_SIZE = 4096, POISON = 0xdb, TAG_BITS = 7 };
static struct object spaces[SPACES][SPACE_SIZE];
static struct object *space = spaces[0], *next = spaces[0];
static char *outermost;
static int is_moving, program;
static long moved_roots;

static void fail(const char *problem) {
    fprintf(stderr, "program %d: %s\n", program, problem);
    exit(1);
}

static void forward(struct object **place, struct object *from, struct object *from_end) {
    uintptr_t tag = (uintptr_t)*place & TAG_BITS;
    struct object *object = (struct object *)((uintptr_t)*place - tag);
    if (!object) return;
    if (object < from || object >= from_end) fail("a reference is stale, or was never set");
    if (!object->forward) {
        *next = *object;
        object->forward = next++;
    }
    *place = (struct object *)((uintptr_t)object->forward + tag);
}

static const struct stack_map *find_map(const char *return_address) {
    const int32_t *entry = __start_legato_stack_maps;
    while (entry < __stop_legato_stack_maps) {
        const struct stack_map *map = (const struct stack_map *)entry;
        if ((const char *)map + map->return_address == return_address) return map;
        entry = map->offsets + map->count;
    }
    return NULL;
}

static void collect(char *frame) {
    struct object *from = space, *from_end = next;
    space = next = from == spaces[SPACES - 1] ? spaces[0] : from + SPACE_SIZE;
    for (; RECORD(frame)->caller != outermost; frame = RECORD(frame)->caller) {
        const struct stack_map *map = find_map(RECORD(frame)->return_address);
        for (int index = 0; map && index < map->count; index++) {
            forward((struct object **)(RECORD(frame)->caller + map->offsets[index]), from, from_end);
            moved_roots++;
        }
    }
    for (struct object *scan = space; scan < next; scan++) {
        forward(&scan->links[0], from, from_end);
        forward(&scan->links[1], from, from_end);
    }
    memset(from, POISON, (from_end - from) * sizeof *from);
}

// A new object, whose links lead to itself.
struct object *allocate(uint64_t value) {
    struct object *object;
    if (is_moving) {
        collect(__builtin_frame_address(0));
        if (next == space + SPACE_SIZE) fail("the heap is full");
        object = next++;
    } else {
        object = malloc(sizeof *object);
    }
    *object = (struct object){{object, object}, value, NULL};
    return object;
}

// Leaves garbage where the next frames will lie.
static __attribute__((noinline)) void soil_stack(void) {
    char garbage[1 << 16];
    memset(garbage, POISON, sizeof garbage);
    __asm__ volatile("" : : "r"(garbage) : "memory");
}

int main(void) {
    outermost = __builtin_frame_address(0);
    for (program = 0; programs[2 * program]; program++) {
        is_moving = 0;
        uint64_t expected = programs[2 * program + 1]();
        is_moving = 1;
        soil_stack();
        if (programs[2 * program]() != expected) fail("the result differs");
    }
    printf("%d %ld\n", program, moved_roots);
}
