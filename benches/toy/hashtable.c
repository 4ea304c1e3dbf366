#include "twin.h"

typedef struct { i32 x, y; } Point;
typedef struct { bool used; Point key; i64 value; } Entry;
typedef struct { Entry *entries; u64 capacity, count; } Table;
typedef struct { bool present; i64 value; } Option;
typedef struct { u64 state; } Random;

static Option some(i64 value) { return (Option){true, value}; }
static Option none(void) { return (Option){false, 0}; }
static i64 or_else(Option option, i64 fallback) { return option.present ? option.value : fallback; }

static u32 next(Random *random) {
    random->state = random->state * 6364136223846793005 + 1442695040888963407;
    return random->state >> 33;
}

static bool equal(Point a, Point b) { return a.x == b.x && a.y == b.y; }
static Point shifted(Point a, Point by) { return (Point){(a.x + by.x) & 127, (a.y + by.y) & 127}; }
static u64 mix(u64 hash, i32 word) { return (hash ^ (u32)word) * 0x9E3779B97F4A7C15; }
static u64 hash(Point point) { return mix(mix(17, point.x), point.y) >> 32; }

static Table new_table(u64 capacity) { return (Table){calloc(capacity, sizeof(Entry)), capacity, 0}; }
static u64 wrap(Table *table, u64 index) { return index & (table->capacity - 1); }

static Entry *find(Table *table, Point key) {
    u64 index = wrap(table, hash(key));
    while (table->entries[index].used && !equal(table->entries[index].key, key)) {
        index = wrap(table, index + 1);
    }
    return &table->entries[index];
}

static Option get(Table *table, Point key) {
    Entry *entry = find(table, key);
    return entry->used ? some(entry->value) : none();
}

static void put(Table *table, Point key, i64 value);

static void grow(Table *table) {
    Table old = *table;
    *table = new_table(2 * old.capacity);
    for (u64 i = 0; i < old.capacity; i++) {
        if (old.entries[i].used) put(table, old.entries[i].key, old.entries[i].value);
    }
    free(old.entries);
}

static void put(Table *table, Point key, i64 value) {
    if (2 * table->count >= table->capacity) grow(table);
    Entry *entry = find(table, key);
    if (!entry->used) table->count += 1;
    *entry = (Entry){true, key, value};
}

int main(void) {
    Point steps[] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}};
    Random random = {1};
    Table table = new_table(8);
    Point here = {0, 0};
    i64 most = 0;
    for (i32 i = 0; i < 25000000; i++) {
        here = shifted(here, steps[next(&random) % 4]);
        i64 visits = or_else(get(&table, here), 0) + 1;
        put(&table, here, visits);
        most = visits > most ? visits : most;
    }
    printf("%lu %ld\n", table.count, most);
}
