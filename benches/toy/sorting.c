#include "twin.h"

typedef struct { i32 key, serial; } Record;
typedef struct { Record *items; i64 length; } Slice;

static Record get(Slice slice, i64 index) { return slice.items[index]; }
static void set(Slice slice, i64 index, Record record) { slice.items[index] = record; }
static Slice part(Slice slice, i64 start, i64 end) { return (Slice){&slice.items[start], end - start}; }

static bool less(Record a, Record b) {
    return a.key < b.key || (a.key == b.key && a.serial < b.serial);
}

static void swap(Slice slice, i64 i, i64 j) {
    Record first = get(slice, i);
    set(slice, i, get(slice, j));
    set(slice, j, first);
}

static void insertion_sort(Slice slice) {
    for (i64 i = 1; i < slice.length; i++) {
        for (i64 j = i; j > 0 && less(get(slice, j), get(slice, j - 1)); j--) swap(slice, j, j - 1);
    }
}

static i64 partition(Slice slice) {
    i64 last = slice.length - 1;
    swap(slice, slice.length / 2, last);
    i64 boundary = 0;
    for (i64 i = 0; i < last; i++) {
        if (less(get(slice, i), get(slice, last))) {
            swap(slice, i, boundary);
            boundary += 1;
        }
    }
    swap(slice, boundary, last);
    return boundary;
}

static void quicksort(Slice slice) {
    if (slice.length <= 12) {
        insertion_sort(slice);
        return;
    }
    i64 middle = partition(slice);
    quicksort(part(slice, 0, middle));
    quicksort(part(slice, middle + 1, slice.length));
}

static void sift_down(Slice heap, i64 root) {
    i64 child = 2 * root + 1;
    if (child >= heap.length) return;
    if (child + 1 < heap.length && less(get(heap, child), get(heap, child + 1))) child += 1;
    if (less(get(heap, root), get(heap, child))) {
        swap(heap, root, child);
        sift_down(heap, child);
    }
}

static void heapsort(Slice slice) {
    for (i64 i = 0; i < slice.length / 2; i++) sift_down(slice, slice.length / 2 - 1 - i);
    for (i64 i = 1; i < slice.length; i++) {
        swap(slice, 0, slice.length - i);
        sift_down(part(slice, 0, slice.length - i), 0);
    }
}

static i64 lower_bound(Slice slice, i32 key) {
    i64 low = 0;
    i64 high = slice.length;
    while (low < high) {
        i64 middle = (low + high) / 2;
        if (get(slice, middle).key < key) low = middle + 1; else high = middle;
    }
    return low;
}

static void fill(Slice slice, u32 seed) {
    u32 state = seed;
    for (i64 i = 0; i < slice.length; i++) {
        state = state * 1664525 + 1013904223;
        set(slice, i, (Record){state >> 12, i});
    }
}

int main(void) {
    Slice records = {malloc(20000 * sizeof(Record)), 20000};
    i64 checksum = 0;
    for (i32 round = 0; round < 100; round++) {
        fill(records, round);
        if (round % 2 == 0) quicksort(records); else heapsort(records);
        for (i32 i = 0; i < 10000; i++) checksum += lower_bound(records, i * 7919 % 1048576);
        checksum += get(records, 777).serial;
    }
    printf("%ld\n", checksum);
}
