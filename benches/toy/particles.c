#include <math.h>

#include "twin.h"

typedef struct { f32 x, y; } Vec2;
typedef struct { Vec2 position, velocity; f32 mass; } Particle;
typedef struct { f32 low, high; } Range;
typedef struct { Particle particles[200]; Range walls; } World;

static Vec2 plus(Vec2 a, Vec2 b) { return (Vec2){a.x + b.x, a.y + b.y}; }
static Vec2 minus(Vec2 a, Vec2 b) { return (Vec2){a.x - b.x, a.y - b.y}; }
static Vec2 times(Vec2 a, f32 k) { return (Vec2){a.x * k, a.y * k}; }
static f32 square(Vec2 a) { return a.x * a.x + a.y * a.y; }
static bool contains(Range range, f32 x) { return x >= range.low && x <= range.high; }

static Vec2 pull(Particle on, Particle by) {
    Vec2 gap = minus(by.position, on.position);
    f32 softened = square(gap) + 0.25f;
    return times(gap, by.mass / (softened * sqrtf(softened)));
}

static Particle bounced(Particle particle, Range walls) {
    Particle result = particle;
    if (!contains(walls, particle.position.x)) result.velocity.x = -particle.velocity.x;
    if (!contains(walls, particle.position.y)) result.velocity.y = -particle.velocity.y;
    return result;
}

static Particle moved(Particle particle, f32 time) {
    Vec2 position = plus(particle.position, times(particle.velocity, time));
    return (Particle){position, particle.velocity, particle.mass};
}

static void step(World *world, f32 time) {
    for (i32 i = 0; i < 200; i++) {
        Vec2 force = {0, 0};
        for (i32 j = 0; j < 200; j++) {
            if (i != j) force = plus(force, pull(world->particles[i], world->particles[j]));
        }
        world->particles[i].velocity = plus(world->particles[i].velocity, times(force, time));
    }
    for (i32 i = 0; i < 200; i++) {
        world->particles[i] = bounced(moved(world->particles[i], time), world->walls);
    }
}

int main(void) {
    World world = {.walls = {0, 64}};
    for (i32 i = 0; i < 200; i++) {
        Vec2 position = {i * 37 % 61 + 1.0f, i * 17 % 59 + 2.0f};
        world.particles[i] = (Particle){position, {0, 0}, 1 + i % 4};
    }
    for (i32 round = 0; round < 2000; round++) step(&world, 0.0078125f);
    f32 energy = 0;
    for (i32 i = 0; i < 200; i++) energy += world.particles[i].mass * square(world.particles[i].velocity);
    printf("%ld\n", (i64)energy);
}
