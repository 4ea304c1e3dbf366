#include "twin.h"

typedef struct { f64 cells[16]; } Mat4;
typedef struct { i32 cells[16384]; } Grid;

static i32 min(i32 a, i32 b) { return a < b ? a : b; }
static f64 cell(Mat4 *m, i32 row, i32 column) { return m->cells[4 * row + column]; }

static Mat4 identity(void) {
    Mat4 m = {0};
    for (i32 i = 0; i < 4; i++) m.cells[5 * i] = 1.0;
    return m;
}

static Mat4 rotation(i32 axis, f64 cosine, f64 sine) {
    Mat4 m = identity();
    i32 other = (axis + 1) % 4;
    m.cells[5 * axis] = cosine;
    m.cells[5 * other] = cosine;
    m.cells[4 * axis + other] = -sine;
    m.cells[4 * other + axis] = sine;
    return m;
}

static Mat4 product(Mat4 a, Mat4 b) {
    Mat4 m = {0};
    for (i32 row = 0; row < 4; row++) {
        for (i32 column = 0; column < 4; column++) {
            f64 sum = 0.0;
            for (i32 k = 0; k < 4; k++) sum += cell(&a, row, k) * cell(&b, k, column);
            m.cells[4 * row + column] = sum;
        }
    }
    return m;
}

static i32 get(Grid *grid, i32 row, i32 column) { return grid->cells[128 * row + column]; }
static void set(Grid *grid, i32 row, i32 column, i32 value) { grid->cells[128 * row + column] = value; }

static void shorten(Grid *grid) {
    for (i32 via = 0; via < 128; via++) {
        for (i32 from = 0; from < 128; from++) {
            i32 first = get(grid, from, via);
            for (i32 to = 0; to < 128; to++) {
                set(grid, from, to, min(get(grid, from, to), first + get(grid, via, to)));
            }
        }
    }
}

static void blur(Grid *to, Grid *from) {
    for (i32 row = 1; row < 127; row++) {
        for (i32 column = 1; column < 127; column++) {
            i32 across = get(from, row, column - 1) + get(from, row, column + 1);
            i32 down = get(from, row - 1, column) + get(from, row + 1, column);
            set(to, row, column, (across + down + 4 * get(from, row, column)) / 8);
        }
    }
}

static i64 total(Grid *grid) {
    i64 sum = 0;
    for (i32 i = 0; i < 16384; i++) sum += grid->cells[i];
    return sum;
}

int main(void) {
    Mat4 m = identity();
    for (i32 i = 0; i < 4000000; i++) m = product(m, rotation(i % 4, 0.8, 0.6));
    printf("%ld\n", (i64)(cell(&m, 1, 2) * 1e6));

    Grid first = {0};
    Grid second = first;
    i64 checksum = 0;
    for (i32 round = 0; round < 60; round++) {
        for (i32 i = 0; i < 16384; i++) first.cells[i] = (i * 7919 + round) % 10007 + 1;
        shorten(&first);
        for (i32 pass = 0; pass < 40; pass++) {
            blur(&second, &first);
            blur(&first, &second);
            checksum += total(&first);
        }
    }
    printf("%ld\n", checksum);
}
