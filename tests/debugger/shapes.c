#include <stdio.h>

enum Color { RED, GREEN = -2 };
typedef struct Shape {
    const char *name;
    enum Color color;
    unsigned sides : 4;
    short grid[2][2];
    struct Shape *next;
    int (*print)(const char *);
} Shape;

volatile double scale = 1.5;

__attribute__((noinline)) void report(int area) { printf("%d\n", area); }

static inline __attribute__((always_inline)) void measure(int width) {
    report(width * scale);
    scale = 2;
}

__attribute__((noinline)) int visit(Shape shape, int count) {
    int widths[count];
    for (int index = 0; index < count; index++) {
        widths[index] = shape.grid[1][index];
        measure(widths[index]);
    }
    return widths[0];
}

int main(void) {
    Shape square = {"square", GREEN, 4, {{1, 2}, {3, 4}}, 0, 0};
    return visit(square, scale + 1) - 3;
}
